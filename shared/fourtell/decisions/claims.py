"""Short claims on reviews, so that analysts who work through one queue each get their own item."""

from collections.abc import Collection
from typing import NamedTuple

import sqlalchemy as sa

from fourtell.core import Caller, now_micros
from fourtell.db.database import lock, metadata
from fourtell.decisions.reviews import ReviewFilters, reviews, waiting_reviews

_CLAIM_TIME = 30 * 10**6

review_claims = sa.Table(
    "review_claims",
    metadata,
    *(sa.Column(name, sa.Text, primary_key=True) for name in ("namespace", "signal", "decision_id")),
    # Chosen by the caller, since several people may share a key.
    sa.Column("claimant", sa.Text, nullable=False),
    sa.Column("key_name", sa.Text, nullable=False),
    sa.Column("expire_time", sa.BigInteger, nullable=False),
)


class Claim(NamedTuple):
    claimant: str
    key_name: str


def live_claims(connection: sa.Connection, signal_name: str, namespace: str) -> dict[str, Claim]:
    """By decision id."""
    query = review_claims.select().filter_by(namespace=namespace, signal=signal_name)
    rows = connection.execute(query.where(review_claims.c.expire_time > now_micros()))
    return {row.decision_id: Claim(row.claimant, row.key_name) for row in rows}


class Claimant:
    """One analyst's hold on a queue, within a writing transaction. A claimant holds one review at most."""

    def __init__(self, connection: sa.Connection, signal_name: str, caller: Caller, claimant: str) -> None:
        lock(connection, f"review claims {signal_name} {caller.namespace}")
        self._connection, self._claim = connection, Claim(claimant, caller.key_name)
        self._queue = {"namespace": caller.namespace, "signal": signal_name}
        # Decision ids, and the name of the key that holds each.
        self.held_by_others = {
            decision_id: claim.key_name
            for decision_id, claim in live_claims(connection, signal_name, caller.namespace).items()
            if claim != self._claim
        }
        # This drops the claims that have expired, and the claimant's own.
        others = review_claims.c.decision_id.in_(self.held_by_others)
        connection.execute(review_claims.delete().filter_by(**self._queue).where(~others))

    def take(self, decision_id: str) -> bool:
        """Claims a decision, and says whether it is in the queue. If not, withdrawing its label may put it back."""
        if decision_id not in self.held_by_others:
            self._hold(decision_id)
        waiting = reviews.select().filter_by(**self._queue, decision_id=decision_id)
        return self._connection.execute(waiting).first() is not None

    def take_next(self, filters: ReviewFilters, skipped: Collection[str]) -> str | None:
        """Claims the first review that is free. One that was skipped comes only when no other is left."""
        first = waiting_reviews(self._connection, filters, None, len(self.held_by_others) + len(skipped) + 1)
        free = [each.decision_id for each in first if each.decision_id not in self.held_by_others]
        # The one that was skipped longest ago comes back first.
        skip_order = {decision_id: position for position, decision_id in enumerate(skipped)}
        if chosen := min(free, key=lambda decision_id: skip_order.get(decision_id, -1), default=None):
            self._hold(chosen)
        return chosen

    def _hold(self, decision_id: str) -> None:
        row = self._queue | self._claim._asdict() | {"decision_id": decision_id}
        self._connection.execute(review_claims.insert().values(**row, expire_time=now_micros() + _CLAIM_TIME))
