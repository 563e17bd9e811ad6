"""Card's payments in the store, for a model that reads one currency."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace

import sqlalchemy as sa

from fourtell.card.v1.card_pb2 import ScoreResponse
from fourtell.core import Caller
from fourtell.decisions.log import insert_repeat_traces
from fourtell.errors import Conflict, as_known
from fourtell.feature_store.events import Stale
from fourtell.feature_store.store import FeatureStore
from fourtell_card.features.batch import FeatureBatch
from fourtell_card.features.definitions import compute_features
from fourtell_card.payment import Payment, as_columns
from fourtell_card.repeats import classify_repeats
from fourtell_card.store.archive import Archive
from fourtell_card.store.context import CardStore
from fourtell_card.store.unit_of_work import SqlUnitOfWork

_log = logging.getLogger(__name__)


class SqlPaymentRepository:
    def __init__(self, store: CardStore, currency: str) -> None:
        self.store, self.database, self.source = store, store.database, store.source(currency)
        self.features = FeatureStore(self.source)
        self.archive = Archive(store, self.features)

    @contextmanager
    def unit_of_work(self, payments: Sequence[Payment], *, is_retry: bool) -> Iterator[SqlUnitOfWork]:
        """A retry holds SQLite's write lock throughout, so that it cannot be stale again."""
        reads_first = self.database.is_sqlite and not is_retry
        with ExitStack() as transaction:
            connection = transaction.enter_context(self.database.reading() if reads_first else self.database.writing())

            def writer() -> sa.Connection:
                if not reads_first:
                    return connection
                transaction.close()
                return transaction.enter_context(self.database.writing())

            yield SqlUnitOfWork(self.store, self.source, self.features.writing(connection), payments, writer)

    def first_reply(self, payment: Payment, explain: bool) -> ScoreResponse:
        return self.archive.reply(payment.namespace, payment.key, explain)

    def note_repeats(self, repeats: Sequence[tuple[Caller, str]]) -> None:
        try:
            with self.database.writing() as connection:
                insert_repeat_traces(connection, repeats)
        except Exception as error:
            # The rest of the batch is committed by now, and must not be scored again.
            _log.warning("cannot store the traces of %d repeated payments: %s", len(repeats), as_known(error))

    def record(self, payments: Sequence[Payment]) -> list[bool | Conflict]:
        """Adds payments without deciding on them. Says for each whether it was new."""
        while True:
            with suppress(Stale):
                with self.unit_of_work(payments, is_retry=True) as unit_of_work:
                    found = classify_repeats(payments, unit_of_work.stored)
                    unit_of_work.add([replace(payments[position]) for position in found.new])
                    unit_of_work.write()
                new = set(found.new)
                return [found.conflicts.get(position, position in new) for position in range(len(payments))]

    def features_as_of(self, payment: Payment) -> FeatureBatch:
        """From what was known at its known time, apart from the stored payment that has its key."""
        with self.database.reading() as connection:
            self.store.rates.refresh(connection, payment.namespace)
            session = self.features.reading(connection)
            itself = session.events([payment.key]).get(payment.key)
            stored = self.features.features_as_of(connection, [self.source.event(payment)], left_out=itself)
        columns = as_columns([payment], self.source.rate_of, self.source.unit)
        return compute_features(columns, stored, session.catalogue.declared_names)
