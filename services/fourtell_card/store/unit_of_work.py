"""One transaction on a batch of payments.

Locks are always taken in the same order, so batches cannot deadlock: cards' totals, then payments'
ids, then merchants' days, each sorted.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from operator import attrgetter
from typing import Any

import numpy as np
import sqlalchemy as sa

from fourtell.core import DecisionRecord, now_micros
from fourtell.db.bulk import TAKEN, insert_rows, look_up_each
from fourtell.decisions.log import insert_decisions
from fourtell.inference.model import Model
from fourtell.telemetry.stages import stage
from fourtell_card.features.batch import FeatureBatch
from fourtell_card.features.card_history import card_pasts
from fourtell_card.features.columns import DAY, PaymentColumns, plain
from fourtell_card.features.definitions import compute_features
from fourtell_card.features.fraud_reports import LabelChanges, ReportIndex
from fourtell_card.features.history import SETTLED_AGE, CardPast, Reports, thousandths
from fourtell_card.payment import Payment, as_columns
from fourtell_card.policy.compiled import CompiledPolicy
from fourtell_card.repository import ConcurrentInsert, StoredPayment
from fourtell_card.settings import CardSettings
from fourtell_card.store import tables
from fourtell_card.store.as_of import past_as_of
from fourtell_card.store.history import first_times, stored_past, stored_reports, totals_at
from fourtell_card.store.schemas import Schemas
from fourtell_card.store.totals import reconvert, retotal

_FOR_EVER = 2**62
_STORED = "SELECT fingerprint, time, decision_id, card, amount FROM card_payments WHERE payment = :payment"
_COPIED = (
    *("namespace", "fingerprint", "card", "merchant", "currency", "time_zone", "time", "known_time", "amount"),
    *("latitude", "longitude", "decision_id", "action", "refunded_card"),
)
_copied_from = attrgetter(*_COPIED)


@dataclass
class _CardTotals:
    card: str
    currency: str = ""
    payments: int = 0
    priced: int = 0
    thousandths: int = 0
    latest_time: int = 0
    latest_known_time: int = 0


_CARD_TOTALS = f"SELECT {', '.join(asdict(_CardTotals('')))} FROM card_heads WHERE card = :card"
_REPLACE_TOTALS = "ON CONFLICT (card) DO UPDATE SET " + ", ".join(
    f"{name} = excluded.{name}" for name in asdict(_CardTotals("")) if name != "card"
)


def lock_cards(connection: sa.Connection, cards: Iterable[str]) -> None:
    """The conflict clause locks a row that exists, without writing to it. On SQLite a writer is already alone."""
    rows = [vars(_CardTotals(card)) for card in sorted(cards)] if connection.dialect.name != "sqlite" else []
    insert_rows(connection, tables.card_totals, rows, "ON CONFLICT (card) DO UPDATE SET payments = 0 WHERE false")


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


def stored_payments(connection: sa.Connection, payments: Sequence[Payment]) -> dict[str, StoredPayment]:
    found = look_up_each(connection, _STORED, payment=[payment.key for payment in payments])
    return {payments[position].key: StoredPayment(*facts) for position, *facts in found}


class SqlUnitOfWork:
    def __init__(
        self,
        connection: sa.Connection,
        payments: Sequence[Payment],
        settings: CardSettings,
        currency: str,
        policy_of: Callable[[sa.Connection, str], CompiledPolicy],
        schemas: Schemas,
    ) -> None:
        self._connection, self._settings, self._currency, self._policy_of = (
            connection,
            settings,
            currency,
            policy_of,
        )
        self._schemas = schemas
        # The new payments as columns, once their features have been computed.
        self._columns: PaymentColumns | None = None
        self._attributes = {"db.system.name": connection.dialect.name}
        cards = {payment.card for payment in payments} - {""}
        with stage("sql.lock", self._attributes):
            lock_cards(connection, cards)
            card_totals = [
                _CardTotals(*facts) for _, *facts in look_up_each(connection, _CARD_TOTALS, card=list(cards))
            ]
            self.stored = stored_payments(connection, payments)
            self._first_seen = first_times(connection, payments)
        self._card_totals = {card: _CardTotals(card) for card in cards} | {
            totals.card: totals for totals in card_totals
        }
        for totals in self._card_totals.values():
            if totals.payments and totals.currency != currency:
                reconvert(connection, totals.card, settings, currency)
                ((_, totals.priced, totals.thousandths),) = totals_at(connection, [totals.card], [_FOR_EVER]).tolist()
            totals.currency = currency

    def compiled_policy(self, namespace: str) -> CompiledPolicy:
        return self._policy_of(self._connection, namespace)

    def features(self, new: Sequence[Payment], undecided: Sequence[Payment]) -> FeatureBatch:
        self._give_times(new)
        for payment in undecided:
            payment.time, payment.known_time = self.stored[payment.key].time, _FOR_EVER
        payments = [*new, *undecided]
        columns = as_columns(payments, self._settings, self._currency)
        with stage("sql.history", self._attributes):
            with_history = {card for card, totals in self._card_totals.items() if totals.payments}
            past = stored_past(self._connection, payments, with_history, self._first_seen)
            reports = stored_reports(self._connection, payments)
            for row, payment in enumerate(undecided, len(new)):
                others = past_as_of(self._connection, payment, _FOR_EVER, self._settings, self._currency)
                for whole, part in zip((past, reports), others, strict=True):
                    for name, values in vars(part).items():
                        getattr(whole, name)[row] = values[0]
        self._columns = columns.take(slice(len(new))) if undecided else columns
        _add_earlier_in_batch(self._columns, past, reports)
        features = compute_features(columns, past, reports)
        self._schemas.store(self._connection, features.schema)
        return features

    def commit(
        self, model: Model, answers: Sequence[DecisionRecord], new: Sequence[Payment], undecided: Sequence[Payment]
    ) -> None:
        with stage("sql.commit", self._attributes):
            insert_decisions(self._connection, model, answers)
            table = tables.payments
            for payment in sorted(undecided, key=lambda payment: payment.key):
                change = table.update().where(table.c.payment == payment.key, table.c.decision_id.is_(None))
                if not self._connection.execute(
                    change.values(decision_id=payment.decision_id, action=payment.action)
                ).rowcount:
                    raise ConcurrentInsert
            self.add(new)
            self._connection.commit()

    def add(self, new: Sequence[Payment]) -> None:
        self._give_times(new)
        columns = self._columns if self._columns is not None else as_columns(new, self._settings, self._currency)
        rows: list[dict[str, Any]] = []
        late: dict[str, int] = {}
        for payment, amount, whole, hour in zip(
            new, columns.amount.tolist(), thousandths(columns.amount).tolist(), columns.hour.tolist(), strict=True
        ):
            totals = self._card_totals.get(payment.card) or _CardTotals("")
            if payment.time < totals.latest_time:
                late[payment.card] = min(payment.time, late.get(payment.card, _FOR_EVER))
            row = {"payment": payment.key, "arrival": totals.payments, "hour": hour, "thousandths": whole}
            row["converted"] = None if math.isnan(amount) else amount
            totals.payments, totals.priced = totals.payments + 1, totals.priced + (not math.isnan(amount))
            totals.thousandths, totals.latest_time = totals.thousandths + whole, max(totals.latest_time, payment.time)
            totals.latest_known_time = max(totals.latest_known_time, payment.known_time)
            row |= {
                "running_count": totals.payments,
                "running_priced": totals.priced,
                "running_thousandths": totals.thousandths,
            }
            row.update(zip(_COPIED, _copied_from(payment), strict=True))
            row["merchant_name"], row["category"] = plain(payment.redacted.merchant), plain(payment.redacted.category)
            rows.append(row | {"attributes": payment.redacted.attributes})
        try:
            insert_rows(self._connection, tables.payments, sorted(rows, key=lambda row: row["payment"]))
        except TAKEN:
            raise ConcurrentInsert from None
        for card, from_time in late.items():
            retotal(self._connection, card, from_time)
        insert_rows(
            self._connection,
            tables.card_totals,
            [vars(totals) for totals in self._card_totals.values()],
            _REPLACE_TOTALS,
        )
        self._add_first_seen(new)
        add_to_days(self._connection, "payments", Counter((payment.merchant, payment.time // DAY) for payment in new))

    def _give_times(self, new: Sequence[Payment]) -> None:
        """A card's known times rise strictly, whatever the replicas' clocks say."""
        latest = max([now_micros(), *(totals.latest_known_time for totals in self._card_totals.values())])
        for step, payment in enumerate(new, 1):
            payment.known_time = latest + step if payment.known_time is None else payment.known_time
            payment.time = payment.known_time if payment.time is None else payment.time

    def _add_first_seen(self, new: Sequence[Payment]) -> None:
        earlier: dict[str, Payment] = {}
        for payment in new:
            for place in filter(None, payment.places):
                if payment.time < (earlier[place].time if place in earlier else self._first_seen.get(place, _FOR_EVER)):
                    earlier[place] = payment
        rows = [{"place": place, "time": first.time, "card": first.card} for place, first in earlier.items()]
        insert_rows(self._connection, tables.first_seen, rows, "ON CONFLICT (place) DO UPDATE SET time = excluded.time")


def _add_earlier_in_batch(new: PaymentColumns, past: CardPast, reports: Reports) -> None:
    """Each new payment also sees those before it in its batch. Most batches have nothing to add."""
    if len(set(new.card)) < len(new):
        times_seen = Counter(new.card)
        repeated = np.flatnonzero([times_seen[card] > 1 for card in new.card])
        for rows, within_batch in card_pasts(new.take(repeated)):
            past.add(repeated[rows], within_batch)
    if (times := new.time.tolist()) and max(times) // DAY - min(times) // DAY >= SETTLED_AGE:
        settled = ReportIndex(new, LabelChanges.none()).reports(np.arange(len(new)))
        reports.merchant_payments[: len(new)] += settled.merchant_payments
