"""Scores stored decisions again, and reads their predictions and drift values."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from fourtell.card.v1.card_pb2 import ScoreResponse
from fourtell.card.v1.policy_pb2 import ACTION_APPROVE, ACTION_DECLINE
from fourtell.core import Caller, stamp
from fourtell.decisions.log import Decision
from fourtell.feature_store.versions import all_versions
from fourtell.inference.histograms import SCORE
from fourtell.inference.model import Model
from fourtell.signal import Prediction, Rescorer, Rescoring, SignalContext
from fourtell_card.constants import LABELS
from fourtell_card.features.snapshot import feature_columns, named_features
from fourtell_card.policy.compiled import CompiledPolicy
from fourtell_card.policy.recorded import recorded_results
from fourtell_card.scorer import Scorer
from fourtell_card.store.context import CardStore
from fourtell_card.store.decided_features import stored_features
from fourtell_card.store.declared import check_declared
from fourtell_card.store.policies import get_policy


class CardRescoring(Rescoring):
    def __init__(self, context: SignalContext) -> None:
        self._store = CardStore(context)
        self._compiled_policy = lru_cache(8)(self._load_policy)

    def rescorer(self, model: Model) -> Rescorer:
        scorer = Scorer(model).warmed()
        check_declared(self._store, scorer.input_spec, now=False)
        return lambda decisions: [
            ScoreResponse(**stamp(model, Caller(each.namespace)), **self._reply(scorer, each)) for each in decisions
        ]

    def _reply(self, scorer: Scorer, decision: Decision) -> dict[str, Any]:
        details = decision.details
        if decision.request.amount < 0:
            return scorer.refund_reply
        if details["currency"] != scorer.input_spec.currency:
            return {"not_assessed": f"its features were computed in {details['currency']}"}
        policy = self._compiled_policy(decision.namespace, details["policy_version"])
        features = stored_features(self._store, scorer, [decision], policy.fields)
        results = recorded_results(policy, details, decision.response, scorer.model.bundle.version)
        (reply,) = scorer.replies(
            scorer.score(features, policy, recorded=results), np.array([decision.request.explain])
        )
        return reply | {"features": features.named(0)} if decision.request.explain else reply

    def _load_policy(self, namespace: str, version: int) -> CompiledPolicy:
        with self._store.database.reading() as connection:
            policy = get_policy(connection, namespace, version).policy
            declared = {name for each in all_versions(connection, "card") for name in each.since}
        return CompiledPolicy(policy, version, self._store.hasher_for(namespace), declared)

    def prediction(self, response: ScoreResponse) -> Prediction:
        """A payment counts as predicted fraud if it was held, by the model or by the policy."""
        if response.not_assessed:
            return Prediction()
        action = "declined" if response.action == ACTION_DECLINE else ""
        return Prediction.binary(LABELS, response.action > ACTION_APPROVE, response.fraud_probability, action)

    def feature_columns(self, decisions: Sequence[Decision]) -> Mapping[str, Any]:
        return feature_columns(decisions, self._store.schemas.with_id)

    def drift_values(self, decisions: Sequence[Decision]) -> list[dict[str, float]]:
        schemas = self._store.schemas.with_id
        return [{SCORE: each.response.fraud_probability} | named_features(each, schemas) for each in decisions]
