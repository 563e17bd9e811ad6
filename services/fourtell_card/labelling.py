"""Which source of labels outranks which, and when a payment counts as good without one."""

import re
from collections.abc import Sequence

import sqlalchemy as sa

from fourtell.card.v1.card_pb2 import OUTCOME_3DS_PASSED, OUTCOME_AUTHORISED
from fourtell.card.v1.policy_pb2 import ACTION_APPROVE
from fourtell.core import now_micros
from fourtell.decisions.log import Decision
from fourtell.feature_store.event_rows import load_events
from fourtell.feature_store.events import Event
from fourtell.feature_store.features import DAY
from fourtell.feature_store.store import FeatureStore
from fourtell.settings import load
from fourtell.signal import Labelling, SignalContext
from fourtell_card.hashing import key_from_hex
from fourtell_card.settings import CardSettings
from fourtell_card.store.context import CardStore
from fourtell_card.store.declared import serving_source
from fourtell_card.store.labels import refresh_fraud_flag

GOOD = "good"
_FROM_THE_ISSUER = re.compile("charge.*back|dispute", re.IGNORECASE)


def precedence_of(source: str) -> int:
    """A chargeback is what happened, and any other label is an opinion."""
    return 1 if _FROM_THE_ISSUER.search(source) else 0


def is_presumed_good(payment: Event, settled_before: int) -> bool:
    """No chargeback only means good for a payment that went ahead, which one that was held or refused may not have."""
    outcomes = [outcome for _, outcome in payment.fields.get("outcomes", ()) if outcome != OUTCOME_3DS_PASSED]
    was_approved = (payment.fields.get("action") or ACTION_APPROVE) == ACTION_APPROVE
    return payment.time <= settled_before and (outcomes[-1] == OUTCOME_AUTHORISED if outcomes else was_approved)


class CardLabelling(Labelling):
    def __init__(self, context: SignalContext) -> None:
        self._context = context
        self.settling_time: int = round(load(CardSettings).dispute_days * DAY)

    def presumed_labels(self, decisions: Sequence[Decision]) -> list[str | None]:
        settled_before, subject_of = now_micros() - self.settling_time, self._context.signal.subject_of
        keys = [
            key_from_hex(subject_of(decision)) if decision.request.time.ToMicroseconds() <= settled_before else 0
            for decision in decisions
        ]
        with self._context.database.reading() as connection:
            payments = load_events(connection, filter(None, keys))
        return [GOOD if key in payments and is_presumed_good(payments[key], settled_before) else None for key in keys]

    def after_withdrawal(self, connection: sa.Connection, namespace: str, subject: str) -> None:
        features = FeatureStore(serving_source(CardStore(self._context)))
        refresh_fraud_flag(features, connection, namespace, subject)
