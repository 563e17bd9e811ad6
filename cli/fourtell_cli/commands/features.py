"""The `features` commands, which work on the store."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fourtell.errors import InvalidInput
from fourtell_cli import options
from fourtell_cli.deployment import signal_context
from fourtell_cli.output import write_file, write_report
from fourtell_cli.reading import ColumnOptions
from fourtell_cli.signals import SIGNALS

if TYPE_CHECKING:
    from fourtell.db.database import Database
    from fourtell.feature_store.sources import Source

app = typer.Typer(name="features", help="List, declare and export features.", no_args_is_help=True)

SignalOption = Annotated[
    str, typer.Option("--signal", help="The signal whose features are meant. By default, card.", show_default=False)
]


def _source(signal_name: str, namespace: str | None = None, *, create: bool = False) -> tuple["Database", "Source"]:
    signal_name = signal_name or next(iter(SIGNALS))
    if signal_name not in SIGNALS:
        raise InvalidInput(f"there is no signal {signal_name}; they are {', '.join(SIGNALS)}")
    context = signal_context(signal_name, namespace, create=create)
    if not (source := context.signal.feature_source(context)):
        raise InvalidInput(f"{signal_name} has no entities")
    return context.database, source


@app.command("list")
def list_features(signal_name: SignalOption = "", output_format: options.ReportFormat = "table") -> None:
    """List a signal's features of each entity: its own, and those that have been declared."""
    from fourtell.feature_store.entity_features import feature_entities
    from fourtell.feature_store.store import FeatureStore
    from fourtell.feature_store.versions import all_versions, in_force

    database, source = _source(signal_name)
    with database.reading() as connection:
        versions, entities = all_versions(connection, source.name), feature_entities(connection, FeatureStore(source))
    current = in_force(versions)
    report = {
        "version": current.number,
        **({} if versions[-1].is_ready else {"unfinished_version": versions[-1].number}),
        "built_in": [{"name": name, "entity": kind} for name, kind in entities.items() if name not in current.since],
        "declared": [declared.model_dump() for declared in current.declarations],
    }
    write_report(report, output_format == "json")


@app.command()
def apply(file: options.YamlFile) -> None:
    """Declare features, fill them in from the stored events, and put them in force on every replica."""
    from fourtell.feature_store.applying import apply_declarations
    from fourtell.feature_store.declarations import read_declarations

    declared = read_declarations(file)
    applied = apply_declarations(*_source(declared.signal, create=True), declared.features)
    print(f"Version {applied.version} of the features is in force. Stored events read: {applied.events_filled:,}.")


@app.command()
@options.with_option_groups
def export(
    *,
    file: options.File,
    out: Annotated[Path, typer.Option(dir_okay=False, help="A .parquet, .csv or .jsonl file to write.")],
    signal_name: SignalOption = "",
    reading: ColumnOptions,
    namespace: options.Namespace = "default",
) -> None:
    """Add to each row of a file of entities and times the features that they had at that time."""
    from fourtell.offline.feature_table import feature_table

    options.check_not_input(out, file)
    database, source = _source(signal_name, namespace)
    columns, rows = feature_table(database, source, namespace, file, reading.columns())
    write_file(rows, columns, out)
