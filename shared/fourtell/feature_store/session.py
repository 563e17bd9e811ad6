"""One transaction on a source's events and features.

Changes are made in memory, where later reads see them, and reach the database in `write`. On PostgreSQL locks
are taken in one order, so transactions cannot deadlock: the serialised entities, then events, then the lock of
all other streams.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import sqlalchemy as sa
from sqlalchemy.dialects import sqlite

from fourtell.core import now_micros
from fourtell.db.bulk import Query, among, in_chunks
from fourtell.feature_store import event_rows, tables
from fourtell.feature_store.catalogue import Catalogue
from fourtell.feature_store.events import Event, EventBatch, FlagChanges, Stale, entity_columns
from fourtell.feature_store.reading import LeftOut, StoredHistory
from fourtell.feature_store.roots import Roots
from fourtell.feature_store.tree import Tree
from fourtell.feature_store.views import View

_COUNT_WRITE = Query(
    sqlite.insert(tables.write_counts)
    .values(source=sa.bindparam("name"), writes=sa.bindparam("now"))
    .on_conflict_do_update(
        ["source"], set_={"writes": sa.bindparam("now")}, where=tables.write_counts.c.writes == sa.bindparam("then")
    )
)
_DELETE_OWNED = Query(tables.pages.delete().where(among(tables.pages.c.owner)))


class Session:
    def __init__(self, connection: sa.Connection, catalogue: Catalogue, writes: int, *, is_writer: bool) -> None:
        self._is_writer = is_writer
        self.catalogue, self._source, self._writes = catalogue, catalogue.source, writes
        self._roots = Roots(connection, self._source)
        self._added: list[Event] = []
        self._updated: dict[int, Event] = {}
        self._deleted: list[int] = []
        self._emptied: list[int] = []

    @property
    def connection(self) -> sa.Connection:
        return self._roots.pages.connection

    def batch(self, events: Sequence[Event]) -> EventBatch:
        return EventBatch.of(events, {name: self._source.column(events, name) for name in self.catalogue.fields})

    def lock(self, entities: Collection[Mapping[str, int]]) -> int:
        """Makes other writers of these serialised entities wait. Gives a known time after all of their events'."""
        keys = {
            key
            for kind, column in entity_columns(entities).items()
            if kind in self._source.serialised
            for key in self.catalogue.main_view(kind).streams_of(column).tolist()
            if key
        }
        self._roots.lock(keys)
        self._roots.load(keys)
        return max([now_micros(), *(self._roots[key].latest_known for key in keys)]) + 1

    def events(self, ids: Iterable[int], *, lock: bool = False) -> dict[int, Event]:
        return event_rows.load_events(self.connection, ids, lock=lock)

    def locked_events(self, ids: Collection[int]) -> dict[int, Event]:
        """Stored events, with their entities locked, ready to be changed or deleted."""
        self.lock([event.entities for event in self.events(ids).values()])
        return self.events(ids, lock=True)

    def add(self, events: Sequence[Event]) -> EventBatch:
        """Adds new events, whose entities must be locked, and gives them as a batch."""
        for arrival, event in enumerate(events, now_micros()):
            event.arrival, event.version = event.arrival or arrival, self.catalogue.version
        self._added += events
        batch = self.batch(events)
        assert batch.counted is not None
        views = [(view, batch.counted) for view in self.catalogue.views]
        for kind in batch.entities:
            if self.catalogue.main_view(kind).is_index:
                views.append((self.catalogue.index_view(kind), np.ones(len(batch), bool)))
            elif not batch.counted.all():
                views.append((self.catalogue.index_view(kind), ~batch.counted))
        self._index(batch, views)
        return batch

    def _index(self, batch: EventBatch, views: Iterable[tuple[View, np.ndarray]]) -> None:
        """Writes into each view the records of the events that are included for it."""
        parts = [(view, *view.records(batch, included)) for view, included in views if view.has_records_of(batch)]
        self._roots.load(*(streams.tolist() for _, streams, _, _ in parts))
        for view, streams, records, rows in parts:
            owners = self._owners(view, batch)
            self._roots.append(view, streams.tolist(), records, None if owners is None else owners[rows].tolist())

    def fill(self, events: Sequence[Event]) -> None:
        """Writes locked events into the views that were declared after they were stored."""
        counted, versions = _counted_and_versions(events)
        newer = (view for view in self.catalogue.views if view.since)
        views = [(view, counted & (versions < view.since)) for view in newer]
        self._index(self.batch(events), [(view, included) for view, included in views if included.any()])
        for event in events:
            event.version = self.catalogue.version
            self.update(event)

    def _owners(self, view: View, batch: EventBatch) -> np.ndarray | None:
        return self.catalogue.main_view(view.entity).streams(batch) if view.layout.first_only else None

    def update(self, event: Event) -> None:
        """Stores a change to fields that no feature reads."""
        self._updated[event.id] = event

    def set_flag(self, flag: str, changes: Sequence[tuple[Event, list[int]]]) -> None:
        """Gives locked events a new history of a flag. It may differ from the old one in any way."""
        events = [event for event, _ in changes]
        batch = self.batch(events)
        # The records to add undo the old changes and make the new ones.
        net = Counter[tuple[int, int]]()
        for row, (event, times) in enumerate(changes):
            for sign, history in ((-1, event.flags.get(flag, [])), (1, times)):
                for number, known_time in enumerate(history):
                    net[row, known_time] += -sign if number % 2 else sign
        difference = np.array([(*key, change) for key, change in net.items() if change], np.int64).reshape(-1, 3)
        batch = replace(batch, flags={flag: FlagChanges(*difference.T)})
        # A view that is still being filled takes an event's whole history when its turn comes.
        counted, versions = _counted_and_versions(events)
        flagged = (view for view in self.catalogue.views if view.flag == flag)
        self._index(batch, [(view, counted & (versions >= view.since)) for view in flagged])
        for event, times in changes:
            event.flags[flag] = times
            self.update(event)

    def delete(self, events: Sequence[Event], *, keep_firsts: bool = False) -> None:
        """Takes locked events out of every stream. With `keep_firsts`, what they were the first of stays seen."""
        batch, catalogue = self.batch(events), self.catalogue
        self._roots.lock_unserialised()
        views = [view for view in catalogue.views if view.concerns(batch)]
        views = [view for view in views if not (keep_firsts and view.layout.first_only)]
        views += map(catalogue.index_view, batch.entities)
        self._roots.load(*(view.streams(batch).tolist() for view in views))
        changed = [(view, self._remove(view, batch)) for view in views]
        for view, owners in changed:
            if view.layout.first_only:
                self._find_firsts_again(view, owners)
        main_streams = {key for kind in batch.entities for key in catalogue.main_view(kind).streams(batch).tolist()}
        self._emptied += [key for key in main_streams if key and not self._roots[key]]
        self._deleted += [event.id for event in events]

    def _remove(self, view: View, batch: EventBatch) -> dict[int, int | None]:
        """Gives the streams that changed, with their owners."""
        assert batch.id is not None
        rows_of, owners, changed = defaultdict(list), self._owners(view, batch), {}
        for row, key in enumerate(view.streams(batch).tolist()):
            rows_of[key].append(row)
        for key, rows in rows_of.items():
            # Locking may have left an empty root in the main view, which is deleted too.
            if key and (self._roots[key] or view == self.catalogue.main_view(view.entity)):
                owner = None if owners is None else int(owners[rows[0]])
                if self._roots.remove(view, key, batch.id[rows], batch.time[rows], owner):
                    changed[key] = owner
        return changed

    def _find_firsts_again(self, view: View, owners: Mapping[int, int | None]) -> None:
        """A stream of first events never held the later ones, of which one may now be the first."""
        tree = Tree(self.catalogue.main_view(view.entity), self._roots.pages)
        remaining = (tree.all_records(self._roots[owner]) for owner in set(owners.values()) if owner)
        for ids in in_chunks([key for records in remaining for key in records["event"].tolist()]):
            batch = self.batch(list(self.events(ids).values()))
            self._index(batch, [(view, np.isin(view.streams(batch), list(owners)))])

    def features(self, batch: EventBatch, cutoff: np.ndarray, left_out: Event | None = None) -> dict[str, np.ndarray]:
        """Each feature for each of `batch`, as of its time, from what was known before its cutoff.

        A writer must have locked the batch's entities, since it stores what it converts into the source's unit.
        """
        features = self.catalogue.features
        streams = [(view, view.streams(batch).tolist()) for view in features.views if view.concerns(batch)]
        self._roots.load(*(keys for _, keys in streams))
        unconverted = self._roots.convert(streams, self._added, is_limited=self._is_writer)
        history = StoredHistory(self._roots.pages, LeftOut(left_out.id, left_out.time) if left_out else None)
        found = features.compute(batch, cutoff, history)
        for view, name in features.reading(self._source.converted_field) if unconverted else ():
            if name in found:
                found[name][np.isin(view.streams(batch), unconverted)] = np.nan
        return found

    def latest_events(self, kind: str, key: int, count: int, *, uncounted: bool = False) -> list[int]:
        """The ids of an entity's latest events, newest first; or those of its latest that no feature counts."""
        view = self.catalogue.index_view(kind) if uncounted else self.catalogue.main_view(kind)
        self._roots.load(streams := view.streams_of(np.array([key])).tolist())
        return Tree(view, self._roots.pages).latest(self._roots[streams[0]], count)["event"][::-1].tolist()

    def write(self, connection: sa.Connection | None = None) -> None:
        """On SQLite, `connection` may be a writing transaction that began after this session's reads.

        Raises Stale if the source has been written since, or if another transaction has added one of the events.
        """
        self._roots.pages.connection = connection = connection or self.connection
        if connection.dialect.name == "sqlite":
            if not _COUNT_WRITE.run(connection, name=self._source.name, then=self._writes, now=self._writes + 1):
                raise Stale
            self._writes += 1
        event_rows.insert_events(connection, self._source.name, self._added)
        event_rows.update_events(connection, self._updated.values())
        self._roots.write()
        if self._deleted:
            event_rows.delete_events(connection, self._deleted)
            _DELETE_OWNED.run(connection, keys=self._emptied)
        self._added, self._updated, self._deleted, self._emptied = [], {}, [], []


def _counted_and_versions(events: Sequence[Event]) -> tuple[np.ndarray, np.ndarray]:
    return np.array([event.counted for event in events], bool), np.array([event.version for event in events], int)
