"""Each payment's card history, from the other payments in memory. Takes n log n, however late rows are."""

from collections.abc import Iterator

import numpy as np

from fourtell_card.features.columns import PaymentColumns, card_groups, codes, tags
from fourtell_card.features.history import RECENT, WINDOWS, CardPast, own_totals

# Beyond any arrival number in the store, so that payments in memory are the later ones on a tie.
_AFTER_THE_STORE = 2**48
_CHUNK_ROWS = 60_000


def card_pasts(payments: PaymentColumns) -> Iterator[tuple[np.ndarray, CardPast]]:
    """Rows and their pasts, a few whole cards at a time, which bounds memory."""
    cards = card_groups(payments.card)
    order = np.lexsort((payments.known_time, cards))
    starts = np.flatnonzero(np.diff(cards[order], prepend=0) != 0)
    cuts = starts[np.flatnonzero(np.diff(starts // _CHUNK_ROWS)) + 1]
    for rows in np.split(order, cuts):
        yield rows, _past_of(payments, rows, cards[rows])


def _past_of(payments: PaymentColumns, rows: np.ndarray, cards: np.ndarray) -> CardPast:
    """`rows` are in order of card, then of arrival."""
    time, position = payments.time[rows], np.arange(len(rows))
    is_first = np.diff(cards, prepend=0) != 0
    card_start = np.maximum.accumulate(np.where(is_first, position, 0))
    arrival = position - card_start
    facts = np.column_stack(
        [time, arrival + _AFTER_THE_STORE, payments.amount[rows], tags(payments.category[rows])]
        + [column[rows] for column in (payments.hour, payments.latitude, payments.longitude)]
    )
    totals = own_totals(payments.amount[rows])
    past = CardPast.empty(len(rows))

    late = ~is_first & (np.diff(time, prepend=0) < 0)
    disordered = np.isin(card_start, card_start[late])
    if len(plain := np.flatnonzero(~disordered)):
        found = _look_up(time, facts, totals, plain, card_start[plain], plain, card_start[plain])
        past.totals[plain], past.recent[plain] = found.totals, found.recent
    # A card's first k arrivals are a few aligned blocks, one for each bit of k, as in a Fenwick tree.
    for bit in range(int(arrival[disordered].max(initial=0)).bit_length()):
        block = card_start + (arrival >> (bit + 1))
        in_second_half = (arrival >> bit) & 1 == 1
        seen, asking = np.flatnonzero(disordered & ~in_second_half), np.flatnonzero(disordered & in_second_half)
        past.add(asking, _look_up(time, facts, totals, seen, block[seen], asking, block[asking]))

    for column, names in enumerate((payments.merchant, payments.category)):
        past.familiar[:, column] = _seen_before(card_start, codes(names[rows]), time)
    return past


def _look_up(
    time: np.ndarray,
    facts: np.ndarray,
    totals: np.ndarray,
    seen: np.ndarray,
    seen_groups: np.ndarray,
    asking: np.ndarray,
    asking_groups: np.ndarray,
) -> CardPast:
    """For each asking row, the seen rows of its group that come before it by time, then by arrival."""
    by_time = np.argsort(time, kind="stable")
    rank, size = np.empty(len(time), np.int64), len(time)
    rank[by_time] = np.arange(size)
    keys = seen_groups * size + rank[seen]
    order = np.argsort(keys)
    keys, seen = keys[order], seen[order]
    running = np.concatenate([np.zeros((1, 3), np.int64), np.cumsum(totals[seen], axis=0)])

    base = asking_groups * size
    start, end = np.searchsorted(keys, base), np.searchsorted(keys, base + rank[asking])
    past, sorted_times = CardPast.empty(len(asking)), time[by_time]
    for window, length in enumerate(WINDOWS.values()):
        edge = np.searchsorted(keys, base + np.searchsorted(sorted_times, time[asking] - length, side="right"))
        past.totals[:, window] = running[end] - running[edge]
    before = end[:, None] - 1 - np.arange(RECENT)
    exists = before >= start[:, None]
    past.recent[exists] = facts[seen[before[exists]]]
    return past


def _seen_before(cards: np.ndarray, places: np.ndarray, time: np.ndarray) -> np.ndarray:
    order = np.lexsort((places, cards))
    same = np.append(False, (np.diff(cards[order]) == 0) & (np.diff(places[order]) == 0))
    # Lowering each group below all earlier ones makes one running minimum serve for every group.
    lowered = np.unique(time, return_inverse=True)[1][order] - np.cumsum(~same) * len(time)
    seen = np.empty(len(time), bool)
    seen[order] = same & (np.roll(np.minimum.accumulate(lowered), 1) <= lowered)
    return seen & (places != 0)
