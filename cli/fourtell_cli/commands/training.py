"""`train` and `reproduce`."""

import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from fourtell.errors import InvalidInput
from fourtell_cli.options import (
    Disputes,
    Dropped,
    File,
    Mapped,
    Method,
    MethodSettings,
    Out,
    Rates,
    ReadAs,
    ReportFormat,
    Seed,
    SignalArgument,
    pairs,
)
from fourtell_cli.reading import FileOptions, table_for, tables_for
from fourtell_cli.signals import signal_of_published, trainer_for

if TYPE_CHECKING:
    from fourtell.offline.tables.table import Table

app = typer.Typer()


@app.command()
def train(
    signal_name: SignalArgument,
    files: Annotated[list[Path], typer.Argument(exists=True, dir_okay=False, help="Labelled files.")],
    out: Out,
    method: Method = None,
    mapped: Mapped = None,
    dropped: Dropped = None,
    read_as: ReadAs = None,
    disputes: Disputes = None,
    rates: Rates = None,
    settings: MethodSettings = None,
    licences: Annotated[
        list[str] | None,
        typer.Option("--licence", metavar="FILE=LICENCE", help="A file's licence, for the model card."),
    ] = None,
    seed: Seed = 0,
    tune: Annotated[
        int, typer.Option(min=0, metavar="N", help="Train N times with other settings, and keep the best.")
    ] = 0,
) -> None:
    """Train a model, check its export against its trainer, and write it as a bundle."""
    from fourtell_cli.bundling import train_bundle

    def read() -> list["Table"]:
        return tables_for(signal_name, files, FileOptions(mapped, dropped, read_as, disputes, rates))

    train_bundle(signal_name, method, read, out, pairs("--set", settings), seed, pairs("--licence", licences), tune)


@app.command()
def reproduce(
    method: str,
    file: File,
    protocol: Annotated[
        Literal["published", "honest"],
        typer.Option(help="The paper's own preparation, or a split that comes before anything is fitted."),
    ],
    output_format: ReportFormat = "table",
    mapped: Mapped = None,
    dropped: Dropped = None,
    read_as: ReadAs = None,
    settings: MethodSettings = None,
    seed: Seed = 0,
) -> None:
    """Train and measure a published method, and show the paper's figures beside the result."""
    from fourtell.offline.training.job import Job
    from fourtell_cli.output import write_report

    signal_name = signal_of_published(method).name
    if not (run := trainer_for(signal_name, method).reproduce):
        raise InvalidInput(f"{method} has no reproduction")
    with tempfile.TemporaryDirectory() as scratch:
        table = table_for(signal_name, file, FileOptions(mapped, dropped, read_as))
        job = Job([table], Path(scratch), seed, pairs("--set", settings))
        report = run(job, protocol)
    write_report({"method": method, "protocol": protocol} | report, output_format == "json")
