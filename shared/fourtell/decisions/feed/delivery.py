"""Sends a feed's events in order, each until it is accepted."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Protocol

import sqlalchemy as sa

from fourtell.db.database import Database
from fourtell.decisions.feed.outbox import outbox
from fourtell.decisions.log import Decision, load_decisions
from fourtell.errors import Unavailable
from fourtell.messages import to_json
from fourtell.signal import installed_signals
from fourtell.telemetry import metrics

_log = logging.getLogger(__name__)

Body = dict[str, Any]

_EVENTS_AT_ONCE, _LONGEST_PAUSE_SECONDS = 100, 60.0


class Destination(Protocol):
    def send(self, bodies: Sequence[Body]) -> Iterator[Body]:
        """Yields each body once it has been accepted, in order. Raises `Unavailable` at the first that is not."""


def _body(row: sa.Row, decision: Decision | None) -> Body:
    if not decision:
        return row.body
    request, reply = to_json(decision.request), to_json(decision.response)
    return row.body | {"decision_id": decision.decision_id, "request": request, "reply": reply}


class Delivery:
    """Moves one feed's events from the outbox to their destination."""

    def __init__(
        self, database: Database, namespace: str, feed: str, destination: Destination, first_pause_seconds: float
    ) -> None:
        self._database, self._namespace, self._feed, self._destination = database, namespace, feed, destination
        self._first_pause = self._pause = first_pause_seconds
        self._next_attempt = 0.0

    def deliver(self, is_stopping: Callable[[], bool] = lambda: False) -> bool:
        """Whether nothing is left. After a failure it pauses, for longer each time, without blocking."""
        if time.monotonic() < self._next_attempt:
            return False
        try:
            while self._deliver_some(is_stopping):
                self._pause = self._first_pause
                if is_stopping():
                    return False
        except Unavailable as error:
            _log.warning("%s; the events of the feed `%s` are kept, and will be sent again", error, self._feed)
            metrics.FEED_FAILURES.labels(self._feed).inc()
            self._next_attempt = time.monotonic() + self._pause
            self._pause = min(2 * self._pause, _LONGEST_PAUSE_SECONDS)
            return False
        return True

    def _deliver_some(self, is_stopping: Callable[[], bool]) -> bool:
        """False if there was nothing to deliver."""
        bodies, done = self._waiting()
        if not (bodies or done):
            return False
        try:
            for row_id, body in zip(bodies, self._destination.send(list(bodies.values())), strict=True):
                done.append(row_id)
                metrics.FEED_EVENTS.labels(self._feed, body["type"]).inc()
                if is_stopping():
                    break
        finally:
            if done:
                with self._database.writing() as connection:
                    connection.execute(outbox.delete().where(outbox.c.id.in_(done)))
        return True

    def _waiting(self) -> tuple[dict[int, Body], list[int]]:
        """The oldest events by their row's id, and the ids of those whose decision has been erased since."""
        oldest = outbox.select().filter_by(namespace=self._namespace, feed=self._feed).order_by(outbox.c.id)
        with self._database.reading() as connection:
            rows = connection.execute(oldest.limit(_EVENTS_AT_ONCE)).all()
            decisions = {
                decision.decision_id: decision
                for name, signal in installed_signals().items()
                for decision in load_decisions(
                    connection,
                    signal,
                    [(row.namespace, row.decision_id) for row in rows if row.decision_id and row.signal == name],
                )
            }
        metrics.FEED_LAG.labels(self._feed).set(time.time() - rows[0].time / 1e6 if rows else 0)
        erased = [row.id for row in rows if row.decision_id and row.decision_id not in decisions]
        return {row.id: _body(row, decisions.get(row.decision_id)) for row in rows if row.id not in erased}, erased
