"""A user's file in memory, and typed access to its columns."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from fourtell.errors import FourtellError, InvalidInput
from fourtell.offline.tables import cells


def column_key(name: str) -> str:
    """Headers match whatever their case, spacing or punctuation."""
    return re.sub(r"[\W_]+", "", name).casefold()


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
                found = ", ".join(self.headers.get(name, name) for name in self.frame.columns)
                raise InvalidInput(
                    f"{self.path} has no column for {column} (it has: {found}). Name one with --map {column}=COLUMN"
                )

    def require_clean(self) -> None:
        """For commands that must use every row or none."""
        if self.problems:
            row = min(self.problems)
            others = f" ({len(self.problems)} rows have problems)" if len(self.problems) > 1 else ""
            raise InvalidInput(f"{self.path}, row {self.lines[row]}, {self.problems[row]}{others}")

    def flag(self, rows: pl.Series, column: str, problem: str) -> None:
        """Give a problem to each row where `rows` is true, unless it has one."""
        error = InvalidInput(problem, field=column)
        for row in rows.arg_true():
            self.problems.setdefault(row, error)

    def take(self, keep: pl.Series) -> "Table":
        problems = {new: self.problems[old] for new, old in enumerate(keep.arg_true()) if old in self.problems}
        frame, lines = self.frame.filter(keep), self.lines.filter(keep)
        return Table(self.path, frame, lines, self.separator, self.headers, problems)

    def text(self, column: str) -> pl.Series:
        """Trimmed text. A blank cell, like every cell of an absent column, is null."""
        return self._read(column, cells.text, "text", pl.String())

    def identifiers(self, column: str) -> pl.Series:
        """Text that must be exact: long numbers that a spreadsheet has rounded are refused, not merged."""
        expected = "a whole identifier (a spreadsheet has rounded it: save the column as text)"
        return self._read(column, cells.identifiers, expected, pl.String())

    def numbers(self, column: str) -> pl.Series:
        return self._read(column, lambda values: cells.numbers(values, self.separator), "a finite number", pl.Float64())

    def times(self, column: str, zone: str = "") -> pl.Series:
        """Microseconds since 1970. A time that names no zone is in `zone`, or else in UTC."""
        expected = "a date and time such as 2026-01-31T14:05:00Z, in a zone that has one meaning"
        return self._read(column, lambda values: cells.times(values, zone), expected, pl.Int64())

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
        self, column: str, convert: Callable[[pl.Series], pl.Series], expected: str, dtype: pl.DataType
    ) -> pl.Series:
        if column not in self:
            return pl.repeat(None, len(self), dtype=dtype, eager=True).alias(column)
        raw = self.frame[column]
        if raw.dtype.is_nested():
            raise InvalidInput(f"{self.path}, column {column}: holds lists or objects, not {expected}")
        try:
            values = convert(raw)
        except cells.Ambiguous as ambiguity:
            where = f"{self.path}, row {self.lines[ambiguity.row]}, {self.headers.get(column, column)}"
            raise InvalidInput(f"{where}: {ambiguity}") from None
        if values.null_count() > raw.null_count():
            self.flag(values.is_null() & cells.text(raw).is_not_null(), column, f"is not {expected}")
        return values.alias(column)
