"""The results of a policy's rules, as they are stored with a decision.

Rules see a payment as it was sent and the lists as they were, and neither is stored. So replay takes the rules'
results from the decision.
"""

from collections import defaultdict
from typing import Any

import numpy as np

from fourtell.card.v1.card_pb2 import ScoreResponse
from fourtell.card.v1.policy_pb2 import ACTION_APPROVE
from fourtell.conditions.condition import Result
from fourtell_card.policy.compiled import PROBABILITY, CompiledPolicy, RuleResults

# The key in a decision's details.
RULES = "rules"


def rule_hits(results: RuleResults) -> dict[int, dict[str, int]]:
    """By row, the rules that held or failed."""
    hits: dict[int, dict[str, int]] = defaultdict(dict)
    for key, column in results.items():
        for row in column.nonzero()[0].tolist():
            hits[row][key] = int(column[row])
    return hits


def _hit_in_reasons(policy: CompiledPolicy, response: ScoreResponse) -> dict[str, int]:
    """Release 0.1.0 stored no results. It stopped at the first rule that applied, and named it in the reasons."""
    if not response.reasons or response.reasons[0].code not in ("RULE", "RULE_FAILED"):
        return {}
    reason = response.reasons[0]
    actions = {key: rule.action for key, rule in policy.rules.items() if rule.name == reason.feature}
    # Several rules may have that name.
    key = max(actions, key=lambda key: (actions[key] == response.action, actions[key] != ACTION_APPROVE))
    return {key: Result.HOLDS if reason.code == "RULE" else Result.FAILED}


def recorded_results(
    policy: CompiledPolicy, details: dict[str, Any], response: ScoreResponse, model_version: str
) -> RuleResults:
    """One decision's results. For another model than its own, rules on the probability are left to be evaluated."""
    hits = details.get(RULES) or _hit_in_reasons(policy, response)
    return {
        key: np.array([hits.get(key, Result.DOES_NOT_HOLD)])
        for key, condition in policy.conditions.items()
        if model_version == response.model.version or PROBABILITY not in condition.fields or condition.list_tests
    }
