"""Computes features from a history. Files and the store differ only in the history that they supply."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Protocol

import numpy as np

from fourtell.feature_store.distinct import Distinct
from fourtell.feature_store.events import EventBatch
from fourtell.feature_store.families import Family, families_of
from fourtell.feature_store.features import DAY, MOST_DISTINCT, SECOND, Aggregate, Feature
from fourtell.feature_store.sources import Source
from fourtell.feature_store.timeline import Questions, Timeline
from fourtell.feature_store.totals import Totals
from fourtell.feature_store.views import EVENTS, THOUSANDTHS, VALUES, View, tags_of


class Records:
    """Raw records in a timeline, for the features that are not totals."""

    def __init__(self, family: Family, group: np.ndarray, records: np.ndarray) -> None:
        arrival = records["arrival"] if family.layout.recent_fields else None
        self.timeline = Timeline(group, records["time"], records["known"], arrival)
        self._family, self._records = family, records

    @cached_property
    def distinct(self) -> Distinct:
        return Distinct(self.timeline, self._records["tag"][self.timeline.order], self._family.distinct_windows)

    def at(self, positions: np.ndarray, name: str) -> np.ndarray:
        """A field of the records at these positions in the timeline, with NaN for -1."""
        if name == "time" or not len(self.timeline):
            return self.timeline.time_at(positions)
        return np.where(positions >= 0, self._records[f"field {name}"][self.timeline.order[positions]], np.nan)


class History(Protocol):
    """Supplies records that give the same answers to `questions` as the whole of their streams would."""

    def groups(self, family: Family, streams: np.ndarray) -> np.ndarray:
        """Numbers the streams, for the questions that are then asked about this family."""

    def totals(self, family: Family, questions: Questions, edges: np.ndarray) -> Totals | None:
        """`edges` are the lengths of time before each question at which totals are taken. None if there is none."""

    def records(self, family: Family, questions: Questions) -> Records: ...


class _Answers:
    """One family's aggregates for some questions. Each is computed when a feature first needs it."""

    def __init__(self, family: Family, history: History, questions: Questions, own_tags: np.ndarray) -> None:
        self._family, self._history, self._questions, self._own_tags = family, history, questions, own_tags

    @cached_property
    def _totals(self) -> np.ndarray:
        """[column, window, question]"""
        windows = self._family.total_windows
        totals = self._history.totals(self._family, self._questions, self._family.total_edges)
        if totals is None:
            return np.zeros((3, len(windows), len(self._questions)))
        return totals.in_windows(self._questions, windows).T.astype(float)

    @cached_property
    def _sums(self) -> np.ndarray:
        return self._totals[THOUSANDTHS] / 1000

    @cached_property
    def _means(self) -> np.ndarray:
        return self._sums / np.where(self._totals[VALUES] > 0, self._totals[VALUES], np.nan)

    @cached_property
    def _records(self) -> Records:
        return self._history.records(self._family, self._questions)

    @cached_property
    def _latest(self) -> np.ndarray:
        return self._records.timeline.latest(self._questions, self._family.layout.recent)

    @cached_property
    def _distinct(self) -> np.ndarray:
        return self._records.distinct.count(self._questions).astype(float)

    @cached_property
    def _distinct_others(self) -> np.ndarray:
        own = self._records.distinct.includes(self._questions, self._own_tags)
        return np.minimum(self._distinct - own, MOST_DISTINCT)

    def _daily(self, shape: Feature) -> np.ndarray:
        found, days = np.zeros((len(self._questions), shape.size), np.float32), shape.size - shape.youngest_day
        day_ends = self._questions.time // DAY * DAY + ((1 - shape.youngest_day) * DAY - 1)
        questions = Questions(self._questions.group, day_ends, self._questions.cutoff)
        if totals := self._history.totals(self._family, questions, np.arange(0, (days + 1) * DAY, DAY)):
            found[:, shape.youngest_day :] = totals.by_day(questions, days)
        return found

    def _seconds_since(self, positions: np.ndarray, window: int) -> np.ndarray:
        ages = self._questions.time - self._records.at(positions, "time")
        return np.where(ages < window, ages / SECOND, np.nan)

    def of(self, shape: Feature, window: int) -> np.ndarray:
        match shape.aggregate:
            case Aggregate.COUNT:
                return self._totals[VALUES if shape.of else EVENTS, window]
            case Aggregate.SUM:
                return self._sums[window]
            case Aggregate.MEAN:
                return self._means[window]
            case Aggregate.DISTINCT:
                return np.minimum(self._distinct[:, window], MOST_DISTINCT)
            case Aggregate.DISTINCT_OTHERS:
                return self._distinct_others[:, window]
            case Aggregate.FIRST_SEEN:
                return self._seconds_since(self._records.timeline.earliest(self._questions), shape.window)
            case Aggregate.LAST_SEEN:
                return self._seconds_since(self._latest[:, 0], shape.window)
            case Aggregate.RECENT:
                return self._records.at(self._latest[:, : shape.size], shape.of)
            case Aggregate.DAILY:
                return self._daily(shape)


class FeatureSet:
    def __init__(
        self, source: Source, declared: Sequence[Feature] = (), since: Mapping[str, int] | None = None
    ) -> None:
        """`since` gives, by a declared feature's name, the version that brought its view in."""
        self.declared = tuple(declared)
        self.families = families_of(source, declared, since or {})
        self.views = [view for family in self.families for view in family.views]
        # The fields that they read from an event.
        self.fields = frozenset().union(*(view.fields for view in self.views))

    def reading(self, field: str) -> Iterator[tuple[View, str]]:
        """The view and the name of each feature that is an aggregate of this field."""
        for family in self.families:
            for view, names in zip(family.views, family.names, strict=True):
                yield from ((view, name) for name, shape in zip(names, family.shapes, strict=True) if shape.of == field)

    def compute(self, events: EventBatch, cutoff: np.ndarray, history: History) -> dict[str, np.ndarray]:
        """Each feature for each event, from what was known before its cutoff.

        A value is NaN where the event lacks the entity. A feature is left out if every event does.
        """
        found: dict[str, np.ndarray] = {}
        for family in self.families:
            members = [
                (names, streams)
                for view, names in zip(family.views, family.names, strict=True)
                if view.concerns(events) and np.count_nonzero(streams := view.streams(events))
            ]
            if members:
                names, streams = zip(*members, strict=True)
                values = _family_values(family, np.concatenate(streams), events, cutoff, history)
                for member, own_names in enumerate(names):
                    rows = slice(member * len(events), (member + 1) * len(events))
                    found.update(zip(own_names, [column[rows] for column in values], strict=True))
        return found


def _family_values(
    family: Family, streams: np.ndarray, events: EventBatch, cutoff: np.ndarray, history: History
) -> list[np.ndarray]:
    """A column for each shape. `streams` has each event's stream in one view, then in the next, and so on."""
    rows = (asked := streams.nonzero()[0]) % len(events)
    questions = Questions(history.groups(family, streams[asked]), events.time[rows], cutoff[rows])
    own_tags = tags_of(events.keys(family.layout.distinct)[rows]) if family.layout.distinct else rows
    columns = list(map(_Answers(family, history, questions, own_tags).of, family.shapes, family.window_places))
    if len(asked) == len(streams):
        return columns
    spread = [np.full((len(streams), *column.shape[1:]), np.nan, column.dtype) for column in columns]
    for whole, column in zip(spread, columns, strict=True):
        whole[asked] = column
    return spread
