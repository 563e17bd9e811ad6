"""One transaction on a batch of payments.

Locks are always taken in the same order, so batches cannot deadlock: cards' heads, then payments'
ids, then merchants' days, each sorted.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from operator import attrgetter

import numpy as np
import sqlalchemy as sa

from fourtell.core import Answer, now_micros
from fourtell.models.model import Model
from fourtell.store.bulk import TAKEN, insert_rows, look_up_each
from fourtell.store.decisions import insert_answers
from fourtell.telemetry.stages import stage
from fourtell_card.decisions.policy import Rulebook
from fourtell_card.features import Described, describe
from fourtell_card.history.cards import card_pasts
from fourtell_card.history.past import SETTLED_AGE, CardPast, Reports, thousandths
from fourtell_card.history.reports import LabelChanges, ReportIndex
from fourtell_card.ledger import Raced, Stored
from fourtell_card.payment import Payment, as_columns
from fourtell_card.payments import DAY, Payments
from fourtell_card.settings import CardSettings
from fourtell_card.store import tables
from fourtell_card.store.as_of import past_as_of
from fourtell_card.store.history import first_times, stored_past, stored_reports, totals_at
from fourtell_card.store.totals import reconvert, retotal

_FOR_EVER = 2**62
_STORED = "SELECT fingerprint, time, decision_id, card, amount FROM card_payments WHERE payment = :payment"
_COPIED = (
    *("namespace", "fingerprint", "card", "merchant", "merchant_name", "category", "currency", "time_zone", "time"),
    *("known_time", "amount", "latitude", "longitude", "attributes", "decision_id", "action"),
)
_copied_from = attrgetter(*_COPIED)


@dataclass
class _Head:
    card: str
    currency: str = ""
    payments: int = 0
    priced: int = 0
    thousandths: int = 0
    latest_time: int = 0
    latest_known_time: int = 0


_HEAD = f"SELECT {', '.join(asdict(_Head('')))} FROM card_heads WHERE card = :card"
_REPLACE_HEAD = "ON CONFLICT (card) DO UPDATE SET " + ", ".join(
    f"{name} = excluded.{name}" for name in asdict(_Head("")) if name != "card"
)


def lock_heads(connection: sa.Connection, cards: Iterable[str]) -> None:
    """The conflict clause locks a row that exists, without writing to it. On SQLite a writer is already alone."""
    rows = [vars(_Head(card)) for card in sorted(cards)] if connection.dialect.name != "sqlite" else []
    insert_rows(connection, tables.heads, rows, "ON CONFLICT (card) DO UPDATE SET payments = 0 WHERE false")


def add_to_days(connection: sa.Connection, column: str, counts: Mapping[tuple[str, int], int]) -> None:
    rows = [
        {"subject": subject, "day": day, "payments": 0, "frauds": 0} | {column: count}
        for (subject, day), count in sorted(counts.items())
        if subject and count
    ]
    insert_rows(
        connection,
        tables.days,
        rows,
        f"ON CONFLICT (subject, day) DO UPDATE SET {column} = card_days.{column} + excluded.{column}",
    )


def stored_payments(connection: sa.Connection, payments: Sequence[Payment]) -> dict[str, Stored]:
    found = look_up_each(connection, _STORED, payment=[payment.key for payment in payments])
    return {payments[position].key: Stored(*facts) for position, *facts in found}


class SqlBooks:
    def __init__(
        self,
        connection: sa.Connection,
        payments: Sequence[Payment],
        settings: CardSettings,
        currency: str,
        rulebook_of: Callable[[sa.Connection, str], Rulebook],
    ) -> None:
        self._connection, self._settings, self._currency, self._rulebook_of = (
            connection,
            settings,
            currency,
            rulebook_of,
        )
        # The new payments as columns, once they have been described.
        self._described: Payments | None = None
        self._attributes = {"db.system.name": connection.dialect.name}
        cards = {payment.card for payment in payments} - {""}
        with stage("sql.lock", self._attributes):
            lock_heads(connection, cards)
            heads = [_Head(*facts) for _, *facts in look_up_each(connection, _HEAD, card=list(cards))]
            self.stored = stored_payments(connection, payments)
            self._firsts = first_times(connection, payments)
        self._heads = {card: _Head(card) for card in cards} | {head.card: head for head in heads}
        for head in self._heads.values():
            if head.payments and head.currency != currency:
                reconvert(connection, head.card, settings, currency)
                ((_, head.priced, head.thousandths),) = totals_at(connection, [head.card], [_FOR_EVER]).tolist()
            head.currency = currency

    def rulebook(self, namespace: str) -> Rulebook:
        return self._rulebook_of(self._connection, namespace)

    def describe(self, new: Sequence[Payment], undecided: Sequence[Payment]) -> Described:
        self._give_times(new)
        for payment in undecided:
            payment.time, payment.known_time = self.stored[payment.key].time, _FOR_EVER
        payments = [*new, *undecided]
        columns = as_columns(payments, self._settings, self._currency)
        with stage("sql.history", self._attributes):
            with_history = {card for card, head in self._heads.items() if head.payments}
            past = stored_past(self._connection, payments, with_history, self._firsts)
            reports = stored_reports(self._connection, payments)
            for row, payment in enumerate(undecided, len(new)):
                others = past_as_of(self._connection, payment, _FOR_EVER, self._settings, self._currency)
                for whole, part in zip((past, reports), others, strict=True):
                    for name, values in vars(part).items():
                        getattr(whole, name)[row] = values[0]
        self._described = columns.take(slice(len(new))) if undecided else columns
        _add_batch_mates(self._described, past, reports)
        return describe(columns, past, reports)

    def commit(
        self, model: Model, answers: Sequence[Answer], new: Sequence[Payment], undecided: Sequence[Payment]
    ) -> None:
        with stage("sql.commit", self._attributes):
            insert_answers(self._connection, model, answers)
            table = tables.payments
            for payment in sorted(undecided, key=lambda payment: payment.key):
                change = table.update().where(table.c.payment == payment.key, table.c.decision_id.is_(None))
                if not self._connection.execute(
                    change.values(decision_id=payment.decision_id, action=payment.action)
                ).rowcount:
                    raise Raced
            self.add(new)
            self._connection.commit()

    def add(self, new: Sequence[Payment]) -> None:
        self._give_times(new)
        columns = self._described if self._described is not None else as_columns(new, self._settings, self._currency)
        rows = []
        late: dict[str, int] = {}
        for payment, amount, whole, hour in zip(
            new, columns.amount.tolist(), thousandths(columns.amount).tolist(), columns.hour.tolist(), strict=True
        ):
            head = self._heads.get(payment.card) or _Head("")
            if payment.time < head.latest_time:
                late[payment.card] = min(payment.time, late.get(payment.card, _FOR_EVER))
            row = {"payment": payment.key, "arrival": head.payments, "hour": hour, "thousandths": whole}
            row["converted"] = None if math.isnan(amount) else amount
            head.payments, head.priced = head.payments + 1, head.priced + (not math.isnan(amount))
            head.thousandths, head.latest_time = head.thousandths + whole, max(head.latest_time, payment.time)
            head.latest_known_time = max(head.latest_known_time, payment.known_time)
            row |= {
                "running_count": head.payments,
                "running_priced": head.priced,
                "running_thousandths": head.thousandths,
            }
            row.update(zip(_COPIED, _copied_from(payment), strict=True))
            rows.append(row)
        try:
            insert_rows(self._connection, tables.payments, sorted(rows, key=lambda row: row["payment"]))
        except TAKEN:
            raise Raced from None
        for card, from_time in late.items():
            retotal(self._connection, card, from_time)
        insert_rows(self._connection, tables.heads, [vars(head) for head in self._heads.values()], _REPLACE_HEAD)
        self._add_firsts(new)
        add_to_days(self._connection, "payments", Counter((payment.merchant, payment.time // DAY) for payment in new))

    def _give_times(self, new: Sequence[Payment]) -> None:
        """A card's known times rise strictly, whatever the replicas' clocks say."""
        latest = max([now_micros(), *(head.latest_known_time for head in self._heads.values())])
        for step, payment in enumerate(new, 1):
            payment.known_time = latest + step if payment.known_time is None else payment.known_time
            payment.time = payment.known_time if payment.time is None else payment.time

    def _add_firsts(self, new: Sequence[Payment]) -> None:
        earlier: dict[str, Payment] = {}
        for payment in new:
            for place in filter(None, payment.places):
                if payment.time < (earlier[place].time if place in earlier else self._firsts.get(place, _FOR_EVER)):
                    earlier[place] = payment
        rows = [{"place": place, "time": first.time, "card": first.card} for place, first in earlier.items()]
        insert_rows(self._connection, tables.firsts, rows, "ON CONFLICT (place) DO UPDATE SET time = excluded.time")


def _add_batch_mates(new: Payments, past: CardPast, reports: Reports) -> None:
    """Each new payment also sees those before it in its batch. Most batches have nothing to add."""
    if len(set(new.card)) < len(new):
        times_seen = Counter(new.card)
        repeated = np.flatnonzero([times_seen[card] > 1 for card in new.card])
        for rows, among_mates in card_pasts(new.take(repeated)):
            past.add(repeated[rows], among_mates)
    if (times := new.time.tolist()) and max(times) // DAY - min(times) // DAY >= SETTLED_AGE:
        settled = ReportIndex(new, LabelChanges.none()).reports(np.arange(len(new)))
        reports.merchant_payments[: len(new)] += settled.merchant_payments
