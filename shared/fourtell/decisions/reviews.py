"""The review queue. A label on a decision's subject takes the decision off it."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa

from fourtell.core import DecisionRecord
from fourtell.db.bulk import in_chunks, insert_rows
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


def queue_reviews(
    connection: sa.Connection, signal: Signal, namespace: str, decisions: Iterable[Decision | DecisionRecord], time: int
) -> None:
    """Queues those decisions that need a review, unless their subject is already waiting."""
    rows: list[dict[str, Any]] = [
        {
            "namespace": namespace,
            "signal": signal.name,
            "subject": signal.subject_of(decision),
            "decision_id": decision.response.decision_id,
            "time": time,
            **priority._asdict(),
        }
        for decision in decisions
        if (priority := signal.review_priority(decision.response, decision.details))
    ]
    # In one order everywhere, so that two replicas with the same subjects cannot deadlock.
    insert_rows(connection, reviews, sorted(rows, key=lambda row: row["subject"]), "ON CONFLICT DO NOTHING")


def close_reviews(connection: sa.Connection, namespace: str, signal_name: str, subjects: Collection[str]) -> None:
    delete = reviews.delete().filter_by(namespace=namespace, signal=signal_name)
    for some in in_chunks(list(subjects)):
        connection.execute(delete.where(reviews.c.subject.in_(some)))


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
