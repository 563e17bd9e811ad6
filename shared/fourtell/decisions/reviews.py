"""The review queue. A label on a decision's subject takes the decision off it."""

from collections.abc import Collection, Sequence

import sqlalchemy as sa

from fourtell.core import DecisionRecord
from fourtell.db.bulk import insert_rows
from fourtell.db.database import metadata

reviews = sa.Table(
    "reviews",
    metadata,
    *(sa.Column(name, sa.Text, primary_key=True) for name in ("namespace", "signal", "subject")),
    sa.Column("decision_id", sa.Text, nullable=False),
    sa.Column("time", sa.BigInteger, nullable=False),
)


def queue_reviews(connection: sa.Connection, signal_name: str, records: Sequence[DecisionRecord], now: int) -> None:
    waiting = sorted((each.caller.namespace, each.review, each.response.decision_id) for each in records if each.review)
    rows = [
        {"namespace": namespace, "signal": signal_name, "subject": subject, "decision_id": decision_id, "time": now}
        for namespace, subject, decision_id in waiting
    ]
    insert_rows(connection, reviews, rows, "ON CONFLICT DO NOTHING")


def close_reviews(connection: sa.Connection, namespace: str, signal_name: str, subjects: Collection[str]) -> None:
    connection.execute(
        reviews.delete().filter_by(namespace=namespace, signal=signal_name).where(reviews.c.subject.in_(subjects))
    )


def waiting_reviews(
    connection: sa.Connection, namespace: str, signal_name: str, limit: int
) -> tuple[Sequence[str], int]:
    """The oldest decisions' ids, and how many wait in all."""
    ids = sa.select(reviews.c.decision_id).filter_by(namespace=namespace, signal=signal_name)
    total = connection.scalar(sa.select(sa.func.count()).select_from(ids.subquery())) or 0
    return connection.scalars(ids.order_by(reviews.c.time, reviews.c.decision_id).limit(limit)).all(), total
