"""Orders decisions by time, so that a reader can page through them and miss none while replicas commit.

A decision's time is given by the store: its clock, or just after the latest committed decision if that is later. So
once a reader has seen a decision at time T, only a transaction that has already inserted can still commit at or
before T. SQLite has one writer at a time, so there is no such transaction. On PostgreSQL it holds the table lock that
every INSERT takes, so the reader finds it in `pg_locks` and waits for it. Writers take no further lock and never wait.
"""

import time
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from fourtell.core import now_micros
from fourtell.db.backend import LOCK_WAIT_SECONDS
from fourtell.db.bulk import insert_rows
from fourtell.db.database import Database
from fourtell.errors import Unavailable

_LATEST = "SELECT max(time) FROM decisions WHERE namespace = {} AND signal = {}"
# It is part of the INSERT, so that it is worked out after the table lock has been taken.
_TIME_ON_POSTGRES = f"""time + (
    SELECT greatest((extract(epoch FROM clock_timestamp()) * 1e6)::bigint, ({_LATEST.format("%s", "%s")}) + 1)
)"""
_WRITERS = sa.text("""
    SELECT virtualtransaction FROM pg_locks
    WHERE relation = 'decisions'::regclass AND mode = 'RowExclusiveLock' AND granted
        AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
""")
_POLL_SECONDS = 0.005


def insert_in_order(
    connection: sa.Connection, table: sa.Table, namespace: str, signal_name: str, rows: Sequence[dict[str, Any]]
) -> None:
    """Inserts one namespace's decisions, and gives them their times, a microsecond apart."""
    first_time = 0
    if connection.dialect.name == "sqlite":
        cursor = connection.connection.cursor()
        cursor.execute(_LATEST.format("?", "?"), (namespace, signal_name))
        first_time = max(now_micros(), (cursor.fetchall()[0][0] or 0) + 1)
    for row_time, row in enumerate(rows, first_time):
        row["time"] = row_time
    insert_rows(connection, table, rows, computed=("time", _TIME_ON_POSTGRES, (namespace, signal_name)))


def settled_time(database: Database, namespace: str, signal_name: str) -> int:
    """A time up to which every decision has been committed. It covers all that were answered before this call."""
    with database.reading() as connection:
        latest = sa.text(_LATEST.format(":namespace", ":signal"))
        settled = connection.scalar(latest, {"namespace": namespace, "signal": signal_name}) or 0
        if not database.is_sqlite:
            _wait_for_writers(connection)
    return settled


def _wait_for_writers(connection: sa.Connection) -> None:
    """Waits for those that are writing now, and not for any that begin later."""
    writers, deadline = set(connection.scalars(_WRITERS)), time.monotonic() + LOCK_WAIT_SECONDS
    while writers:
        if time.monotonic() > deadline:
            raise Unavailable("a long transaction is writing decisions, and the list would not be complete without it")
        time.sleep(_POLL_SECONDS)
        writers &= set(connection.scalars(_WRITERS))
