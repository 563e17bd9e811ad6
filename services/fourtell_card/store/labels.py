"""Labels on stored payments, and the fraud flags that follow from them."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import sqlalchemy as sa

from fourtell.core import Caller, now_micros
from fourtell.decisions.labels import Label, NewLabel, add_labels, label_histories, lock_labels
from fourtell.errors import FourtellError, NotFound
from fourtell.feature_store.store import FeatureStore
from fourtell.v1.common_pb2 import Receipt
from fourtell_card.features.stored import FRAUD
from fourtell_card.hashing import hex_of, key_from_hex

NO_SUCH_PAYMENT = "no stored payment has that id"


def fraud_changes(history: Iterable[Label]) -> list[int]:
    """The known times at which the standing label became fraud and stopped being so, in turn."""
    changes: list[int] = []
    highest = 0
    for label in sorted(history, key=lambda label: (label.known_time, label.revision)):
        if label.precedence >= highest:
            highest = label.precedence
            if (label.label == FRAUD) != len(changes) % 2:
                changes.append(label.known_time)
    return changes


def label_payments(
    features: FeatureStore, connection: sa.Connection, caller: Caller, labels: Sequence[NewLabel]
) -> list[Receipt | FourtellError]:
    """Each label's subject is a payment's key, as hex."""
    lock_labels(connection, "card", caller.namespace)
    session = features.writing(connection)
    events = session.locked_events({key_from_hex(label.subject) for label in labels})
    stored = {hex_of(key): event for key, event in events.items()}

    def on_its_payment(label: NewLabel) -> NewLabel:
        """A label cannot have been known before its payment was."""
        payment = stored[label.subject]
        is_early = payment.known_time > (now_micros() if label.known_time is None else label.known_time)
        known_time = payment.known_time if is_early else label.known_time
        return replace(label, known_time=known_time, decision_id=payment.fields.get("decision_id"))

    found = [on_its_payment(label) for label in labels if label.subject in stored]
    results = iter(add_labels(connection, "card", caller, found))
    histories = label_histories(connection, "card", caller.namespace, stored)
    session.set_flag(FRAUD, [(stored[subject], fraud_changes(history)) for subject, history in histories.items()])
    session.write()
    return [next(results) if label.subject in stored else NotFound(NO_SUCH_PAYMENT) for label in labels]


def refresh_fraud_flag(features: FeatureStore, connection: sa.Connection, namespace: str, subject: str) -> None:
    """For a payment that has lost a label. With none left, it is unlabelled again rather than good."""
    session, history = features.writing(connection), label_histories(connection, "card", namespace, [subject])[subject]
    for payment in session.locked_events({key_from_hex(subject)}).values():
        session.set_flag(FRAUD, [(payment, fraud_changes(history))])
        if not history:
            del payment.flags[FRAUD]
    session.write()
