"""Deletes card history: what is too old to matter, or all of one card's."""

import math
from collections.abc import Sequence

import sqlalchemy as sa

from fourtell.db.bulk import delete_rows, in_chunks
from fourtell.db.database import Database
from fourtell.decisions.labels import delete_labels, labels
from fourtell.decisions.log import decisions
from fourtell.decisions.retention import delete_decisions
from fourtell.settings import load
from fourtell_card.features.columns import DAY
from fourtell_card.features.history import DAYS, RECENT
from fourtell_card.hashing import Hasher
from fourtell_card.settings import CardSettings
from fourtell_card.store.history import totals_at
from fourtell_card.store.tables import card_totals, days, first_seen, payments
from fourtell_card.store.totals import retotal
from fourtell_card.store.unit_of_work import lock_cards
from fourtell_card.store.unlinked_refunds import unlinked_refunds

# Deleting a card's payments rewrites its running totals, so it waits until there is a month of them to delete.
_SLACK, _UNUSED_FOR = 30 * DAY, 730 * DAY


def _delete_payments(connection: sa.Connection, keys: Sequence[str]) -> None:
    for some in in_chunks(keys):
        deleted = payments.delete().where(payments.c.payment.in_(some)).returning(payments.c.namespace)
        for namespace in set(connection.scalars(deleted)):
            delete_labels(connection, "card", namespace, some)


def _trim(connection: sa.Connection, card: str, before: int, keep: int) -> int:
    lock_cards(connection, [card])
    old = sa.select(payments.c.payment).where(
        payments.c.card == card, payments.c.time < before, payments.c.known_time < before
    )
    # Erasure finds a decision through its payment, so a payment outlives its decision.
    decided = sa.exists().where(
        decisions.c.namespace == payments.c.namespace, decisions.c.decision_id == payments.c.decision_id
    )
    keys = connection.scalars(
        old.where(~decided).order_by(payments.c.time.desc(), payments.c.arrival.desc()).offset(keep)
    ).all()
    _delete_payments(connection, keys)
    connection.execute(payments.update().filter_by(card=card).values(arrival=payments.c.arrival - len(keys)))
    retotal(connection, card, 0)
    ((count, priced, thousandths),) = totals_at(connection, [card], [2**62]).tolist()
    totals = (
        card_totals.update().values(payments=count, priced=priced, thousandths=thousandths)
        if count
        else card_totals.delete()
    )
    connection.execute(totals.where(card_totals.c.card == card))
    return len(keys)


def prune_history(database: Database, before: int) -> int:
    """Each card keeps the latest of its old payments, which features read however old they are."""
    with database.reading() as connection:
        old = sa.select(payments.c.card).where(payments.c.time < before - _SLACK, payments.c.card != "")
        crowded = connection.scalars(old.group_by(payments.c.card).having(sa.func.count() > RECENT)).all()
        unused = connection.scalars(
            sa.select(card_totals.c.card).where(
                card_totals.c.payments > 0, card_totals.c.latest_known_time < before - _UNUSED_FOR
            )
        ).all()
    deleted = 0
    for card, keep in (dict.fromkeys(crowded, RECENT) | dict.fromkeys(unused, 0)).items():
        with database.writing() as connection:
            deleted += _trim(connection, card, before, keep)
    deleted += delete_rows(database, payments, (payments.c.card == "") & (payments.c.known_time < before))
    delete_rows(
        database, labels, (labels.c.signal == "card") & ~sa.exists().where(payments.c.payment == labels.c.subject)
    )
    delete_rows(database, days, days.c.day < before // DAY - DAYS)
    delete_rows(
        database, first_seen, (first_seen.c.card != "") & ~sa.exists().where(card_totals.c.card == first_seen.c.card)
    )
    return deleted


class CardRetention:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.fewest_days_kept = max(math.ceil(load(CardSettings).dispute_days), DAYS) + 1

    def prune(self, before: int) -> int:
        return prune_history(self._database, before)


def erase_card(database: Database, hasher: Hasher, card_id: str) -> int:
    """Its payments, refunds, decisions, labels and counts. A merchant's daily totals, which name no card, stay."""
    card = hasher("card", card_id.strip())
    with database.writing() as connection:
        database.allow_long_transaction(connection)
        lock_cards(connection, [card])
        is_its_refund = (payments.c.card == "") & (payments.c.refunded_card == card)
        rows = list(connection.execute(payments.select().where((payments.c.card == card) | is_its_refund)))
        rows += unlinked_refunds(connection, hasher, card_id, [row.attributes for row in rows])
        delete_decisions(connection, "card", hasher.namespace, [row.decision_id for row in rows if row.decision_id])
        _delete_payments(connection, [row.payment for row in rows])
        # By place too, for rows from before they named their card.
        places = {hasher(f"merchant of {card}", row.merchant_name) for row in rows}
        for place in places | {hasher(f"category of {card}", row.category) for row in rows}:
            connection.execute(first_seen.delete().filter_by(place=place))
        for statement in (
            first_seen.delete().filter_by(card=card),
            days.delete().filter_by(subject=card),
            card_totals.delete().filter_by(card=card),
        ):
            connection.execute(statement)
    return len(rows)
