"""A connection that keeps no session state, and that does not wait for ever on a server that has hung.

A hung server's kernel still acknowledges TCP, so only silence shows it. A slow statement is silent too. To tell them
apart, a connection that has heard nothing for a while asks, over another, whether its statement is still running.
"""

import time
from collections.abc import Callable, Generator
from typing import Any, TypeVar

import psycopg

from fourtell.db.backend import LOCK_WAIT_SECONDS

T = TypeVar("T")

# The server ends a frozen replica's transaction before those that wait for its locks give up.
FROZEN_SECONDS = 5
LONG_SECONDS = 600
# After this much silence, the server is asked about the statement.
ASK_SECONDS = 2.0
# The most silence while the server cannot be asked. A wait for a lock ends before it.
SILENCE_SECONDS = LOCK_WAIT_SECONDS + 2


def _begin(mode: str, pause_seconds: int) -> str:
    """One round trip. The settings end with the transaction, since a pooler gives the next one another session."""
    return f"""
        BEGIN {mode};
        SET LOCAL idle_in_transaction_session_timeout = '{pause_seconds}s';
        SET LOCAL lock_timeout = '{LOCK_WAIT_SECONDS}s';
        SET LOCAL jit = off;
        SELECT pg_backend_pid(), pg_is_in_recovery() OR current_setting('default_transaction_read_only')::boolean
    """


_BEGIN_WRITING = _begin("", FROZEN_SECONDS)
_BEGIN_READING = _begin("ISOLATION LEVEL REPEATABLE READ READ ONLY", LONG_SECONDS)


class ReadOnlyServer(psycopg.OperationalError):
    """The server answers, but takes no writes."""


class _NoReply(psycopg.OperationalError):
    """The server has hung, or is no longer the primary."""


class WatchedConnection(psycopg.Connection):
    """It is in autocommit mode, so that `begin` is the only statement that starts a transaction."""

    # libpq's connection parameters, for the one host that it reached.
    parameters: dict[str, Any]
    # Whether the server is working for a backend process, or None if it cannot be asked.
    is_working: Callable[[int], bool | None] | None = None
    silence_seconds: float = SILENCE_SECONDS
    _backend_pid = 0

    def begin(self, *, write: bool, needs_primary: bool) -> None:
        """Closes the connection, and raises, if the server has become read-only and should not be."""
        self._backend_pid = self.pgconn.backend_pid
        with self.cursor() as cursor:
            cursor.execute(_BEGIN_WRITING if write else _BEGIN_READING, prepare=False)
            ((self._backend_pid, is_read_only),) = cursor.set_result(-1).fetchall()
        if is_read_only and (write or needs_primary):
            address = self.address
            self.close()
            raise ReadOnlyServer(f"{address} is read-only: it is a standby, or has been told to take no writes")

    @property
    def address(self) -> str:
        return f"{self.info.host}:{self.info.port}"

    @property
    def is_pooled(self) -> bool:
        """Whether a pooler stands before the server. It makes up a process id when a client connects."""
        return self._backend_pid != self.pgconn.backend_pid

    def wait(self, gen: Generator[Any, Any, T], *args: Any, **kwargs: Any) -> T:
        try:
            return super().wait(self._watched(gen), *args, **kwargs)
        except _NoReply:
            self.close()
            raise

    def _watched(self, exchange: Generator[Any, Any, T]) -> Generator[Any, Any, T]:
        """psycopg resumes an exchange when the socket is ready, and ten times a second while it is not."""
        last_heard = last_asked = time.monotonic()
        is_lost = False
        try:
            wanted = next(exchange)
            while True:
                ready = yield wanted
                now = time.monotonic()
                if ready:
                    last_heard, is_lost = now, False
                # The socket has had one more look since the answer, in case the reply was on its way.
                elif is_lost:
                    raise _NoReply(f"{self.address} has not replied, and the primary is not running the statement")
                elif now - last_heard > self.silence_seconds:
                    raise _NoReply(f"{self.address} has not replied for {self.silence_seconds:g} s")
                elif self.is_working and now - max(last_heard, last_asked) > ASK_SECONDS:
                    answer = self.is_working(self._backend_pid)
                    last_asked, is_lost = time.monotonic(), answer is False
                    if answer:
                        last_heard = last_asked
                wanted = exchange.send(ready)
        except StopIteration as end:
            return end.value
