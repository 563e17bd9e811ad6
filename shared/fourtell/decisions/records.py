"""What each signal says about its own stored decisions, so that the rest is written once."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from fourtell.core import Caller, Item
from fourtell.db.database import Database
from fourtell.decisions.labels import latest_labelled, standing_labels
from fourtell.decisions.log import Decision
from fourtell.inference.model import Model
from fourtell.settings import Settings

# Gives a response for each decision, from what was stored with it. It stores nothing.
Rescorer = Callable[[Sequence[Decision]], Sequence[Any]]


@dataclass(frozen=True)
class Prediction:
    """A reply in the terms that all signals share. Both fields are empty where it was not assessed."""

    called: str = ""
    # In the order of `Records.labels`.
    probabilities: Sequence[float] = ()

    @classmethod
    def of_two(cls, labels: Sequence[str], flagged: bool, probability: float) -> "Prediction":
        return cls(labels[flagged], (1 - probability, probability))


class Records(ABC):
    domain: str
    labels: Sequence[str]
    features_version: int
    # Microseconds after which a decision's truth can be known without a label; None if it cannot.
    settling: int | None = None
    # Whether the model runs in process when Triton does not answer.
    cannot_wait = False
    fewest_days_kept = 1
    # How many items a key may be over its rate before it is refused.
    burst = 0

    def __init__(self, settings: Settings, database: Database) -> None:
        self.settings, self.database = settings, database

    @abstractmethod
    def rescorer(self, model: Model) -> Rescorer:
        """Raises if this signal could not serve the model."""

    @abstractmethod
    def outcome(self, response: Any) -> Prediction: ...

    @abstractmethod
    def measures(self, decisions: Sequence[Decision]) -> list[dict[str, float]]:
        """Each assessed decision's score and features, named as in a bundle's profile."""

    def truths(self, connection: sa.Connection, decisions: Sequence[Decision]) -> list[str | None]:
        found = standing_labels(connection, [decision.key for decision in decisions])
        return [found[position][0] if position in found else None for position in range(len(decisions))]

    def latest_labelled(self, connection: sa.Connection, namespace: str, limit: int) -> Sequence[str]:
        """Ids of decisions that have labels, however old."""
        return latest_labelled(connection, self.domain, namespace, limit)

    def prune(self, before: int) -> int:
        """Delete this signal's own rows that are no longer needed, and say how many."""
        return 0

    def decision_of(self, connection: sa.Connection, namespace: str, transaction_id: str) -> str | None:
        return None


def as_items(decisions: Sequence[Decision]) -> list[Item]:
    return [Item(decision.request, Caller(decision.namespace)) for decision in decisions]
