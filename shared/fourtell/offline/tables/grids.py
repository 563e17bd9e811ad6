"""Files that are a grid of cells under a header: CSV, TSV and workbooks."""

import csv
import itertools
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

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


def _merit(names: Sequence[str], known: set[str], line: int) -> tuple[int, int]:
    """Of a row as the header. Titles above the best one are passed over; of equals the first wins, so no data is."""
    return len(known & set(map(column_key, set(names)))), -line


def _find_header(path: Path, text: Text, known: set[str]) -> tuple[int, str]:
    """Its line, and the separator."""
    head = [line[:_HEADER_CHARACTERS] for line in itertools.islice(text.lines(), _HEADER_WITHIN_LINES)]

    def merit(choice: tuple[int, str]) -> tuple[int, int, int]:
        line, separator = choice
        names = next(csv.reader([head[line]], delimiter=separator), [])
        known_names, earliness = _merit(names, known, line)
        return known_names, earliness, len(names) if known_names else 0

    filled = [number for number, line in enumerate(head) if line.strip()]
    default = "\t" if ".tsv" in path.name.lower() else ","
    return max(itertools.product(filled, default + _SEPARATORS), key=merit, default=(0, default))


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


def read_workbook(path: Path, known: set[str]) -> Table:
    """The one sheet whose header fits best."""
    sheets = []
    for name, rows in workbooks.sheets_of(path):
        merits = [_merit(row, known, number) for number, row in enumerate(rows[:_HEADER_WITHIN_LINES])]
        if filled := [number for number in range(len(merits)) if any(rows[number])]:
            header = max(filled, key=merits.__getitem__)
            sheets.append((merits[header][0], name, header, rows))
    best = [sheet for sheet in sheets if sheet[0] == max(each[0] for each in sheets)]
    if len(best) != 1:
        names = ", ".join(sheet[1] for sheet in best)
        raise InvalidInput(
            f"{path} has several sheets that could be meant ({names}): keep one" if best else f"{path} has no rows"
        )
    _, _, header, rows = best[0]
    numbered = enumerate(rows[header + 1 :], header + 2)
    return _table_of(path, rows[header], numbered, ",", known, limits.WORKBOOK_BYTES)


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
