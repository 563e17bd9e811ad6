"""Labels on stored payments, and the fraud counts that follow from them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import sqlalchemy as sa

from fourtell.core import Caller, now_micros
from fourtell.db.bulk import in_chunks
from fourtell.decisions.labels import NewLabel, add_labels, label_histories, lock_labels
from fourtell.errors import FourtellError, NotFound
from fourtell.v1.common_pb2 import Receipt
from fourtell_card.features.columns import DAY
from fourtell_card.labelling import FRAUD
from fourtell_card.store.tables import payments
from fourtell_card.store.unit_of_work import add_to_days


def _frauds_among(connection: sa.Connection, namespace: str, keys: Sequence[str]) -> set[str]:
    histories = label_histories(connection, "card", namespace, keys)
    return {key for key, history in histories.items() if history[-1].label == FRAUD}


def label_payments(
    connection: sa.Connection, caller: Caller, labels: Sequence[NewLabel]
) -> list[Receipt | FourtellError]:
    """Each label's subject is a payment's key."""
    lock_labels(connection, "card", caller.namespace)
    query = sa.select(*payments.c["payment", "card", "merchant", "time", "known_time", "decision_id"])
    stored = {
        row.payment: row
        for keys in in_chunks([label.subject for label in labels])
        for row in connection.execute(query.where(payments.c.payment.in_(keys)))
    }

    def on_its_payment(label: NewLabel) -> NewLabel:
        """A label cannot have been known before its payment was."""
        payment = stored[label.subject]
        is_early = payment.known_time > (now_micros() if label.known_time is None else label.known_time)
        known_time = payment.known_time if is_early else label.known_time
        return replace(label, known_time=known_time, decision_id=payment.decision_id)

    were_fraud = _frauds_among(connection, caller.namespace, list(stored))
    found = [on_its_payment(label) for label in labels if label.subject in stored]
    results = iter(add_labels(connection, "card", caller, found))
    changes = Counter[tuple[str, int]]()
    for key in were_fraud ^ _frauds_among(connection, caller.namespace, list(stored)):
        for subject in (stored[key].card, stored[key].merchant):
            changes[subject, stored[key].time // DAY] += -1 if key in were_fraud else 1
    add_to_days(connection, "frauds", changes)
    return [next(results) if label.subject in stored else NotFound("no stored payment has that id") for label in labels]
