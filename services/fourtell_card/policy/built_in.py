"""The rules that apply under every policy, unless it switches them off by name."""

from fourtell.card.v1.policy_pb2 import ACTION_REVIEW, Policy, Rule

# Card testing is missing from most training data, so it is not left to the model. An IP address may be shared
# by a whole office or mobile network, so its limits are higher.
_CONDITIONS = {
    "10 or more payments in 10 minutes": "card_count_10m >= 10",
    "5 or more other cards on one device in a day": "device_cards_24h >= 5",
    "5 or more other cards for one customer or e-mail in an hour": "customer_cards_1h >= 5 || email_cards_1h >= 5",
    "10 or more other cards from one IP address in 10 minutes": "ip_cards_10m >= 10",
    "5 or more declines on one device or IP address in 10 minutes": "device_declines_10m >= 5 || ip_declines_10m >= 5",
}
BUILT_IN_RULES = tuple(Rule(name=name, when=when, action=ACTION_REVIEW) for name, when in _CONDITIONS.items())


def built_in_rules(policy: Policy) -> list[Rule]:
    return [rule for rule in BUILT_IN_RULES if rule.name not in policy.disabled_built_in_rules]
