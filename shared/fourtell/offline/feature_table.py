"""A point-in-time training table: a file's entities and times, each with the features that it had then."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from fourtell.card_numbers import mask
from fourtell.db.database import Database
from fourtell.errors import InvalidInput
from fourtell.feature_store.entity_features import entity_features, feature_entities
from fourtell.feature_store.sources import Source
from fourtell.feature_store.store import FeatureStore
from fourtell.offline.tables.reader import Columns, read_table
from fourtell.progress import progress

_AT_ONCE = 1000
_TIMES = {"time": ("timestamp", "event_timestamp", "datetime", "date"), "known_time": ()}


def _masked(column: pl.Series) -> pl.Series:
    """A Parquet file may hold card numbers as integers. Such a column becomes text."""
    if column.dtype != pl.String and not column.dtype.is_integer():
        return column
    text = column.cast(pl.String)
    masked = text.map_elements(mask, return_dtype=pl.String)
    return column if masked.equals(text) else masked


def feature_table(
    database: Database, source: Source, namespace: str, path: Path, columns: Columns
) -> tuple[list[str], Iterator[dict[str, Any]]]:
    """The columns, and the rows in order. A row sees what was known at its `known_time`, or else its time."""
    store = FeatureStore(source)
    with database.reading() as connection:
        kind_of = feature_entities(connection, store)
    kinds = list(dict.fromkeys(kind_of.values()))
    table = read_table(path, {kind: (f"{kind}_id",) for kind in kinds} | _TIMES, columns)
    if not (ids := {kind: table.identifiers(kind) for kind in kinds if kind in table}):
        raise InvalidInput(f"{path} has no column for an entity ({', '.join(kinds)}). Name one with --map KIND=COLUMN")
    table.require("time")
    time = table.times("time")
    table.flag(time.is_null(), "time", "is empty")
    known_time = table.times("known_time").fill_null(time)
    table.require_clean()
    names = [name for name, kind in kind_of.items() if kind in ids]
    own = pl.DataFrame(list(map(_masked, table.frame.rename(table.headers).drop(names, strict=False))))

    def rows() -> Iterator[dict[str, Any]]:
        with database.reading() as connection:
            for start in progress(range(0, len(table), _AT_ONCE), "Reading features"):
                chunk = slice(start, start + _AT_ONCE)
                asked = {kind: column[chunk].to_list() for kind, column in ids.items()}
                times = (column[chunk].to_numpy().astype(np.int64) for column in (time, known_time))
                found = entity_features(connection, store, namespace, asked, *times)
                # Through text, so that a float32 keeps its shortest decimals.
                values = pl.DataFrame(found).fill_nan(None).cast(pl.String).cast(pl.Float64)
                for given, features in zip(own[chunk].iter_rows(named=True), values.iter_rows(named=True), strict=True):
                    yield given | features

    return [*own.columns, *names], rows()
