"""Many rows, or many look-ups, in one statement.

On PostgreSQL that is one round trip. It also means that a replica which freezes does so between
statements, where the server's idle timeout can take its locks away. On SQLite it means that the
interpreter's lock is given up once, rather than for every row, and won back once from the event loop.
"""

import re
import sqlite3
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import chain
from typing import Any

import orjson
import sqlalchemy as sa

# What a row with a key that is taken raises.
TAKEN = (sa.exc.IntegrityError, sqlite3.IntegrityError)


def _json(value: object) -> str:
    return orjson.dumps(value, default=lambda content: "\\x" + content.hex()).decode()


def insert_rows(connection: sa.Connection, table: sa.Table, rows: Sequence[Mapping[str, Any]], tail: str = "") -> None:
    """Insert in the order given. Every row has the same keys. `tail` is an ON CONFLICT clause."""
    if not rows:
        return
    columns = ", ".join(rows[0])
    if connection.dialect.name == "postgresql":
        source = f"SELECT {columns} FROM json_populate_recordset(NULL::{table.name}, %s::json)"
        connection.exec_driver_sql(f"INSERT INTO {table.name} ({columns}) {source} {tail}", (_json(rows),))
    else:
        width, cursor = len(rows[0]), connection.connection.cursor()
        values = list(chain.from_iterable(row.values() for row in rows))
        for column, first in enumerate(values[:width]):
            if isinstance(first, dict):
                values[column::width] = map(_json, values[column::width])
        while values:
            # In powers of two, so that few statements are ever compiled.
            count = min(64, 1 << (len(values) // width).bit_length() - 1)
            cursor.execute(_insert_statement(table.name, columns, count, tail), values[: count * width])
            del values[: count * width]


@cache
def _insert_statement(table: str, columns: str, count: int, tail: str) -> str:
    marks = f"({', '.join('?' * (columns.count(',') + 1))})"
    return f"INSERT INTO {table} ({columns}) VALUES {', '.join([marks] * count)} {tail}"


@cache
def _gathered(query: str, names: tuple[str, ...]) -> str:
    columns, rest = re.sub(r":(\w+)", r"ask.\1", query).removeprefix("SELECT ").split(" FROM ", 1)
    fields = ", ".join(f"json_extract(value, '$.{name}') AS {name}" for name in names)
    return (
        f"WITH ask AS MATERIALIZED (SELECT key AS position, {fields} FROM json_each(?)) SELECT group_concat("
        f"(SELECT group_concat(found) FROM (SELECT json_array(ask.position, {columns}) AS found FROM {rest}))) FROM ask"
    )


@cache
def _lateral(query: str, kinds: tuple[tuple[str, bool], ...]) -> str:
    columns = ", ".join(f"{name} {'text' if is_text else 'bigint'}" for name, is_text in kinds)
    inner = re.sub(r":(\w+)", r"ask.\1", query)
    return (
        f"SELECT ask.ordinality - 1, found.* FROM ROWS FROM (json_to_recordset(%s::json) AS ({columns})) "
        # OFFSET 0 keeps it an index look-up for each ask, whatever the planner believes about table sizes.
        f"WITH ORDINALITY AS ask CROSS JOIN LATERAL ({inner} OFFSET 0) AS found"
    )


def look_up_each(
    connection: sa.Connection, query: str, asks: Sequence[Mapping[str, str | int]]
) -> Sequence[Sequence[Any]]:
    """Run `query`, which has `:name` parameters, for each ask. A result begins with its ask's position.

    On SQLite a float comes back with 15 digits.
    """
    if not asks:
        return []
    if connection.dialect.name == "postgresql":
        kinds = tuple((name, isinstance(value, str)) for name, value in asks[0].items())
        return connection.exec_driver_sql(_lateral(query, kinds), (_json(asks),)).all()
    cursor = connection.connection.cursor()
    cursor.execute(_gathered(query, tuple(asks[0])), (_json(asks),))
    return orjson.loads(f"[{cursor.fetchall()[0][0] or ''}]")
