"""Finds the columns that a field comes from, by a layout's description or by the field's aliases."""

from collections.abc import Mapping, Sequence

import polars as pl

from fourtell.errors import InvalidInput
from fourtell.offline.tables import cells, money, zones
from fourtell.offline.tables.headers import column_key, split_qualifier
from fourtell.offline.tables.table import Table

# For each field, the other headers that it is known by, best first. Its own name is best, unless it is listed.
Aliases = Mapping[str, Sequence[str]]
# Alternatives, of which each row takes the first that it has filled in. Each is one column, or several to be joined.
Source = list[list[str]]


class ColumnFinder:
    def __init__(self, table: Table) -> None:
        self._table = table
        self._by_key: dict[str, list[str]] = {}
        for header in table.frame.columns:
            self._by_key.setdefault(column_key(header), []).append(header)

    def find(self, name: str) -> str | None:
        matches = self._by_key.get(column_key(name), [])
        if len(matches) > 1 and name not in matches:
            raise InvalidInput(f"{self._table.path} has two columns that could be {name}: {' and '.join(matches)}")
        return name if name in matches else next(iter(matches), None)

    def source(self, written: str) -> Source:
        """The alternatives in `A+B|C` that the file has. `card.id` also reaches into a column of JSON objects."""
        if written in self._table.frame.columns:
            return [[written]]
        alternatives = [[self._find_nested(name) for name in each.split("+")] for each in written.split("|")]
        return [list(filter(None, headers)) for headers in alternatives if all(headers)]

    def _find_nested(self, name: str) -> str | None:
        outer, _, inner = name.partition(".")
        if (header := self.find(name)) or not inner.replace(".", "").isidentifier() or not (holder := self.find(outer)):
            return header
        objects = self._table.frame[holder]
        objects = objects.struct.json_encode() if objects.dtype == pl.Struct else objects.cast(pl.String)
        if not (values := objects.str.json_path_match(f"$.{inner}")).count():
            return None
        self._table.frame = self._table.frame.with_columns(values.alias(name))
        self._by_key[column_key(name)] = [name]
        return name


def _qualifies(field: str, qualifier: str) -> bool:
    """Whether a header that ends in this word still names the field, as `Time (UTC)` and `amount_cents` do."""
    if field == "date" or field.endswith("time"):
        return zones.is_zone(qualifier)
    return field == "amount" and money.is_unit(qualifier)


def sources_by_alias(table: Table, aliases: Aliases, free: Sequence[str]) -> dict[str, Source]:
    """Gives each field the best of the `free` headers, and no header to two fields."""
    finder, sources, unused = ColumnFinder(table), {}, dict.fromkeys(free)
    qualified = [(header, *split_qualifier(header)) for header in free]
    for field, others in aliases.items():
        names = others if field in others else (field, *others)
        exact = (finder.find(name) for name in names)
        with_qualifier = (
            header
            for name in names
            for header, stem, qualifier in qualified
            if qualifier and column_key(stem) == column_key(name) and _qualifies(field, qualifier)
        )
        if header := next((each for group in (exact, with_qualifier) for each in group if each in unused), None):
            sources[field] = [[header]]
            del unused[header]
    return sources


def describe(source: Source) -> str:
    return "|".join("+".join(headers) for headers in source)


def values_of(frame: pl.DataFrame, source: Source) -> pl.Series:
    if len(source) == len(source[0]) == 1:
        return frame[source[0][0]]
    joined = (pl.concat_str([cells.text(frame[header]) for header in headers], separator=" ") for headers in source)
    return pl.select(pl.coalesce(joined)).to_series()


def translated(field: str, meanings: Mapping[str, str]) -> pl.Expr:
    """Each cell as the first value whose pattern it matches."""
    words = pl.col(field).cast(pl.String).str.strip_chars()
    choices = (pl.when(words.str.contains(f"(?i){pattern}")).then(pl.lit(value)) for value, pattern in meanings.items())
    return pl.coalesce(choices).alias(field)
