"""Card's stored decisions."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, lru_cache, partial
from typing import Any

import numpy as np
import sqlalchemy as sa

from fourtell.card.v1.card_pb2 import ScoreResponse
from fourtell.card.v1.policy_pb2 import ACTION_APPROVE, ACTION_DECLINE
from fourtell.core import Caller, now_micros, stamp
from fourtell.db.database import Database
from fourtell.db.hash_key import load_hash_key
from fourtell.decisions.log import Decision
from fourtell.decisions.records import Prediction, Records, Rescorer
from fourtell.inference.histograms import SCORE
from fourtell.inference.model import Model
from fourtell.settings import Settings, load
from fourtell_card.features import FEATURES_VERSION, LABELS
from fourtell_card.features.columns import DAY
from fourtell_card.features.definitions import FeatureBatch
from fourtell_card.features.history import DAYS
from fourtell_card.features.snapshot import named_features, unpack_features
from fourtell_card.hashing import HASHED, Hasher
from fourtell_card.payment import as_columns, read_payment
from fourtell_card.policy.compiled import CompiledPolicy
from fourtell_card.scorer import Scorer
from fourtell_card.settings import CardSettings
from fourtell_card.store import tables
from fourtell_card.store.labels import labels_of
from fourtell_card.store.policies import get_policy
from fourtell_card.store.retention import prune_history


class CardRecords(Records):
    domain, labels, features_version = "card", LABELS, FEATURES_VERSION
    cannot_wait = True

    def __init__(self, settings: Settings, database: Database) -> None:
        super().__init__(settings, database)
        self.card_settings = load(CardSettings)
        self.settling: int = round(self.card_settings.dispute_days * DAY)
        self.fewest_days_kept = max(math.ceil(self.card_settings.dispute_days), DAYS) + 1
        self.hasher_for = cache(partial(Hasher, load_hash_key(settings, database)))
        self._compiled_policy = lru_cache(8)(self._load_policy)

    def rescorer(self, model: Model) -> Rescorer:
        scorer = Scorer(model).warmed()
        return lambda decisions: [
            ScoreResponse(**stamp(model, Caller(each.namespace)), **self._reply(scorer, each)) for each in decisions
        ]

    def _reply(self, scorer: Scorer, decision: Decision) -> dict[str, Any]:
        details = decision.details
        if decision.request.amount < 0:
            return scorer.refund_reply
        if details["currency"] != scorer.input_spec.currency:
            return {"not_assessed": f"its features were computed in {details['currency']}"}
        feature_batch = self._feature_batch(decision)
        scored = scorer.score(feature_batch, self._compiled_policy(decision.namespace, details["policy_version"]))
        (reply,) = scorer.replies(scored, np.array([decision.request.explain]))
        return reply | {"features": feature_batch.named(0)} if decision.request.explain else reply

    def _feature_batch(self, decision: Decision) -> FeatureBatch:
        details, request = decision.details, decision.request
        payment = read_payment(request, self.hasher_for(decision.namespace))
        payment.card, payment.merchant, payment.known_time = (
            request.card_id.removeprefix(HASHED),
            details["merchant"],
            decision.time,
        )
        # At the rate of that moment.
        columns = replace(
            as_columns([payment], self.card_settings, details["currency"]), amount=np.array([details["amount"]], float)
        )
        values, earlier = unpack_features(details)
        return FeatureBatch(columns, values[None], earlier[None])

    def _load_policy(self, namespace: str, version: int) -> CompiledPolicy:
        with self.database.reading() as connection:
            return CompiledPolicy(
                get_policy(connection, namespace, version).policy, version, self.hasher_for(namespace)
            )

    def outcome(self, response: ScoreResponse) -> Prediction:
        """A payment is called fraud if it was held, by the model or by the policy."""
        if response.not_assessed:
            return Prediction()
        return Prediction.of_two(LABELS, response.action > ACTION_APPROVE, response.fraud_probability)

    def measures(self, decisions: Sequence[Decision]) -> list[dict[str, float]]:
        return [{SCORE: each.response.fraud_probability} | named_features(each.details) for each in decisions]

    def truths(self, connection: sa.Connection, decisions: Sequence[Decision]) -> list[str | None]:
        histories = labels_of(connection, [decision.details["payment"] for decision in decisions])
        found = []
        for decision in decisions:
            history = histories[decision.details["payment"]]
            settled = decision.request.time.ToMicroseconds() <= now_micros() - self.settling
            presumed_good = settled and decision.response.action != ACTION_DECLINE
            found.append(LABELS[history[-1][2]] if history else LABELS[0] if presumed_good else None)
        return found

    def latest_labelled(self, connection: sa.Connection, namespace: str, limit: int) -> Sequence[str]:
        # Bounded first, since backfilled labels have no decision and could be millions.
        labels = tables.labels.select().order_by(tables.labels.c.known_time.desc()).limit(10 * limit).subquery()
        payments = tables.payments
        query = sa.select(payments.c.decision_id).join(labels, labels.c.payment == payments.c.payment)
        query = query.where(payments.c.namespace == namespace, payments.c.decision_id.is_not(None))
        return connection.scalars(query.order_by(labels.c.known_time.desc()).limit(limit)).all()

    def prune(self, before: int) -> int:
        return prune_history(self.database, before)

    def decision_of(self, connection: sa.Connection, namespace: str, transaction_id: str) -> str | None:
        return decision_with_key(connection, self.hasher_for(namespace)("payment", transaction_id))


def decision_with_key(connection: sa.Connection, key: str) -> str | None:
    return connection.scalar(sa.select(tables.payments.c.decision_id).filter_by(payment=key))
