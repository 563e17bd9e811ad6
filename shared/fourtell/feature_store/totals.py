"""Counts and sums over windows and over days, as differences of running totals."""

import numpy as np

from fourtell.feature_store.features import DAY
from fourtell.feature_store.timeline import Questions, Slices, Timeline, paired


def _running(amounts: np.ndarray) -> np.ndarray:
    running = np.zeros((len(amounts) + 1, amounts.shape[1]), np.int64)
    # A running total may wrap around, and the difference of two is still right.
    np.add.accumulate(amounts, out=running[1:])
    return running


class Totals:
    def __init__(self, group: np.ndarray, time: np.ndarray, known: np.ndarray, amounts: np.ndarray) -> None:
        """`amounts` is [record, column], in whole numbers."""
        self._timeline = Timeline(group, time, known)
        self._amounts = amounts.take(self._timeline.order, axis=0)
        self._running = _running(self._amounts)
        self._days: tuple[np.ndarray, np.ndarray] | None = None

    def _running_of(self, slices: Slices) -> np.ndarray:
        return self._running if slices.positions is None else _running(self._amounts[slices.positions])

    def in_windows(self, questions: Questions, windows: np.ndarray) -> np.ndarray:
        """[question, window, column]"""
        found = np.zeros((len(questions), len(windows), self._amounts.shape[1]), np.int64)
        for slices in self._timeline.visible(questions):
            running, edges = self._running_of(slices), slices.up_to(questions.time[slices.asked, None] - windows)
            found[slices.asked] += running[slices.end, None] - running.take(edges, axis=0)
        return found

    def by_day(self, questions: Questions, days: int) -> np.ndarray:
        """[question, age in days], of the first column. Each question's time is the last moment of day 0."""
        found = np.zeros((len(questions), days), np.int32)
        for slices in self._timeline.visible(questions):
            running, today = self._running_of(slices)[:, 0], questions.time[slices.asked] // DAY
            cells, bounds = self._days_of(slices)
            low = cells.searchsorted(paired(slices.group, today - days), "right")
            sizes = cells.searchsorted(paired(slices.group, today), "right") - low
            # One entry for each question and each of its days that has records.
            rows = np.arange(len(sizes)).repeat(sizes)
            cell = np.arange(len(rows)) + (low - (sizes.cumsum() - sizes)).repeat(sizes)
            end = slices.end[rows]
            sums = running[np.minimum(bounds[cell + 1], end)] - running[np.minimum(bounds[cell], end)]
            found[np.arange(len(questions))[slices.asked][rows], today[rows] - cells.imag[cell].astype(int)] += sums
        return found

    def _days_of(self, slices: Slices) -> tuple[np.ndarray, np.ndarray]:
        """The key of each group's day that has records, and where each such day begins, with the end of the last."""
        if slices.positions is None and self._days:
            return self._days
        days = paired(slices.keys.real, slices.keys.imag.astype(np.int64) // DAY)
        bounds = np.concatenate([[0], (days[1:] != days[:-1]).nonzero()[0] + 1, [len(days)]])
        found = days[bounds[:-1]], bounds
        if slices.positions is None:
            self._days = found
        return found
