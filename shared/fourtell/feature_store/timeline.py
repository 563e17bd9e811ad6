"""Finds the records that each question may see: those of its group, up to its time, known before its cutoff.

Where events became known in the order of their times, that is one slice of the sorted records. Otherwise it is
a few slices of a Fenwick tree over the order of becoming known. So n questions on n records take n log² n steps
at most, however late the events are.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

_BEFORE_ALL_TIMES = complex(0, -np.inf)


def paired(group: np.ndarray, time: np.ndarray) -> np.ndarray:
    """Keys that sort by group and then by time. NumPy orders complex numbers that way, and both parts are exact."""
    keys = np.empty(time.shape, complex)
    keys.real, keys.imag = group, time
    return keys


@dataclass(frozen=True)
class Questions:
    # Which entity each is about, as a small number.
    group: np.ndarray
    time: np.ndarray
    cutoff: np.ndarray

    def __len__(self) -> int:
        return len(self.group)

    def take(self, rows: np.ndarray) -> "Questions":
        return Questions(self.group[rows], self.time[rows], self.cutoff[rows])


@dataclass(frozen=True)
class Slices:
    """For some of the questions, one slice each of some of the records. A slice begins where its group does."""

    asked: np.ndarray | slice
    # Positions in the timeline, or None for all of it.
    positions: np.ndarray | None
    keys: np.ndarray
    group: np.ndarray
    end: np.ndarray

    def up_to(self, times: np.ndarray) -> np.ndarray:
        """Where each slice would end if it stopped at each of `times`, which is [question, time]."""
        return np.minimum(self.keys.searchsorted(paired(self.group[:, None], times), "right"), self.end[:, None])

    @property
    def start(self) -> np.ndarray:
        return self.keys.searchsorted(self.group + _BEFORE_ALL_TIMES)

    def in_timeline(self, places: np.ndarray) -> np.ndarray:
        return places if self.positions is None else self.positions[places]


class Timeline:
    """Records in the order of group, time, known time and arrival."""

    def __init__(self, group: np.ndarray, time: np.ndarray, known: np.ndarray, arrival: np.ndarray | None = None):
        keys = paired(group, time)
        # From a position in the timeline to the record's place in the arguments.
        self.order = keys.argsort(kind="stable")
        self.keys = keys[self.order]
        if np.count_nonzero(self.keys[1:] == self.keys[:-1]):
            self.order = np.lexsort((known, time, group) if arrival is None else (arrival, known, time, group))
        self.group, self.time, self.known = group[self.order], time[self.order], known[self.order]
        self._known_so_far = paired(self.group, self.known)
        if np.count_nonzero((self.known[1:] < self.known[:-1]) & (self.group[1:] == self.group[:-1])):
            self._known_so_far = np.maximum.accumulate(self._known_so_far)

    def __len__(self) -> int:
        return len(self.keys)

    def split(self, questions: Questions) -> tuple[Slices, np.ndarray]:
        """The questions that knew everything from before their time, with their one slice each; and the others."""
        by_time = self.keys.searchsorted(paired(questions.group, questions.time), "right")
        end = np.minimum(by_time, self._known_so_far.searchsorted(paired(questions.group, questions.cutoff)))
        short = (end < by_time).nonzero()[0]
        # Unknown records at the question's own time come after the known ones, and so hide none.
        others = short[self.time[end[short]] != questions.time[short]]
        asked = np.delete(np.arange(len(questions)), others) if len(others) else slice(None)
        return Slices(asked, None, self.keys, questions.group[asked], end[asked]), others

    def visible(self, questions: Questions) -> Iterator[Slices]:
        """Each record that a question sees is in exactly one of its slices."""
        if not len(self):
            return
        whole, others = self.split(questions)
        yield whole
        if len(others):
            yield from self._fenwick_slices(others, questions.take(others))

    def _fenwick_slices(self, asked: np.ndarray, questions: Questions) -> Iterator[Slices]:
        """A group's first k records to become known are a few aligned blocks, one for each bit of k."""
        positions = np.flatnonzero(np.isin(self.group, questions.group))
        group = self.group[positions]
        by_known = paired(group, self.known[positions])
        order = by_known.argsort(kind="stable")
        first, first_asked = group.searchsorted(group), group.searchsorted(questions.group)
        rank = np.empty(len(positions), np.int64)
        rank[order] = np.arange(len(positions)) - first
        seen = by_known[order].searchsorted(paired(questions.group, questions.cutoff)) - first_asked
        for bit in range(int(seen.max()).bit_length()):
            asking, members = np.flatnonzero(seen >> bit & 1), np.flatnonzero(~rank >> bit & 1)
            block = first[members] + (rank[members] >> (bit + 1))
            in_order = block.argsort(kind="stable")
            chosen = positions[members[in_order]]
            keys = paired(block[in_order], self.time[chosen])
            asked_block = first_asked[asking] + (seen[asking] >> (bit + 1))
            end = keys.searchsorted(paired(asked_block, questions.time[asking]), "right")
            yield Slices(asked[asking], chosen, keys, asked_block, end)

    def latest(self, questions: Questions, count: int) -> np.ndarray:
        """[question, newest first]: the positions of the latest records that each sees, then -1."""
        found = np.full((len(questions), count), -1)
        for slices in self.visible(questions):
            places = slices.end[:, None] - 1 - np.arange(count)
            newest = np.where(places >= slices.start[:, None], slices.in_timeline(np.maximum(places, 0)), -1)
            if slices.positions is not None:
                newest = -np.sort(-np.concatenate([found[slices.asked], newest], axis=1))[:, :count]
            found[slices.asked] = newest
        return found

    def earliest(self, questions: Questions) -> np.ndarray:
        """The position of the first record that each question sees, or -1."""
        found = np.full(len(questions), len(self))
        for slices in self.visible(questions):
            start = slices.start
            first = np.where(start < slices.end, slices.in_timeline(np.minimum(start, len(slices.keys) - 1)), len(self))
            found[slices.asked] = np.minimum(found[slices.asked], first)
        return np.where(found < len(self), found, -1)

    def time_at(self, positions: np.ndarray) -> np.ndarray:
        """As doubles, with NaN for the position -1."""
        return np.where(positions >= 0, self.time[positions], np.nan) if len(self) else np.full(positions.shape, np.nan)
