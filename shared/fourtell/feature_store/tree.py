"""Keeps a stream's tree of pages shallow as records are added and removed.

It is a buffer tree. A page takes raw records until it has too many, and then passes the older ones down: into
the child whose times they fall among, or else into a new child. So a late event is written to one path, and
nothing after it is rewritten.
"""

import math
from bisect import bisect_right
from collections.abc import Callable, Iterator
from itertools import groupby

import numpy as np

from fourtell.feature_store.features import DAY
from fourtell.feature_store.pages import Page, Pages, joined
from fourtell.feature_store.views import View

_MOST_RECORDS, _RECORDS_KEPT = 48, 16
_MOST_CHILDREN, _CHILDREN_JOINED = 24, 12
# The root of a daily view keeps a child for each of its latest days, so that a row of daily counts opens none.
_DAYS_KEPT = 46
# With fewer events a day, a page for each day would cost more than it saves.
_FEWEST_A_DAY = 3


class Tree:
    def __init__(self, view: View, pages: Pages, owner: int | None = None) -> None:
        self._view, self._layout, self._pages, self._owner = view, view.layout, pages, owner

    def _records(self, content: bytes) -> np.ndarray:
        return np.frombuffer(content, self._layout.record)

    def _children(self, page: Page) -> np.ndarray:
        return np.frombuffer(page.children, self._layout.summary)

    @staticmethod
    def is_full(view: View, page: Page) -> bool:
        return len(page.records) > _MOST_RECORDS * view.layout.record.itemsize

    def settle(self, page: Page, *, is_root: bool = False) -> None:
        """Passes records down if the page has too many. The caller saves the page itself."""
        if not self.is_full(self._view, page):
            return
        records, by_day = self._layout.in_order(self._records(page.records)), is_root and self._layout.daily
        older, page.records = records[:-_RECORDS_KEPT], records[-_RECORDS_KEPT:].tobytes()
        if self._layout.has_digest:
            page.digest = self._layout.digest(self._records(page.digest + older.tobytes())).tobytes()
        children, rest = self._pass_to_children(self._children(page).copy(), older, page.unit, by_day)
        new = [self._saved(self._page_of(chunk, page.unit)) for chunk in self._chunks(rest, children, by_day)]
        children = np.frombuffer(children.tobytes() + b"".join(new), self._layout.summary)
        children = children.take(children["first"].argsort(kind="stable"))
        page.children = self._joined(children, page.unit, by_day).tobytes()

    def _pass_to_children(
        self, children: np.ndarray, records: np.ndarray, unit: int, by_day: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """Gives the children's new summaries, and the records that belong in none of them."""
        first, end, time = children["first"], children["last"], records["time"]
        if by_day:
            first, end = first // DAY * DAY, (end // DAY + 1) * DAY
        if not len(children) or time[0] >= end.max():
            return children, records
        place = first.searchsorted(time, "right") - 1
        inside = (place >= 0) & (time < end[place])
        places = np.unique(place[inside])
        for at, child in zip(places.tolist(), self._pages.children(children[places]), strict=True):
            child.add(records[inside & (place == at)].tobytes(), unit)
            self.settle(child)
            children[at] = self._saved_again(child, children[at])
        return children, records[~inside]

    def _chunks(self, records: np.ndarray, children: np.ndarray, by_day: bool) -> Iterator[np.ndarray]:
        """The records of each new child. None reaches across a child that exists."""
        firsts, times = children["first"].tolist(), records["time"].tolist()
        by_day = by_day and len(times) >= _FEWEST_A_DAY * len({time // DAY for time in times})
        end = 0
        for _, run in groupby(times, lambda time: (bisect_right(firsts, time), by_day and time // DAY)):
            start, length = end, len(list(run))
            end, size = start + length, length if by_day else math.ceil(length / math.ceil(length / _MOST_RECORDS))
            yield from (records[at : min(at + size, end)] for at in range(start, end, size))

    def _page_of(self, records: np.ndarray, unit: int) -> Page:
        self.settle(page := Page(records.tobytes(), unit=unit))
        return page

    def _joined(self, children: np.ndarray, unit: int, by_day: bool) -> np.ndarray:
        """Puts the neighbours with the fewest records under a new page, until few enough children are left."""
        spared = _DAYS_KEPT if by_day else 0
        while len(children) > (spared + _CHILDREN_JOINED if by_day else _MOST_CHILDREN):
            running = np.append(0, children["records"][: len(children) - spared].cumsum(dtype=np.int64))
            start = int((running[_CHILDREN_JOINED:] - running[:-_CHILDREN_JOINED]).argmin())
            before, run, after = np.split(children, [start, start + _CHILDREN_JOINED])
            parent = self._saved(Page(children=run.tobytes(), digest=self._digest_of(run), unit=unit))
            children = np.frombuffer(before.tobytes() + parent + after.tobytes(), self._layout.summary)
        return children

    def _digest_of(self, children: np.ndarray) -> bytes:
        if not self._layout.has_digest:
            return b""
        parts = [page.records + page.digest for page in self._pages.children(children)]
        return self._layout.digest(joined(parts, self._layout.record)[0]).tobytes()

    def _saved(self, page: Page, key: int | None = None) -> bytes:
        """Saves a page that is not a root, and gives its summary."""
        key = self._pages.save(self._view, page, key, self._owner)
        records, children = self._records(page.records), self._children(page)
        times = records["time"].tolist() + children["first"].tolist() + children["last"].tolist()
        known = records["known"].tolist() + children["first_known"].tolist() + children["last_known"].tolist()
        totals = self._layout.totals(records).sum(axis=0) + children["totals"].sum(axis=0)
        summary = (key, min(times), max(times), min(known), max(known), totals, self.size(page), page.revision)
        return np.array([summary], self._layout.summary).tobytes()

    def _saved_again(self, page: Page, summary: np.void) -> np.void:
        return np.frombuffer(self._saved(page, int(summary["page"])), self._layout.summary)[0]

    def remove(self, page: Page, events: np.ndarray, times: np.ndarray) -> bool:
        """Takes out the records of these events, whose sorted times are given. Says whether the page changed."""
        records = self._records(page.records)
        gone = np.isin(records["event"], events)
        page.records, changed = records[~gone].tobytes(), False
        children = self._children(page)
        covering = np.flatnonzero(times.searchsorted(children["first"]) < times.searchsorted(children["last"], "right"))
        summaries = [summary.tobytes() for summary in children]
        for at, child in zip(covering.tolist(), self._pages.children(children[covering]), strict=True):
            if self.remove(child, events, times):
                key, changed = int(children["page"][at]), True
                summaries[at] = self._saved(child, key) if child else b""
                self._pages.delete([] if child else [key])
        if changed:
            page.children = b"".join(summaries)
            page.digest = self._digest_of(self._children(page))
        return changed or bool(gone.any())

    def size(self, page: Page) -> int:
        """The number of records in and below a page."""
        return len(self._records(page.records)) + int(self._children(page)["records"].sum())

    def convert(self, page: Page, unit: int, converted: Callable[[np.ndarray], bytes], allowance: float) -> float:
        """Converts about `allowance` more records into `unit`, and gives what is left of the allowance."""
        page.records, page.digest = converted(self._records(page.records)), converted(self._records(page.digest))
        allowance -= len(self._records(page.records))
        summaries = self._children(page).copy()
        children = self._pages.children(summaries)
        for at, child in enumerate(children):
            if child.unit != unit and allowance > 0:
                allowance = self.convert(child, unit, converted, allowance)
                summaries[at] = self._saved_again(child, summaries[at])
        page.children = summaries.tobytes()
        page.unit = unit if all(child.unit == unit for child in children) else 0
        return allowance

    def all_records(self, root: Page) -> np.ndarray:
        contents, level = [], [root]
        while level:
            contents += [page.records for page in level]
            level = self._pages.children(joined([page.children for page in level], self._layout.summary)[0])
        return joined(contents, self._layout.record)[0]

    def latest(self, page: Page, count: int) -> np.ndarray:
        """The `count` latest records, oldest first."""
        found, children = self._layout.in_order(self._records(page.records))[-count:], self._children(page)
        for at in (-children["last"]).argsort().tolist():
            if len(found) == count and children["last"][at] < found["time"][0]:
                break
            (child,) = self._pages.children(children[at : at + 1])
            found = self._layout.in_order(np.concatenate([found, self.latest(child, count)]))[-count:]
        return found
