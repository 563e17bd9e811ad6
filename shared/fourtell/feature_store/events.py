"""Events: one at a time as they are stored, and as columns for computing."""

import hashlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np

from fourtell.conditions.values import as_numbers, as_text


class Stale(Exception):
    """What a transaction read has been changed by another. It must be rolled back and begun again."""


@dataclass(slots=True)
class Event:
    # Like each entity's key, a 64-bit hash that covers the namespace. No key is 0.
    id: int
    namespace: str
    time: int
    known_time: int
    # Keys by kind of entity.
    entities: dict[str, int]
    # JSON values.
    fields: dict[str, Any]
    # Facts that are learned later and may be revoked. For each, the known times at which it was raised,
    # lowered, raised again and so on.
    flags: dict[str, list[int]] = field(default_factory=dict)
    # False for an event that no feature counts. It is still found, and erased, through its entities.
    counted: bool = True
    # The store sets these. The first orders events whose time and known time are both equal.
    arrival: int = 0
    version: int = 0


@dataclass(frozen=True)
class FlagChanges:
    """Each time that a flag was raised (+1) or lowered (-1) on a row of an EventBatch."""

    row: np.ndarray
    known_time: np.ndarray
    change: np.ndarray

    @classmethod
    def from_times(cls, times: Sequence[Sequence[int]]) -> "FlagChanges":
        """`times` has each row's list, as in `Event.flags`."""
        changes = [(row, time, -1 if n % 2 else 1) for row, each in enumerate(times) for n, time in enumerate(each)]
        return cls(*np.array(changes, np.int64).reshape(-1, 3).T)

    def among(self, rows: np.ndarray) -> "FlagChanges":
        """Those on `rows`, which ascend, numbered by their place in `rows`."""
        keep = np.isin(self.row, rows)
        return FlagChanges(np.searchsorted(rows, self.row[keep]), self.known_time[keep], self.change[keep])


@dataclass(frozen=True)
class EventBatch:
    time: np.ndarray
    known_time: np.ndarray
    # Keys by kind, with 0 where an event has no such entity.
    entities: Mapping[str, np.ndarray]
    # Floats with NaN, or objects with None, where an event has no value.
    fields: Mapping[str, np.ndarray] = field(default_factory=dict)
    flags: Mapping[str, FlagChanges] = field(default_factory=dict)
    # These three are for stored events. Omitted, every event counts, and row order breaks ties.
    id: np.ndarray | None = None
    arrival: np.ndarray | None = None
    counted: np.ndarray | None = None
    # Each view's stream keys, by the view's id, once they have been computed.
    streams: dict[int, np.ndarray] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def of(cls, events: Sequence[Event], fields: Mapping[str, np.ndarray]) -> "EventBatch":
        numbers = [(event.time, event.known_time, event.id, event.arrival, event.counted) for event in events]
        time, known_time, ids, arrival, counted = np.array(numbers, np.int64).reshape(-1, 5).T
        flags = {
            flag: FlagChanges.from_times([event.flags.get(flag, ()) for event in events])
            for flag in set().union(*(event.flags for event in events))
        }
        entities = entity_columns([event.entities for event in events])
        return cls(time, known_time, entities, fields, flags, ids, arrival, counted.astype(bool))

    def __len__(self) -> int:
        return len(self.time)

    def take(self, rows: slice) -> "EventBatch":
        """Some rows, to ask questions with. Flags are left behind."""
        entities = {kind: keys[rows] for kind, keys in self.entities.items()}
        fields = {name: values[rows] for name, values in self.fields.items()}
        return EventBatch(self.time[rows], self.known_time[rows], entities, fields)

    def values(self, name: str) -> np.ndarray:
        return self.fields[name] if name in self.fields else np.full(len(self), np.nan)

    def numbers(self, name: str) -> np.ndarray:
        return as_numbers(self.values(name))

    def keys(self, name: str) -> np.ndarray:
        """The keys of a kind of entity, or else a hash of each value of a field. 0 where there is none."""
        if name in self.entities:
            return self.entities[name]
        if name not in self.fields:
            return np.zeros(len(self), np.int64)
        return np.array([_key_of_value(value) for value in self.fields[name].tolist()], np.int64)


def entity_columns(entities: Collection[Mapping[str, int]]) -> dict[str, np.ndarray]:
    kinds = set().union(*entities)
    return {kind: np.array([each.get(kind, 0) for each in entities], np.int64) for kind in kinds}


def key_of(*parts: str) -> int:
    """A 64-bit hash, for an entity or an event whose id is no secret."""
    digest = hashlib.blake2b("\0".join(parts).encode(errors="replace"), digest_size=8).digest()
    return int.from_bytes(digest, signed=True)


@lru_cache(4096, typed=True)
def _key_of_value(value: Any) -> int:
    text = "" if value is None or value != value else as_text(value)
    return key_of(text) if text else 0
