"""Chooses each payment's action: by its probability, and then as lists and rules overrule that."""

from dataclasses import dataclass

import numpy as np

from fourtell.card.v1.policy_pb2 import ACTION_APPROVE, ACTION_CHALLENGE, ACTION_DECLINE, ACTION_REVIEW, Policy
from fourtell.inference.bundle import Manifest
from fourtell_card.inputs.spec import InputSpec
from fourtell_card.reasons.explainer import Reason

# From the mildest to the strictest. The enum's numbers are in another order.
_STRICTNESS = (0, ACTION_APPROVE, ACTION_CHALLENGE, ACTION_REVIEW, ACTION_DECLINE).index


def by_probability(
    policy: Policy, fraud: np.ndarray, amount: np.ndarray, manifest: Manifest, input_spec: InputSpec
) -> np.ndarray:
    """0 for a payment that was not assessed."""
    challenge, review, decline = np.inf, manifest.thresholds["review"], manifest.thresholds["decline"]
    if policy.HasField("thresholds"):
        thresholds = policy.thresholds
        review, decline = thresholds.review, thresholds.decline if thresholds.HasField("decline") else np.inf
        challenge = thresholds.challenge if thresholds.HasField("challenge") else np.inf
    elif policy.HasField("budget") and input_spec.score_shares:
        shares, scores = np.array(input_spec.score_shares).T
        declined = 0 if input_spec.simulated else np.interp(decline, scores[::-1], shares[::-1])
        # Strictly above, since many payments can share one score.
        review = np.nextafter(np.interp(declined + policy.budget.review_share, shares, scores), 1)
    if policy.HasField("costs"):
        costs = policy.costs
        options = [
            fraud * (amount + costs.fraud_fee),
            np.full(len(fraud), costs.review),
            (1 - fraud) * costs.false_decline,
        ]
        actions = ACTION_APPROVE + np.argmin(options, axis=0)
    else:
        actions = np.full(len(fraud), ACTION_APPROVE)
        for threshold, action in ((challenge, ACTION_CHALLENGE), (review, ACTION_REVIEW), (decline, ACTION_DECLINE)):
            actions[fraud >= threshold] = action
    if input_spec.simulated:
        actions[actions == ACTION_DECLINE] = ACTION_REVIEW
    actions[np.isnan(fraud)] = 0
    return actions


@dataclass
class Actions:
    """The actions for a batch, as the lists and rules are applied in turn."""

    # 0 where there is none.
    action: np.ndarray
    assessed: np.ndarray
    # False once a list or a rule has approved or declined the payment.
    undecided: np.ndarray
    # By row: the list or rule behind the action, and what it asked for.
    causes: dict[int, Reason]
    asked: dict[int, int]

    def apply(self, holds: np.ndarray, action: int, cause: Reason) -> None:
        """A payment that is challenged or held stays undecided, since a later rule may be stricter."""
        for row in np.flatnonzero(holds & self.undecided).tolist():
            if action == ACTION_APPROVE and not self.assessed[row]:
                continue
            self.undecided[row] = action not in (ACTION_APPROVE, ACTION_DECLINE)
            if _STRICTNESS(action) > _STRICTNESS(self.asked.get(row, 0)):
                self.asked[row], self.causes[row] = action, cause
                self.action[row] = (
                    action if action == ACTION_APPROVE else max(self.action[row], action, key=_STRICTNESS)
                )
