"""The decision log: every decision of every signal, with the inputs that it was made from."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from fourtell.core import Caller, DecisionRecord, Item, now_micros
from fourtell.db.bulk import in_chunks, insert_rows
from fourtell.db.database import Database, metadata
from fourtell.decisions.reviews import queue_reviews
from fourtell.inference.model import Model
from fourtell.signal import Signal
from fourtell.telemetry.stages import stage, timings

decisions = sa.Table(
    "decisions",
    metadata,
    sa.Column("namespace", sa.Text, primary_key=True),
    sa.Column("decision_id", sa.Text, primary_key=True),
    sa.Column("signal", sa.Text, nullable=False),
    # Like every time in the store: microseconds since 1970, so that no dialect or zone can shift it.
    sa.Column("time", sa.BigInteger, nullable=False),
    sa.Column("trace_id", sa.Text, nullable=False),
    sa.Column("model_version", sa.Text, nullable=False),
    # The signal's ScoreRequest and ScoreResponse, as protobuf.
    sa.Column("request", sa.LargeBinary, nullable=False),
    sa.Column("response", sa.LargeBinary, nullable=False),
    sa.Column("details", sa.JSON, nullable=False),
    sa.Index("decisions_by_time", "namespace", "signal", "time"),
    sa.Index("decisions_by_trace", "trace_id"),
)


def insert_decisions(connection: sa.Connection, model: Model, records: Sequence[DecisionRecord]) -> None:
    now, shared = now_micros(), {"stage_ms": timings(), "inference": model.inference.name}
    rows = [
        {
            "namespace": record.caller.namespace,
            "decision_id": record.response.decision_id,
            "signal": model.manifest.domain,
            "time": now,
            "trace_id": record.caller.trace_id,
            "model_version": model.bundle.version,
            "request": record.request.SerializeToString(),
            "response": record.response.SerializeToString(),
            "details": shared | record.details,
        }
        for record in records
    ]
    insert_rows(connection, decisions, rows)
    queue_reviews(connection, model.manifest.domain, records, now)


class SqlDecisionLog:
    """For a core that has nothing else to commit with its decisions."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def record(self, model: Model, records: Sequence[DecisionRecord]) -> None:
        with stage("sql.commit", self._database.span_attributes), self._database.writing() as connection:
            insert_decisions(connection, model, records)


@dataclass(frozen=True)
class Decision:
    """A decision as it is read back from the log."""

    namespace: str
    decision_id: str
    time: int
    model_version: str
    request: Any
    response: Any
    details: dict[str, Any]

    @property
    def key(self) -> tuple[str, str]:
        return self.namespace, self.decision_id


def _read(connection: sa.Connection, signal: Signal, query: sa.Select) -> list[Decision]:
    return [
        Decision(
            row.namespace,
            row.decision_id,
            row.time,
            row.model_version,
            signal.request_type.FromString(row.request),
            signal.response_type.FromString(row.response),
            row.details,
        )
        for row in connection.execute(query)
        # Tested here, so that a query by id cannot be planned on the index by signal and time.
        if row.signal == signal.name
    ]


def load_decisions(connection: sa.Connection, signal: Signal, keys: Sequence[tuple[str, str]]) -> list[Decision]:
    """`keys` are pairs of a namespace and a decision id. One that names no decision is left out."""
    wanted = defaultdict(list)
    for namespace, decision_id in keys:
        wanted[namespace].append(decision_id)
    queries = (
        decisions.select().filter_by(namespace=namespace).where(decisions.c.decision_id.in_(some))
        for namespace, ids in wanted.items()
        for some in in_chunks(ids)
    )
    return [decision for query in queries for decision in _read(connection, signal, query)]


def latest_decisions(
    connection: sa.Connection, signal: Signal, namespace: str, limit: int, before: int, after: int = 0
) -> list[Decision]:
    query = (
        decisions.select()
        .filter_by(namespace=namespace, signal=signal.name)
        .where(decisions.c.time < before, decisions.c.time > after)
    )
    return _read(
        connection, signal, query.order_by(decisions.c.time.desc(), decisions.c.decision_id.desc()).limit(limit)
    )


def count_decisions(connection: sa.Connection, signal: Signal, namespace: str, after: int) -> int:
    query = sa.select(sa.func.count()).select_from(decisions).filter_by(namespace=namespace, signal=signal.name)
    return connection.scalars(query.where(decisions.c.time >= after)).one()


def as_items(stored: Sequence[Decision]) -> list[Item]:
    return [Item(decision.request, Caller(decision.namespace)) for decision in stored]


def decisions_in_trace(
    connection: sa.Connection, signal: Signal, namespace: str, trace_id: str, limit: int
) -> list[Decision]:
    in_trace = sa.select(*decisions.c["namespace", "signal", "decision_id"]).filter_by(trace_id=trace_id)
    ids = sorted(
        row.decision_id
        for row in connection.execute(in_trace)
        if (row.namespace, row.signal) == (namespace, signal.name)
    )
    found = load_decisions(connection, signal, [(namespace, decision_id) for decision_id in ids[:limit]])
    return sorted(found, key=lambda decision: decision.decision_id)
