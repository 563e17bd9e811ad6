"""Arguments and options that several commands take."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from fourtell.core import check_namespace
from fourtell.errors import InvalidInput
from fourtell_cli.signals import SignalName

SignalArgument = Annotated[SignalName, typer.Argument(metavar="SIGNAL")]
File = Annotated[
    Path,
    typer.Argument(exists=True, dir_okay=False, help="CSV, TSV, JSON Lines or Parquet, gzipped or not, or a workbook."),
]
ModelPath = Annotated[
    Path | None, typer.Option("--model", metavar="BUNDLE", help="A bundle to use in place of the starter.")
]
Mapped = Annotated[
    list[str] | None, typer.Option("--map", metavar="FIELD=COLUMN", help="The column that holds a field.")
]
Dropped = Annotated[list[str] | None, typer.Option("--drop", metavar="COLUMN", help="A column to leave out.")]
ReadAs = Annotated[
    list[str] | None,
    typer.Option(
        "--read",
        metavar="NAME=VALUE",
        help="What a file does not say: its zone, dates, decimal, currency, units, debits, encoding or layout.",
    ),
]
Disputes = Annotated[
    Path | None,
    typer.Option(exists=True, dir_okay=False, metavar="FILE", help="Take the payments' labels from these disputes."),
]
Rates = Annotated[
    Path | None, typer.Option(exists=True, dir_okay=False, metavar="FILE", help="Exchange rates by date, for payments.")
]
MethodSettings = Annotated[
    list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="A setting of the method.")
]
Out = Annotated[Path, typer.Option(metavar="BUNDLE", help="The folder to write.")]
Method = Annotated[str | None, typer.Option(help="The training method, if not the signal's default one.")]
Seed = Annotated[int, typer.Option(min=0, max=2**31 - 1, help="The random seed.")]
Split = Annotated[
    Literal["train", "validation", "test", "all"] | None,
    typer.Option(help="Rows to judge on. By default, those that the model did not learn from."),
]
MetricsPort = Annotated[int | None, typer.Option(min=0, max=65535, help="By default, no metrics are served.")]
ReportFormat = Annotated[Literal["table", "json"], typer.Option("--format", help="The format of the output.")]
Namespace = Annotated[str, typer.Option(callback=check_namespace, help="The namespace to work in.")]


def pairs(option: str, written: list[str] | None) -> dict[str, str]:
    found = {}
    for pair in written or ():
        name, equals, value = pair.partition("=")
        if not (name and equals and value):
            raise InvalidInput(f"{option} {pair}: write a name, `=` and a value")
        found[name.strip()] = value
    return found
