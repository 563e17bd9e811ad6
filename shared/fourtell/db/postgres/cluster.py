"""The servers that one URL names: finds the primary among them, and asks it what it is working on."""

import math
import threading
import time
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_attempts

from fourtell.db.postgres.connection import ASK_SECONDS, ReadOnlyServer, WatchedConnection

# For each host, unless the URL sets `connect_timeout`.
_CONNECT_SECONDS = 3
_DEFAULTS = {"connect_timeout": _CONNECT_SECONDS, "tcp_user_timeout": 10_000}
# A backend that waits for its client is not working: it has replied, or never got the statement.
_WORKING = """
    SELECT pid FROM pg_stat_activity
    WHERE usename = session_user AND pid <> pg_backend_pid() AND wait_event_type IS DISTINCT FROM 'Client'
"""


class Cluster:
    def __init__(self, parameters: dict[str, Any], adapters: Any) -> None:
        """`parameters` are libpq's."""
        self._parameters, self._adapters = _DEFAULTS | parameters, adapters
        # We check for the primary ourselves: libpq's check trusts a status that PgBouncer keeps after a promotion.
        self.needs_primary = "target_session_attrs" not in parameters
        self._last_good: dict[str, Any] = {}
        self._asking = threading.Lock()
        self._working: set[int] | None = None
        self._asked_at = -math.inf

    def connect(self) -> WatchedConnection:
        """Tries the host that last answered first, so that a former primary neither delays nor wins the search."""
        failures = []
        for attempt in sorted(conninfo_attempts(self._parameters), key=lambda attempt: attempt != self._last_good):
            try:
                connection = self._open(attempt)
            except psycopg.Error as failure:
                failures.append((attempt, failure))
            else:
                self._last_good = attempt
                return connection
        is_read_only = any(isinstance(failure, ReadOnlyServer) for _, failure in failures)
        causes = "; ".join(_describe(attempt, failure) for attempt, failure in failures)
        raise (ReadOnlyServer if is_read_only else psycopg.OperationalError)(causes)

    def _open(self, attempt: dict[str, Any]) -> WatchedConnection:
        connection = WatchedConnection.connect(autocommit=True, context=self._adapters, **attempt)
        connection.parameters = attempt
        # A pooler accepts a connection even while its server hangs.
        connection.silence_seconds = _CONNECT_SECONDS
        try:
            connection.begin(write=False, needs_primary=self.needs_primary)
            connection.rollback()
        except BaseException:
            connection.close()
            raise
        if connection.is_pooled:
            connection.prepare_threshold = None
        return connection

    def is_working(self, backend_pid: int) -> bool | None:
        """None if no server can be asked. Connections that ask at about the same time share one answer."""
        recent = time.monotonic() - ASK_SECONDS / 2
        with self._asking:
            if self._asked_at < recent:
                self._working = self._working_backends()
                self._asked_at = time.monotonic()
            return None if self._working is None else backend_pid in self._working

    def _working_backends(self) -> set[int] | None:
        try:
            with self.connect() as connection:
                return {pid for (pid,) in connection.execute(_WORKING)}
        except psycopg.Error:
            return None


def _describe(attempt: dict[str, Any], failure: psycopg.Error) -> str:
    """psycopg names the host in every message but a timeout's."""
    if isinstance(failure, psycopg.errors.ConnectionTimeout):
        return f"{attempt.get('host', 'the server')}:{attempt.get('port') or 5432} did not answer in time"
    return str(failure).splitlines()[0]
