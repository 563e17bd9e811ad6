"""What a payment's label is about, which source outranks which, and when a payment counts as good without one."""

import re

from fourtell.card.v1.policy_pb2 import ACTION_APPROVE
from fourtell.core import now_micros
from fourtell.decisions.log import Decision
from fourtell.settings import load
from fourtell.signal import Labelling
from fourtell_card.features.columns import DAY
from fourtell_card.settings import CardSettings

GOOD, FRAUD = "good", "fraud"
_FROM_THE_ISSUER = re.compile("charge.*back|dispute", re.IGNORECASE)


def precedence_of(source: str) -> int:
    """A chargeback is what happened, and any other label is an opinion."""
    return 1 if _FROM_THE_ISSUER.search(source) else 0


def is_presumed_good(action: int | None, time: int, settled_before: int) -> bool:
    """No chargeback only means good for a payment that went ahead. One that was held or declined may not have."""
    return time <= settled_before and (action or ACTION_APPROVE) == ACTION_APPROVE


class CardLabelling(Labelling):
    def __init__(self) -> None:
        self.settling_time: int = round(load(CardSettings).dispute_days * DAY)

    def subject_of(self, decision: Decision) -> str:
        return decision.details["payment"]

    def presumed_label(self, decision: Decision) -> str | None:
        action, time = decision.response.action, decision.request.time.ToMicroseconds()
        return GOOD if is_presumed_good(action, time, now_micros() - self.settling_time) else None
