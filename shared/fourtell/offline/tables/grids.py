"""Files that are a grid of cells under a header: CSV, TSV and workbooks."""

import csv
import itertools
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from fourtell.errors import FourtellError, InvalidInput, TooLarge
from fourtell.offline.tables import limits, workbooks
from fourtell.offline.tables.contents import Text
from fourtell.offline.tables.headers import column_key
from fourtell.offline.tables.table import Table

_SEPARATORS = ",;\t|"
_HEADER_WITHIN_LINES, _HEADER_CHARACTERS = 30, 2**16
_CHUNK_ROWS = 20_000


def in_chunks(rows: Iterator[Any]) -> Iterator[list[Any]]:
    while chunk := list(itertools.islice(rows, _CHUNK_ROWS)):
        yield chunk


def _header_score(names: Sequence[str], known: set[str], line: int) -> tuple[int, int]:
    """The best row is the header, and those above it are titles. Of equals the first wins, so no data is skipped."""
    return len(known & set(map(column_key, set(names)))), -line


def _find_header(path: Path, text: Text, known: set[str]) -> tuple[int, str]:
    """Its line, and the separator."""
    head = [line[:_HEADER_CHARACTERS] for line in itertools.islice(text.lines(), _HEADER_WITHIN_LINES)]

    def score(choice: tuple[int, str]) -> tuple[int, int, int]:
        line, separator = choice
        names = next(csv.reader([head[line]], delimiter=separator), [])
        known_names, earliness = _header_score(names, known, line)
        return known_names, earliness, len(names) if known_names else 0

    filled = [number for number, line in enumerate(head) if line.strip()]
    default = "\t" if ".tsv" in path.name.lower() else ","
    return max(itertools.product(filled, default + _SEPARATORS), key=score, default=(0, default))


def read_delimited(path: Path, text: Text, known: set[str]) -> Table:
    """`known` holds the keys of the headers that would be recognised."""
    csv.field_size_limit(limits.CELL_CHARACTERS)
    last_good = 1

    def numbered(reader: Any) -> Iterator[tuple[int, list[str]]]:
        nonlocal last_good
        for row in reader:
            yield (last_good := skipped + reader.line_num), row

    try:
        skipped, separator = _find_header(path, text, known)
        reader = csv.reader(itertools.islice(text.lines(), skipped, None), delimiter=separator, strict=True)
        return _table_of(path, next(reader, []), numbered(reader), separator, known, len(text.content))
    except csv.Error as error:
        where = f"{path}, after row {last_good}"
        if "field limit" in str(error):
            limit = f"{limits.CELL_CHARACTERS:,} characters"
            raise TooLarge(f"{where}: a cell is longer than {limit}, or a quotation mark is never closed") from None
        raise InvalidInput(f"{where}: a quotation mark is out of place ({error})") from None


class _Sheet(NamedTuple):
    name: str
    rows: list[list[str]]
    header_row: int
    # How many of its headers are recognised.
    known_headers: int


def read_workbook(path: Path, known: set[str]) -> Table:
    """Reads the one sheet whose header fits best."""
    sheets = []
    for name, rows in workbooks.sheets_of(path):
        head = enumerate(rows[:_HEADER_WITHIN_LINES])
        if scores := {number: _header_score(row, known, number) for number, row in head if any(row)}:
            header_row = max(scores, key=scores.__getitem__)
            sheets.append(_Sheet(name, rows, header_row, scores[header_row][0]))
    if not sheets:
        raise InvalidInput(f"{path} has no rows")
    most_known = max(sheet.known_headers for sheet in sheets)
    best, *as_good = (sheet for sheet in sheets if sheet.known_headers == most_known)
    if as_good:
        names = ", ".join(sheet.name for sheet in (best, *as_good))
        raise InvalidInput(f"{path} has several sheets that could be meant ({names}): keep one")
    numbered = enumerate(best.rows[best.header_row + 1 :], best.header_row + 2)
    return _table_of(path, best.rows[best.header_row], numbered, ",", known, limits.WORKBOOK_BYTES)


def _column_names(path: Path, header: list[str], known: set[str]) -> list[str]:
    """A header may come twice only if it is not a field's."""
    names: dict[str, None] = {}
    for number, written in enumerate(header, 1):
        name = written.strip() or f"unnamed_{number}"
        if name in names and column_key(name) in known:
            raise InvalidInput(f"{path} has two columns called {name}")
        while name in names:
            name = f"{name}_{number}"
        names[name] = None
    return list(names)


def _table_of(
    path: Path,
    header: list[str],
    numbered: Iterable[tuple[int, list[str]]],
    separator: str,
    known: set[str],
    content_bytes: int,
) -> Table:
    problems: dict[int, FourtellError] = {}
    lines: list[int] = []
    limits.check_area(path, 1, len(header), content_bytes)
    names = _column_names(path, header, known)
    width = max((number for number, name in enumerate(header, 1) if name.strip()), default=0)

    def rows() -> Iterator[list[str]]:
        for line, row in numbered:
            if not "".join(row).strip() or row == header:
                continue
            if len(row) < width or any(row[len(header) :]):
                problems[len(lines)] = InvalidInput(f"the row has {len(row)} cells, and the header {width}")
            lines.append(line)
            if len(row) != len(header):
                limits.check_area(path, len(lines), len(header), content_bytes)
                row = (row + [""] * len(header))[: len(header)]
            yield row

    chunks = [pl.DataFrame(chunk, dict.fromkeys(names, pl.String), orient="row") for chunk in in_chunks(rows())]
    return Table(path, pl.concat(chunks) if chunks else pl.DataFrame(), pl.Series(lines), separator, problems=problems)
