"""What everything that reads or writes card's data needs: the database, the settings and the hashing key."""

from collections.abc import Callable
from functools import cache

import sqlalchemy as sa

from fourtell.db.hash_key import load_hash_key
from fourtell.decisions.log import load_decisions
from fourtell.feature_store.event_rows import load_events
from fourtell.settings import load
from fourtell.signal import SignalContext
from fourtell_card.features.source import CardSource
from fourtell_card.hashing import Hasher, key_from_hex
from fourtell_card.settings import CardSettings
from fourtell_card.store.policies import PolicyCache
from fourtell_card.store.rates import RateCache
from fourtell_card.store.schemas import Schemas
from fourtell_card.store.tables import merchant_spellings, pruned_firsts


class CardStore:
    def __init__(self, context: SignalContext) -> None:
        self.context, self.database, self.settings = context, context.database, load(CardSettings)
        key = load_hash_key(context.settings, context.database)
        with self.database.reading() as connection:
            spellings = connection.execute(merchant_spellings.select()).all()
            self.has_pruned_firsts = connection.scalar(sa.select(pruned_firsts.select().exists()))

        @cache
        def hasher_for(namespace: str) -> Hasher:
            return Hasher(key, namespace, {row.name: row.spelling for row in spellings if row.namespace == namespace})

        self.hasher_for = hasher_for
        self.schemas, self.policies = Schemas(context.database), PolicyCache(self.hasher_for)
        self.rates = RateCache(context.database, self.settings.rates)

    def source(self, currency: str, find_readers: Callable[[], dict[str, str]] = dict) -> CardSource:
        """`currency` is the model's."""
        return CardSource(unit=currency, rates_of=self.rates.of, hasher_for=self.hasher_for, find_readers=find_readers)

    def payment_key(self, connection: sa.Connection, namespace: str, transaction_id: str, decision_id: str) -> int:
        """By either id. 0, which no payment has, if there is no such decision."""
        if transaction_id:
            return self.hasher_for(namespace).key("payment", transaction_id)
        found = load_decisions(connection, self.context.signal, [(namespace, decision_id)])
        return key_from_hex(found[0].details["payment"]) if found else 0

    def decision_id_of(self, namespace: str, transaction_id: str) -> str | None:
        key = self.hasher_for(namespace).key("payment", transaction_id)
        with self.database.reading() as connection:
            payment = load_events(connection, [key]).get(key)
        return payment.fields.get("decision_id") if payment else None
