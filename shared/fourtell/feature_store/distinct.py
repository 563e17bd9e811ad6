"""Counts of different values over windows."""

import numpy as np

from fourtell.feature_store.features import FOREVER
from fourtell.feature_store.timeline import Questions, Timeline
from fourtell.feature_store.totals import Totals


class Distinct:
    """A window holds as many different values as records, less the pairs of consecutive records with one value."""

    def __init__(self, timeline: Timeline, tags: np.ndarray, windows: np.ndarray) -> None:
        """`tags` has a 32-bit hash of each record's value, or 0 for none, in the timeline's order."""
        self._timeline, self._windows = timeline, windows
        values = timeline.group << 32 | tags
        positions = np.flatnonzero(tags)
        self._positions = positions = positions[values[positions].argsort(kind="stable")]
        values, time = values[positions], timeline.time[positions]
        is_new = np.ones(len(values), bool)
        is_new[1:] = values[1:] != values[:-1]
        self._values = np.append(values[is_new], np.iinfo(np.int64).max)
        # Each value of each group as a group of its own.
        self._by_value = Timeline(is_new.cumsum() - 1, time, timeline.known[positions])

        gaps = np.full(len(values) + 1, FOREVER)
        gaps[1:-1] = np.where(is_new[1:], FOREVER, time[1:] - time[:-1])
        apart = gaps >= windows[:, None]
        # [(since, until), window, position]: how many records so far are a window or more from the previous
        # record with their value, and how many from the next.
        runs = np.zeros((2, len(windows), len(timeline) + 1), np.int32)
        runs[0][:, positions + 1], runs[1][:, positions + 1] = apart[:, :-1], apart[:, 1:]
        self._runs_begun, self._runs_ended = runs.cumsum(axis=2, dtype=np.int32)

    def count(self, questions: Questions) -> np.ndarray:
        """[question, window]"""
        found = np.zeros((len(questions), len(self._windows)), np.int64)
        slices, others = self._timeline.split(questions)
        edges = slices.up_to(questions.time[slices.asked, None] - self._windows)
        found[slices.asked] = self._runs_begun.T[slices.end] - self._runs_ended[np.arange(len(self._windows)), edges]
        if len(others):
            found[others] = self._count_with_late_records(questions.take(others))
        return found

    def includes(self, questions: Questions, tags: np.ndarray) -> np.ndarray:
        """[question, window]: whether the question's own value is among those counted."""
        values = questions.group << 32 | tags
        number = self._values.searchsorted(values)
        own = Questions(np.where(self._values[number] == values, number, -1), questions.time, questions.cutoff)
        return self._by_value.time_at(self._by_value.latest(own, 1)) > questions.time[:, None] - self._windows

    def _count_with_late_records(self, questions: Questions) -> np.ndarray:
        """A record keeps its value in the window for a stretch that the records known before it did not cover."""
        group = self._timeline.group[self._positions[self._by_value.order]]
        chosen = np.isin(group, questions.group)
        group, value, time = group[chosen], self._by_value.group[chosen], self._by_value.time[chosen]
        known = self._by_value.known[chosen]
        rank = known.argsort(kind="stable").argsort()

        def nearest(sign: int) -> np.ndarray:
            timeline = Timeline(value, sign * time, rank)
            return sign * timeline.time_at(timeline.latest(Questions(value, sign * time, rank), 1)[:, 0])

        previous, following, counts = nearest(1), nearest(-1), []
        for window in self._windows.tolist():
            start, end = np.fmax(time, previous + window), np.fmin(time + window, following)
            covers = np.flatnonzero(start < end)
            changes = Totals(
                np.tile(group[covers], 2),
                np.concatenate([start[covers], end[covers]]).astype(np.int64),
                np.tile(known[covers], 2),
                np.repeat([1, -1], len(covers))[:, None],
            )
            counts.append(changes.in_windows(questions, np.array([FOREVER]))[:, 0, 0])
        return np.column_stack(counts)
