"""The adaptation worker's place in the store: its lease, its state and its events."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from fourtell.core import now_micros
from fourtell.db.database import Database, lock, metadata
from fourtell.decisions.feed.outbox import DRIFT, FeedEvent, publish
from fourtell.feature_store.features import MINUTE
from fourtell.sentiment.v1.adaptation_pb2 import GetAdaptationResponse

_LEASE = 5 * MINUTE

adaptation = sa.Table(
    "adaptation",
    metadata,
    sa.Column("namespace", sa.Text, primary_key=True),
    sa.Column("frozen", sa.Boolean, nullable=False),
    sa.Column("state", sa.JSON, nullable=False),
    # Empty while no worker holds the lease.
    sa.Column("worker", sa.Text, nullable=False),
    sa.Column("worker_time", sa.BigInteger, nullable=False),
)
events = sa.Table(
    "adaptation_events",
    metadata,
    sa.Column("namespace", sa.Text, primary_key=True),
    sa.Column("time", sa.BigInteger, primary_key=True),
    *(sa.Column(name, sa.Text, nullable=False) for name in ("kind", "detail", "model_version")),
)


class AdaptationEvent(NamedTuple):
    """Its fields are those of the message of this name."""

    kind: str
    detail: str
    model_version: str = ""


class AdaptationLog:
    def __init__(self, database: Database, namespace: str) -> None:
        self._database, self._namespace = database, namespace

    def _set(self, connection: sa.Connection, **values: Any) -> None:
        blank = {"namespace": self._namespace, "frozen": False, "state": {}, "worker": "", "worker_time": 0}
        insert = self._database.upsert(adaptation).values(blank | values)
        connection.execute(insert.on_conflict_do_update(index_elements=["namespace"], set_=values))

    def _note(self, connection: sa.Connection, event: AdaptationEvent) -> None:
        connection.execute(events.insert(), {"namespace": self._namespace, "time": now_micros()} | event._asdict())

    def take_lease(self, worker: str) -> Any:
        """This namespace's row, or None while another worker has its lease."""
        with self._database.writing() as connection:
            lock(connection, "adaptation")
            others = adaptation.c.worker.not_in(("", worker)) & (adaptation.c.worker_time > now_micros() - _LEASE)
            if connection.execute(adaptation.select().filter_by(namespace=self._namespace).where(others)).first():
                return None
            self._set(connection, worker=worker, worker_time=now_micros())
            return connection.execute(adaptation.select().filter_by(namespace=self._namespace)).one()

    def release(self, worker: str) -> None:
        with self._database.writing() as connection:
            connection.execute(adaptation.update().filter_by(worker=worker).values(worker=""))

    def save(self, state: dict[str, Any], happened: Sequence[AdaptationEvent]) -> None:
        """Together, so that a restart neither repeats an alarm nor loses one."""
        with self._database.writing() as connection:
            self._set(connection, state=state)
            for event in happened:
                self._note(connection, event)
            alarms = [FeedEvent(DRIFT, {"detail": each.detail}) for each in happened if each.kind == "alarm"]
            publish(connection, self._namespace, "sentiment", alarms)

    def freeze(self, frozen: bool, why: str) -> None:
        with self._database.writing() as connection:
            self._set(connection, frozen=frozen)
            self._note(connection, AdaptationEvent("frozen" if frozen else "resumed", why))

    def report(self) -> GetAdaptationResponse:
        found = GetAdaptationResponse()
        with self._database.reading() as connection:
            if row := connection.execute(adaptation.select().filter_by(namespace=self._namespace)).first():
                found.frozen = row.frozen
                if row.worker_time:
                    found.worker_time.FromMicroseconds(row.worker_time)
            latest = events.select().filter_by(namespace=self._namespace).order_by(events.c.time.desc()).limit(500)
            for each in connection.execute(latest):
                event = found.events.add(kind=each.kind, detail=each.detail, model_version=each.model_version)
                event.time.FromMicroseconds(each.time)
        return found
