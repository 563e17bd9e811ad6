"""What the core needs from the store."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Protocol

from fourtell.card.v1.card_pb2 import ScoreResponse
from fourtell.core import Caller, DecisionRecord
from fourtell.feature_store.events import Event
from fourtell.inference.model import Model
from fourtell_card.features.batch import FeatureBatch, FeatureSchema
from fourtell_card.payment import Payment
from fourtell_card.policy.compiled import CompiledPolicy, Listed


@dataclass
class Decided:
    """Everything that a batch commits."""

    # In the order of the payments that were given to `features`.
    records: list[DecisionRecord] = field(default_factory=list)
    schemas: set[FeatureSchema] = field(default_factory=set)
    # How many payments each rule held for, by namespace, policy version and rule.
    rule_hits: Counter[tuple[str, int, str]] = field(default_factory=Counter)


class UnitOfWork(Protocol):
    """One batch, from reading its history to its commit. Any step may raise Stale."""

    @property
    def stored(self) -> Mapping[int, Event]:
        """Those of its payments that are already in the store, by key."""

    def compiled_policy(self, namespace: str) -> CompiledPolicy: ...

    def features(self, new: Sequence[Payment], undecided: Sequence[Payment], wanted: Collection[str]) -> FeatureBatch:
        """For both lists, in order. Each new payment also sees the new ones before it.

        `wanted` names the attributes and ids that the model or a rule reads.
        """

    def listed(self, namespace: str, policy: CompiledPolicy, features: FeatureBatch) -> Listed: ...

    def commit(self, model: Model, decided: Decided) -> None: ...


class PaymentRepository(Protocol):
    def unit_of_work(self, payments: Sequence[Payment], *, is_retry: bool) -> AbstractContextManager[UnitOfWork]: ...

    def first_reply(self, payment: Payment, explain: bool) -> ScoreResponse: ...

    def note_repeats(self, repeats: Sequence[tuple[Caller, str]]) -> None:
        """Lets each caller's trace find the decision, by id, that it was answered with. It never raises."""
