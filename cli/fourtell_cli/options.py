"""Arguments and options that several commands take."""

import inspect
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from datetime import UTC, datetime
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from fourtell.core import check_namespace
from fourtell.errors import InvalidInput
from fourtell_cli.signals import SignalName

SignalArgument = Annotated[SignalName, typer.Argument(metavar="SIGNAL", help=f"One of {', '.join(SignalName)}.")]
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
        help="How to read a file that does not say so itself. NAME is zone, dates, decimal, currency, units, debits, "
        "encoding or layout.",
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
Out = Annotated[Path, typer.Option(metavar="BUNDLE", help="The folder to write the bundle to.")]
Method = Annotated[str | None, typer.Option(help="The training method, if not the signal's default one.")]
Seed = Annotated[int, typer.Option(min=0, max=2**31 - 1, help="The random seed.")]
Split = Annotated[
    Literal["train", "validation", "test", "all"] | None,
    typer.Option(help="The rows to measure on. By default, those that the model did not learn from."),
]
MetricsPort = Annotated[
    int | None, typer.Option(min=0, max=65535, help="The port for Prometheus metrics. By default, none are served.")
]
ReportFormat = Annotated[Literal["table", "json"], typer.Option("--format", help="The format of the output.")]
RowsFormat = Annotated[Literal["table", "csv", "jsonl"], typer.Option("--format", help="The format of the output.")]
RowsOut = Annotated[
    Path | None, typer.Option(dir_okay=False, help="Write a .csv, .jsonl or .parquet file, in place of printing.")
]
YamlFile = Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="A file in YAML or JSON.")]
Namespace = Annotated[str, typer.Option(callback=check_namespace, help="The namespace to work in.")]


def pairs(option: str, written: list[str] | None) -> dict[str, str]:
    found = {}
    for pair in written or ():
        name, equals, value = pair.partition("=")
        if not (name and equals and value):
            raise InvalidInput(f"{option} {pair}: write a name, `=` and a value")
        found[name.strip()] = value
    return found


def _parse_time(written: str) -> datetime:
    try:
        time = datetime.fromisoformat(written)
    except ValueError:
        raise typer.BadParameter("write a date or a time, such as 2026-01-31 or 2026-01-31T14:05:00Z") from None
    return time.replace(tzinfo=time.tzinfo or UTC)


def time_option(meaning: str) -> Any:
    described = f"{meaning} A date or a time in ISO 8601, which is in UTC unless it has an offset."
    return typer.Option(parser=_parse_time, metavar="TIME", help=described)


def check_not_input(out: Path | None, file: Path) -> None:
    if out and out.exists() and out.samefile(file):
        raise InvalidInput("--out: that is the input")


def with_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Lets a command take a dataclass as a parameter. Each of its fields becomes an option."""
    groups, parameters = {}, list[inspect.Parameter]()
    for name, parameter in inspect.signature(command).parameters.items():
        if isinstance(group := parameter.annotation, type) and is_dataclass(group):
            groups[name] = group
            parameters += inspect.signature(group).parameters.values()
        else:
            parameters.append(parameter)

    @wraps(command)
    def with_groups(**values: Any) -> None:
        for name, group in groups.items():
            values[name] = group(**{field.name: values.pop(field.name) for field in fields(group)})
        command(**values)

    signature = inspect.Signature([each.replace(kind=each.KEYWORD_ONLY) for each in parameters])
    with_groups.__signature__ = signature  # type: ignore[attr-defined]
    with_groups.__annotations__ = {each.name: each.annotation for each in parameters}
    return with_groups
