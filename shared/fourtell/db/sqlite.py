"""A store in one SQLite file, in write-ahead-log mode."""

import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

import sqlalchemy as sa

from fourtell.db.backend import ENGINE_OPTIONS, LOCK_WAIT_SECONDS, store_failed
from fourtell.file_locks import file_lock
from fourtell.telemetry.stages import stage

# Where no caller is waiting, as in a command or a service's start, when others may be storing whole models.
_LONG_WRITE_WAIT_SECONDS = 120


class Sqlite:
    def __init__(self, url: sa.URL) -> None:
        self.file = Path(str(url.database))
        self._lock_file, self.write_wait_seconds = Path(f"{self.file}-turn"), _LONG_WRITE_WAIT_SECONDS
        self.engine = sa.create_engine(
            url,
            connect_args={"timeout": LOCK_WAIT_SECONDS, "cached_statements": 256},
            pool_use_lifo=True,
            **ENGINE_OPTIONS,
        )
        sa.event.listen(self.engine, "connect", _configure)
        # Set by each commit, to wake the checkpoints.
        self.committed = threading.Event()

    def create_file(self) -> None:
        """SQLite would make a file that everyone can read."""
        if not self.file.exists():
            self.file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.file.touch(mode=0o600)

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        with self._connected() as connection:
            _begin(connection, "BEGIN")
            yield connection

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        with self.exclusive_writer(), self._connected() as connection:
            _begin(connection, "BEGIN IMMEDIATE")
            yield connection
            connection.commit()
        self.committed.set()

    def allow_long_transaction(self, connection: sa.Connection) -> None:
        """SQLite ends no transaction for being slow."""

    def exclusive_writer(self) -> AbstractContextManager[object]:
        """Keeps the other writers waiting. SQLite's own lock polls, so a busy writer would starve them."""
        try:
            with suppress(TimeoutError):
                return file_lock(self._lock_file, wait_seconds=0)
            with stage("sql.lock"):
                return file_lock(self._lock_file, self.write_wait_seconds)
        except OSError as error:
            raise store_failed(error) from error

    def copy_log(self) -> int:
        """Copies the write-ahead log into the database, while calls go on. Gives the log's length in pages."""
        with self._connected() as connection:
            return connection.exec_driver_sql("PRAGMA wal_checkpoint(PASSIVE)").one()[1]

    def empty_log(self) -> bool:
        """False if a long read keeps the write-ahead log from being emptied."""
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
        except (sa.exc.OperationalError, sa.exc.TimeoutError, sqlite3.OperationalError) as error:
            raise store_failed(error) from error


def _begin(connection: sa.Connection, statement: str) -> None:
    connection.begin()
    connection.connection.cursor().execute(statement)


def _configure(connection: sqlite3.Connection, _: object) -> None:
    # The driver would begin transactions late, after the reads that they are meant to protect.
    connection.isolation_level = None
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA synchronous = FULL")
    connection.execute("PRAGMA secure_delete = ON")
    connection.execute("PRAGMA cache_size = -16000")
    # Only as a last resort: a service's checkpoints do this off the callers' path.
    connection.execute("PRAGMA wal_autocheckpoint = 40000")
