"""Scores stored decisions again, and reads their predictions and drift values."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from fourtell.card.v1.card_pb2 import ScoreResponse
from fourtell.card.v1.policy_pb2 import ACTION_APPROVE, ACTION_DECLINE
from fourtell.core import Caller, stamp
from fourtell.decisions.log import Decision
from fourtell.inference.histograms import SCORE
from fourtell.inference.model import Model
from fourtell.signal import Prediction, Rescorer, SignalContext
from fourtell_card.constants import LABELS
from fourtell_card.features.definitions import FeatureBatch
from fourtell_card.features.snapshot import named_features, unpack_features
from fourtell_card.hashing import HASHED
from fourtell_card.payment import as_columns, read_payment
from fourtell_card.policy.compiled import CompiledPolicy
from fourtell_card.scorer import Scorer
from fourtell_card.store.context import CardStore
from fourtell_card.store.policies import get_policy


class CardRescoring:
    def __init__(self, context: SignalContext) -> None:
        self._store = CardStore(context)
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
        payment = read_payment(request, self._store.hasher_for(decision.namespace))
        payment.card, payment.merchant, payment.known_time = (
            request.card_id.removeprefix(HASHED),
            details["merchant"],
            decision.time,
        )
        # At the rate of that moment.
        columns = replace(
            as_columns([payment], self._store.settings, details["currency"]),
            amount=np.array([details["amount"]], float),
        )
        values, earlier = unpack_features(details)
        return FeatureBatch(columns, values[None], earlier[None])

    def _load_policy(self, namespace: str, version: int) -> CompiledPolicy:
        with self._store.database.reading() as connection:
            return CompiledPolicy(
                get_policy(connection, namespace, version).policy, version, self._store.hasher_for(namespace)
            )

    def prediction(self, response: ScoreResponse) -> Prediction:
        """A payment counts as predicted fraud if it was held, by the model or by the policy."""
        if response.not_assessed:
            return Prediction()
        action = "declined" if response.action == ACTION_DECLINE else ""
        return Prediction.binary(LABELS, response.action > ACTION_APPROVE, response.fraud_probability, action)

    def drift_values(self, decisions: Sequence[Decision]) -> list[dict[str, float]]:
        return [{SCORE: each.response.fraud_probability} | named_features(each.details) for each in decisions]
