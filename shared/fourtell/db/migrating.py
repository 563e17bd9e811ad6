"""Migrates a store to this release's schema, without harm to the releases that are serving from it."""

import logging
import time

import sqlalchemy as sa

from fourtell.db.backend import driver_error
from fourtell.db.database import Database, lock
from fourtell.db.releases import running_releases, set_oldest_release
from fourtell.db.revisions import current_revision, pending_revisions
from fourtell.errors import SetupError

_log = logging.getLogger(__name__)

# Long enough for a pod to drain, and for its last heartbeat to age.
WAIT_SECONDS = 45
_RETRY_SECONDS = 1
# Calls queue behind a migration that waits for a table, so it soon gives way. Every few tries it waits for
# longer than a second, which is when PostgreSQL cancels an autovacuum that holds the table.
_TABLE_WAITS = ("250ms", "250ms", "250ms", "250ms", "1250ms")
_LOCK_NOT_AVAILABLE, _DEADLOCK = "55P03", "40P01"


class _NotYet(Exception):
    """An older release or a long transaction is in the way. The step was rolled back, and can be tried again."""


def migrate(database: Database) -> None:
    """Safe to run from many processes at once."""
    tries, deadline = 0, time.monotonic() + WAIT_SECONDS
    while _is_behind(database):
        try:
            _step(database, _TABLE_WAITS[tries % len(_TABLE_WAITS)])
            tries, deadline = 0, time.monotonic() + WAIT_SECONDS
        except _NotYet as obstacle:
            if time.monotonic() > deadline:
                raise SetupError(f"cannot migrate the store: {obstacle}") from None
            if not tries:
                _log.warning("waiting up to %d s to migrate the store: %s", WAIT_SECONDS, obstacle)
            tries += 1
            time.sleep(_RETRY_SECONDS)


def _is_behind(database: Database) -> bool:
    with database.reading() as connection:
        return bool(pending_revisions(connection))


def _step(database: Database, table_wait: str) -> None:
    """One transaction. On an idle store it applies every revision, so that a failure leaves the old schema whole.

    On a store that is in use it applies one, since holding one table while waiting for another deadlocks with calls.
    """
    with database.writing() as connection:
        database.allow_long_transaction(connection)
        _wait_for_locks(connection, "10min")
        lock(connection, "migration")
        pending = pending_revisions(connection)
        running = running_releases(connection, current_revision(connection))
        needed = {revision: release for revision in pending if (release := revision.oldest_release())}
        if running and needed and min(running) < max(needed.values()):
            raise _NotYet(
                f"Fourtell {min(running)} is serving from it, and the new schema needs {max(needed.values())}. "
                "Stop every older process first; CHANGELOG.md has the steps"
            )
        if running:
            pending = pending[:1]
            _wait_for_locks(connection, table_wait)
        try:
            for revision in pending:
                revision.apply(connection)
        except sa.exc.OperationalError as error:
            if getattr(driver_error(error), "sqlstate", "") not in (_LOCK_NOT_AVAILABLE, _DEADLOCK):
                raise
            raise _NotYet("a long transaction, such as a backup or an export, is using a table that changes") from error
        if oldest_releases := [needed[revision] for revision in pending if revision in needed]:
            set_oldest_release(connection, max(oldest_releases))


def _wait_for_locks(connection: sa.Connection, duration: str) -> None:
    if connection.dialect.name != "sqlite":
        connection.exec_driver_sql(f"SET LOCAL lock_timeout = '{duration}'")
