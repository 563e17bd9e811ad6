"""Labels on stored payments, and the fraud counts that follow from them."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from fourtell.core import now_micros
from fourtell.db.bulk import insert_rows, look_up_each
from fourtell.decisions.log import load_decisions
from fourtell.decisions.reviews import close_reviews
from fourtell.errors import NotFound
from fourtell_card.features.columns import DAY
from fourtell_card.hashing import Hasher
from fourtell_card.store import tables
from fourtell_card.store.unit_of_work import add_to_days, lock_cards

_PAYMENT = "SELECT card, merchant, time, known_time FROM card_payments WHERE payment = :payment"
_LABELS = "SELECT known_time, revision, fraud, source FROM card_labels WHERE payment = :payment"


@dataclass(frozen=True)
class NewLabel:
    payment: str
    fraud: bool
    source: str
    # None is now.
    known_time: int | None = None


def labels_of(connection: sa.Connection, keys: Sequence[str]) -> dict[str, list[tuple[int, int, bool, str]]]:
    """Each payment's known time, revision, verdict and source, oldest first."""
    found = defaultdict(list)
    for position, known_time, revision, fraud, source in look_up_each(connection, _LABELS, payment=keys):
        found[keys[position]].append((known_time, revision, bool(fraud), source))
    return defaultdict(list, {key: sorted(history) for key, history in found.items()})


def attach(connection: sa.Connection, hasher: Hasher, author: str, labels: Sequence[NewLabel]) -> list[bool | NotFound]:
    """For each label, whether it told the store anything new."""
    # Labels are few beside payments, so one lock for the namespace will do.
    lock_cards(connection, [hasher("lock", "labels")])
    keys = list({label.payment for label in labels})
    payments = {keys[at]: facts for at, *facts in look_up_each(connection, _PAYMENT, payment=keys)}
    histories, now = labels_of(connection, keys), now_micros()
    results: list[bool | NotFound] = []
    rows, frauds = [], Counter[tuple[str, int]]()
    for label in labels:
        if label.payment not in payments:
            results.append(NotFound("no stored payment has that id"))
            continue
        card, merchant, time, payment_known = payments[label.payment]
        history = histories[label.payment]
        latest = history[-1][0] if history else 0
        known_time = max(payment_known, max(now, latest) if label.known_time is None else label.known_time)
        standing_then = [entry for entry in history if entry[0] <= known_time][-1:]
        results.append(not standing_then or standing_then[0][2:] != (label.fraud, label.source))
        if results[-1]:
            was_fraud, revision = bool(history) and history[-1][2], len(history)
            history.append((known_time, revision, label.fraud, label.source))
            history.sort()
            for subject in (card, merchant):
                frauds[subject, time // DAY] += history[-1][2] - was_fraud
            rows.append(vars(label) | {"revision": revision, "author": author, "known_time": known_time})
    insert_rows(connection, tables.labels, rows)
    add_to_days(connection, "frauds", frauds)
    close_reviews(connection, hasher.namespace, "card", keys)
    return results


def payment_key(connection: sa.Connection, hasher: Hasher, transaction_id: str, decision_id: str) -> str:
    """By either id. Empty, which no payment has, if there is no such decision."""
    if transaction_id:
        return hasher("payment", transaction_id)
    found = load_decisions(connection, "card", [(hasher.namespace, decision_id)])
    return found[0].details["payment"] if found else ""
