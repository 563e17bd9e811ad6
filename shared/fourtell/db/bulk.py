"""Many rows, or many look-ups, in one statement.

On PostgreSQL that is one round trip. It also means that a replica which freezes does so between
statements, where the server's idle timeout can take its locks away. On SQLite it means that the
interpreter's lock is given up once, rather than for every row, and won back once from the event loop.
"""

import itertools
import re
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import Any, TypeVar

import orjson
import sqlalchemy as sa

from fourtell.db.database import Database

T = TypeVar("T")

CHUNK_ROWS = 500
# What a row with a key that is taken raises.
TAKEN = (sa.exc.IntegrityError, sqlite3.IntegrityError)
# In one SQLite statement. Each size is compiled once and kept, so asks are filled up to a power of two.
_MOST_ROWS, _MOST_ASKS = 32, 256


def in_chunks(values: Sequence[T]) -> Iterator[Sequence[T]]:
    """Few enough for one IN list."""
    return (values[start : start + CHUNK_ROWS] for start in range(0, len(values), CHUNK_ROWS))


def delete_rows(database: Database, table: sa.Table, condition: sa.ColumnElement[bool]) -> int:
    """Deletes in short transactions. The search runs outside them, so that live calls do not wait for it."""
    key, deleted = list(table.primary_key), 0
    one = table.delete().where(*(column == sa.bindparam(f"key_{column.name}") for column in key))
    with database.reading() as search:
        query = sa.select(*(column.label(f"key_{column.name}") for column in key)).where(condition)
        for chunk in search.execute(query.execution_options(yield_per=CHUNK_ROWS)).mappings().partitions():
            with database.writing() as connection:
                connection.execute(one, list(map(dict, chunk)))
            deleted += len(chunk)
    return deleted


def _json(value: object) -> str:
    return orjson.dumps(value, default=lambda content: "\\x" + content.hex()).decode()


def insert_rows(
    connection: sa.Connection,
    table: sa.Table,
    rows: Sequence[Mapping[str, Any]],
    tail: str = "",
    computed: tuple[str, str, Sequence[Any]] = ("", "", ()),
) -> None:
    """Insert in the order given. Every row has the same keys. `tail` is an ON CONFLICT clause.

    `computed` is for PostgreSQL alone: a column, the SQL expression that fills it, and that one's parameters.
    """
    if not rows:
        return
    columns = ", ".join(rows[0])
    if connection.dialect.name == "postgresql":
        computed_column, expression, parameters = computed
        selected = ", ".join(expression if name == computed_column else name for name in rows[0])
        source = f"SELECT {selected} FROM json_populate_recordset(NULL::{table.name}, %s::json)"
        connection.exec_driver_sql(f"INSERT INTO {table.name} ({columns}) {source} {tail}", (*parameters, _json(rows)))
    else:
        width, cursor = len(rows[0]), connection.connection.cursor()
        values = list(itertools.chain.from_iterable(row.values() for row in rows))
        for column, first in enumerate(values[:width]):
            if isinstance(first, dict):
                values[column::width] = map(_json, values[column::width])
        for start in range(0, len(values), _MOST_ROWS * width):
            some = values[start : start + _MOST_ROWS * width]
            cursor.execute(_insert_statement(table.name, columns, len(some) // width, tail), some)


def _values(width: int, count: int) -> str:
    return "VALUES " + ", ".join([f"({', '.join('?' * width)})"] * count)


@cache
def _insert_statement(table: str, columns: str, count: int, tail: str) -> str:
    """OR FAIL spares SQLite an undo file for the statement, whose failure ends the whole transaction anyway."""
    return f"INSERT OR FAIL INTO {table} ({columns}) {_values(columns.count(',') + 1, count)} {tail}"


@cache
def _gathered(query: str, names: tuple[str, ...], count: int) -> str:
    """Each ask is its position, then its values. One that only fills up the statement has position -1."""
    inner = re.sub(r":(\w+)", lambda name: f"ask.column{names.index(name[1]) + 2}", query)
    columns, rest = inner.replace("array_agg(", "json_group_array(").removeprefix("SELECT ").split(" FROM ", 1)
    found = f"SELECT group_concat(found) FROM (SELECT json_array(ask.column1, {columns}) AS found FROM {rest})"
    return f"SELECT group_concat(({found})) FROM ({_values(len(names) + 1, count)}) AS ask WHERE ask.column1 >= 0"


@cache
def _lateral(query: str, kinds: tuple[tuple[str, bool], ...]) -> str:
    arrays = ", ".join(["json_array_elements_text(%s::json)"] * len(kinds))
    casts = {name: "text" if is_text else "bigint" for name, is_text in kinds}
    inner = re.sub(r":(\w+)", lambda name: f"ask.{name[1]}::{casts[name[1]]}", query)
    return (
        f"SELECT ask.position - 1, found.* FROM ROWS FROM ({arrays}) WITH ORDINALITY "
        # OFFSET 0 keeps it an index look-up for each ask, whatever the planner believes about table sizes.
        f"AS ask({', '.join(casts)}, position) CROSS JOIN LATERAL ({inner} OFFSET 0) AS found"
    )


def look_up_each(connection: sa.Connection, query: str, **asks: Sequence[str | int]) -> Sequence[Sequence[Any]]:
    """Run `query` once for each position in the lists that fill its `:name` parameters.

    A result begins with that position. On SQLite a float comes back with 15 digits.
    """
    if not all(asks.values()):
        return []
    if connection.dialect.name == "postgresql":
        kinds = tuple((name, isinstance(values[0], str)) for name, values in asks.items())
        return connection.exec_driver_sql(_lateral(query, kinds), tuple(map(_json, asks.values()))).all()
    width, cursor, found = len(asks) + 1, connection.connection.cursor(), []
    values = list(itertools.chain.from_iterable(zip(itertools.count(), *asks.values())))
    for start in range(0, len(values), _MOST_ASKS * width):
        some = values[start : start + _MOST_ASKS * width]
        count = 1 << (len(some) // width - 1).bit_length()
        cursor.execute(_gathered(query, tuple(asks), count), some + [-1] * (count * width - len(some)))
        found += orjson.loads(f"[{cursor.fetchall()[0][0] or ''}]")
    return found
