"""Trains or imports a model as a bundle, which replaces its folder only if all goes well."""

import re
import shlex
import sys
from collections.abc import Callable, Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path

import orjson

from fourtell.errors import InvalidInput
from fourtell.files import staged_folder
from fourtell.inference.bundle import MANIFEST, MODEL_CARD, Manifest
from fourtell.offline.tables.table import Table
from fourtell.offline.training.job import Job
from fourtell.progress import note
from fourtell_cli.signals import bundle_for, local_model, method_module, training_module


def _check_destination(out: Path) -> None:
    """`--out` is replaced whole, so it must hold nothing but an earlier bundle."""
    if not out.exists():
        return
    try:
        own = {MANIFEST, MODEL_CARD, *orjson.loads((out / MANIFEST).read_bytes())["checksums"]}
    except (OSError, ValueError, LookupError, TypeError):
        own = set()
    if not out.is_dir() or {path.name for path in out.iterdir()} - own:
        raise InvalidInput(f"--out: {out} holds something other than a model bundle, and was left as it is")


def _command() -> str:
    """Without absolute paths' folders: a model card is shared more widely than the machine it was made on."""
    return shlex.join(["fourtell", *(re.sub(r"^([\w-]+=)?/.*/", r"\1", word) for word in sys.argv[1:])])


def _write(domain: str, out: Path, make: Callable[[Path], Manifest]) -> None:
    _check_destination(out)
    with staged_folder(out) as folder:
        training_module("fourtell.offline.training.seal").seal(folder, make(folder), _command())
        local_model(domain, folder).probe()
    note(f"Wrote {domain} model {bundle_for(domain, out).version} to {out}")


def train_bundle(
    domain: str,
    method: str | None,
    read_tables: Callable[[], Sequence[Table]],
    out: Path,
    settings: Mapping[str, str],
    seed: int,
    licences: Mapping[str, str] | None = None,
    trials: int = 0,
) -> None:
    trainer = method_module(domain, method)

    def make(folder: Path) -> Manifest:
        job = Job(read_tables(), folder, seed, settings)
        manifest = training_module("fourtell_cli.tuning").tune(trainer, job, trials) if trials else trainer.train(job)
        for source in manifest.training_data:
            source.licence = (licences or {}).get(source.name, source.licence)
        return manifest

    _write(domain, out, make)


def import_bundle(domain: str, source: str, out: Path, settings: Mapping[str, str]) -> None:
    if not find_spec(name := f"fourtell_{domain}.importing"):
        raise InvalidInput(f"a {domain} model reads features that only Fourtell computes, so it must be trained here")
    importer = training_module(name)
    _write(domain, out, lambda folder: importer.import_model(source, Job([], folder, settings=settings)))
