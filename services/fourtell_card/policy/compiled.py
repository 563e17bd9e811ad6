"""A policy at work: lists, then rules, then the probability."""

from collections.abc import Callable, Iterable

import numpy as np

from fourtell.card.v1.policy_pb2 import ACTION_APPROVE, ACTION_DECLINE, ACTION_REVIEW, Policy, Rule
from fourtell.card_numbers import mask
from fourtell.errors import InvalidInput
from fourtell.inference.bundle import Manifest
from fourtell_card.features.columns import plain
from fourtell_card.features.definitions import FeatureBatch
from fourtell_card.hashing import HASHED
from fourtell_card.inputs.spec import InputSpec
from fourtell_card.policy.rules import FAILED, HOLDS, Condition
from fourtell_card.reasons.explainer import Reason

# Turns a kind ("card" or "merchant") and an id into what `Payments` holds for it.
KeyOf = Callable[[str, str], str]

# Card testing is missing from most training data, and from all that the starter has seen.
BUILT_IN = Policy(
    rules=[Rule(name="10 or more payments in 10 minutes", when="card_count_10m >= 10", action=ACTION_REVIEW)]
)


def _keys(kind: str, members: Iterable[str], key_of: KeyOf) -> frozenset[str]:
    tidy = plain if kind == "merchant" else str.strip
    keys = (
        member.removeprefix(HASHED) if member.startswith(HASHED) else key_of(kind, tidy(member)) for member in members
    )
    return frozenset(keys) - {""}


def check_policy(policy: Policy) -> None:
    for rule in policy.rules:
        if any(mask(text) != text for text in (rule.name, rule.when)):
            raise InvalidInput("a rule may not hold a card number: use a list's card_ids", field="policy.rules")
        Condition(rule).check()


def storable(policy: Policy, key_of: KeyOf) -> Policy:
    """A copy in which card ids, and merchants that look like card numbers, are hashes."""
    kept = Policy()
    kept.CopyFrom(policy)
    for members in (getattr(kept, name) for name in ("block", "allow") if kept.HasField(name)):
        members.card_ids[:] = sorted(HASHED + key for key in _keys("card", members.card_ids, key_of))
        members.merchants[:] = [
            name if mask(name) == name or name.startswith(HASHED) else HASHED + key_of("merchant", plain(name))
            for name in members.merchants
        ]
    return kept


class CompiledPolicy:
    def __init__(self, policy: Policy, version: int, key_of: KeyOf = lambda _, text: text) -> None:
        self.policy, self.version = policy, version
        self._conditions = [Condition(rule) for rule in policy.rules]
        lists = (("block", ACTION_DECLINE, "BLOCKED"), ("allow", ACTION_APPROVE, "ALLOWED"))
        self._lists = [
            (kind, keys, action, {"code": f"{kind.upper()}_{word}", "message": f"the {kind} is on the {name} list"})
            for name, action, word in lists
            for kind, field in (("card", "card_ids"), ("merchant", "merchants"))
            if (keys := _keys(kind, getattr(getattr(policy, name), field), key_of))
        ]

    def decide(
        self, feature_batch: FeatureBatch, probability: np.ndarray, manifest: Manifest, input_spec: InputSpec
    ) -> tuple[np.ndarray, dict[int, Reason]]:
        """Each payment's action, or 0, and the list or rule behind it. Nothing unassessed is approved."""
        assessed = ~np.isnan(probability)
        actions = self._by_probability(probability, feature_batch.payments.amount, manifest, input_spec)
        if input_spec.simulated:
            actions = np.minimum(actions, ACTION_REVIEW)
        actions[~assessed] = 0
        undecided, causes = np.ones(len(feature_batch), bool), {}

        def settle(holds: np.ndarray, action: int, cause: Reason, *, at_least: bool = False) -> None:
            if not holds.any():
                return
            rows = np.flatnonzero(holds & undecided & (assessed | (action != ACTION_APPROVE)))
            actions[rows] = np.maximum(actions[rows], action) if at_least else action
            undecided[rows] = False
            causes.update(dict.fromkeys(rows.tolist(), {"feature": ""} | cause))

        for kind, keys, action, cause in self._lists:
            settle(np.array([key in keys for key in getattr(feature_batch.payments, kind)], bool), action, cause)
        for condition in self._conditions:
            rule, outcomes = condition.rule, condition.outcomes(feature_batch, probability)
            cause = {"code": "RULE", "message": f"rule: {rule.name}", "feature": rule.name}
            # A rule that asks for review must not soften the model's decline.
            settle(outcomes == HOLDS, rule.action, cause, at_least=rule.action == ACTION_REVIEW)
            if rule.action != ACTION_APPROVE:
                failure = {"code": "RULE_FAILED", "message": f"a value has the wrong type for the rule: {rule.name}"}
                settle(outcomes == FAILED, ACTION_REVIEW, cause | failure, at_least=True)
        return actions, causes

    def _by_probability(
        self, fraud: np.ndarray, amount: np.ndarray, manifest: Manifest, input_spec: InputSpec
    ) -> np.ndarray:
        policy, review, decline = self.policy, manifest.thresholds["review"], manifest.thresholds["decline"]
        if policy.HasField("costs"):
            costs = policy.costs
            options = [
                fraud * (amount + costs.fraud_fee),
                np.full(len(fraud), costs.review),
                (1 - fraud) * costs.false_decline,
            ]
            return ACTION_APPROVE + np.argmin(options, axis=0)
        if policy.HasField("thresholds"):
            review = policy.thresholds.review
            decline = policy.thresholds.decline if policy.thresholds.HasField("decline") else np.inf
        elif policy.HasField("budget") and input_spec.score_shares:
            shares, scores = np.array(input_spec.score_shares).T
            declined = 0 if input_spec.simulated else np.interp(decline, scores[::-1], shares[::-1])
            # Strictly above, since many payments can share one score.
            review = np.nextafter(np.interp(declined + policy.budget.review_share, shares, scores), 1)
        return np.where(fraud >= decline, ACTION_DECLINE, np.where(fraud >= review, ACTION_REVIEW, ACTION_APPROVE))
