"""The card store as a whole: what the service and the commands work through."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace

from fourtell.card.v1.card_pb2 import ScoreResponse
from fourtell.errors import Conflict
from fourtell_card.payment import Payment
from fourtell_card.repository import ConcurrentInsert, classify_repeats
from fourtell_card.store.archive import Archive
from fourtell_card.store.context import CardStore
from fourtell_card.store.policies import PolicyCache
from fourtell_card.store.unit_of_work import SqlUnitOfWork


class SqlPaymentRepository:
    def __init__(self, store: CardStore, currency: str) -> None:
        """`currency` is the model's, in which totals are kept."""
        self.database, self.settings, self.hasher_for = store.database, store.settings, store.hasher_for
        self.currency, self._schemas = currency, store.schemas
        self.policies = PolicyCache(self.hasher_for)
        self.archive = Archive(store)

    @contextmanager
    def unit_of_work(self, payments: Sequence[Payment]) -> Iterator[SqlUnitOfWork]:
        with self.database.writing() as connection:
            yield SqlUnitOfWork(
                connection, payments, self.settings, self.currency, self.policies.in_force, self._schemas
            )

    def first_reply(self, payment: Payment, explain: bool) -> ScoreResponse:
        return self.archive.decision(payment.namespace, payment.key, "", explain).decision

    def record(self, payments: Sequence[Payment]) -> list[bool | Conflict]:
        """Add payments without deciding on them. For each, whether it was new."""
        while True:
            with suppress(ConcurrentInsert):
                with self.unit_of_work(payments) as unit_of_work:
                    found = classify_repeats(payments, unit_of_work.stored)
                    unit_of_work.add([replace(payments[position]) for position in found.new])
                new = set(found.new)
                return [found.conflicts.get(position, position in new) for position in range(len(payments))]
