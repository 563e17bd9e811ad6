"""JSON Lines, and files that are one JSON table."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import orjson
import polars as pl

from fourtell.errors import FourtellError, InvalidInput
from fourtell.offline.tables.contents import Text
from fourtell.offline.tables.grids import in_chunks
from fourtell.offline.tables.limits import check_area
from fourtell.offline.tables.table import Table


def read_json(path: Path, text: Text, *, may_be_one_table: bool) -> Table:
    if may_be_one_table and (records := _records_in(text)):
        return table_of_records(path, enumerate(records, 1), len(text.content))
    numbered = ((number, _parsed(line)) for number, line in enumerate(text.lines(), 1) if line.strip())
    return table_of_records(path, numbered, len(text.content))


def _records_in(text: Text) -> list[Any] | None:
    """The rows of a file that is one JSON table, or None if it is not.

    That is an array of objects, a page of an API's list under `data`, or one of the SEC's layouts: objects under row
    numbers, or `fields` and `data`.
    """
    match _parsed(text.lines().read()):
        case {"fields": list(fields), "data": list(rows)}:
            names = list(map(str, fields))
            return [dict(zip(names, row, strict=False)) if isinstance(row, list) else row for row in rows]
        case dict(numbered) if all(key.isdigit() for key in numbered):
            return list(numbered.values())
        case list(rows) | {"data": list(rows)}:
            return rows
    return None


def _parsed(document: str) -> Any:
    try:
        return orjson.loads(document)
    except orjson.JSONDecodeError:
        return None


def table_of_records(path: Path, numbered: Iterable[tuple[int, Any]], content_bytes: int) -> Table:
    """Cells become text, as in a CSV file, so that one odd value cannot change a whole column's type."""
    problems: dict[int, FourtellError] = {}
    lines: list[int] = []
    names: set[str] = set()

    def cell(value: object) -> str | None:
        return value if value is None or isinstance(value, str) else orjson.dumps(value).decode()

    def rows() -> Iterator[dict[str, str | None]]:
        for number, row in numbered:
            if not isinstance(row, dict):
                problems[len(lines)] = InvalidInput("the line is not one JSON object")
                row = {}
            lines.append(number)
            names.update(row)
            check_area(path, len(lines), len(names), content_bytes)
            # The blank column keeps a row that has no fields.
            yield {"": None} | {name: cell(value) for name, value in row.items()}

    chunks = [pl.DataFrame(chunk, infer_schema_length=None) for chunk in in_chunks(rows())]
    if lines and len(problems) == len(lines):
        raise InvalidInput(f"{path} is not JSON Lines: write one JSON object on each line")
    frame = pl.concat(chunks, how="diagonal_relaxed").drop("") if chunks else pl.DataFrame()
    return Table(path, frame, pl.Series(lines), problems=problems)
