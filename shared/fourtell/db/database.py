"""Connections and transactions, alike on SQLite and PostgreSQL."""

import logging
import random
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import orjson
import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from fourtell.db.writer_lock import writer_lock
from fourtell.errors import SetupError, Unavailable
from fourtell.settings import Settings

_log = logging.getLogger(__name__)

metadata = sa.MetaData()

heartbeats = sa.Table(
    "heartbeats",
    metadata,
    sa.Column("slot", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("time", sa.BigInteger, nullable=False),
)

# PostgreSQL ends a frozen replica's transaction before those that wait for its locks give up.
FROZEN_SECONDS, LOCK_WAIT_SECONDS = 5, 8

_POSTGRES_SESSION = (
    f"SET idle_in_transaction_session_timeout = '{FROZEN_SECONDS}s'",
    f"SET lock_timeout = '{LOCK_WAIT_SECONDS}s'",
    # Compiling a short look-up takes longer than running it.
    "SET jit = off",
)


class Database:
    def __init__(self, url: str) -> None:
        try:
            parsed = sa.make_url(url)
        except (sa.exc.ArgumentError, ValueError):
            raise SetupError("FOURTELL_DATABASE_URL is not a database URL") from None
        options: dict[str, Any] = {
            "hide_parameters": True,
            "json_serializer": lambda value: orjson.dumps(value).decode(),
            "json_deserializer": orjson.loads,
        }
        self.is_sqlite = parsed.get_backend_name() == "sqlite"
        if self.is_sqlite:
            self.engine = sa.create_engine(
                parsed,
                connect_args={"timeout": LOCK_WAIT_SECONDS, "cached_statements": 256},
                pool_use_lifo=True,
                **options,
            )
            sa.event.listen(self.engine, "connect", _configure_sqlite)
        elif parsed.get_backend_name() in ("postgres", "postgresql"):
            self.engine = sa.create_engine(
                parsed.set(drivername="postgresql+psycopg"),
                connect_args={"connect_timeout": 5, "tcp_user_timeout": 10_000},
                **options,
            )
            sa.event.listen(self.engine, "connect", _configure_postgres)
        else:
            raise SetupError("FOURTELL_DATABASE_URL must begin with postgresql:// or sqlite://")
        self.file = Path(str(parsed.database)) if self.is_sqlite else None
        self.span_attributes = {"db.system.name": self.engine.dialect.name}
        self.committed, self._committed_at = threading.Event(), 0.0

    @classmethod
    def configured(cls, settings: Settings) -> "Database":
        if settings.database_url:
            return cls(settings.database_url.get_secret_value())
        return cls(sa.URL.create("sqlite", database=str(settings.database_file)).render_as_string())

    def create_file(self) -> None:
        """SQLite would make a file that everyone can read."""
        if self.file and not self.file.exists():
            self.file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.file.touch(mode=0o600)

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        """A transaction that sees one snapshot, however many queries it makes and however slowly."""
        with self._connected() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN")
            else:
                connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
                self.allow_long_transaction(connection)
            yield connection

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        """A transaction that commits if the block succeeds. On SQLite it is the only writer."""
        with self.exclusive_writer(), self._connected() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection
            connection.commit()
        self._committed_at = time.monotonic()
        self.committed.set()

    def exclusive_writer(self) -> ExitStack:
        """Keeps SQLite's other writers waiting."""
        held = ExitStack()
        if self.file:
            try:
                held.enter_context(writer_lock(self.file, LOCK_WAIT_SECONDS))
            except OSError as error:
                _log.warning("the store failed: %s", error)
                raise Unavailable("the store is not available") from error
        return held

    def allow_long_transaction(self, connection: sa.Connection) -> None:
        """Let this transaction pause for longer than a frozen replica may."""
        if not self.is_sqlite:
            connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = '10min'")

    def upsert(self, table: sa.Table) -> sqlite.Insert | postgresql.Insert:
        """An INSERT that has `on_conflict_do_nothing` and `on_conflict_do_update`."""
        return sqlite.insert(table) if self.is_sqlite else postgresql.insert(table)

    def ping(self) -> None:
        """Raises unless a write would succeed, which on a full disk or a standby it would not."""
        if time.monotonic() - self._committed_at > 1.0:
            now = {"time": time.time_ns() // 1000}
            # Several slots, so that a frozen replica's lock holds up few others.
            insert = self.upsert(heartbeats).values(slot=random.randrange(64), **now)
            with self.writing() as connection:
                connection.execute(insert.on_conflict_do_update(index_elements=["slot"], set_=now))

    def copy_log(self) -> int:
        """Copy SQLite's write-ahead log into the database, while calls go on. Gives the log's length in pages."""
        with self._connected() as connection:
            return connection.exec_driver_sql("PRAGMA wal_checkpoint(PASSIVE)").one()[1]

    def empty_log(self) -> bool:
        """SQLite's write-ahead log still holds the pages of deleted rows. False if a long read keeps them there."""
        if not self.is_sqlite:
            return True
        with self._connected() as connection:
            # Writers wait while this does, so it only tries, on a connection that is then thrown away.
            connection.detach()
            connection.exec_driver_sql("PRAGMA busy_timeout = 50")
            for _ in range(40):
                if not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar():
                    return True
                time.sleep(0.2)
        return False

    @contextmanager
    def _connected(self) -> Iterator[sa.Connection]:
        try:
            with self.engine.connect() as connection:
                yield connection
        except (sa.exc.DBAPIError, sa.exc.TimeoutError, sqlite3.OperationalError) as error:
            lost = getattr(error, "connection_invalidated", False)
            if not lost and not isinstance(
                error, sa.exc.OperationalError | sa.exc.TimeoutError | sqlite3.OperationalError
            ):
                raise
            cause, self._committed_at = str(getattr(error, "orig", error)).strip(), 0.0
            _log.warning("the store failed: %s", cause)
            raise Unavailable("the store is not available") from error


def lock(connection: sa.Connection, name: str) -> None:
    """Takes a named lock until the end of a writing transaction. On SQLite that transaction is already alone."""
    if connection.dialect.name != "sqlite":
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(sa.func.hashtextextended(name, 0))))


def _configure_sqlite(connection: sqlite3.Connection, _: object) -> None:
    # The driver would begin transactions late, after the reads that they are meant to protect.
    connection.isolation_level = None
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA synchronous = FULL")
    connection.execute("PRAGMA secure_delete = ON")
    connection.execute("PRAGMA cache_size = -16000")
    # Only as a last resort: a service's checkpoints do this off the callers' path.
    connection.execute("PRAGMA wal_autocheckpoint = 40000")


def _configure_postgres(connection: Any, _: object) -> None:
    connection.execute("; ".join(_POSTGRES_SESSION))
    connection.commit()
