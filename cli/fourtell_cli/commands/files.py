"""`score` and `evaluate`: a model on a file, with no server and no state."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from fourtell.errors import InvalidInput
from fourtell.progress import note
from fourtell_cli import options
from fourtell_cli.output import reply_columns, write_report, write_rows, write_table
from fourtell_cli.reading import FileOptions, table_for
from fourtell_cli.signals import SIGNALS, local_model

if TYPE_CHECKING:
    from fourtell.offline.tables.table import Table

app = typer.Typer()


def _noting_failures(rows: Iterator[dict[str, Any]], table: "Table") -> Iterator[dict[str, Any]]:
    """Results often go straight to a file, where errors would not be seen. If every row fails, so does the command."""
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
    signal_name: options.SignalArgument,
    file: options.File,
    model: options.ModelPath = None,
    output_format: options.RowsFormat = "table",
    out: options.RowsOut = None,
    mapped: options.Mapped = None,
    dropped: options.Dropped = None,
    read_as: options.ReadAs = None,
    rates: options.Rates = None,
) -> None:
    """Score each row of a file, in order, with no server. A row that cannot be scored gets an error as its result."""
    from fourtell.offline.tables.scoring import with_ids

    options.check_not_input(out, file)
    signal = SIGNALS[signal_name]
    file_input, reply = signal.file_input(), signal.service.methods_by_name["Score"].output_type
    others = [core(local_model(name)) for name in signal.depends_on if (core := SIGNALS[name].file_input().core)]
    scoring = local_model(signal_name, model)
    table = table_for(signal_name, file, FileOptions(mapped, dropped, read_as, rates=rates), scoring.manifest)
    id_columns, ids = with_ids(table, file_input.secret_field)
    results = _noting_failures(file_input.score(table, scoring, *others), table)
    rows = (own | row for row, own in zip(results, ids, strict=False))
    show = partial(write_table, reply=reply, ids=id_columns[:1])
    write_rows(rows, id_columns + reply_columns(reply), output_format, out, show)


@app.command()
@options.with_option_groups
def evaluate(
    *,
    signal_name: options.SignalArgument,
    file: options.File,
    model: options.ModelPath = None,
    output_format: options.ReportFormat = "table",
    report: Annotated[
        Path | None,
        typer.Option(
            dir_okay=False, metavar="FILE.html", help="Also write a page with curves, slices and the worst errors."
        ),
    ] = None,
    split: options.Split = None,
    reading: FileOptions,
) -> None:
    """Measure a model on a labelled file."""
    from fourtell.offline.evaluation.metrics import compute_metrics

    if report and report.suffix.lower() not in (".html", ".htm"):
        raise InvalidInput("--report: the name must end in .html, so that no data file is overwritten")
    evaluated = local_model(signal_name, model)
    table = table_for(signal_name, file, reading, evaluated.manifest)
    predictions = SIGNALS[signal_name].file_input().predict(table, evaluated, split)
    heading = {
        "domain": signal_name.value,
        "model": {"name": evaluated.manifest.method, "version": evaluated.bundle.version},
    }
    write_report(measured := heading | compute_metrics(predictions), output_format == "json")
    if report:
        from fourtell.offline.evaluation.report import write_html

        write_html(predictions, measured, report)
