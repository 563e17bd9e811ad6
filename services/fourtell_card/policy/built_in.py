"""The rules that apply under every policy, unless it switches them off by name."""

from fourtell.card.v1.policy_pb2 import ACTION_REVIEW, Policy, Rule

# Card testing is missing from most training data, so it is not left to the model.
BUILT_IN_RULES = (Rule(name="10 or more payments in 10 minutes", when="card_count_10m >= 10", action=ACTION_REVIEW),)


def built_in_rules(policy: Policy) -> list[Rule]:
    return [rule for rule in BUILT_IN_RULES if rule.name not in policy.disabled_built_in_rules]
