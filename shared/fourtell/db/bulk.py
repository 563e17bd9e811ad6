"""Many rows, or many look-ups, in one statement.

On PostgreSQL that is one round trip. It also means that a replica which freezes does so between
statements, where the server's idle timeout can take its locks away. On SQLite it means that the
interpreter's lock is given up once, rather than for every row, and won back once from the event loop.
"""

import itertools
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import Any, TypeVar

import orjson
import sqlalchemy as sa
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler

from fourtell.db.database import Database

T = TypeVar("T")

CHUNK_ROWS = 500
# What a row with a key that is taken raises.
TAKEN = (sa.exc.IntegrityError, sqlite3.IntegrityError)
# In one SQLite statement. Each size is compiled once and kept.
_MOST_ROWS = 32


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


class _Among(sa.ColumnElement[bool]):
    inherit_cache = False
    type = sa.Boolean()
    _is_implicitly_boolean = True

    def __init__(self, column: sa.ColumnElement[int]) -> None:
        self.column, self.keys = column, sa.bindparam("keys", type_=sa.types.NullType())


@compiles(_Among)
def _compile_among(among: _Among, compiler: SQLCompiler, **options: Any) -> str:
    column, keys = compiler.process(among.column, **options), compiler.process(among.keys, **options)
    if compiler.dialect.name == "sqlite":
        return f"{column} IN (SELECT value FROM json_each({keys}))"
    return f"{column} = ANY(CAST({keys} AS bigint[]))"


def among(column: sa.ColumnElement[int]) -> sa.ColumnElement[bool]:
    """For a Query: the column is one of the integers in its parameter `keys`, however many there are."""
    return _Among(column)


class Query:
    """A statement on the path of every call. It is compiled once, and its values pass to and from the driver as is."""

    def __init__(self, statement: sa.ClauseElement) -> None:
        self._statement = statement
        self._compiled: dict[str, Any] = {}

    def _execute(self, connection: sa.Connection, parameters: dict[str, Any]) -> Any:
        dialect = connection.dialect
        if dialect.name not in self._compiled:
            self._compiled[dialect.name] = self._statement.compile(dialect=dialect)
        compiled = self._compiled[dialect.name]
        if "keys" in parameters:
            keys = orjson.dumps(parameters["keys"]).decode()
            parameters["keys"] = keys if dialect.name == "sqlite" else f"{{{keys[1:-1]}}}"
        if dialect.name != "sqlite":
            return connection.exec_driver_sql(compiled.string, parameters)
        return connection.connection.cursor().execute(
            compiled.string, [parameters[name] for name in compiled.positiontup]
        )

    def rows(self, connection: sa.Connection, **parameters: Any) -> Sequence[Sequence[Any]]:
        return self._execute(connection, parameters).fetchall()

    def run(self, connection: sa.Connection, **parameters: Any) -> int:
        """Gives the number of rows changed."""
        return self._execute(connection, parameters).rowcount


class BlobLookup:
    """Reads the blobs of many keys. On SQLite they come back as one row."""

    def __init__(self, key: sa.Column[int], blob: sa.Column[bytes]) -> None:
        self._each = Query(sa.select(key, blob).where(among(key)))
        whole = sa.cast(sa.func.group_concat(blob, sa.literal_column("''")), sa.LargeBinary)
        lists = (sa.func.json_group_array(column) for column in (key, sa.func.length(blob)))
        self._joined = Query(sa.select(whole, *lists).where(among(key)))

    def __call__(self, connection: sa.Connection, keys: Sequence[int]) -> dict[int, bytes]:
        if not keys:
            return {}
        # Before version 3.38, group_concat stopped at a zero byte.
        if connection.dialect.name != "sqlite" or sqlite3.sqlite_version_info < (3, 38):
            return {row[0]: row[1] for row in self._each.rows(connection, keys=keys)}
        ((whole, found, lengths),) = self._joined.rows(connection, keys=keys)
        bounds = itertools.pairwise(itertools.accumulate(orjson.loads(lengths), initial=0))
        return {key: whole[start:end] for key, (start, end) in zip(orjson.loads(found), bounds, strict=True)}
