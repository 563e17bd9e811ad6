"""Point-in-time features for events that are all in memory, such as a file's."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from fourtell.feature_store.computing import FeatureSet, Records
from fourtell.feature_store.events import EventBatch
from fourtell.feature_store.families import Family
from fourtell.feature_store.timeline import Questions
from fourtell.feature_store.totals import Totals

_CHUNK_ROWS = 50_000


class _Streams:
    """All the records of one family."""

    def __init__(self, family: Family, events: EventBatch) -> None:
        parts = [view.records(events, events.counted) for view in family.views if view.has_records_of(events)]
        streams = np.concatenate([np.zeros(0, np.int64), *(part[0] for part in parts)])
        records = np.concatenate([np.zeros(0, family.layout.record), *(part[1] for part in parts)])
        self.keys, group = np.unique(streams, return_inverse=True)
        layout = family.layout
        has_totals = len(records) and (layout.daily or len(family.total_windows))
        self.totals = Totals(group, records["time"], records["known"], layout.totals(records)) if has_totals else None
        if layout.has_digest:
            self.records = Records(family, group, records)


class MemoryHistory:
    def __init__(self, events: EventBatch) -> None:
        self._events = events
        self._streams: dict[Family, _Streams] = {}

    def groups(self, family: Family, streams: np.ndarray) -> np.ndarray:
        if family not in self._streams:
            self._streams[family] = _Streams(family, self._events)
        keys = self._streams[family].keys
        places = keys.searchsorted(streams)
        # A stream with no record gets a number that no other has.
        return np.where(np.append(keys, 0)[places] == streams, places, len(keys))

    def totals(self, family: Family, questions: Questions, edges: np.ndarray) -> Totals | None:
        return self._streams[family].totals

    def records(self, family: Family, questions: Questions) -> Records:
        return self._streams[family].records


def _in_steps(events: EventBatch) -> EventBatch:
    """Replaces known times by steps that are all different, so that row order breaks ties."""
    order = events.known_time.argsort(kind="stable")
    steps = np.empty(len(events), np.int64)
    steps[order] = 2 * np.arange(len(events))
    flags = {}
    for flag, changes in events.flags.items():
        # A flag informs the events that became known at its time or later, and never its own event.
        before = 2 * events.known_time[order].searchsorted(changes.known_time) - 2
        flags[flag] = replace(changes, known_time=np.maximum(before, steps[changes.row]) + 1)
    return replace(events, known_time=steps, flags=flags)


def point_in_time(features: FeatureSet, events: EventBatch) -> Iterator[tuple[slice, dict[str, np.ndarray]]]:
    """What each event would have seen, had they been sent one by one as they became known. In chunks of rows."""
    events = _in_steps(events)
    history = MemoryHistory(events)
    for start in range(0, len(events), _CHUNK_ROWS):
        chunk = events.take(rows := slice(start, start + _CHUNK_ROWS))
        yield rows, features.compute(chunk, chunk.known_time, history)
