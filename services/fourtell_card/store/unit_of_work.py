"""One batch of payments, from reading its history to its commit.

On PostgreSQL it is one transaction, which holds the locks of the batch's entities. On SQLite, where a writer
stops every other, the batch is read and scored without the write lock, and committed only if no payment or
label has been written in between.
"""

from collections.abc import Callable, Collection, Sequence

import numpy as np
import sqlalchemy as sa

from fourtell.decisions.log import insert_decisions
from fourtell.feature_store.events import Event, EventBatch
from fourtell.feature_store.features import FOREVER
from fourtell.feature_store.session import Session
from fourtell.inference.model import Model
from fourtell.telemetry.stages import stage
from fourtell_card.features.batch import FeatureBatch
from fourtell_card.features.definitions import compute_features
from fourtell_card.features.source import CardSource
from fourtell_card.payment import Payment, as_columns
from fourtell_card.policy.compiled import CompiledPolicy, Listed
from fourtell_card.repository import Decided
from fourtell_card.store.context import CardStore
from fourtell_card.store.lists import look_up_lists
from fourtell_card.store.pruned_firsts import add_pruned_firsts
from fourtell_card.store.rule_hits import count_rule_hits


class SqlUnitOfWork:
    def __init__(
        self,
        store: CardStore,
        source: CardSource,
        session: Session,
        payments: Sequence[Payment],
        writer: Callable[[], sa.Connection],
    ) -> None:
        """`writer` gives the connection to commit on, which may be another than the session's."""
        self._store, self._source, self._session, self._writer = store, source, session, writer
        self._policies: dict[str, CompiledPolicy] = {}
        self._new: list[Event] = []
        self._undecided: list[Event] = []
        with stage("sql.lock", store.database.span_attributes):
            self._first_known_time = session.lock([payment.entities for payment in payments])
            self.stored = session.events([payment.key for payment in payments], lock=True)
        for namespace in {payment.namespace for payment in payments if payment.currency not in ("", source.unit)}:
            store.rates.refresh(session.connection, namespace)

    def compiled_policy(self, namespace: str) -> CompiledPolicy:
        if namespace not in self._policies:
            self._policies[namespace] = self._store.policies.in_force(self._session, namespace)
        return self._policies[namespace]

    def add(self, new: Sequence[Payment]) -> EventBatch:
        """An entity's known times rise strictly, whatever the replicas' clocks say."""
        for known_time, payment in enumerate(new, self._first_known_time):
            payment.known_time = known_time if payment.known_time is None else payment.known_time
            payment.time = payment.known_time if payment.time is None else payment.time
        self._new = list(map(self._source.event, new))
        return self._session.add(self._new)

    def features(self, new: Sequence[Payment], undecided: Sequence[Payment], wanted: Collection[str]) -> FeatureBatch:
        with stage("sql.history", self._store.database.span_attributes):
            batch = self.add(new)
            stored = self._session.features(batch, batch.known_time)
            if self._store.has_pruned_firsts:
                add_pruned_firsts(self._store, self._session.connection, new, stored)
            parts = [(len(new), stored)]
            for payment in undecided:
                self._undecided.append(event := self.stored[payment.key])
                payment.time, payment.known_time = event.time, FOREVER
                asking = self._session.batch([self._source.event(payment)])
                parts.append((1, self._session.features(asking, asking.known_time, left_out=event)))
        columns = as_columns([*new, *undecided], self._source.rate_of, self._source.unit, wanted)
        return compute_features(columns, _stacked(parts), self._session.catalogue.declared_names)

    def listed(self, namespace: str, policy: CompiledPolicy, features: FeatureBatch) -> Listed:
        hasher = self._store.hasher_for(namespace)
        return look_up_lists(self._session.connection, hasher, policy.list_tests, features.payments)

    def commit(self, model: Model, decided: Decided) -> None:
        with stage("sql.commit", self._store.database.span_attributes):
            for event, record in zip(self._new + self._undecided, decided.records, strict=True):
                event.fields |= {"decision_id": record.response.decision_id, "action": record.response.action}
            for event in self._undecided:
                self._session.update(event)
            self._session.write(connection := self._writer())
            self._store.schemas.store(connection, decided.schemas)
            insert_decisions(connection, model, decided.records)
            count_rule_hits(connection, decided.rule_hits)
            connection.commit()

    def write(self) -> None:
        """For payments that are added without a decision."""
        self._session.write(self._writer())


def _stacked(parts: list[tuple[int, dict[str, np.ndarray]]]) -> dict[str, np.ndarray]:
    """Joins the stored features of several runs of payments, each given with its length."""
    if len(parts) == 1:
        return parts[0][1]
    widths = {name: values.shape[1:] for _, part in parts for name, values in part.items()}
    return {
        name: np.concatenate([part.get(name, np.full((rows, *width), np.nan)) for rows, part in parts])
        for name, width in widths.items()
    }
