"""The review queue. A label on a decision's subject takes the decision off it."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa

from fourtell.core import DecisionRecord, now_micros
from fourtell.db.bulk import insert_rows
from fourtell.db.database import metadata
from fourtell.decisions.page_tokens import Position
from fourtell.signal import Signal

if TYPE_CHECKING:
    from fourtell.decisions.log import Decision

reviews = sa.Table(
    "reviews",
    metadata,
    *(sa.Column(name, sa.Text, primary_key=True) for name in ("namespace", "signal", "subject")),
    sa.Column("decision_id", sa.Text, nullable=False),
    sa.Column("time", sa.BigInteger, nullable=False),
    # As in `ReviewPriority`.
    sa.Column("risk", sa.Double, nullable=False, server_default="1"),
    sa.Column("amount", sa.Double, nullable=False, server_default="0"),
)


@dataclass(frozen=True)
class ReviewFilters:
    signal_name: str
    namespace: str
    start_time: int | None
    end_time: int | None
    min_risk: float
    min_amount: float
    # A column of the table.
    order_by: str
    descending: bool


def _row(
    signal: Signal, namespace: str, subject: str, time: int, decision: DecisionRecord | Decision
) -> dict[str, Any]:
    row = {"namespace": namespace, "signal": signal.name, "subject": subject, "time": time}
    priority = signal.review_priority(decision.response, decision.details)
    return row | {"decision_id": decision.response.decision_id, **priority._asdict()}


def queue_reviews(connection: sa.Connection, signal: Signal, records: Sequence[DecisionRecord]) -> None:
    now = now_micros()
    # In one order everywhere, so that two replicas with the same subjects cannot deadlock.
    waiting = sorted((each for each in records if each.review), key=lambda each: (each.caller.namespace, each.review))
    rows = [_row(signal, record.caller.namespace, record.review, now, record) for record in waiting]
    insert_rows(connection, reviews, rows, "ON CONFLICT DO NOTHING")


def requeue_review(connection: sa.Connection, signal: Signal, decision: Decision, subject: str) -> None:
    """Puts a decision back in the place that it had."""
    row = _row(signal, decision.namespace, subject, decision.time, decision)
    insert_rows(connection, reviews, [row], "ON CONFLICT DO NOTHING")


def close_reviews(connection: sa.Connection, namespace: str, signal_name: str, subjects: Collection[str]) -> None:
    connection.execute(
        reviews.delete().filter_by(namespace=namespace, signal=signal_name).where(reviews.c.subject.in_(subjects))
    )


def _matching(query: sa.Select, filters: ReviewFilters) -> sa.Select:
    query = query.select_from(reviews).filter_by(namespace=filters.namespace, signal=filters.signal_name)
    if filters.start_time is not None:
        query = query.where(reviews.c.time >= filters.start_time)
    if filters.end_time is not None:
        query = query.where(reviews.c.time < filters.end_time)
    return query.where(reviews.c.risk >= filters.min_risk, reviews.c.amount >= filters.min_amount)


def count_reviews(connection: sa.Connection, filters: ReviewFilters) -> int:
    return connection.scalars(_matching(sa.select(sa.func.count()), filters)).one()


def waiting_reviews(
    connection: sa.Connection, filters: ReviewFilters, after: Position | None, limit: int
) -> list[Position]:
    key, decision_id = reviews.c[filters.order_by], reviews.c.decision_id
    query = _matching(sa.select(key, decision_id), filters)
    if after:
        is_past = key < after.key if filters.descending else key > after.key
        query = query.where(is_past | ((key == after.key) & (decision_id > after.decision_id)))
    query = query.order_by(key.desc() if filters.descending else key, decision_id)
    return [Position(*row) for row in connection.execute(query.limit(limit))]
