"""Each payment's merchant and card fraud reports, as known then, from payments and labels in memory."""

from dataclasses import dataclass

import numpy as np

from fourtell_card.features.columns import DAY, PaymentColumns, codes
from fourtell_card.features.history import DAYS, SETTLED_AGE, Reports


@dataclass(frozen=True)
class LabelChanges:
    """Each time that a payment came to be known as fraud (+1), or stopped being so (-1)."""

    row: np.ndarray
    known_time: np.ndarray
    change: np.ndarray

    @classmethod
    def none(cls) -> "LabelChanges":
        return cls(*np.zeros((3, 0), np.int64))

    def among(self, rows: np.ndarray) -> "LabelChanges":
        """Those of the payments `rows`, which ascend, numbered as in `PaymentColumns.take(rows)`."""
        keep = np.isin(self.row, rows)
        return LabelChanges(np.searchsorted(rows, self.row[keep]), self.known_time[keep], self.change[keep])


class _DailySums:
    """Sums of changes by subject and day, counting only those made before a given step."""

    def __init__(self, cells: np.ndarray, steps: np.ndarray, changes: np.ndarray, step_count: int) -> None:
        self._step_count = step_count
        self._cells, numbers = np.unique(cells, return_inverse=True)
        order = np.lexsort((steps, numbers))
        self._keys = (numbers * step_count + steps)[order]
        self._running = np.append(0, np.cumsum(changes[order]))
        self._starts = np.searchsorted(self._keys, np.arange(len(self._cells) + 1) * step_count)
        self._last_steps = steps[order][self._starts[1:] - 1]
        self._totals = np.diff(self._running[self._starts])

    def fill(self, grid: np.ndarray, cells: np.ndarray, steps: np.ndarray, youngest: int) -> None:
        low = np.searchsorted(self._cells, cells - DAYS, side="right")
        sizes = np.searchsorted(self._cells, cells - youngest, side="right") - low
        rows = np.repeat(np.arange(len(cells)), sizes)
        numbers = np.arange(len(rows)) + np.repeat(low - (np.cumsum(sizes) - sizes), sizes)
        sums = self._totals[numbers]
        partly = np.flatnonzero(self._last_steps[numbers] >= steps[rows])
        ends = np.searchsorted(self._keys, numbers[partly] * self._step_count + steps[rows[partly]])
        sums[partly] = self._running[ends] - self._running[self._starts[numbers[partly]]]
        grid[rows, cells[rows] - self._cells[numbers]] = sums


class ReportIndex:
    def __init__(self, payments: PaymentColumns, labels: LabelChanges) -> None:
        order = np.argsort(payments.known_time, kind="stable")
        count = len(payments) + 1
        self._steps = np.empty(len(payments), np.int64)
        self._steps[order] = np.arange(len(payments))
        # A label informs payments that were learned of at its time or later, and never its own payment.
        label_steps = np.searchsorted(payments.known_time[order], labels.known_time) - 1
        label_steps = np.maximum(label_steps, self._steps[labels.row])

        def cells_and_frauds(names: np.ndarray) -> tuple[np.ndarray, np.ndarray, _DailySums]:
            subjects = codes(names)
            cells, named = (subjects << 32) + payments.time // DAY, subjects != 0
            counted = named[labels.row]
            return (
                cells,
                named,
                _DailySums(cells[labels.row][counted], label_steps[counted], labels.change[counted], count),
            )

        self._card_cells, _, self._card_frauds = cells_and_frauds(payments.card)
        self._merchant_cells, named, self._merchant_frauds = cells_and_frauds(payments.merchant)
        ones = np.ones(named.sum(), np.int64)
        self._merchant_payments = _DailySums(self._merchant_cells[named], self._steps[named], ones, count)

    def reports(self, rows: np.ndarray) -> Reports:
        found, steps, merchants = Reports.empty(len(rows)), self._steps[rows], self._merchant_cells[rows]
        self._merchant_payments.fill(found.merchant_payments, merchants, steps, SETTLED_AGE)
        self._merchant_frauds.fill(found.merchant_frauds, merchants, steps, 0)
        self._card_frauds.fill(found.card_frauds, self._card_cells[rows], steps, 0)
        return found
