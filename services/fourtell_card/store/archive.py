"""Stored decisions, explained by the model that made them."""

from dataclasses import replace

from fourtell.card.v1.card_pb2 import GetDecisionResponse, PastPayment, ScoreRequest, ScoreResponse
from fourtell.decisions.labels import label_histories
from fourtell.decisions.log import Decision, load_decisions
from fourtell.errors import NotFound
from fourtell.registry.cache import BundleCache
from fourtell_card.labelling import FRAUD
from fourtell_card.store.context import CardStore, decision_with_key
from fourtell_card.store.tables import payments

_HISTORY_SHOWN = 20


class Archive:
    def __init__(self, store: CardStore) -> None:
        self._database, self._signal, self._bundles = store.database, store.context.signal, BundleCache(store.context)

    def decision(self, namespace: str, key: str, decision_id: str, explain: bool) -> GetDecisionResponse:
        """By the payment's key, or else by the decision's id."""
        with self._database.reading() as connection:
            if key:
                decision_id = decision_with_key(connection, key) or ""
            if not (stored := load_decisions(connection, self._signal, [(namespace, decision_id)])):
                raise NotFound("no card decision has that id")
            (decision,) = stored
            key = decision.details["payment"]
            history = label_histories(connection, "card", namespace, [key])[key]
        found = GetDecisionResponse(payment=decision.request, decision=decision.response)
        found.decision_time.FromMicroseconds(decision.time)
        for label in history:
            shown = found.labels.add(
                decision_id=decision_id, fraud=label.label == FRAUD, source=label.source, author=label.author
            )
            shown.known_time.FromMicroseconds(label.known_time)
        if explain and not decision.request.explain:
            explained = self._explained(decision)
            found.decision.features.update(explained.features)
            found.decision.ClearField("reasons")
            found.decision.reasons.extend(explained.reasons)
        return found

    def history(self, namespace: str, card: str, decision_id: str) -> list[PastPayment]:
        latest = payments.select().filter_by(card=card).order_by(payments.c.time.desc(), payments.c.arrival.desc())
        with self._database.reading() as connection:
            rows = connection.execute(latest.limit(_HISTORY_SHOWN + 1)).all() if card else []
            labels = label_histories(connection, "card", namespace, [row.payment for row in rows])
        found = []
        for row in [row for row in rows if row.decision_id != decision_id][:_HISTORY_SHOWN]:
            fraud = labels[row.payment][-1].label == FRAUD if labels[row.payment] else None
            found.append(
                PastPayment(
                    amount=row.amount,
                    currency=row.currency,
                    merchant=row.merchant_name,
                    category=row.category,
                    action=row.action or None,
                    fraud=fraud,
                )
            )
            found[-1].time.FromMicroseconds(row.time)
        return found

    def _explained(self, decision: Decision) -> ScoreResponse:
        asking = ScoreRequest()
        asking.CopyFrom(decision.request)
        asking.explain = True
        return self._bundles.rescorer(decision.model_version)([replace(decision, request=asking)])[0]
