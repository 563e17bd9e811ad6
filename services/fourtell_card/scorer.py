"""Runs the model, applies the policy and gives the reasons, for live calls, files and backtests alike."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fourtell.card.v1.policy_pb2 import ACTION_APPROVE, Action
from fourtell.errors import InvalidInput
from fourtell.inference.model import Model
from fourtell.telemetry.stages import stage
from fourtell_card.features.batch import FeatureBatch
from fourtell_card.inputs.matrix import InputBuilder
from fourtell_card.inputs.spec import INPUT, InputSpec
from fourtell_card.inputs.target_encoding import TARGET_ENCODING_FILE, TargetEncoding
from fourtell_card.payment import Payment
from fourtell_card.policy.actions import by_probability
from fourtell_card.policy.compiled import CompiledPolicy, Listed, RuleResults
from fourtell_card.reasons.explainer import Explainer, Reason

REFUND = "a negative amount is a refund, which is neither assessed nor counted"
_SIMULATED = "This model has only seen simulated payments, and never declines. Train one on your own."
_ACTION_NAMES = {number: name for name, number in Action.items()}


@dataclass(frozen=True)
class ScoredBatch:
    inputs: np.ndarray
    # NaN, and an entry in `not_assessed`, where there is no score.
    probability: np.ndarray
    not_assessed: dict[int, str]
    actions: np.ndarray
    # The list or rule that chose the action, where one did.
    causes: dict[int, Reason]
    rule_results: RuleResults
    # The names of the rules in monitor mode that held, by row.
    monitored: dict[int, list[str]]
    policy_version: int


class Scorer:
    def __init__(self, model: Model, threads: int = 1) -> None:
        self.model = model
        self.input_spec = InputSpec.model_validate(model.manifest.settings)
        encoding = TargetEncoding.read(model.bundle.path) if TARGET_ENCODING_FILE in model.manifest.checksums else None
        self.inputs = InputBuilder(self.input_spec, encoding)
        self._threads = threads
        self._notice = {"notice": _SIMULATED} if self.input_spec.simulated else {}
        self.refund_reply: dict[str, Any] = {"not_assessed": REFUND, "reasons": []} | self._notice

    @cached_property
    def explainer(self) -> Explainer:
        return Explainer(self.model, self.input_spec, self._threads)

    def warmed(self) -> "Scorer":
        """Loads the explainer now, since that takes too long to do while a payment waits."""
        _ = self.explainer
        return self

    def checked(self, payment: Payment) -> Payment:
        """Refuses a payment that passes the proto's rules but lacks what this model needs."""
        if self.input_spec.uses_cards and "card" not in payment.entities and not payment.is_refund:
            raise InvalidInput("value is required", field="card_id")
        if problem := self.inputs.problem_with(payment.attributes):
            raise problem
        return payment

    def score(
        self,
        feature_batch: FeatureBatch,
        policy: CompiledPolicy,
        listed: Listed | None = None,
        recorded: RuleResults | None = None,
    ) -> ScoredBatch:
        """`recorded` holds the results of rules that are not to be evaluated again."""
        inputs, not_assessed = self.inputs.build(feature_batch)
        for row in np.flatnonzero(np.isnan(feature_batch.payments.amount)).tolist():
            not_assessed[row] = (
                f"the model reads {self.input_spec.currency}, and FOURTELL_CARD_RATES has no rate "
                f"to convert {feature_batch.payments.currency[row]}"
            )
        assessed = np.ones(len(feature_batch), bool)
        assessed[list(not_assessed)] = False
        probability = np.full(len(feature_batch), np.nan)
        probability[assessed] = self.model.probability_of("fraud", {INPUT: inputs[assessed]})
        results = policy.evaluate_rules(feature_batch, probability, listed or {}, recorded or {})
        amount, manifest = feature_batch.payments.amount, self.model.manifest
        by_model = by_probability(policy.policy, probability, amount, manifest, self.input_spec)
        decided, monitored = policy.decide(feature_batch, by_model, results), policy.monitored(results)
        return ScoredBatch(
            inputs, probability, not_assessed, decided.action, decided.causes, results, monitored, policy.version
        )

    def replies(self, scored: ScoredBatch, explain: np.ndarray) -> list[dict[str, Any]]:
        """Each payment's fields of a ScoreResponse."""
        wanted = np.flatnonzero((explain | (scored.actions > ACTION_APPROVE)) & ~np.isnan(scored.probability))
        reasons: dict[int, list[Reason]] = {}
        if len(wanted):
            with stage("reasons"):
                reasons = dict(zip(wanted.tolist(), self.explainer.reasons(scored.inputs[wanted]), strict=True))
        replies = []
        for row, (fraud, action) in enumerate(zip(scored.probability.tolist(), scored.actions.tolist(), strict=True)):
            reply: dict[str, Any] = (
                {"not_assessed": scored.not_assessed[row]}
                if row in scored.not_assessed
                else {"fraud_probability": fraud}
            )
            if action:
                reply["action"], reply["policy_version"] = _ACTION_NAMES[action], scored.policy_version
            if row in scored.monitored:
                reply["monitored_rules"] = scored.monitored[row]
            reply["reasons"] = ([scored.causes[row]] if row in scored.causes else []) + reasons.get(row, [])
            replies.append(reply | self._notice)
        return replies
