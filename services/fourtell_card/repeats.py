"""Tells a new payment from a repeated one, and from another that reuses its id."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from fourtell.errors import Conflict
from fourtell.feature_store.events import Event
from fourtell_card.payment import Payment


@dataclass(frozen=True)
class RepeatCheck:
    """A batch's positions, by what the store already knows of each payment."""

    new: list[int]
    # Recorded earlier, and never decided on.
    undecided: list[int]
    repeats: list[int]
    conflicts: dict[int, Conflict]


def has_card_and_amount_of(payment: Payment, stored: Event) -> bool:
    # The refunds of release 0.1.0 have no card.
    same_card = stored.entities.get("card") in (payment.entities.get("card"), *([None] if payment.is_refund else ()))
    return same_card and math.isclose(stored.fields["amount"], payment.amount, rel_tol=1e-13)


def _is_same(payment: Payment, stored: Event) -> bool:
    """A stored payment has no fingerprint if that once covered a secret."""
    fingerprint = stored.fields["fingerprint"]
    return fingerprint == payment.fingerprint if fingerprint else has_card_and_amount_of(payment, stored)


def classify_repeats(payments: Sequence[Payment], stored: Mapping[int, Event]) -> RepeatCheck:
    found = RepeatCheck([], [], [], {})
    met: dict[int, Payment] = {}
    for position, payment in enumerate(payments):
        earlier, first = stored.get(payment.key), met.get(payment.key, payment)
        is_same = _is_same(payment, earlier) if earlier else first.fingerprint == payment.fingerprint
        if not is_same:
            found.conflicts[position] = reused_id()
        elif payment.key in met or (earlier and "decision_id" in earlier.fields):
            found.repeats.append(position)
        else:
            met[payment.key] = payment
            (found.undecided if earlier else found.new).append(position)
    return found


def reused_id() -> Conflict:
    return Conflict("was already used for a payment with other content", field="transaction_id")
