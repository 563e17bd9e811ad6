"""Deletes card payments: those that are too old to matter, or all of one entity's."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

import sqlalchemy as sa

from fourtell.core import now_micros
from fourtell.db.bulk import delete_rows
from fourtell.decisions.labels import delete_labels
from fourtell.decisions.log import decisions
from fourtell.decisions.retention import delete_decisions
from fourtell.feature_store.event_rows import scan_events
from fourtell.feature_store.events import Event
from fourtell.feature_store.features import DAY
from fourtell.feature_store.session import Session
from fourtell.feature_store.store import FeatureStore
from fourtell.feature_store.tables import events
from fourtell.settings import load
from fourtell.signal import SignalContext
from fourtell_card.features.stored import DAYS, RECENT
from fourtell_card.hashing import Hasher, hex_of
from fourtell_card.settings import CardSettings
from fourtell_card.store.context import CardStore
from fourtell_card.store.declared import serving_source
from fourtell_card.store.pruned_firsts import delete_pruned_firsts
from fourtell_card.store.tables import list_items
from fourtell_card.store.unlinked_refunds import unlinked_refunds

_UNUSED_FOR = 730 * DAY


def _by_namespace(payments: Sequence[Event]) -> dict[str, list[Event]]:
    found = defaultdict(list)
    for payment in payments:
        found[payment.namespace].append(payment)
    return found


def _decision_ids(payments: Sequence[Event]) -> list[str]:
    return [payment.fields["decision_id"] for payment in payments if "decision_id" in payment.fields]


def _delete_attached_rows(session: Session, payments: Sequence[Event]) -> None:
    for namespace, some in _by_namespace(payments).items():
        delete_decisions(session.connection, "card", namespace, _decision_ids(some))
        delete_labels(session.connection, "card", namespace, [hex_of(payment.id) for payment in some])
    delete_pruned_firsts(session, payments)


def _without_decisions(connection: sa.Connection, payments: Sequence[Event]) -> Iterator[Event]:
    """Erasure finds a decision through its payment, so a payment outlives its decision."""
    for namespace, some in _by_namespace(payments).items():
        query = sa.select(decisions.c.decision_id).filter_by(namespace=namespace)
        kept = set(connection.scalars(query.where(decisions.c.decision_id.in_(_decision_ids(some)))))
        yield from (payment for payment in some if payment.fields.get("decision_id") not in kept)


def _too_old(connection: sa.Connection, features: FeatureStore, before: int) -> list[int]:
    """Until it is long unused, a card keeps its latest old payments, which features read however old they are."""
    # Times and ids, by card. 0 is for payments that join no card's history.
    old: dict[int, list[tuple[int, int, int]]] = defaultdict(list)
    for payments in scan_events(connection, "card", events.c.time < before, events.c.known_time < before):
        for payment in _without_decisions(connection, payments):
            card = payment.entities.get("card", 0) if payment.counted else 0
            old[card].append((payment.time, payment.known_time, payment.id))
    ids = []
    for card, its_old in old.items():
        its_old.sort()
        is_unused = not card or (
            max(known_time for _, known_time, _ in its_old) < before - _UNUSED_FOR
            and features.reading(connection).latest_events("card", card, 1) == [its_old[-1][2]]
        )
        ids += [key for _, _, key in (its_old if is_unused else its_old[:-RECENT])]
    return ids


class CardRetention:
    def __init__(self, context: SignalContext) -> None:
        self._context = context
        self.fewest_days_kept = max(math.ceil(load(CardSettings).dispute_days), DAYS) + 1

    def prune(self, before: int) -> int:
        database, features = self._context.database, FeatureStore(serving_source(CardStore(self._context)))
        with database.reading() as connection:
            ids = _too_old(connection, features, before)
        delete_rows(database, list_items, list_items.c.expire_time < now_micros())
        return features.delete(database, ids, _delete_attached_rows, keep_firsts=True)


def erase(store: CardStore, features: FeatureStore, hasher: Hasher, kind: str, written: str) -> int:
    """Every payment and refund of one entity, with their decisions and labels. Gives their number."""
    database, key = store.database, features.source.entity_key(hasher.namespace, kind, written)
    delete = partial(features.delete, database, on_delete=_delete_attached_rows, keep_firsts=False)
    with database.reading() as connection:
        refunds = unlinked_refunds(features.reading(connection), hasher, written) if kind == "card" else []
    return delete(refunds) + features.erase(database, kind, key, _delete_attached_rows)
