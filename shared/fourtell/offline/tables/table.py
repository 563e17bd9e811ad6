"""A user's file in memory, and typed access to its columns."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import polars as pl

from fourtell.errors import FourtellError, InvalidInput
from fourtell.offline.tables import cells, zones
from fourtell.offline.tables.headers import split_qualifier
from fourtell.offline.tables.layouts import Conventions, Layout
from fourtell.offline.tables.notes import Notes, listed, shown


@dataclass
class Table:
    """Columns are named by field where a header was recognised, and as in the file otherwise.

    Reading a column never drops or shifts a row: a bad cell becomes null, and its row gains a problem.
    """

    path: Path
    frame: pl.DataFrame
    # Where each row is in the file, from 1.
    lines: pl.Series
    separator: str = ","
    # The file's own header for each recognised field.
    headers: dict[str, str] = field(default_factory=dict)
    problems: dict[int, FourtellError] = field(default_factory=dict)
    # With the user's conventions in place of its own.
    layout: Layout = field(default_factory=Layout)
    # Set if the user gave options: a layout that reads other files as they read this one.
    custom_layout: Layout | None = None
    # The headers of the columns that are not in `frame`, because the layout or a mapping rules them out.
    ignored: Sequence[str] = ()
    # What a signal has read from the files that go with this one, such as exchange rates.
    attachments: dict[str, Any] = field(default_factory=dict)
    notes: Notes = field(default_factory=Notes)

    @property
    def conventions(self) -> Conventions:
        return self.layout.conventions

    @property
    def name(self) -> str:
        return self.path.name.split(".")[0]

    def __len__(self) -> int:
        return self.frame.height

    def __contains__(self, column: str) -> bool:
        return column in self.frame.columns

    def require(self, *columns: str) -> None:
        for column in columns:
            if column not in self:
                found = listed([*(self.headers.get(name, name) for name in self.frame.columns), *self.ignored])
                raise InvalidInput(
                    f"{self.path} has no column for {column} (it has: {found}). Name one with --map {column}=COLUMN"
                )

    def require_clean(self) -> None:
        """For commands that must use every row or none."""
        if self.problems:
            row = min(self.problems)
            others = f" ({len(self.problems)} rows have problems)" if len(self.problems) > 1 else ""
            raise InvalidInput(f"{self.path}, row {self.lines[row]}, {self.problems[row]}{others}")

    def say_unused(self, headers: Sequence[str]) -> None:
        if headers or self.ignored:
            self.notes.say(f"Not used: {listed([*headers, *self.ignored])}")

    def flag(self, rows: pl.Series, column: str, problem: str, written: pl.Series | None = None) -> None:
        """Gives a problem to each row where `rows` is true, unless it has one. The message shows the row's cell."""
        if not len(flagged := rows.arg_true()):
            return
        written = self.frame.get_column(column, default=None) if written is None else written
        errors: dict[str, InvalidInput] = {}
        for row, cell in zip(flagged, [None] * len(flagged) if written is None else written[flagged], strict=True):
            text = "" if cell is None else str(cell).strip()
            if text not in errors:
                errors[text] = InvalidInput(f"{problem} (it is {shown(text)})" if text else problem, field=column)
            self.problems.setdefault(row, errors[text])

    def take(self, keep: pl.Series) -> "Table":
        problems = {new: self.problems[old] for new, old in enumerate(keep.arg_true()) if old in self.problems}
        return replace(self, frame=self.frame.filter(keep), lines=self.lines.filter(keep), problems=problems)

    def text(self, column: str) -> pl.Series:
        """Trimmed text. A blank cell, like every cell of an absent column, is null."""
        return self._read(column, cells.text, "text", pl.String())

    def identifiers(self, column: str) -> pl.Series:
        """Text that must be exact: a number that a spreadsheet has rounded, or its #N/A, is refused."""
        expected = "a whole identifier (a spreadsheet has rounded it or lost it: save the column as text)"
        return self._read(column, cells.identifiers, expected, pl.String())

    def numbers(self, column: str, written: pl.Series | None = None) -> pl.Series:
        """`written` takes the place of the column's own cells."""
        return self._read(
            column,
            lambda values: cells.numbers(values, self.separator, self.conventions.decimal),
            "a finite number",
            pl.Float64(),
            written,
        )

    def zone_in_header(self, column: str) -> str:
        """Such as the UTC of `Created (UTC)`. Empty if there is none."""
        qualifier = split_qualifier(self.headers.get(column, "").split("|")[0])[1]
        return qualifier if zones.is_zone(qualifier) else ""

    def times(
        self,
        column: str,
        zone: str = "",
        written: pl.Series | None = None,
        *,
        repeated_hour: zones.RepeatedHour = "null",
    ) -> pl.Series:
        """Microseconds since 1970. `written` takes the place of the column's own cells.

        A time that names no zone is in its header's, or else in `zone`, or else as the conventions say, or in UTC.
        """
        zone = self.zone_in_header(column) or zone or self.conventions.zone or ""
        expected = "a date and time such as 2026-01-31T14:05:00Z, in a zone that has one meaning"

        def convert(values: pl.Series) -> pl.Series:
            values = values if values.dtype.is_temporal() else cells.from_serial_dates(cells.text(values))
            return cells.times(values, zone, self.conventions.dates, repeated_hour)

        times = self._read(column, convert, expected, pl.Int64(), written)
        if times.count():
            row = times.is_not_null().arg_true()[0]
            cell = (self.frame[column] if written is None else written)[row]
            moment = times.slice(row, 1).cast(pl.Datetime("us")).dt.to_string("%-d %B %Y, %H:%M:%S UTC").item()
            self.notes.say(
                f"Times ({column}): {shown(cell)} is read as {moment}. One that names no zone is in {zone or 'UTC'}"
            )
        return times

    def choices(self, column: str, words: Mapping[str, int]) -> pl.Series:
        """The value that `words` gives each cell, whatever its letter case."""
        return self._read(column, lambda values: cells.choices(values, words), f"one of {', '.join(words)}", pl.Int64())

    def lists(self, column: str) -> list[list[str]]:
        """Lists of text. In a CSV file a cell is a JSON array, or else a list of one."""
        return cells.lists(self.frame[column]) if column in self else [[] for _ in range(len(self))]

    def labels(self, words: Mapping[str, int]) -> list[int]:
        """Every row's label, or an error that names the first row with any problem."""
        self.require("label")
        labels = self.choices("label", words)
        self.flag(labels.is_null(), "label", "is empty")
        self.require_clean()
        return labels.to_list()

    def splits(self) -> Sequence[str]:
        """Each row's `split` ("train", "validation" or "test"), or "" where it has none."""
        numbers = self.choices("split", cells.SPLIT_WORDS)
        return ["" if number is None else cells.SPLITS[number] for number in numbers]

    def _read(
        self,
        column: str,
        convert: Callable[[pl.Series], pl.Series],
        expected: str,
        dtype: pl.DataType,
        written: pl.Series | None = None,
    ) -> pl.Series:
        if (raw := self.frame.get_column(column, default=None) if written is None else written) is None:
            return pl.repeat(None, len(self), dtype=dtype, eager=True).alias(column)
        if raw.dtype.is_nested():
            raise InvalidInput(f"{self.path}, column {column}: holds lists or objects, not {expected}")
        try:
            values = convert(raw)
        except cells.Ambiguous as ambiguity:
            where = f"{self.path}, row {self.lines[ambiguity.row]}, {self.headers.get(column, column)}"
            raise InvalidInput(f"{where}: {ambiguity}") from None
        if values.null_count() > raw.null_count():
            self.flag(values.is_null() & cells.text(raw).is_not_null(), column, f"is not {expected}", raw)
        return values.alias(column)
