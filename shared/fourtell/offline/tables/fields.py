"""Renames a table's columns as the fields that they hold, and keeps the user's choices as a layout."""

import re
from collections.abc import Mapping, Sequence

import polars as pl

from fourtell.errors import InvalidInput
from fourtell.offline.tables import cells
from fourtell.offline.tables.headers import ID_COLUMNS, column_key
from fourtell.offline.tables.layouts import Layout
from fourtell.offline.tables.sources import (
    Aliases,
    ColumnFinder,
    Source,
    describe,
    sources_by_alias,
    translated,
    values_of,
)
from fourtell.offline.tables.table import Table

# A file need not have these fields to be like the one that a model learned from.
_ONLY_FOR_TRAINING = re.compile("label|split|dispute|outcome|pattern")


def name_columns(
    table: Table, aliases: Aliases, mapped: Mapping[str, str], dropped: Sequence[str], *, is_custom: bool
) -> None:
    """A field comes from `mapped`, or else from the layout, or else from a header that is one of its aliases."""
    dropped_headers = _drop(table, dropped)
    table.layout = _with_mapping(table.layout, mapped)
    chosen = _chosen_sources(table, aliases, mapped)
    taken = _headers_in(chosen)
    others = pl.Series([name for name in table.frame.columns if name not in taken], dtype=pl.String)
    free = others.filter(~others.str.contains(f"(?i)^({'|'.join(table.layout.ignore)})$")).to_list()
    found = chosen | sources_by_alias(table, {name: each for name, each in aliases.items() if name not in chosen}, free)
    sources = {name: found[name] for name in aliases if name in found}

    used = _headers_in(sources)
    # A column that was mapped to a field takes the place of the one that had the field's name.
    rest = [name for name in free if name not in used and name not in sources]
    kept = {*used, *rest}
    table.ignored = [name for name in others if name not in kept]
    table.headers = {name: describe(source) for name, source in sources.items()}
    fields = [values_of(table.frame, source).alias(name) for name, source in sources.items()]
    table.frame = pl.DataFrame([*fields, *(table.frame[name] for name in rest)]).with_columns(
        translated(name, meanings) for name, meanings in table.layout.meanings.items() if name in chosen
    )
    if is_custom:
        table.custom_layout = _custom_layout(table.layout, sources, dropped_headers)

    shown = (name if header == name else f"{name} ({header})" for name, header in table.headers.items())
    table.notes.say(f"Fields: {', '.join(shown) or 'none'}")
    # Where other columns can be attributes, only the signal knows which of them it uses.
    if "attributes" not in aliases:
        table.say_unused([name for name in rest if column_key(name) not in map(column_key, ID_COLUMNS)])


def _drop(table: Table, names: Sequence[str]) -> list[str]:
    """Gives the headers of the columns that it dropped."""
    finder = ColumnFinder(table)
    if missing := [name for name in names if not finder.find(name)]:
        raise InvalidInput(f"--drop: {table.path} has no column {missing[0]}")
    headers = [str(finder.find(name)) for name in names]
    table.frame = table.frame.drop(headers)
    return headers


def _with_mapping(layout: Layout, mapped: Mapping[str, str]) -> Layout:
    meanings = {name: each for name, each in layout.meanings.items() if name not in mapped}
    return layout.model_copy(update={"columns": layout.columns | dict(mapped), "meanings": meanings})


def _chosen_sources(table: Table, aliases: Aliases, mapped: Mapping[str, str]) -> dict[str, Source]:
    """The columns that the layout names. The file may lack one, unless the user named it."""
    finder = ColumnFinder(table)
    for name, word in table.layout.missing.items():
        if header := finder.find(name):
            table.frame = table.frame.with_columns(cells.text(table.frame[header]).replace(word, None))
    sources = {name: finder.source(written) for name, written in table.layout.columns.items() if name in aliases}
    for name, written in mapped.items():
        if name not in aliases:
            raise InvalidInput(f"--map: there is no field {name}; the fields are {', '.join(aliases)}")
        if not sources[name]:
            raise InvalidInput(f"--map: {table.path} has no column {written}")
    return {name: source for name, source in sources.items() if source}


def _headers_in(sources: Mapping[str, Source]) -> set[str]:
    return {header for source in sources.values() for headers in source for header in headers}


def _custom_layout(base: Layout, sources: Mapping[str, Source], dropped: Sequence[str]) -> Layout:
    """A layout that repeats the user's options, for any later file with the same headers."""
    always = {name: source[:1] for name, source in sources.items() if not _ONLY_FOR_TRAINING.search(name)}
    changes = {
        "name": "saved",
        "title": "read as the model's training file was",
        "signatures": [sorted(_headers_in(always))],
        "ignore": [*base.ignore, *map(pl.escape_regex, dropped)],
        "conventions": base.conventions.model_copy(update={"layout": None, "encoding": None}),
    }
    return base.model_copy(update=changes)
