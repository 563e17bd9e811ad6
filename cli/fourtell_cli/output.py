"""Results and reports, on standard output or in a file."""

import codecs
import csv
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any, BinaryIO

import orjson
from google.protobuf.descriptor import Descriptor
from rich.console import Console
from rich.table import Column, Table

from fourtell.errors import InvalidInput
from fourtell.files import FORMULA_STARTS, staged_file

Row = Mapping[str, Any]

_ROWS_THAT_SET_WIDTHS = 1000


def write_jsonl(rows: Iterable[Row], file: BinaryIO) -> None:
    file.writelines(orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE) for row in rows)


def reply_columns(reply: Descriptor) -> list[str]:
    from fourtell.offline.tables.scoring import NOT_IN_FILES

    last = ["not_assessed", "error", "model"]
    return [name for name in reply.fields_by_name if name not in (*NOT_IN_FILES, "fallback", *last)] + last


def _csv_cell(value: Any) -> Any:
    if isinstance(value, str):
        return "'" + value if value.startswith(FORMULA_STARTS) else value
    if isinstance(value, dict | list | bool):
        return orjson.dumps(value).decode() if value or value is False else ""
    return value


def _write_csv(rows: Iterable[Row], columns: Sequence[str], file: BinaryIO) -> None:
    """Lists and objects are written as JSON, and text that a spreadsheet would run gets a leading quote."""
    writer = csv.writer(codecs.getwriter("utf-8")(file), lineterminator="\n")
    writer.writerow(columns)
    writer.writerows([_csv_cell(row.get(name)) for name in columns] for row in rows)


def write_file(rows: Iterable[Row], columns: Sequence[str], path: Path) -> None:
    """In the format that its name says. It appears whole, or not at all."""
    if (suffix := path.suffix.lower()) not in (".csv", ".jsonl", ".parquet"):
        raise InvalidInput("--out: the name must end in .csv, .jsonl or .parquet")
    with staged_file(path) as staged:
        if suffix == ".parquet":
            import polars as pl

            pl.DataFrame(list(rows), list(columns), infer_schema_length=None).write_parquet(staged)
        elif suffix == ".csv":
            _write_csv(rows, columns, staged)
        else:
            write_jsonl(rows, staged)


def write_rows(
    rows: Iterable[Row], columns: Sequence[str], output_format: str, out: Path | None, show: Callable[[Any], None]
) -> None:
    """As `--out` and `--format` say. `show` prints the rows as a table."""
    if out:
        write_file(rows, columns, out)
    elif output_format == "csv":
        _write_csv(rows, columns, sys.stdout.buffer)
    elif output_format == "jsonl":
        write_jsonl(rows, sys.stdout.buffer)
    else:
        show(rows)


def _plain(value: Any) -> str:
    """A value as short text, with no character that a terminal would act on."""
    if isinstance(value, float):
        return f"{value:.3g}" if 0 < abs(value) < 0.01 else f"{value:.{2 if abs(value) >= 10 else 4}f}"
    if isinstance(value, dict):
        if "message" in value:
            return _plain(value["message"])
        return " ".join(f"{name}={_plain(item)}" for name, item in value.items())
    if isinstance(value, list):
        return "; ".join(map(_plain, value))
    text = "" if value is None else str(value)
    return text if text.isprintable() else repr(text)[1:-1]


def write_table(rows: Iterable[Row], reply: Descriptor, ids: Sequence[str]) -> None:
    """Streams, whatever the file's length. What is not a number or a name goes in the last column."""
    scalars = [field for field in reply.fields if not field.message_type and field.type != field.TYPE_STRING]
    columns = [*ids, *(field.name for field in scalars if field.name not in ("policy_version", "fallback"))]
    notes = ["error", "not_assessed", *(field.name for field in reply.fields if field.is_repeated)]

    def cells(number: int, row: Row) -> list[str]:
        said = "; ".join(_plain(row[name]) for name in notes if row.get(name))
        return [str(number), *(_plain(row.get(name)) for name in columns), said]

    lines = (cells(number, row) for number, row in enumerate(rows, 1))
    first = [["row", *columns, "notes"], *islice(lines, _ROWS_THAT_SET_WIDTHS)]
    widths = [max(map(len, column)) for column in zip(*first, strict=True)]
    for line in chain(first, lines):
        print("  ".join(map(str.ljust, line, widths)).rstrip())


def write_report(report: Row, as_json: bool = False) -> None:
    """Single figures first, each with its interval, then a table for each list of rows."""
    if as_json:
        print(orjson.dumps(report, option=orjson.OPT_INDENT_2 | orjson.OPT_SERIALIZE_NUMPY).decode())
        return
    console = Console(markup=False, highlight=False, emoji=False, width=None if sys.stdout.isatty() else 200)
    tables = {
        name: rows for name, rows in report.items() if isinstance(rows, list) and rows and isinstance(rows[0], dict)
    }
    summary = Table(box=None, show_header=False, pad_edge=False)
    for name, value in report.items():
        if name not in tables and value != [] and not name.endswith("_interval"):
            interval = " to ".join(map(_plain, report.get(f"{name}_interval", ())))
            summary.add_row(name, _plain(value) + (f"  (95%: {interval})" if interval else ""))
    console.print(summary)
    for name, rows in tables.items():
        columns = list(dict.fromkeys(chain(*rows)))
        # A narrow terminal must not cut an id short.
        table = Table(*(Column(column, overflow="fold") for column in columns), box=None, pad_edge=False)
        for row in rows:
            table.add_row(*(_plain(row.get(column)) for column in columns))
        console.print(f"\n{name}", table)
