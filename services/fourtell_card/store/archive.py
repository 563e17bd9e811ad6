"""Stored decisions, explained by the model that made them."""

from dataclasses import replace

import sqlalchemy as sa

from fourtell.card.v1.card_pb2 import GetDecisionResponse, Link, PastPayment, ScoreRequest, ScoreResponse
from fourtell.decisions.labels import label_histories
from fourtell.decisions.log import Decision, load_decisions
from fourtell.errors import NotFound
from fourtell.feature_store.events import Event
from fourtell.feature_store.session import Session
from fourtell.feature_store.store import FeatureStore
from fourtell.registry.cache import BundleCache
from fourtell_card.entities import LINKING_FIELDS
from fourtell_card.features.stored import FRAUD
from fourtell_card.hashing import hex_of
from fourtell_card.store.context import CardStore

_HISTORY_SHOWN = 20
_FIELDS_SHOWN = ("amount", "currency", "merchant", "category", "decision_id")
# A BIN is left out, since it is shared by strangers.
_LINKS = ("customer_id", "device_id", "ip", "email")


def _past_payment(payment: Event) -> PastPayment:
    fields, changes = payment.fields, payment.flags.get(FRAUD)
    shown = PastPayment(
        **{name: fields[name] for name in _FIELDS_SHOWN if name in fields},
        action=fields.get("action") or None,
        fraud=None if changes is None else len(changes) % 2 == 1,
    )
    shown.time.FromMicroseconds(payment.time)
    return shown


def _other_payments(session: Session, payment: Event, kind: str) -> list[Event]:
    """The latest of the payments that share one of its entities."""
    if kind not in payment.entities:
        return []
    latest = session.latest_events(kind, payment.entities[kind], _HISTORY_SHOWN + 1)
    events = session.events(others := [key for key in latest if key != payment.id][:_HISTORY_SHOWN])
    return [events[key] for key in others]


def _link(session: Session, payment: Event, field: str) -> Link:
    others = _other_payments(session, payment, LINKING_FIELDS[field])
    cards = {other.entities.get("card") for other in others} - {None, payment.entities.get("card")}
    return Link(field=field, payments=map(_past_payment, others), other_cards=len(cards))


class Archive:
    def __init__(self, store: CardStore, features: FeatureStore) -> None:
        self._store, self._features, self._bundles = store, features, BundleCache(store.context)

    def _load(self, session: Session, namespace: str, key: int) -> tuple[Event, Decision]:
        payment, signal = session.events([key]).get(key), self._store.context.signal
        decision_id = payment.fields.get("decision_id", "") if payment else ""
        if not payment or not (stored := load_decisions(session.connection, signal, [(namespace, decision_id)])):
            raise NotFound("no card decision has that id")
        return payment, stored[0]

    def reply(self, namespace: str, key: int, explain: bool) -> ScoreResponse:
        with self._store.database.reading() as connection:
            _, decision = self._load(self._features.reading(connection), namespace, key)
        return self._explained(decision) if explain else decision.response

    def decision(self, namespace: str, transaction_id: str, decision_id: str) -> GetDecisionResponse:
        with self._store.database.reading() as connection:
            key = self._store.payment_key(connection, namespace, transaction_id, decision_id)
            session = self._features.reading(connection)
            payment, decision = self._load(session, namespace, key)
            found = GetDecisionResponse(
                payment=decision.request,
                history=map(_past_payment, _other_payments(session, payment, "card")),
                links=[_link(session, payment, field) for field in _LINKS if getattr(decision.request, field)],
            )
            _add_labels_and_outcomes(connection, found, payment)
        found.decision.CopyFrom(self._explained(decision))
        found.decision_time.FromMicroseconds(decision.time)
        return found

    def _explained(self, decision: Decision) -> ScoreResponse:
        """The stored reply, with the features and the reasons that `explain` would have added."""
        reply = decision.response
        if not decision.request.explain:
            asking = ScoreRequest()
            asking.CopyFrom(decision.request)
            asking.explain = True
            (explained,) = self._bundles.rescorer(decision.model_version)([replace(decision, request=asking)])
            reply.features.update(explained.features)
            reply.ClearField("reasons")
            reply.reasons.extend(explained.reasons)
        return reply


def _add_labels_and_outcomes(connection: sa.Connection, found: GetDecisionResponse, payment: Event) -> None:
    subject, decision_id = hex_of(payment.id), payment.fields["decision_id"]
    for label in label_histories(connection, "card", payment.namespace, [subject])[subject]:
        shown = found.labels.add(
            decision_id=decision_id, fraud=label.label == FRAUD, source=label.source, author=label.author
        )
        shown.known_time.FromMicroseconds(label.known_time)
    for known_time, outcome in payment.fields.get("outcomes", ()):
        found.outcomes.add(decision_id=decision_id, outcome=outcome).known_time.FromMicroseconds(known_time)
