"""Finds a signal's modules, methods and bundle. Modules load when they are needed, to keep processes small."""

from enum import StrEnum
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fourtell.contract import DOMAINS
from fourtell.errors import InvalidInput, SetupError
from fourtell.settings import Settings, load

if TYPE_CHECKING:
    from fourtell.decisions.records import Records
    from fourtell.inference.bundle import Bundle
    from fourtell.inference.model import Model

Domain = StrEnum("Domain", DOMAINS)  # type: ignore[misc]


def part(domain: str, name: str) -> Any:
    """`service`, `offline`, `records`, `features` or `methods`, which every signal's package has."""
    return import_module(f"fourtell_{domain}.{name}")


def records_class(domain: str) -> Any:
    return getattr(part(domain, "records"), f"{domain.capitalize()}Records")


def bundle_for(domain: str, path: Path | None = None) -> "Bundle":
    """The bundle at `path`, else the one that the settings name, else the starter."""
    from fourtell.inference.bundle import open_bundle

    features = part(domain, "features")
    starter = Path(part(domain, "methods").__file__).with_name("starter")
    return open_bundle(path or load(Settings).model_of(domain) or starter, domain, features.FEATURES_VERSION)


def local_model(domain: str, path: Path | None = None) -> "Model":
    """A model that runs in this process, on every core."""
    from fourtell.inference.local import LocalInference
    from fourtell.inference.model import Model

    bundle = bundle_for(domain, path)
    return Model(bundle, LocalInference(bundle.graph, threads=0))


def serving_bundle(records: "Records") -> "Bundle":
    """The one that the store's services use, or would start with."""
    from fourtell.registry.cache import BundleCache
    from fourtell.registry.history import active_version

    active = active_version(records.database, records.domain)
    return BundleCache(records).bundle(active) if active else bundle_for(records.domain)


def call_once(domain: str, method: str, namespace: str = "default", **fields: Any) -> dict[str, Any]:
    from fourtell_cli.calls import Calls

    with Calls(domain, namespace) as calls:
        return calls(method, **fields)


def method_module(domain: str, name: str | None) -> Any:
    methods = part(domain, "methods").METHODS
    if name is not None and name not in methods:
        raise InvalidInput(f"--method: {domain} has {', '.join(methods)}")
    name = name or methods[0]
    folder = "papers" if name in part(domain, "methods").PUBLISHED else "training"
    return training_module(f"fourtell_{domain}.{folder}." + name.replace("-", "_"))


def training_module(name: str) -> Any:
    try:
        import_module("onnxmltools")
        return import_module(name)
    except ModuleNotFoundError as error:
        raise SetupError(f"training needs {error.name}: install Fourtell with its `train` extra") from error


def domain_of_bundle(path: Path) -> str:
    from fourtell.inference.bundle import read_manifest

    if (domain := read_manifest(path)[0].domain) not in DOMAINS:
        raise SetupError(f"{path} is for a signal that this release does not have")
    return domain


def domain_of_published(method: str) -> str:
    domains = {name: domain for domain in DOMAINS for name in part(domain, "methods").PUBLISHED}
    if method not in domains:
        raise InvalidInput(f"the published methods are {', '.join(domains)}")
    return domains[method]
