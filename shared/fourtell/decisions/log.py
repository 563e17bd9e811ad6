"""Every answer of every signal, with what went into it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from fourtell.contract import message_class, service_of
from fourtell.core import DecisionRecord, now_micros
from fourtell.db.bulk import insert_rows
from fourtell.db.database import Database, metadata
from fourtell.decisions.reviews import queue_reviews
from fourtell.inference.model import Model
from fourtell.telemetry.stages import stage, timings

decisions = sa.Table(
    "decisions",
    metadata,
    sa.Column("namespace", sa.Text, primary_key=True),
    sa.Column("decision_id", sa.Text, primary_key=True),
    sa.Column("domain", sa.Text, nullable=False),
    # Like every time in the store: microseconds since 1970, so that no dialect or zone can shift it.
    sa.Column("time", sa.BigInteger, nullable=False),
    sa.Column("trace_id", sa.Text, nullable=False),
    sa.Column("model_version", sa.Text, nullable=False),
    # The domain's ScoreRequest and ScoreResponse, as protobuf.
    sa.Column("request", sa.LargeBinary, nullable=False),
    sa.Column("response", sa.LargeBinary, nullable=False),
    sa.Column("details", sa.JSON, nullable=False),
    sa.Index("decisions_by_time", "namespace", "domain", "time"),
    sa.Index("decisions_by_trace", "trace_id"),
)


def insert_decisions(connection: sa.Connection, model: Model, answers: Sequence[DecisionRecord]) -> None:
    now, shared = now_micros(), {"stage_ms": timings(), "inference": model.inference.name}
    rows = [
        {
            "namespace": answer.caller.namespace,
            "decision_id": answer.response.decision_id,
            "domain": model.manifest.domain,
            "time": now,
            "trace_id": answer.caller.trace_id,
            "model_version": model.bundle.version,
            "request": answer.request.SerializeToString(),
            "response": answer.response.SerializeToString(),
            "details": shared | answer.details,
        }
        for answer in answers
    ]
    insert_rows(connection, decisions, rows)
    queue_reviews(connection, model.manifest.domain, answers, now)


class SqlDecisionLog:
    """For a core that has nothing else to commit with its answers."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def record(self, model: Model, answers: Sequence[DecisionRecord]) -> None:
        with stage("sql.commit", self._database.span_attributes), self._database.writing() as connection:
            insert_decisions(connection, model, answers)


@dataclass(frozen=True)
class Decision:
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


def _read(connection: sa.Connection, domain: str, query: sa.Select) -> list[Decision]:
    method = service_of(domain).methods_by_name["Score"]
    request, response = message_class(method.input_type), message_class(method.output_type)
    return [
        Decision(
            row.namespace,
            row.decision_id,
            row.time,
            row.model_version,
            request.FromString(row.request),
            response.FromString(row.response),
            row.details,
        )
        for row in connection.execute(query)
        # Tested here, so that a query by id cannot be planned on the index by domain and time.
        if row.domain == domain
    ]


def load_decisions(connection: sa.Connection, domain: str, keys: Sequence[tuple[str, str]]) -> list[Decision]:
    """Those that exist, of these namespaces and decision ids."""
    wanted = defaultdict(list)
    for namespace, decision_id in keys:
        wanted[namespace].append(decision_id)
    queries = (
        decisions.select().filter_by(namespace=namespace).where(decisions.c.decision_id.in_(ids))
        for namespace, ids in wanted.items()
    )
    return [decision for query in queries for decision in _read(connection, domain, query)]


def latest_decisions(
    connection: sa.Connection, domain: str, namespace: str, limit: int, before: int, after: int = 0
) -> list[Decision]:
    query = (
        decisions.select()
        .filter_by(namespace=namespace, domain=domain)
        .where(decisions.c.time < before, decisions.c.time > after)
    )
    return _read(connection, domain, query.order_by(decisions.c.time.desc()).limit(limit))


def decisions_in_trace(
    connection: sa.Connection, domain: str, namespace: str, trace_id: str, limit: int
) -> list[Decision]:
    in_trace = sa.select(*decisions.c["namespace", "domain", "decision_id"]).filter_by(trace_id=trace_id)
    ids = sorted(
        row.decision_id for row in connection.execute(in_trace) if (row.namespace, row.domain) == (namespace, domain)
    )
    found = load_decisions(connection, domain, [(namespace, decision_id) for decision_id in ids[:limit]])
    return sorted(found, key=lambda decision: decision.decision_id)
