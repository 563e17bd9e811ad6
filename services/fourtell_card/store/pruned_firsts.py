"""The merchants and categories that cards had used in payments which release 0.1.0 pruned.

That release kept only a keyed hash of the card and the name, so these cannot become events in the feature store.
"""

from collections.abc import Sequence

import numpy as np
import sqlalchemy as sa

from fourtell.db.bulk import in_chunks
from fourtell.feature_store.events import Event
from fourtell.feature_store.features import SECOND
from fourtell.feature_store.session import Session
from fourtell_card.hashing import HASHED, hex_of, key_from_hex
from fourtell_card.payment import Payment
from fourtell_card.store.context import CardStore
from fourtell_card.store.tables import pruned_firsts as table


def add_pruned_firsts(
    store: CardStore, connection: sa.Connection, payments: Sequence[Payment], stored: dict[str, np.ndarray]
) -> None:
    """Fills in `_first_merchant` and `_first_category` where the feature store knows of no earlier payment."""
    for kind in ("merchant", "category"):
        seconds = stored.setdefault(f"_first_{kind}", np.full(len(payments), np.nan))
        places = {row: _place(store, payments[row], kind) for row in np.flatnonzero(np.isnan(seconds)).tolist()}
        query = sa.select(table.c.place, table.c.time)
        first_times = {
            place: time
            for some in in_chunks(list(places.values()))
            for place, time in connection.execute(query.where(table.c.place.in_(some)))
        }
        for row, place in places.items():
            if place in first_times and first_times[place] <= payments[row].time:
                seconds[row] = (payments[row].time - first_times[place]) / SECOND


def _place(store: CardStore, payment: Payment, kind: str) -> str:
    card = payment.redacted.card_id.removeprefix(HASHED)
    name = payment.merchant_name if kind == "merchant" else payment.category
    return store.hasher_for(payment.namespace)(f"{kind} of {card}", name)


def delete_pruned_firsts(session: Session, deleted: Sequence[Event]) -> None:
    """They go with a card's last payment. Call it before the payments are deleted."""
    cards = {hex_of(payment.entities["card"]) for payment in deleted if "card" in payment.entities}
    ids = {payment.id for payment in deleted}
    for card in session.connection.scalars(sa.select(table.c.card).where(table.c.card.in_(cards)).distinct()).all():
        if ids.issuperset(session.latest_events("card", key_from_hex(card), len(ids) + 1)):
            session.connection.execute(table.delete().filter_by(card=card))
