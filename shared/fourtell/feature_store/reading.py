"""Reads just enough of each stream's tree to answer some questions exactly.

A page whose records every question either sees whole or not at all is left closed, and its summary or its digest
stands in for it. So the pages read grow with the depth of the tree, and not with the stream's length.
"""

import itertools
from dataclasses import dataclass

import numpy as np

from fourtell.feature_store.computing import Records
from fourtell.feature_store.families import Family
from fourtell.feature_store.pages import Page, Pages, joined
from fourtell.feature_store.timeline import Questions, paired
from fourtell.feature_store.totals import Totals


@dataclass(frozen=True)
class LeftOut:
    """A stored event that a question must not see, because it is about that very event."""

    id: int
    time: int


class _Cuts:
    """Where the questions divide each group's records into seen and unseen."""

    def __init__(self, questions: Questions, edges: np.ndarray, left_out: LeftOut | None) -> None:
        self._left_out, self._questions = left_out, questions
        self._times = paired(questions.group[:, None], questions.time[:, None] - edges[::-1]).ravel()
        self._times.sort(kind="stable")
        # The group of each time. The -1 after them is for the places before the first and after the last.
        self._groups = np.concatenate([self._times.real, [-1]])
        self._first_cutoff = questions.cutoff.min()

    def divide(
        self, group: np.ndarray, first: np.ndarray, last: np.ndarray, known: tuple[np.ndarray, ...]
    ) -> np.ndarray:
        """Whether some question may see a part of each range. `known` is the ranges' first and last known times."""
        from_first = self._times.searchsorted(paired(group, first))
        divided = from_first < self._times.searchsorted(paired(group, last))
        if known[1].max() >= self._first_cutoff:
            cutoffs = np.sort(paired(self._questions.group, self._questions.cutoff))
            low, high = (cutoffs.searchsorted(paired(group, each), "right") for each in known)
            # A range that begins after all of its group's times is seen by no question.
            is_reached = self._groups[from_first] == group
            divided |= (low < high) & is_reached
        if self._left_out:
            divided |= (first <= self._left_out.time) & (self._left_out.time <= last)
        return divided

    def is_too_old(self, group: np.ndarray, last: np.ndarray) -> np.ndarray:
        """Whether each range ends at or before all of its group's times, and so is in no window."""
        return self._groups[self._times.searchsorted(paired(group, last)) - 1] != group


class StoredHistory:
    def __init__(self, pages: Pages, left_out: LeftOut | None = None) -> None:
        """The roots that will be asked about must have been loaded."""
        self._pages, self._left_out = pages, left_out
        self._roots: list[Page] = []

    def groups(self, family: Family, streams: np.ndarray) -> np.ndarray:
        keys, loaded = streams.tolist(), self._pages.loaded
        numbers = dict(zip(dict.fromkeys(filter(loaded.__contains__, keys)), itertools.count()))
        self._roots = list(map(loaded.__getitem__, numbers))
        # The streams with no record share a number that no other has.
        return np.fromiter(map(numbers.get, keys, itertools.repeat(len(numbers))), np.int64, len(keys))

    def _raw(self, family: Family, contents: list[bytes], groups: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        records, sizes = joined(contents, family.layout.record)
        group = np.concatenate(groups).repeat(sizes)
        if self._left_out:
            kept = records["event"] != self._left_out.id
            return group[kept], records[kept]
        return group, records

    def totals(self, family: Family, questions: Questions, edges: np.ndarray) -> Totals | None:
        if not any(self._roots):
            return None
        layout, level, cuts = family.layout, self._roots, None
        contents, groups, closed = [page.records for page in level], [np.arange(len(level))], []
        while any(parts := [page.children for page in level]):
            cuts = cuts or _Cuts(questions, edges, self._left_out)
            children, sizes = joined(parts, layout.summary)
            group, last, known = groups[-1].repeat(sizes), children["last"], children["last_known"]
            needed = ~cuts.is_too_old(group, last)
            opened = cuts.divide(group, children["first"], last, (children["first_known"], known))
            whole, opened = (needed & ~opened).nonzero()[0], (needed & opened).nonzero()[0]
            # A closed page counts as one record, at the end of both of its ranges.
            closed.append((group[whole], last[whole], known[whole], children["totals"][whole]))
            level = self._pages.children(children.take(opened))
            contents += [page.records for page in level]
            groups.append(group[opened])
        group, records = self._raw(family, contents, groups)
        raw = (group, records["time"], records["known"], layout.totals(records))
        return Totals(*(map(np.concatenate, zip(*closed, raw, strict=True)) if closed else raw))

    def records(self, family: Family, questions: Questions) -> Records:
        level, cuts = self._roots, None
        contents, groups = [page.records for page in level], [level_groups := np.arange(len(level))]
        while places := [place for place, page in enumerate(level) if page.children]:
            cuts = cuts or _Cuts(questions, np.zeros(1, np.int64), self._left_out)
            parents, group = [level[place] for place in places], level_groups[places]
            children, sizes = joined([page.children for page in parents], family.layout.summary)
            starts = sizes.cumsum() - sizes
            first, first_known = (np.minimum.reduceat(children[name], starts) for name in ("first", "first_known"))
            last, last_known = (np.maximum.reduceat(children[name], starts) for name in ("last", "last_known"))
            opened = cuts.divide(group, first, last, (first_known, last_known))
            contents += [page.digest for page, is_opened in zip(parents, opened.tolist(), strict=True) if not is_opened]
            groups.append(group[~opened])
            if not opened.any():
                break
            level = self._pages.children(children[opened.repeat(sizes)])
            contents += [page.records for page in level]
            groups.append(level_groups := group[opened].repeat(sizes[opened]))
        return Records(family, *self._raw(family, contents, groups))
