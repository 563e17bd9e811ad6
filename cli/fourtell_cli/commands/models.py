"""`models` and `replay`."""

import hashlib
import re
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer

from fourtell.contract import DOMAINS
from fourtell.errors import NotFound
from fourtell_cli.options import Namespace, Out, ReportFormat, pairs
from fourtell_cli.signals import Domain, bundle_for, call_once, domain_of_bundle

app = typer.Typer()
models = typer.Typer(name="models", help="Judge, replace and roll back models while they serve.", no_args_is_help=True)
app.add_typer(models)


def _show(report: dict[str, Any], output_format: str) -> None:
    from fourtell_cli.output import write_report

    write_report(report, output_format == "json")


@models.command("list")
def list_models(
    domain: Annotated[Domain | None, typer.Argument()] = None, output_format: ReportFormat = "table"
) -> None:
    """Show the stored models, and who changed what."""
    replies = {str(name): call_once(name, "ListModels") for name in ([domain] if domain else DOMAINS)}
    report = {
        part: [{"domain": name} | row.pop("model", {}) | row for name, reply in replies.items() for row in reply[part]]
        for part in ("models", "changes")
    }
    _show(report, output_format)


@models.command()
def add(bundle: Annotated[Path, typer.Argument(exists=True, file_okay=False)]) -> None:
    """Check a bundle, store it, and print its version. It takes no traffic yet."""
    from fourtell.registry.archives import PART_BYTES, pack

    domain = domain_of_bundle(bundle)
    archive = pack(bundle_for(domain, bundle))
    starts, sha256 = range(0, len(archive), PART_BYTES), hashlib.sha256(archive).hexdigest()
    replies = [
        call_once(
            domain, "AddModel", sha256=sha256, part=part, parts=len(starts), content=archive[start : start + PART_BYTES]
        )
        for part, start in enumerate(starts)
    ]
    print(next(reply["model"]["version"] for reply in replies if "model" in reply))


@models.command()
def shadow(domain: Domain, version: Annotated[str, typer.Argument(help="A stored model's version, or `off`.")]) -> None:
    """Have a candidate score live traffic, off the reply path."""
    call_once(domain, "ShadowModel", version="" if version == "off" else version)
    print(f"{domain} has no shadow." if version == "off" else f"{domain} model {version} is the shadow.")


@models.command()
def compare(
    domain: Domain,
    version: Annotated[str, typer.Argument(help="Omitted, the shadow.")] = "",
    output_format: ReportFormat = "table",
    namespace: Namespace = "default",
) -> None:
    """Show where a candidate and the active model disagree, and which the labels favour."""
    _show(call_once(domain, "CompareModels", namespace, version=version), output_format)


@models.command()
def promote(
    domain: Domain,
    version: str,
    force: Annotated[bool, typer.Option("--force", help="Even if it is measurably worse.")] = False,
    namespace: Namespace = "default",
) -> None:
    """Make a stored model the active one, on every replica."""
    finding = call_once(domain, "PromoteModel", namespace, version=version, force=force).get(
        "finding", "FINDING_NOT_COMPARED"
    )
    print(f"{domain} model {version} is active ({finding.removeprefix('FINDING_').replace('_', ' ').lower()}).")


@models.command()
def rollback(domain: Domain) -> None:
    """Go back to the model that was active before the latest promotion."""
    print(f"{domain} model {call_once(domain, 'RollbackModel')['version']} is active again.")


@models.command()
def quality(domain: Domain, output_format: ReportFormat = "table", namespace: Namespace = "default") -> None:
    """Show the active model's drift, and its precision and recall on the labels so far."""
    _show(call_once(domain, "GetQuality", namespace), output_format)


@models.command("import")
def import_model(
    domain: Domain,
    source: Annotated[str, typer.Argument(help="A Hugging Face name or folder; for card, an XGBoost JSON file.")],
    out: Out,
    settings: Annotated[list[str] | None, typer.Option("--set", metavar="NAME=VALUE")] = None,
) -> None:
    """Turn a model that was trained elsewhere into a bundle."""
    from fourtell_cli.bundling import import_bundle

    import_bundle(domain.value, source, out, pairs("--set", settings))


@app.command()
def replay(
    identifier: Annotated[str, typer.Argument(metavar="ID", help="A decision id, a transaction id or a trace id.")],
    output_format: ReportFormat = "table",
    namespace: Namespace = "default",
) -> None:
    """Score a stored input again as at its moment. The exit status is 1 if the result differs."""
    searches = [("transaction_id", ("card",))]
    if re.fullmatch(r"[0-9a-f]{32}", identifier):
        searches = [("decision_id", DOMAINS), *searches, ("trace_id", DOMAINS)]  # type: ignore[list-item]
    found: list[dict[str, Any]] = []
    for kind, domains in searches:
        for domain in domains:
            if kind == "trace_id" or not found:
                with suppress(NotFound):
                    found += [
                        {"domain": domain} | each
                        for each in call_once(domain, "Replay", namespace, **{kind: identifier})["decisions"]
                    ]
        if found:
            break
    else:
        raise NotFound("no stored decision has that id")
    for report in [{"decisions": found}] if output_format == "json" else map(_side_by_side, found):
        _show(report, output_format)
    if not all(each["identical"] for each in found):
        raise typer.Exit(1)


def _side_by_side(replayed: dict[str, Any]) -> dict[str, Any]:
    stored, again = replayed.pop("stored"), replayed.pop("replayed")
    names = sorted((stored.keys() | again.keys()) - {"decision_id", "trace_id", "features"})
    return replayed | {
        "reply": [{"field": name, "stored": stored.get(name), "replayed": again.get(name)} for name in names]
    }
