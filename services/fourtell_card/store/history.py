"""Reads cards' histories and merchants' fraud reports as they stand now, in time that does not grow with them."""

from collections.abc import Container, Sequence
from itertools import chain

import numpy as np
import sqlalchemy as sa

from fourtell.db.bulk import look_up_each
from fourtell_card.features.columns import DAY, tags
from fourtell_card.features.history import DAYS, RECENT, SETTLED_AGE, TIME, WINDOWS, CardPast, Reports
from fourtell_card.payment import Payment

_TOTALS = "running_count, running_priced, running_thousandths"
_NEWEST = "FROM card_payments WHERE card = :card AND time <= :time ORDER BY time DESC, arrival DESC"
_TOTALS_AT = f"SELECT {_TOTALS} {_NEWEST} LIMIT 1"
_RECENT = f"SELECT {_TOTALS}, time, arrival, converted, category, hour, latitude, longitude {_NEWEST} LIMIT {RECENT}"
_FIRST = "SELECT time FROM card_firsts WHERE place = :place"
# A day is one number, its count with its age in the lowest bits, since each value costs more than finding its row.
_AGE_BITS = DAYS.bit_length()
_DAYS = (
    f"SELECT array_agg((payments << {_AGE_BITS}) + :day - day) FILTER (WHERE day <= :day - {SETTLED_AGE}), "
    f"array_agg((frauds << {_AGE_BITS}) + :day - day) FILTER (WHERE frauds <> 0) "
    f"FROM card_days WHERE subject = :subject AND day <= :day AND day > :day - {DAYS}"
)
_LENGTHS = np.array(list(WINDOWS.values()))


def totals_at(connection: sa.Connection, cards: Sequence[str], times: Sequence[int]) -> np.ndarray:
    """For each card and time, the totals of its payments up to and at that time."""
    totals = np.zeros((len(cards), 3), np.int64)
    if found := look_up_each(connection, _TOTALS_AT, card=cards, time=times):
        numbers = np.fromiter(chain.from_iterable(found), np.int64).reshape(len(found), -1)
        totals[numbers[:, 0]] = numbers[:, 1:]
    return totals


def first_times(connection: sa.Connection, payments: Sequence[Payment]) -> dict[str, int]:
    places = list({place for payment in payments for place in payment.places if place})
    return {places[at]: time for at, time in look_up_each(connection, _FIRST, place=places)}


def stored_past(
    connection: sa.Connection, payments: Sequence[Payment], with_history: Container[str], first_seen: dict[str, int]
) -> CardPast:
    past = CardPast.empty(len(payments))
    past.familiar.flat[:] = [
        first_seen.get(place, each.time + 1) <= each.time for each in payments for place in each.places
    ]
    rows = [row for row, payment in enumerate(payments) if payment.card in with_history]
    found = look_up_each(
        connection, _RECENT, card=[payments[row].card for row in rows], time=[payments[row].time for row in rows]
    )
    if not found:
        return past
    columns = list(zip(*found, strict=True))
    whole = np.array(columns[:6], np.int64)
    order = np.lexsort((-whole[1], whole[0]))
    owner, totals = np.array(rows)[whole[0, order]], whole[1:4, order].T
    back = np.arange(len(owner)) - np.searchsorted(owner, owner)
    past.recent[owner, back] = np.array([*columns[4:7], tags(columns[7]), *columns[8:]], float).T[order]
    # One more than the recent payments, which stays 0: the totals before a card's first payment.
    running = np.zeros((len(payments), RECENT + 1, 3), np.int64)
    running[owner, back] = totals

    # The recent payments often reach back past a short window's edge, which saves a look-up.
    edges = np.array([payment.time for payment in payments])[:, None] - _LENGTHS
    inside = (past.recent[:, None, :, TIME] > edges[..., None]).sum(axis=2)
    past.totals[:] = running[:, :1] - running[np.arange(len(payments))[:, None], inside]
    far = np.nonzero((inside == RECENT) & (running[:, RECENT - 1, :1] > 1))
    past.totals[far] -= totals_at(connection, [payments[row].card for row in far[0].tolist()], edges[far].tolist())
    return past


def stored_reports(connection: sa.Connection, payments: Sequence[Payment]) -> Reports:
    numbers: dict[tuple[str, int], int] = {}
    asked = [
        numbers.setdefault((subject, each.time // DAY), len(numbers))
        for each in payments
        for subject in (each.merchant, each.card)
    ]
    # [ask, (payments, frauds), age]. The empty subject has no rows.
    grids = np.zeros((len(numbers), 2, DAYS), np.int32)
    found = look_up_each(connection, _DAYS, subject=[key[0] for key in numbers], day=[key[1] for key in numbers])
    lists = {2 * at + kind: days for at, *both in found for kind, days in enumerate(both) if days}
    if lists:
        counts, ages = np.divmod(np.fromiter(chain.from_iterable(lists.values()), np.int64), 1 << _AGE_BITS)
        grids.reshape(-1, DAYS)[np.array(list(lists)).repeat(list(map(len, lists.values()))), ages] = counts
    by_payment = grids[asked]
    return Reports(by_payment[::2, 0], by_payment[::2, 1], by_payment[1::2, 1])
