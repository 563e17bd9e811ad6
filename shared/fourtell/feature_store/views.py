"""Views: how events become the fixed-width records that features are computed from.

Features with the same entity, filter and flag share a view. One entity's records in a view are a stream.
"""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from fourtell.conditions.condition import Condition, Result
from fourtell.conditions.expression import Vocabulary
from fourtell.conditions.values import ATTRIBUTE
from fourtell.feature_store.events import EventBatch, key_of
from fourtell.feature_store.features import MOST_DISTINCT

_LARGEST_VALUE = 1e10
# A stream's key differs from its entity's only in these bits, so that an entity's streams are stored side by side.
_STREAM_BITS = 2**40 - 1
# The columns of a view's totals. A view that sums no field has only the first.
EVENTS, VALUES, THOUSANDTHS = range(3)


@dataclass(frozen=True)
class RecordLayout:
    """What a view's records hold."""

    # The field that is summed, and the field or kind of entity whose different values are counted.
    summed: str = ""
    distinct: str = ""
    # How many of the latest records are read, and which of their fields.
    recent: int = 0
    recent_fields: tuple[str, ...] = ()
    # Whether a record is a change of a flag, rather than an event.
    signed: bool = False
    daily: bool = False
    # Whether only the first event is read, so that later ones need not be kept.
    first_only: bool = False

    @cached_property
    def number_fields(self) -> tuple[str, ...]:
        return tuple(sorted({self.summed, *self.recent_fields} - {"", "time"}))

    @cached_property
    def record(self) -> np.dtype:
        columns = [("event", "<i8"), ("time", "<i8"), ("known", "<i8")]
        columns += [("arrival", "<i8")] * bool(self.recent_fields)
        columns += [(f"field {name}", "<f8") for name in self.number_fields]
        return np.dtype(columns + [("tag", "<u4")] * bool(self.distinct) + [("change", "i1")] * self.signed)

    @cached_property
    def summary(self) -> np.dtype:
        """Of a page, in its parent: its ranges of time and of known time, and its totals."""
        ranges = [(name, "<i8") for name in ("page", "first", "last", "first_known", "last_known")]
        totals = ("totals", "<i8", (3 if self.summed else 1,))
        return np.dtype([*ranges, totals, ("records", "<u4"), ("revision", "<u4")])

    @property
    def has_digest(self) -> bool:
        return bool(self.recent or self.distinct or self.first_only)

    def totals(self, records: np.ndarray) -> np.ndarray:
        """[record, column]: what each record adds."""
        totals = np.empty((len(records), 3 if self.summed else 1), np.int64)
        totals[:, EVENTS] = 1
        if self.summed:
            values = records[f"field {self.summed}"]
            totals[:, VALUES] = known = values == values
            totals[:, THOUSANDTHS] = np.rint(np.where(known, values, 0).clip(-_LARGEST_VALUE, _LARGEST_VALUE) * 1000)
        return totals * records["change"][:, None] if self.signed else totals

    def in_order(self, records: np.ndarray) -> np.ndarray:
        ties = (records["arrival"],) if self.recent_fields else ()
        return records.take(np.lexsort((*ties, records["known"], records["time"])))

    def digest(self, records: np.ndarray) -> np.ndarray:
        """The few of `records` that give the same first, latest and distinct values to a question that sees all."""
        records = self.in_order(records)
        kept = np.arange(len(records)) >= len(records) - self.recent
        kept[:1] |= self.first_only
        if self.distinct:
            tags, from_the_end = np.unique(records["tag"][::-1], return_index=True)
            # One more than the limit, since the asking event's own value may be among them.
            kept[-1 - np.sort(from_the_end[tags != 0])[: MOST_DISTINCT + 1]] = True
        return records[kept]


def _mixed(keys: np.ndarray) -> np.ndarray:
    """Unrelated keys for related ones, as SplitMix64 makes them. Products wrap around."""
    bits = (keys ^ keys >> 30) * -0x40A7_B892_E31B_1A47
    return bits ^ bits >> 27


def tags_of(keys: np.ndarray) -> np.ndarray:
    return keys & 0xFFFF_FFFF


@dataclass(frozen=True)
class View:
    source: str
    entity: str
    layout: RecordLayout
    # With this, a stream is of a pair: the entity and a value of this field or kind.
    paired_with: str = ""
    where: str = ""
    flag: str = ""
    # The version of the declared features that brought it in. 0 is for a signal's own.
    since: int = 0
    # Whether it is only an index, of the events that no view with features lists under the entity.
    is_index: bool = False
    vocabulary: Vocabulary = field(default_factory=Vocabulary, compare=False)

    @cached_property
    def _condition(self) -> Condition:
        return Condition(self.where, self.vocabulary)

    @cached_property
    def id(self) -> int:
        """Stored keys depend on this, so what goes into it must never change."""
        layout = self.layout
        parts = (self.source, self.entity, self.paired_with, self.where, self.flag, self.since, self.is_index)
        shape = (layout.summed, layout.distinct, layout.recent, *layout.recent_fields, layout.daily, layout.first_only)
        return key_of(*map(str, (*parts, *shape)))

    @property
    def lists_every_event(self) -> bool:
        return not (self.where or self.flag or self.layout.first_only or self.since)

    @cached_property
    def fields(self) -> frozenset[str]:
        """The fields that it reads from an event."""
        known = (*self.vocabulary.numbers, *self.vocabulary.texts)
        # Either of these may be a kind of entity instead.
        hashed = [
            name for name in (self.layout.distinct, self.paired_with) if name in known or name.startswith(ATTRIBUTE)
        ]
        return frozenset({*self.layout.number_fields, *hashed, *(self._condition.fields if self.where else ())})

    def streams(self, events: EventBatch) -> np.ndarray:
        """The key of each event's stream, or 0 if it has none."""
        if self.id not in events.streams:
            keys = events.entities[self.entity]
            if self.paired_with:
                others = events.keys(self.paired_with)
                keys = np.where(np.logical_and(keys, others), keys ^ _mixed(others) & _STREAM_BITS, 0)
            events.streams[self.id] = self.streams_of(keys)
        return events.streams[self.id]

    def streams_of(self, keys: np.ndarray) -> np.ndarray:
        return np.where(keys, keys ^ (self.id & _STREAM_BITS), 0)

    def records(self, events: EventBatch, included: np.ndarray | None) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The stream of each record, the records, and the row of each. Only `included` events give any."""
        streams = self.streams(events)
        wanted = streams != 0 if included is None else (streams != 0) & included
        if self.where:
            wanted &= self._condition.evaluate(events.values, len(events)) == Result.HOLDS
        if self.flag:
            changes = events.flags[self.flag]
            rows = changes.row[kept := wanted[changes.row]]
        else:
            rows = wanted.nonzero()[0]
        records = np.empty(len(rows), self.layout.record)
        records["event"] = rows if events.id is None else events.id[rows]
        records["time"] = events.time[rows]
        if self.flag:
            records["known"], records["change"] = changes.known_time[kept], changes.change[kept]
        else:
            records["known"] = events.known_time[rows]
        if self.layout.recent_fields:
            records["arrival"] = rows if events.arrival is None else events.arrival[rows]
        for name in self.layout.number_fields:
            records[f"field {name}"] = events.numbers(name)[rows]
        if self.layout.distinct:
            records["tag"] = tags_of(events.keys(self.layout.distinct)[rows])
        return streams[rows], records, rows

    def concerns(self, events: EventBatch) -> bool:
        """Whether some of the events may have a stream in it."""
        other = self.paired_with
        return self.entity in events.entities and (not other or other in events.entities or other in events.fields)

    def has_records_of(self, events: EventBatch) -> bool:
        return self.concerns(events) and (not self.flag or self.flag in events.flags)
