"""Opens CSV, TSV, JSON Lines and Parquet files, gzipped or not, and workbooks, and names their columns."""

import csv
import gzip
import itertools
import json
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

import orjson
import polars as pl

from fourtell.errors import FourtellError, InvalidInput
from fourtell.offline.tables import workbooks
from fourtell.offline.tables.table import Table, column_key

# For each field, the other headers that it is known by, best first.
Aliases = Mapping[str, Sequence[str]]

_SEPARATORS = ",;\t|"
_HEADER_WITHIN_LINES = 30
_CHUNK_ROWS = 20_000
_MAX_CELL_CHARACTERS = 2**24


@dataclass(frozen=True)
class Columns:
    """What the user said about a file's columns."""

    mapped: Mapping[str, str] = field(default_factory=dict)
    dropped: Sequence[str] = ()


def read_table(path: Path, aliases: Aliases, columns: Columns | None = None) -> Table:
    columns = columns or Columns()
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    known = {column_key(name) for name in (*aliases, *itertools.chain(*aliases.values()))}
    known |= {column_key(name) for name in columns.mapped.values()}
    try:
        if suffix in (".parquet", ".pq"):
            table = _read_parquet(path)
        elif suffix == ".json" and (records := _records_in(path)):
            table = _table_of_records(path, enumerate(records, 1))
        elif suffix in (".jsonl", ".ndjson", ".json"):
            table = _read_json_lines(path)
        elif suffix in workbooks.SUFFIXES:
            table = _read_workbook(path, known)
        else:
            table = _read_delimited(path, known)
    except UnicodeError:
        raise InvalidInput(f"{path} is neither UTF-8 nor UTF-16 text: save it as UTF-8") from None
    except (OSError, EOFError, zlib.error, pl.exceptions.PolarsError) as error:
        raise InvalidInput(f"cannot read {path}: {error}") from error
    if not len(table):
        raise InvalidInput(f"{path} has no rows")
    _name_columns(table, aliases, columns)
    return table


def _open(path: Path, mode: str, **options: Any) -> Any:
    return (gzip.open if path.suffix.lower() == ".gz" else open)(path, mode, **options)


def _open_text(path: Path) -> IO[str]:
    with _open(path, "rb") as file:
        return _open(path, "rt", encoding=json.detect_encoding(file.read(4)), newline="")


def _read_parquet(path: Path) -> Table:
    with _open(path, "rb") as file:
        frame = pl.read_parquet(file.read())
    kinds = pl.selectors
    frame = frame.with_columns(
        kinds.binary().bin.encode("hex"), kinds.duration().dt.total_microseconds() / 1e6, kinds.float().fill_nan(None)
    )
    return Table(path, frame, pl.int_range(1, frame.height + 1, eager=True))


def _records_in(path: Path) -> list[Any] | None:
    """The rows of a file that is one JSON table, or None if it is not.

    That is an array of objects, or one of the SEC's layouts: objects under row numbers, or `fields` and `data`.
    """
    with _open_text(path) as file:
        match _parsed(file.read()):
            case {"fields": list(fields), "data": list(rows)}:
                names = list(map(str, fields))
                return [dict(zip(names, row, strict=False)) if isinstance(row, list) else row for row in rows]
            case dict(numbered) if all(key.isdigit() for key in numbered):
                return list(numbered.values())
            case list(rows):
                return rows
    return None


def _parsed(document: str) -> Any:
    try:
        return orjson.loads(document)
    except orjson.JSONDecodeError:
        return None


def _read_json_lines(path: Path) -> Table:
    with _open_text(path) as file:
        return _table_of_records(path, ((number, _parsed(line)) for number, line in enumerate(file, 1) if line.strip()))


def _table_of_records(path: Path, numbered: Iterable[tuple[int, Any]]) -> Table:
    """Cells become text, as in a CSV file, so that one odd value cannot change a whole column's type."""
    problems: dict[int, FourtellError] = {}
    lines: list[int] = []

    def cell(value: object) -> str | None:
        return value if value is None or isinstance(value, str) else orjson.dumps(value).decode()

    def rows() -> Iterator[dict[str, str | None]]:
        for number, row in numbered:
            if not isinstance(row, dict):
                problems[len(lines)] = InvalidInput("the line is not one JSON object")
                row = {}
            lines.append(number)
            # The blank column keeps a row that has no fields.
            yield {"": None} | {name: cell(value) for name, value in row.items()}

    chunks = [pl.DataFrame(chunk, infer_schema_length=None) for chunk in _chunks(rows())]
    if lines and len(problems) == len(lines):
        raise InvalidInput(f"{path} is not JSON Lines: write one JSON object on each line")
    frame = pl.concat(chunks, how="diagonal_relaxed").drop("") if chunks else pl.DataFrame()
    return Table(path, frame, pl.Series(lines), problems=problems)


def _merit(names: Sequence[str], known: set[str], line: int) -> tuple[int, int]:
    """Of a row as the header. Titles above the best one are passed over; of equals the first wins, so no data is."""
    return len(known & {column_key(name) for name in names}), -line


def _find_header(path: Path, known: set[str]) -> tuple[int, str]:
    """Its line, and the separator."""
    with _open_text(path) as file:
        head = list(itertools.islice(file, _HEADER_WITHIN_LINES))

    def merit(choice: tuple[int, str]) -> tuple[int, int, int]:
        names = next(csv.reader([head[choice[0]]], delimiter=choice[1]), [])
        return (*_merit(names, known, choice[0]), len(names) * bool(_merit(names, known, 0)[0]))

    filled = [number for number, line in enumerate(head) if line.strip()]
    default = "\t" if ".tsv" in path.name.lower() else ","
    return max(itertools.product(filled, default + _SEPARATORS), key=merit, default=(0, default))


def _read_delimited(path: Path, known: set[str]) -> Table:
    csv.field_size_limit(_MAX_CELL_CHARACTERS)
    last_good = 1

    def numbered(reader: Any) -> Iterator[tuple[int, list[str]]]:
        nonlocal last_good
        for row in reader:
            yield (last_good := skipped + reader.line_num), row

    try:
        skipped, separator = _find_header(path, known)
        with _open_text(path) as file:
            reader = csv.reader(itertools.islice(file, skipped, None), delimiter=separator, strict=True)
            return _table_of(path, next(reader, []), numbered(reader), separator)
    except csv.Error as error:
        raise InvalidInput(f"{path}, after row {last_good}: a quotation mark is out of place ({error})") from None


def _read_workbook(path: Path, known: set[str]) -> Table:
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
    return _table_of(path, rows[header], enumerate(rows[header + 1 :], header + 2), ",")


def _table_of(path: Path, header: list[str], numbered: Iterable[tuple[int, list[str]]], separator: str) -> Table:
    problems: dict[int, FourtellError] = {}
    lines: list[int] = []
    names = [name.strip() or f"unnamed_{number}" for number, name in enumerate(header, 1)]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InvalidInput(f"{path} has two columns called {repeated[0]}")
    width = max((number for number, name in enumerate(header, 1) if name.strip()), default=0)

    def rows() -> Iterator[list[str]]:
        for line, row in numbered:
            if not "".join(row).strip() or row == header:
                continue
            if len(row) < width or any(row[len(header) :]):
                problems[len(lines)] = InvalidInput(f"the row has {len(row)} cells, and the header {width}")
            lines.append(line)
            yield row if len(row) == len(header) else (row + [""] * len(header))[: len(header)]

    chunks = [pl.DataFrame(chunk, dict.fromkeys(names, pl.String), orient="row") for chunk in _chunks(rows())]
    return Table(path, pl.concat(chunks) if chunks else pl.DataFrame(), pl.Series(lines), separator, problems=problems)


def _chunks(rows: Iterator[Any]) -> Iterator[list[Any]]:
    while chunk := list(itertools.islice(rows, _CHUNK_ROWS)):
        yield chunk


def _name_columns(table: Table, aliases: Aliases, columns: Columns) -> None:
    def find(name: str) -> str | None:
        matches = [header for header in table.frame.columns if column_key(header) == column_key(name)]
        if len(matches) > 1 and name not in matches:
            raise InvalidInput(f"{table.path} has two columns that could be {name}: {' and '.join(matches)}")
        return name if name in matches else next(iter(matches), None)

    def find_named(name: str, option: str) -> str:
        if (header := find(name)) is None:
            raise InvalidInput(f"{option}: {table.path} has no column {name}")
        return header

    table.frame = table.frame.drop(find_named(name, "--drop") for name in columns.dropped)
    for field_name, name in columns.mapped.items():
        if field_name not in aliases:
            raise InvalidInput(f"--map: there is no field {field_name}; the fields are {', '.join(aliases)}")
        table.headers[field_name] = find_named(name, "--map")
    for field_name, others in aliases.items():
        for name in (field_name, *others):
            if field_name not in table.headers and (header := find(name)) not in (None, *table.headers.values()):
                table.headers[field_name] = str(header)
    # A column that was mapped to a field takes the place of the one that had the field's name.
    rest = [name for name in table.frame.columns if name not in (*table.headers.values(), *table.headers)]
    table.frame = pl.DataFrame(
        [table.frame[header].alias(name) for name, header in table.headers.items()]
        + [table.frame[name] for name in rest]
    )
