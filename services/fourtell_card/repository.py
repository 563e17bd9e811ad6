"""What the core needs from the store."""

import math
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Protocol

from fourtell.card.v1.card_pb2 import ScoreResponse
from fourtell.core import DecisionRecord
from fourtell.errors import Conflict
from fourtell.inference.model import Model
from fourtell_card.features.batch import FeatureBatch
from fourtell_card.payment import Payment
from fourtell_card.policy.compiled import CompiledPolicy


class ConcurrentInsert(Exception):
    """Another replica stored the same transaction id first. Nothing was written; begin again."""


@dataclass(frozen=True)
class StoredPayment:
    fingerprint: str
    time: int
    decision_id: str | None
    card: str
    amount: float


@dataclass(frozen=True)
class RepeatCheck:
    """A batch's positions, by what the store already knows of each payment."""

    new: list[int]
    # Recorded earlier, and never decided on.
    undecided: list[int]
    repeats: list[int]
    conflicts: dict[int, Conflict]


class UnitOfWork(Protocol):
    """One transaction, which holds the lock of every card in its batch."""

    stored: dict[str, StoredPayment]

    def features(self, new: Sequence[Payment], undecided: Sequence[Payment]) -> FeatureBatch:
        """Features for both lists, in order. Each new payment also sees the new ones before it."""

    def compiled_policy(self, namespace: str) -> CompiledPolicy: ...

    def commit(
        self, model: Model, answers: Sequence[DecisionRecord], new: Sequence[Payment], undecided: Sequence[Payment]
    ) -> None: ...


class PaymentRepository(Protocol):
    def unit_of_work(self, payments: Sequence[Payment]) -> AbstractContextManager[UnitOfWork]: ...

    def first_reply(self, payment: Payment, explain: bool) -> ScoreResponse: ...


def _is_same(payment: Payment, earlier: Payment | StoredPayment) -> bool:
    """A stored payment has no fingerprint if that once covered a secret. Its card and amount are compared instead."""
    if earlier.fingerprint:
        return earlier.fingerprint == payment.fingerprint
    return earlier.card == payment.card and math.isclose(earlier.amount, payment.amount, rel_tol=1e-13)


def classify_repeats(payments: Sequence[Payment], stored: dict[str, StoredPayment]) -> RepeatCheck:
    found = RepeatCheck([], [], [], {})
    first_in_batch: dict[str, Payment] = {}
    met = set()
    for position, payment in enumerate(payments):
        if not _is_same(payment, stored.get(payment.key) or first_in_batch.setdefault(payment.key, payment)):
            found.conflicts[position] = reused_id()
        elif payment.key in met or (payment.key in stored and stored[payment.key].decision_id):
            found.repeats.append(position)
        else:
            met.add(payment.key)
            (found.undecided if payment.key in stored else found.new).append(position)
    return found


def reused_id() -> Conflict:
    return Conflict("was already used for a payment with other content", field="transaction_id")
