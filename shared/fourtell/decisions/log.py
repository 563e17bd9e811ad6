"""The decision log: every decision of every signal, with the inputs that it was made from."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from fourtell.core import Caller, DecisionRecord, Item, now_micros
from fourtell.db.bulk import in_chunks, insert_rows
from fourtell.db.database import Database, metadata
from fourtell.decisions.batches import load_shared_parts, set_aside_shared_parts
from fourtell.decisions.feed.outbox import FLAGGED, FeedEvent, publish
from fourtell.decisions.ordering import insert_in_order
from fourtell.decisions.reviews import queue_reviews
from fourtell.inference.model import Model
from fourtell.signal import Signal, installed_signals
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
    sa.Column("snapshot", sa.LargeBinary),
    # If set, the response and the details leave out what that row of `decision_batches` has.
    sa.Column("batch", sa.BigInteger),
    sa.Index("decisions_by_time", "namespace", "signal", "time"),
    sa.Index("decisions_by_trace", "trace_id"),
)
# The traces of requests that were repeats, and so were answered with an earlier decision.
repeat_traces = sa.Table(
    "repeat_traces",
    metadata,
    *(sa.Column(name, sa.Text, primary_key=True) for name in ("namespace", "decision_id", "trace_id")),
    sa.Index("repeat_traces_by_trace", "trace_id"),
)


def insert_decisions(connection: sa.Connection, model: Model, records: Sequence[DecisionRecord]) -> None:
    """Call it shortly before the commit, since a reader who pages through the log waits for that."""
    signal = installed_signals()[model.manifest.domain]
    batch_details = {"stage_ms": timings(), "inference": model.inference.name, "runtime": model.inference.runtime}
    by_namespace = defaultdict(list)
    for record in records:
        by_namespace[record.caller.namespace].append(record)
    for namespace, own in sorted(by_namespace.items()):
        rows = set_aside_shared_parts(connection, signal, own, batch_details)
        for row, record in zip(rows, own, strict=True):
            row["namespace"], row["signal"], row["model_version"] = namespace, signal.name, model.bundle.version
            row["decision_id"], row["trace_id"] = record.response.decision_id, record.caller.trace_id
            row["request"], row["snapshot"] = record.request.SerializeToString(), record.snapshot
            if (queued := record.caller.timings.get("queue")) is not None:
                row["details"]["queue_ms"] = round(queued, 3)
        insert_in_order(connection, decisions, namespace, signal.name, rows)
        flagged = [record.response.decision_id for record in own if signal.is_flagged(record.response)]
        publish(connection, namespace, signal.name, [FeedEvent(FLAGGED, decision_id=each) for each in flagged])
        queue_reviews(connection, signal, namespace, own, now_micros())


def insert_repeat_traces(connection: sa.Connection, repeats: Sequence[tuple[Caller, str]]) -> None:
    """Each repeat is a caller, and the id of the earlier decision that it was answered with."""
    keys = sorted({(caller.namespace, decision_id, caller.trace_id) for caller, decision_id in repeats})
    rows = [dict(zip(("namespace", "decision_id", "trace_id"), key, strict=True)) for key in keys]
    insert_rows(connection, repeat_traces, rows, "ON CONFLICT DO NOTHING")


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
    snapshot: bytes | None = None

    @property
    def key(self) -> tuple[str, str]:
        return self.namespace, self.decision_id


def decisions_from_rows(connection: sa.Connection, signal: Signal, rows: Sequence[sa.Row]) -> list[Decision]:
    """Each row has all the table's columns."""
    read_request, read_response = signal.request_type.FromString, signal.response_type.FromString
    shared_parts, found = load_shared_parts(connection, {row[-1] for row in rows} - {None}), []
    for namespace, decision_id, _, time, trace_id, model_version, request, content, details, snapshot, batch in rows:
        shared_content, shared_details = shared_parts.get(batch, (b"", {}))
        # Protobuf merges messages that are joined end to end.
        response: Any = read_response(shared_content + content)
        details = shared_details | details
        if batch is not None:
            response.decision_id, response.trace_id = decision_id, trace_id
        if "queue_ms" in details:
            details["stage_ms"] = {"queue": details.pop("queue_ms"), **details["stage_ms"]}
        found.append(
            Decision(namespace, decision_id, time, model_version, read_request(request), response, details, snapshot)
        )
    return signal.restore_inputs(connection, found)


def _read(connection: sa.Connection, signal: Signal, query: sa.Select) -> list[Decision]:
    # The signal is tested here, so that a query by id cannot be planned on the index by signal and time.
    rows = [row for row in connection.execute(query) if row.signal == signal.name]
    return decisions_from_rows(connection, signal, rows)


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


def ids_in_trace(connection: sa.Connection, signal: Signal, namespace: str, trace_id: str) -> list[str]:
    """The decisions that a trace made or was given again, oldest first."""
    columns = sa.select(*decisions.c["namespace", "signal", "decision_id"])
    same_decision = sa.and_(*(repeat_traces.c[name] == decisions.c[name] for name in ("namespace", "decision_id")))
    repeated = columns.join(repeat_traces, same_decision).where(repeat_traces.c.trace_id == trace_id)
    rows = connection.execute(columns.filter_by(trace_id=trace_id).union(repeated))
    return sorted(row.decision_id for row in rows if (row.namespace, row.signal) == (namespace, signal.name))
