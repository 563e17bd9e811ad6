"""`score` and `evaluate`: a model on a file, with no server and no state."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from fourtell.errors import InvalidInput
from fourtell_cli.options import (
    Disputes,
    Dropped,
    File,
    Mapped,
    ModelPath,
    Rates,
    ReadAs,
    ReportFormat,
    SignalArgument,
    Split,
)
from fourtell_cli.reading import FileOptions, table_for
from fourtell_cli.signals import SIGNALS, local_model

if TYPE_CHECKING:
    from fourtell.offline.tables.table import Table

app = typer.Typer()


def _noting_failures(rows: Iterator[dict[str, Any]], table: "Table") -> Iterator[dict[str, Any]]:
    """Results often go straight to a file, where errors would not be seen. If every row fails, so does the command."""
    from fourtell.progress import note

    failed, first = 0, ""
    for line, row in zip(table.lines, rows, strict=True):
        if "error" in row:
            failed, first = failed + 1, first or f"row {line}, {row['error']['message']}"
        yield row
    if failed == len(table):
        raise InvalidInput(f"no row of {table.path} could be scored. The first is {first}")
    if failed:
        note(f"Rows with an error: {failed:,}. The first is {first}")


@app.command()
def score(
    signal_name: SignalArgument,
    file: File,
    model: ModelPath = None,
    output_format: Annotated[
        Literal["table", "csv", "jsonl"], typer.Option("--format", help="The format of the output.")
    ] = "table",
    out: Annotated[
        Path | None, typer.Option(dir_okay=False, help="A .csv, .jsonl or .parquet file, written whole or not at all.")
    ] = None,
    mapped: Mapped = None,
    dropped: Dropped = None,
    read_as: ReadAs = None,
    rates: Rates = None,
) -> None:
    """Write one result for each row of a file, in order. A bad row's result is an error."""
    from fourtell.offline.tables.scoring import with_ids
    from fourtell_cli import output

    if out and out.exists() and out.samefile(file):
        raise InvalidInput("--out: that is the input")
    signal = SIGNALS[signal_name]
    file_input, reply = signal.file_input(), signal.service.methods_by_name["Score"].output_type
    others = [core(local_model(name)) for name in signal.depends_on if (core := SIGNALS[name].file_input().core)]
    scoring = local_model(signal_name, model)
    table = table_for(signal_name, file, FileOptions(mapped, dropped, read_as, rates=rates), scoring.manifest)
    id_columns, ids = with_ids(table, file_input.secret_field)
    results = _noting_failures(file_input.score(table, scoring, *others), table)
    rows, columns = (
        (own | row for row, own in zip(results, ids, strict=False)),
        id_columns + output.reply_columns(reply),
    )
    if out:
        output.write_file(rows, columns, out)
    elif output_format == "jsonl":
        output.write_jsonl(rows)
    elif output_format == "csv":
        output.write_csv(rows, columns)
    else:
        output.write_table(rows, reply, id_columns[:1])


@app.command()
def evaluate(
    signal_name: SignalArgument,
    file: File,
    model: ModelPath = None,
    output_format: ReportFormat = "table",
    report: Annotated[
        Path | None,
        typer.Option(
            dir_okay=False, metavar="FILE.html", help="Also write a page with curves, slices and the worst errors."
        ),
    ] = None,
    split: Split = None,
    mapped: Mapped = None,
    dropped: Dropped = None,
    read_as: ReadAs = None,
    rates: Rates = None,
    disputes: Disputes = None,
) -> None:
    """Measure a model on a labelled file."""
    from fourtell.offline.evaluation.metrics import compute_metrics
    from fourtell_cli.output import write_report

    if report and report.suffix.lower() not in (".html", ".htm"):
        raise InvalidInput("--report: the name must end in .html, so that no data file is overwritten")
    evaluated = local_model(signal_name, model)
    table = table_for(signal_name, file, FileOptions(mapped, dropped, read_as, disputes, rates), evaluated.manifest)
    predictions = SIGNALS[signal_name].file_input().predict(table, evaluated, split)
    heading = {
        "domain": signal_name.value,
        "model": {"name": evaluated.manifest.method, "version": evaluated.bundle.version},
    }
    write_report(measured := heading | compute_metrics(predictions), output_format == "json")
    if report:
        from fourtell.offline.evaluation.report import write_html

        write_html(predictions, measured, report)


@app.command()
def convert(
    name: Annotated[str, typer.Argument(help="A public text set, such as tfns or mustard.")],
    folder: Annotated[
        Path, typer.Argument(exists=True, file_okay=False, help="The folder that holds its authors' own files.")
    ],
) -> None:
    """Write a public text set as JSON Lines, with the columns that `train` and `evaluate` read."""
    from fourtell_cli.output import write_jsonl
    from fourtell_cli.public_sets import read_public_set

    write_jsonl(read_public_set(name, folder))
