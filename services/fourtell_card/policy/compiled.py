"""A policy that is ready to decide: its lists, then its rules, then the probability."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from fourtell.card.v1.policy_pb2 import ACTION_APPROVE, ACTION_DECLINE, ACTION_REVIEW, Policy
from fourtell.card_numbers import mask
from fourtell.errors import InvalidInput
from fourtell.inference.bundle import Manifest
from fourtell_card.features.batch import FeatureBatch
from fourtell_card.features.columns import plain
from fourtell_card.hashing import HASHED
from fourtell_card.inputs.spec import InputSpec
from fourtell_card.policy.built_in import BUILT_IN_RULES, built_in_rules
from fourtell_card.policy.rules import CompiledRule, RuleResult
from fourtell_card.reasons.explainer import Reason

# Turns a kind ("card" or "merchant") and an id into what `PaymentColumns` holds for it.
KeyOf = Callable[[str, str], str]
# A RuleResult for each payment, by rule. A policy's own rule is keyed by its position, a built-in one by its name.
RuleResults = Mapping[str, np.ndarray]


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
        CompiledRule(rule).check()
    names = [rule.name for rule in BUILT_IN_RULES]
    if unknown := sorted(set(policy.disabled_built_in_rules) - set(names)):
        raise InvalidInput(
            f"no built-in rule is called `{unknown[0]}`; they are: {'; '.join(names)}",
            field="policy.disabled_built_in_rules",
        )


def storable(policy: Policy, key_of: KeyOf) -> Policy:
    """A copy in which card ids, and merchants that look like card numbers, are hashes."""
    kept = Policy()
    kept.CopyFrom(policy)
    kept.ClearField("base_version")
    for members in (getattr(kept, name) for name in ("block", "allow") if kept.HasField(name)):
        members.card_ids[:] = sorted(HASHED + key for key in _keys("card", members.card_ids, key_of))
        members.merchants[:] = [
            name if mask(name) == name or name.startswith(HASHED) else HASHED + key_of("merchant", plain(name))
            for name in members.merchants
        ]
    return kept


@dataclass
class Actions:
    """The actions for a batch, as the lists and rules are applied in turn."""

    # 0 where there is none.
    action: np.ndarray
    assessed: np.ndarray
    # False once a list or a rule has approved or declined the payment.
    undecided: np.ndarray
    # The list or rule behind an action, by row.
    causes: dict[int, Reason]

    def apply(self, holds: np.ndarray, action: int, cause: Reason) -> None:
        for row in np.flatnonzero(holds & self.undecided).tolist():
            is_held = row in self.causes
            if action == ACTION_DECLINE:
                self.action[row], self.causes[row], self.undecided[row] = action, cause, False
            elif action == ACTION_APPROVE and self.assessed[row]:
                self.undecided[row] = False
                if not is_held:
                    self.action[row], self.causes[row] = action, cause
            elif action == ACTION_REVIEW and not is_held:
                # The payment stays undecided, since a later rule may decline it.
                self.action[row], self.causes[row] = max(self.action[row], action), cause


class CompiledPolicy:
    def __init__(self, policy: Policy, version: int = 0, key_of: KeyOf = lambda _, text: text) -> None:
        self.policy, self.version = policy, version
        self.rules = {str(position): CompiledRule(rule) for position, rule in enumerate(policy.rules)}
        self.rules |= {rule.name: CompiledRule(rule) for rule in built_in_rules(policy)}
        lists = (("block", ACTION_DECLINE, "BLOCKED"), ("allow", ACTION_APPROVE, "ALLOWED"))
        self._lists = [
            (kind, keys, action, {"code": f"{kind.upper()}_{word}", "message": f"the {kind} is on the {name} list"})
            for name, action, word in lists
            for kind, field in (("card", "card_ids"), ("merchant", "merchants"))
            if (keys := _keys(kind, getattr(getattr(policy, name), field), key_of))
        ]

    @property
    def attributes(self) -> set[str]:
        """The attributes that its rules may read."""
        return {name for rule in self.rules.values() for name in rule.possible_attributes}

    def warnings(self, seen: Sequence[Iterable[str]], among: str) -> list[str]:
        """Names each rule on an attribute that no payment has. `seen` holds the payments' attribute names."""
        present = set().union(*seen)
        return [
            f"the rule `{compiled.rule.name}` reads attributes.{name}, which {among} has"
            for compiled in self.rules.values()
            for name in sorted(compiled.attributes - present if seen else ())
        ]

    def evaluate_rules(self, features: FeatureBatch, probability: np.ndarray, recorded: RuleResults) -> RuleResults:
        """Evaluates each rule whose results are not already `recorded`."""
        return {
            key: recorded[key] if key in recorded else rule.evaluate(features, probability)
            for key, rule in self.rules.items()
        }

    def decide(
        self,
        features: FeatureBatch,
        probability: np.ndarray,
        rule_results: RuleResults,
        manifest: Manifest,
        input_spec: InputSpec,
    ) -> Actions:
        """A payment that was not assessed is never approved."""
        assessed = ~np.isnan(probability)
        by_model = self._by_probability(probability, features.payments.amount, manifest, input_spec)
        if input_spec.simulated:
            by_model = np.minimum(by_model, ACTION_REVIEW)
        actions = Actions(np.where(assessed, by_model, 0), assessed, np.ones(len(features), bool), {})
        for kind, keys, action, cause in self._lists:
            listed = np.array([key in keys for key in getattr(features.payments, kind)], bool)
            actions.apply(listed, action, cause | {"feature": ""})
        for key, results in rule_results.items():
            if not results.any():
                continue
            rule = self.rules[key].rule
            cause = {"code": "RULE", "message": f"rule: {rule.name}", "feature": rule.name}
            actions.apply(results == RuleResult.HOLDS, rule.action, cause)
            if rule.action != ACTION_APPROVE:
                failure = {"code": "RULE_FAILED", "message": f"a value has the wrong type for the rule: {rule.name}"}
                actions.apply(results == RuleResult.FAILED, ACTION_REVIEW, cause | failure)
        return actions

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
