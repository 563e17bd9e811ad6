"""A policy that is ready to decide: its block and allow lists, then its rules, then the probability."""

from collections.abc import Collection, Iterable, Mapping, Sequence

import numpy as np

from fourtell.card.v1.policy_pb2 import ACTION_APPROVE, ACTION_DECLINE, ACTION_REVIEW, Policy, Rule
from fourtell.card_numbers import mask
from fourtell.conditions.condition import Condition, InvalidCondition, Result
from fourtell.conditions.expression import Vocabulary
from fourtell.conditions.values import ATTRIBUTE
from fourtell.errors import InvalidInput
from fourtell_card.entities import LINKING_FIELDS, entity_key
from fourtell_card.features.batch import FeatureBatch
from fourtell_card.features.definitions import FEATURE_LIMITS, FEATURE_NAMES
from fourtell_card.hashing import FILE_HASHER, Hasher
from fourtell_card.policy.actions import Actions
from fourtell_card.policy.built_in import BUILT_IN_RULES, built_in_rules

PROBABILITY = "fraud_probability"
_TEXT_FIELDS = ("merchant", "category", "currency", *LINKING_FIELDS)
# For all of a policy's rules together.
_MOST_STEPS = 10_000

# A Result for each payment, by rule. A policy's own rule is keyed by its position, a built-in one by its name.
RuleResults = Mapping[str, np.ndarray]
# By a field and a list's name, whether each payment's value is in the list.
Listed = Mapping[tuple[str, str], np.ndarray]


def _refusal(rule: Rule, problem: object) -> InvalidInput:
    return InvalidInput(f"the rule `{rule.name}` {problem}", field="policy.rules")


class CompiledPolicy:
    def __init__(
        self, policy: Policy, version: int = 0, hasher: Hasher = FILE_HASHER, declared: Collection[str] = ()
    ) -> None:
        """`declared` names the user's own features."""
        self.policy, self.version, self.declared = policy, version, declared
        self.rules = {str(position): rule for position, rule in enumerate(policy.rules)}
        self.rules |= {rule.name: rule for rule in built_in_rules(policy)}
        vocabulary = Vocabulary(
            frozenset((*FEATURE_NAMES, *declared, PROBABILITY)),
            _TEXT_FIELDS,
            maps=("attributes", "entities"),
            only_in_lists=("card_id",),
            has_lists=True,
            limits=FEATURE_LIMITS,
        )
        self.conditions = {}
        for key, rule in self.rules.items():
            try:
                self.conditions[key] = Condition(rule.when, vocabulary)
            except InvalidCondition as problem:
                raise _refusal(rule, problem) from None
        # What its rules may read: features, fields and attributes, and pairs of a field and a list.
        self.fields = {field for condition in self.conditions.values() for field in condition.fields}
        self.list_tests = {test for condition in self.conditions.values() for test in condition.list_tests}
        lists = (("block", ACTION_DECLINE, "BLOCKED"), ("allow", ACTION_APPROVE, "ALLOWED"))
        self._members = [
            (kind, keys, action, {"code": f"{kind.upper()}_{word}", "message": f"the {kind} is on the {name} list"})
            for name, action, word in lists
            for kind, field in (("card", "card_ids"), ("merchant", "merchants"))
            if (keys := {entity_key(hasher, kind, each) for each in getattr(getattr(policy, name), field)} - {0})
        ]

    def check(self) -> None:
        """Refuses a policy that would not do what it says, so that a slip does not let fraud through."""
        for key, rule in self.rules.items():
            if any(mask(text) != text for text in (rule.name, rule.when)):
                raise InvalidInput("a rule may not hold a card number: put it in a list", field="policy.rules")
            try:
                self.conditions[key].check()
            except InvalidCondition as problem:
                raise _refusal(rule, problem) from None
        if (steps := sum(condition.steps for condition in self.conditions.values())) > _MOST_STEPS:
            raise InvalidInput(f"take {steps:,} steps together, and the limit is {_MOST_STEPS:,}", field="policy.rules")
        names = [rule.name for rule in BUILT_IN_RULES]
        if unknown := sorted(set(self.policy.disabled_built_in_rules) - set(names)):
            raise InvalidInput(
                f"no built-in rule is called `{unknown[0]}`; they are: {'; '.join(names)}",
                field="policy.disabled_built_in_rules",
            )

    def warnings(self, seen: Sequence[Iterable[str]], among: str) -> list[str]:
        """Names each rule on an attribute that no payment has. `seen` holds the payments' attribute names."""
        present = {ATTRIBUTE + name for name in set().union(*seen)}
        return [
            f"the rule `{self.rules[key].name}` reads {name}, which {among} has"
            for key, condition in self.conditions.items()
            for name in sorted(condition.named_fields - present if seen else ())
            if name.startswith(ATTRIBUTE)
        ]

    def evaluate_rules(
        self, features: FeatureBatch, probability: np.ndarray, listed: Listed, recorded: RuleResults
    ) -> RuleResults:
        """Evaluates each rule whose results are not already `recorded`."""

        def values(name: str) -> np.ndarray:
            # A rule's 19.99 must equal the amount, which the features' float32 would round.
            if name in features.schema.columns and name != "amount":
                return features[name]
            return probability if name == PROBABILITY else features.payments.values(name)

        return {
            key: recorded[key]
            if key in recorded
            else condition.evaluate(values, len(features), lambda *test: listed[test])
            for key, condition in self.conditions.items()
        }

    def decide(self, features: FeatureBatch, by_model: np.ndarray, rule_results: RuleResults) -> Actions:
        """`by_model` is 0 for a payment that was not assessed, which is never approved."""
        actions = Actions(by_model, by_model != 0, np.ones(len(features), bool), {}, {})
        for kind, keys, action, cause in self._members:
            is_member = np.array([key in keys for key in features.payments.keys(kind).tolist()], bool)
            actions.apply(is_member, action, cause | {"feature": ""})
        for key, results in rule_results.items():
            if (rule := self.rules[key]).monitor or not results.any():
                continue
            cause = {"code": "RULE", "message": f"rule: {rule.name}", "feature": rule.name}
            actions.apply(results == Result.HOLDS, rule.action, cause)
            if rule.action != ACTION_APPROVE:
                failure = {"code": "RULE_FAILED", "message": f"a value has the wrong type for the rule: {rule.name}"}
                actions.apply(results == Result.FAILED, ACTION_REVIEW, cause | failure)
        return actions

    def monitored(self, rule_results: RuleResults) -> dict[int, list[str]]:
        """By row, the names of the rules in monitor mode that held."""
        found: dict[int, list[str]] = {}
        for key, rule in self.rules.items():
            for row in np.flatnonzero(rule_results[key] == Result.HOLDS).tolist() if rule.monitor else ():
                found.setdefault(row, []).append(rule.name)
        return found
