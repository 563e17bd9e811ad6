"""`models`: the registry of models."""

import hashlib
from pathlib import Path
from typing import Annotated

import typer

from fourtell_cli.calls import call_once, calls_to
from fourtell_cli.options import Namespace, Out, ReportFormat, SignalArgument, pairs
from fourtell_cli.output import write_report
from fourtell_cli.signals import SIGNALS, SignalName, bundle_for, signal_of_bundle

app = typer.Typer(name="models", help="Compare, replace and roll back models while they serve.", no_args_is_help=True)

Replaces = Annotated[str, typer.Option(metavar="VERSION", help="Refuse unless this version is the active one.")]


@app.command("list")
def list_models(
    signal_name: Annotated[
        SignalName | None, typer.Argument(metavar="[SIGNAL]", help="By default, every signal.")
    ] = None,
    output_format: ReportFormat = "table",
) -> None:
    """Show the stored models, and who changed what."""
    replies = {str(name): call_once(name, "ListModels") for name in ([signal_name] if signal_name else SIGNALS)}
    report = {
        part: [{"domain": name} | row.pop("model", {}) | row for name, reply in replies.items() for row in reply[part]]
        for part in ("models", "changes")
    }
    write_report(report, output_format == "json")


@app.command()
def add(bundle: Annotated[Path, typer.Argument(exists=True, file_okay=False, help="The bundle's folder.")]) -> None:
    """Check a bundle, store it, and print its version. It takes no traffic yet."""
    from fourtell.registry.archives import pack
    from fourtell.registry.uploads import PART_BYTES

    signal_name = signal_of_bundle(bundle).name
    archive = pack(bundle_for(signal_name, bundle))
    starts, sha256 = range(0, len(archive), PART_BYTES), hashlib.sha256(archive).hexdigest()
    with calls_to(signal_name, create=True) as call:
        replies = [
            call("AddModel", sha256=sha256, part=part, parts=len(starts), content=archive[start : start + PART_BYTES])
            for part, start in enumerate(starts)
        ]
    print(next(reply["model"]["version"] for reply in replies if "model" in reply))


@app.command()
def shadow(
    signal_name: SignalArgument, version: Annotated[str, typer.Argument(help="A stored model's version, or `off`.")]
) -> None:
    """Have a stored model score live traffic too. Its scores are stored for `compare`, and no caller sees them."""
    call_once(signal_name, "ShadowModel", version="" if version == "off" else version)
    print(f"{signal_name} has no shadow." if version == "off" else f"{signal_name} model {version} is the shadow.")


@app.command()
def compare(
    signal_name: SignalArgument,
    version: Annotated[str, typer.Argument(help="The candidate's version. By default, the shadow's.")] = "",
    output_format: ReportFormat = "table",
    namespace: Namespace = "default",
) -> None:
    """Show where a candidate and the active model disagree, and which the labels favour."""
    write_report(call_once(signal_name, "CompareModels", namespace, version=version), output_format == "json")


@app.command()
def promote(
    signal_name: SignalArgument,
    version: Annotated[str, typer.Argument(help="A stored model's version.")],
    force: Annotated[
        bool, typer.Option("--force", help="Promote it even if it is measurably worse, or changes the results sharply.")
    ] = False,
    replaces: Replaces = "",
    namespace: Namespace = "default",
) -> None:
    """Make a stored model the active one, on every replica."""
    reply = call_once(signal_name, "PromoteModel", namespace, version=version, force=force, replaces=replaces)
    finding = reply.get("finding", "FINDING_NOT_COMPARED").removeprefix("FINDING_").replace("_", " ").lower()
    print(f"{signal_name} model {version} is active ({finding}).", *reply["notes"], sep="\n")


@app.command()
def rollback(signal_name: SignalArgument, replaces: Replaces = "") -> None:
    """Go back to the model that was active before the latest promotion."""
    reply = call_once(signal_name, "RollbackModel", replaces=replaces)
    print(f"{signal_name} model {reply['version']} is active again.")


@app.command()
def quality(
    signal_name: SignalArgument, output_format: ReportFormat = "table", namespace: Namespace = "default"
) -> None:
    """Show the active model's drift, and its precision and recall on the labels so far."""
    write_report(call_once(signal_name, "GetQuality", namespace), output_format == "json")


@app.command("import")
def import_model(
    signal_name: SignalArgument,
    source: Annotated[str, typer.Argument(help="A Hugging Face name or folder; for card, an XGBoost JSON file.")],
    out: Out,
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="A setting of the import, such as `labels`.")
    ] = None,
) -> None:
    """Turn a model that was trained elsewhere into a bundle."""
    from fourtell_cli.bundling import import_bundle

    import_bundle(signal_name.value, source, out, pairs("--set", settings))
