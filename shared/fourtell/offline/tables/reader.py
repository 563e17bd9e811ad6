"""Reads a user's file as a table whose columns are named by field, and says what it read."""

import io
import itertools
import re
import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import polars as pl

from fourtell.errors import InvalidInput
from fourtell.offline.tables import cells, grids, workbooks
from fourtell.offline.tables.contents import Text, read_bytes
from fourtell.offline.tables.fields import name_columns
from fourtell.offline.tables.headers import column_key
from fourtell.offline.tables.json_files import read_json, table_of_records
from fourtell.offline.tables.layouts import NO_LAYOUT, Conventions, Layout
from fourtell.offline.tables.notes import Notes, counted, listed
from fourtell.offline.tables.sources import Aliases, ColumnFinder
from fourtell.offline.tables.table import Table
from fourtell.offline.tables.totals import totals_rows


@dataclass(frozen=True)
class Columns:
    """What the user said about a file's columns."""

    mapped: Mapping[str, str] = field(default_factory=dict)
    dropped: Sequence[str] = ()
    conventions: Conventions = field(default_factory=Conventions)


def read_table(
    path: Path,
    aliases: Aliases,
    columns: Columns | None = None,
    layouts: Sequence[Layout] = (),
    own_records: Callable[[Path], list[Any] | None] | None = None,
) -> Table:
    """Uses the first of `layouts` that fits. With `columns` it is a command's file, and notes say how it is read.

    `own_records` gives the rows of a kind of file that only one signal knows, or None for any other file.
    """
    notes, columns = Notes(is_shown=columns is not None), columns or Columns()
    if own_records and (records := own_records(path)):
        table, encoding = table_of_records(path, enumerate(records, 1), path.stat().st_size), ""
    else:
        table, encoding = _open(path, _known_keys(aliases, columns, layouts), columns.conventions.encoding)
    if not len(table):
        raise InvalidInput(f"{path} has no rows")
    table.notes, table.layout = notes, _choose_layout(table, layouts, columns.conventions)
    facts = [f"{len(table):,} row{'s' * (len(table) > 1)}", encoding, table.layout.title]
    notes.say(f"Reading {path}: {', '.join(filter(None, facts))}")
    table = _without_other_records(table)
    name_columns(table, aliases, columns.mapped, columns.dropped, is_custom=columns != Columns())
    return table


def headers_of(path: Path, aliases: Aliases, columns: Columns, layouts: Sequence[Layout]) -> list[str]:
    """For a command that takes files of several kinds, and must see which it has."""
    return _open(path, _known_keys(aliases, columns, layouts), columns.conventions.encoding)[0].frame.columns


def _known_keys(aliases: Aliases, columns: Columns, layouts: Sequence[Layout]) -> set[str]:
    """The keys of every header that would be recognised, by which the header row is told from a title."""
    names = [*aliases, *itertools.chain(*aliases.values()), *columns.mapped.values()]
    names += [header for layout in layouts for signature in layout.signatures for header in signature]
    return {column_key(part) for name in names for part in (name, *re.split(r"[+|]", name))}


def _open(path: Path, known: set[str], encoding: str | None) -> tuple[Table, str]:
    """The table as it is written, and its encoding where that is worth saying."""
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    try:
        if suffix in (".parquet", ".pq"):
            return _read_parquet(path), ""
        if suffix in workbooks.SUFFIXES:
            return grids.read_workbook(path, known), ""
        text = Text.read(path, encoding)
        if suffix in (".jsonl", ".ndjson", ".json"):
            table = read_json(path, text, may_be_one_table=suffix == ".json")
        else:
            table = grids.read_delimited(path, text, known)
    except UnicodeError:
        advice = "save it as UTF-8, or name its encoding with --read encoding=NAME"
        raise InvalidInput(f"{path} is not {encoding or 'UTF-8, UTF-16 or Windows-1252'} text: {advice}") from None
    except (OSError, EOFError, zlib.error, pl.exceptions.PolarsError) as error:
        raise InvalidInput(f"cannot read {path}: {error}") from error
    is_plain = encoding or text.encoding.lower().startswith("utf") or text.content.isascii()
    return table, "" if is_plain else f"as {text.encoding} text (--read encoding=NAME names another)"


def _read_parquet(path: Path) -> Table:
    frame, kinds = pl.read_parquet(io.BytesIO(read_bytes(path, has_lines=False))), pl.selectors
    frame = frame.with_columns(
        kinds.binary().bin.encode("hex"), kinds.duration().dt.total_microseconds() / 1e6, kinds.float().fill_nan(None)
    )
    return Table(path, frame, pl.int_range(1, frame.height + 1, eager=True))


def _choose_layout(table: Table, layouts: Sequence[Layout], given: Conventions) -> Layout:
    if given.layout:
        by_name = {layout.name: layout for layout in layouts} | {NO_LAYOUT: Layout()}
        if given.layout not in by_name:
            raise InvalidInput(f"--read layout: must be one of {', '.join(by_name)}")
        layout = by_name[given.layout]
    else:
        layout = next((each for each in layouts if each.fits(table.frame.columns)), Layout())
    return layout.model_copy(update={"conventions": layout.conventions.overridden_by(given)})


def _without_other_records(table: Table) -> Table:
    """Leaves out totals, and the rows that the layout knows to be something else, such as fees and payouts."""
    if totals := totals_rows(table.frame, table.separator):
        table.notes.say(f"Left out as a total: row {listed(table.lines[totals])}")
        table = table.take(~pl.int_range(len(table), eager=True).is_in(totals))
    for rule in table.layout.rows:
        if header := ColumnFinder(table).find(rule.column):
            kinds = cells.text(table.frame[header]).fill_null("")
            keep = kinds.str.contains(f"(?i){rule.keep}")
            keep &= ~kinds.str.contains(f"(?i){rule.skip}") if rule.skip else True
            if not keep.all():
                table.notes.say(f"Left out for their {header}: {counted(kinds.filter(~keep))}")
                table = table.take(keep)
    if not len(table):
        raise InvalidInput(f"{table.path} has no row left to read; --read layout=none keeps every row")
    return table
