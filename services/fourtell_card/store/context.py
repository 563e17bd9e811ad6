"""What everything that reads or writes card's tables needs: the database, the settings and the hashing key."""

from functools import cache, partial

import sqlalchemy as sa

from fourtell.db.hash_key import load_hash_key
from fourtell.settings import load
from fourtell.signal import SignalContext
from fourtell_card.hashing import Hasher
from fourtell_card.settings import CardSettings
from fourtell_card.store.schemas import Schemas
from fourtell_card.store.tables import payments


class CardStore:
    def __init__(self, context: SignalContext) -> None:
        self.context, self.database, self.settings = context, context.database, load(CardSettings)
        self.hasher_for = cache(partial(Hasher, load_hash_key(context.settings, context.database)))
        self.schemas = Schemas(context.database)

    def decision_id_of(self, namespace: str, transaction_id: str) -> str | None:
        with self.database.reading() as connection:
            return decision_with_key(connection, self.hasher_for(namespace)("payment", transaction_id))


def decision_with_key(connection: sa.Connection, key: str) -> str | None:
    return connection.scalar(sa.select(payments.c.decision_id).filter_by(payment=key))
