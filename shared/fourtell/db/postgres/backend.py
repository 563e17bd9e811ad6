"""Transactions on PostgreSQL's primary, wherever that is now."""

import threading
import time
import weakref
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import cast

import psycopg
import sqlalchemy as sa

from fourtell.db.backend import ENGINE_OPTIONS, driver_error, store_failed
from fourtell.db.postgres.cluster import Cluster
from fourtell.db.postgres.connection import LONG_SECONDS, SILENCE_SECONDS, WatchedConnection
from fourtell.errors import SetupError

IDLE_SECONDS = 2.0


class Postgres:
    def __init__(self, url: sa.URL) -> None:
        self.engine = sa.create_engine(
            url.set(drivername="postgresql+psycopg"),
            creator=self._connect,
            isolation_level="AUTOCOMMIT",
            use_native_hstore=False,
            **ENGINE_OPTIONS,
        )
        parameters = dict(self.engine.dialect.create_connect_args(self.engine.url)[1])
        adapters = parameters.pop("context")
        try:
            psycopg.conninfo.make_conninfo(**parameters)
        except psycopg.ProgrammingError as error:
            raise SetupError(f"FOURTELL_DATABASE_URL: {str(error).strip()}") from None
        self.cluster = Cluster(parameters, adapters)
        self._last_used = time.monotonic()
        threading.Thread(target=_check_while_idle, args=[weakref.ref(self)], name="store check", daemon=True).start()

    def _connect(self) -> WatchedConnection:
        connection = self.cluster.connect()
        connection.is_working = self.cluster.is_working
        return connection

    def reading(self) -> AbstractContextManager[sa.Connection]:
        return self._transaction(write=False)

    def writing(self) -> AbstractContextManager[sa.Connection]:
        return self._transaction(write=True)

    def allow_long_transaction(self, connection: sa.Connection) -> None:
        connection.exec_driver_sql(f"SET LOCAL idle_in_transaction_session_timeout = '{LONG_SECONDS}s'")
        _driver(connection).silence_seconds = LONG_SECONDS

    def check_if_idle(self) -> None:
        """Finds a failover before the next call does, which would wait for it or write to the former primary."""
        if time.monotonic() - self._last_used < IDLE_SECONDS or not cast(sa.QueuePool, self.engine.pool).checkedin():
            return
        with suppress(sa.exc.SQLAlchemyError, psycopg.Error), self.engine.connect() as connection:
            self._begin(connection, write=False)
            # A rollback would make psycopg drop its prepared statements.
            connection.commit()

    @contextmanager
    def _transaction(self, *, write: bool) -> Iterator[sa.Connection]:
        self._last_used = time.monotonic()
        try:
            with self.engine.connect() as connection:
                self._begin(connection, write)
                yield connection
                if write:
                    connection.commit()
        except (sa.exc.DBAPIError, sa.exc.TimeoutError, psycopg.Error) as error:
            if not _is_outage(error):
                raise
            raise store_failed(error) from error

    def _begin(self, connection: sa.Connection, write: bool) -> None:
        """A pooled connection may have been lost while it was idle, so a new one gets a second try."""
        for is_last in (False, True):
            connection.begin()
            driver = _driver(connection)
            driver.silence_seconds = SILENCE_SECONDS
            try:
                driver.begin(write=write, needs_primary=self.cluster.needs_primary)
                return
            except psycopg.Error:
                # Failing to roll back is how SQLAlchemy learns of the loss. It then empties its pool.
                with suppress(sa.exc.DBAPIError):
                    connection.rollback()
                if is_last or not connection.invalidated:
                    raise


def _check_while_idle(reference: weakref.ref[Postgres]) -> None:
    """Runs until the backend is no longer used. It holds no reference to it while it sleeps."""
    while backend := reference():
        backend.check_if_idle()
        del backend
        time.sleep(IDLE_SECONDS)


def _driver(connection: sa.Connection) -> WatchedConnection:
    return cast(WatchedConnection, connection.connection.dbapi_connection)


def _is_outage(error: Exception) -> bool:
    """Any other error is a fault in the statement."""
    is_lost = getattr(error, "connection_invalidated", False)
    return is_lost or isinstance(driver_error(error), psycopg.OperationalError | sa.exc.TimeoutError)
