"""The history that features are computed from, in the one form that both files and the store supply.

A payment sees those that were known before it and that happened at or before its time. A window
leaves out its far edge: a payment exactly 24 hours old is not in the last 24 hours.
"""

from dataclasses import dataclass

import numpy as np

from fourtell_card.features.columns import DAY, HOUR, MINUTE

WINDOWS = {"10m": 10 * MINUTE, "1h": HOUR, "6h": 6 * HOUR, "24h": DAY, "3d": 3 * DAY, "7d": 7 * DAY, "30d": 30 * DAY}
RECENT = 8
# Columns of `CardPast.totals`. A payment in a currency that has no rate is counted, but not priced.
COUNT, PRICED, THOUSANDTHS = range(3)
# Columns of `CardPast.recent`.
TIME, ARRIVAL, AMOUNT, CATEGORY, HOUR_OF_DAY, LATITUDE, LONGITUDE = range(7)

# Fraud reports are kept by UTC day, for this many days back. Column 0 is the payment's own day.
DAYS = 43
# From this age, a day's payments have all had a week in which to be reported.
SETTLED_AGE = 8
_LARGEST_AMOUNT = 1e10


def thousandths(amounts: np.ndarray) -> np.ndarray:
    """Whole numbers, whose sums do not depend on the order of adding."""
    return np.rint(np.where(np.isnan(amounts), 0, np.minimum(amounts, _LARGEST_AMOUNT)) * 1000).astype(np.int64)


def own_totals(amounts: np.ndarray) -> np.ndarray:
    """What each payment adds to its card's totals."""
    return np.column_stack([np.ones(len(amounts), np.int64), ~np.isnan(amounts), thousandths(amounts)])


@dataclass(frozen=True)
class CardPast:
    # [payment, window, column]
    totals: np.ndarray
    # [payment, newest first, column]; NaN beyond the card's first payment.
    recent: np.ndarray
    # [payment, (merchant, category)]: whether the card has paid there before.
    familiar: np.ndarray

    @classmethod
    def empty(cls, rows: int) -> "CardPast":
        totals = np.zeros((rows, len(WINDOWS), 3), np.int64)
        return cls(totals, np.full((rows, RECENT, 7), np.nan), np.zeros((rows, 2), bool))

    def add(self, rows: np.ndarray, other: "CardPast") -> None:
        """Take in, for these rows, a past made of other payments."""
        both = np.concatenate([self.recent[rows], other.recent], axis=1)
        newest = np.lexsort((-both[..., ARRIVAL], -both[..., TIME]), axis=1)[:, :RECENT]
        self.recent[rows] = np.take_along_axis(both, newest[..., None], axis=1)
        self.totals[rows] += other.totals
        self.familiar[rows] |= other.familiar


@dataclass(frozen=True)
class Reports:
    """Each is [payment, age in days]."""

    # 0 for days that are not yet settled.
    merchant_payments: np.ndarray
    merchant_frauds: np.ndarray
    card_frauds: np.ndarray

    @classmethod
    def empty(cls, rows: int) -> "Reports":
        return cls(*np.zeros((3, rows, DAYS), np.int32))
