"""Stored decisions, explained by the model that made them."""

from dataclasses import replace

from fourtell.card.v1.card_pb2 import GetDecisionResponse, PastPayment, ScoreRequest, ScoreResponse
from fourtell.decisions.log import Decision, load_decisions
from fourtell.errors import NotFound
from fourtell.registry.cache import BundleCache
from fourtell_card.records import CardRecords, decision_with_key
from fourtell_card.store.labels import labels_of
from fourtell_card.store.tables import payments

_HISTORY_SHOWN = 20


class Archive:
    def __init__(self, records: CardRecords) -> None:
        self._records, self._bundles = records, BundleCache(records)

    def decision(self, namespace: str, key: str, decision_id: str, explain: bool) -> GetDecisionResponse:
        """By the payment's key, or else by the decision's id."""
        with self._records.database.reading() as connection:
            if key:
                decision_id = decision_with_key(connection, key) or ""
            if not (stored := load_decisions(connection, "card", [(namespace, decision_id)])):
                raise NotFound("no card decision has that id")
            (decision,) = stored
            history = labels_of(connection, [decision.details["payment"]])[decision.details["payment"]]
        found = GetDecisionResponse(payment=decision.request, decision=decision.response)
        found.decision_time.FromMicroseconds(decision.time)
        for known_time, _, fraud, source in history:
            found.labels.add(decision_id=decision_id, fraud=fraud, source=source).known_time.FromMicroseconds(
                known_time
            )
        if explain and not decision.request.explain:
            explained = self._explained(decision)
            found.decision.features.update(explained.features)
            found.decision.ClearField("reasons")
            found.decision.reasons.extend(explained.reasons)
        return found

    def history(self, card: str, decision_id: str) -> list[PastPayment]:
        latest = payments.select().filter_by(card=card).order_by(payments.c.time.desc(), payments.c.arrival.desc())
        with self._records.database.reading() as connection:
            rows = connection.execute(latest.limit(_HISTORY_SHOWN + 1)).all() if card else []
            labels = labels_of(connection, [row.payment for row in rows])
        found = []
        for row in [row for row in rows if row.decision_id != decision_id][:_HISTORY_SHOWN]:
            fraud = labels[row.payment][-1][2] if labels[row.payment] else None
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
