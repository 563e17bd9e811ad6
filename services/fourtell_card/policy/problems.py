"""Everything that is wrong with a policy, rather than only the first thing."""

from collections.abc import Collection

from fourtell.card.v1.policy_pb2 import Policy, PolicyProblem
from fourtell.card_numbers import mask
from fourtell.errors import InvalidInput
from fourtell_card.policy.built_in import BUILT_IN_RULES
from fourtell_card.policy.compiled import CompiledPolicy


def _refusal(policy: Policy, declared: Collection[str]) -> str:
    try:
        CompiledPolicy(policy, declared=declared).check()
    except InvalidInput as refusal:
        return mask(str(refusal))
    return ""


def problems_with(policy: Policy, declared: Collection[str]) -> list[PolicyProblem]:
    """`declared` names the user's own features."""
    whole = _refusal(Policy(rules=policy.rules, disabled_built_in_rules=policy.disabled_built_in_rules), declared)
    if not whole:
        return []
    built_in = [rule.name for rule in BUILT_IN_RULES]
    by_rule = [_refusal(Policy(rules=[rule], disabled_built_in_rules=built_in), declared) for rule in policy.rules]
    problems = [
        PolicyProblem(rule=position, message=message.removeprefix("policy.rules: "))
        for position, message in enumerate(by_rule)
        if message
    ]
    return problems or [PolicyProblem(message=whole)]
