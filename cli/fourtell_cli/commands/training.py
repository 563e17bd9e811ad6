"""`train` and `reproduce`."""

import tempfile
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import typer

from fourtell.errors import InvalidInput
from fourtell_cli import options
from fourtell_cli.output import write_report
from fourtell_cli.reading import FileOptions, table_for, tables_for
from fourtell_cli.signals import PUBLISHED_METHODS, trainer_for

app = typer.Typer()


@app.command()
@options.with_option_groups
def train(
    *,
    signal_name: options.SignalArgument,
    files: Annotated[list[Path], typer.Argument(exists=True, dir_okay=False, help="Labelled files.")],
    out: options.Out,
    method: options.Method = None,
    reading: FileOptions,
    settings: options.MethodSettings = None,
    licences: Annotated[
        list[str] | None,
        typer.Option("--licence", metavar="FILE=LICENCE", help="A file's licence, for the model card."),
    ] = None,
    seed: options.Seed = 0,
    tune: Annotated[
        int, typer.Option(min=0, metavar="N", help="Train N times with other settings, and keep the best.")
    ] = 0,
) -> None:
    """Train a model, check its export against its trainer, and write it as a bundle."""
    from fourtell_cli.bundling import train_bundle

    read = partial(tables_for, signal_name, files, reading)
    train_bundle(
        signal_name,
        method,
        read,
        out,
        options.pairs("--set", settings),
        seed,
        options.pairs("--licence", licences),
        tune,
    )


@app.command()
def reproduce(
    method: Annotated[str, typer.Argument(help=f"One of {', '.join(PUBLISHED_METHODS)}.")],
    file: options.File,
    protocol: Annotated[
        Literal["published", "honest"],
        typer.Option(
            help="`published` prepares the data as the paper did. `honest` holds the test rows out of every step."
        ),
    ],
    output_format: options.ReportFormat = "table",
    mapped: options.Mapped = None,
    dropped: options.Dropped = None,
    read_as: options.ReadAs = None,
    settings: options.MethodSettings = None,
    seed: options.Seed = 0,
) -> None:
    """Train and measure a published method, and show the paper's figures beside the result."""
    from fourtell.offline.training.job import Job

    if not (signal_name := PUBLISHED_METHODS.get(method)):
        raise InvalidInput(f"the published methods are {', '.join(PUBLISHED_METHODS)}")
    if not (run := trainer_for(signal_name, method).reproduce):
        raise InvalidInput(f"{method} has no reproduction")
    with tempfile.TemporaryDirectory() as scratch:
        table = table_for(signal_name, file, FileOptions(mapped, dropped, read_as))
        job = Job([table], Path(scratch), seed, options.pairs("--set", settings))
        report = run(job, protocol)
    write_report({"method": method, "protocol": protocol} | report, output_format == "json")
