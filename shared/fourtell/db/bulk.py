"""The statements on the path of every call: many rows, or many look-ups, at once.

SQLAlchemy Core builds the queries, but they go straight to the driver. Executed through Core, as every other statement
is, they make a lone payment on SQLite take 1.2 times the CPU time, and a batched one 1.05 to 1.1 times.

On PostgreSQL each is one statement, and so one round trip. A replica that freezes then does so between statements,
where the server's idle timeout can take its locks away.
"""

import sqlite3
from collections.abc import Iterator, Mapping, Sequence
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
        values = [list(row.values()) for row in rows]
        for column in (column for column, first in enumerate(values[0]) if isinstance(first, dict)):
            for row in values:
                row[column] = _json(row[column])
        # OR FAIL spares SQLite an undo file for the statement, whose failure ends the whole transaction anyway.
        statement = f"INSERT OR FAIL INTO {table.name} ({columns}) VALUES ({', '.join('?' * len(rows[0]))}) {tail}"
        connection.connection.cursor().executemany(statement, values)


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
    """A statement that is compiled once. Its values pass to and from the driver as they are."""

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
