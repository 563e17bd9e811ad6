"""One transaction's copies of the streams' root pages, with the records that it is adding to them."""

import random
import struct
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import sqlalchemy as sa

from fourtell.db.bulk import insert_rows
from fourtell.db.database import lock, try_lock
from fourtell.feature_store import tables
from fourtell.feature_store.events import Event
from fourtell.feature_store.pages import Page, Pages
from fourtell.feature_store.sources import Source
from fourtell.feature_store.tree import Tree
from fourtell.feature_store.units import Conversion, unit_of
from fourtell.feature_store.views import View

# How every record begins: its event, time and known time.
_RECORD_START = struct.Struct("<qqq")
_DELETE_PENDING = tables.pending.delete().filter_by(page=sa.bindparam("key"), writer=sa.bindparam("by"))
# Locks each row that exists without writing to it, and adds an empty root for each that does not.
_LOCK_ROWS = "ON CONFLICT (page) DO UPDATE SET content = excluded.content WHERE false"


@dataclass(slots=True)
class _Change:
    view: View
    owner: int | None
    added: bytes = b""
    was_converted: bool = False


class Roots:
    def __init__(self, connection: sa.Connection, source: Source) -> None:
        self.pages, self._source = Pages(connection), source
        self._changes: dict[int, _Change] = {}
        self._has_shared_lock = connection.dialect.name == "sqlite"

    def __getitem__(self, key: int) -> Page:
        return self.pages.root(key)

    def lock(self, keys: Iterable[int]) -> None:
        """On SQLite a writer is already alone."""
        if self.pages.connection.dialect.name != "sqlite":
            rows = [{"page": key, "content": b""} for key in sorted(keys)]
            insert_rows(self.pages.connection, tables.pages, rows, _LOCK_ROWS)

    def lock_unserialised(self) -> None:
        """Waits for the one lock under which the streams of all other kinds are written."""
        lock(self.pages.connection, f"{self._source.name} streams")
        self._has_shared_lock = True

    def load(self, *streams: Iterable[int]) -> None:
        self.pages.load_roots(set().union(*streams))

    def convert(
        self, streams: Iterable[tuple[View, list[int]]], unwritten: Sequence[Event] = (), *, is_limited: bool
    ) -> list[int]:
        """Puts loaded streams into the source's unit. Gives those that are too long to finish in one batch."""
        conversion, unfinished = Conversion(self._source, self.pages, unwritten, is_limited=is_limited), []
        for view, keys in streams:
            for key, root in conversion.convert(view, keys).items():
                self._changes.setdefault(key, _Change(view, None)).was_converted = True
                if root.unit != unit_of(self._source, view):
                    unfinished.append(key)
        return unfinished

    def append(self, view: View, streams: list[int], records: np.ndarray, owners: list[int] | None) -> None:
        """Their roots must have been loaded."""
        unit, size, known = unit_of(self._source, view), records.itemsize, records["known"].tolist()
        contents, rows_of = records.view(f"V{size}").tolist(), defaultdict(list)
        for row, key in enumerate(streams):
            rows_of[key].append(row)
        for key, rows in rows_of.items():
            root, own = self.pages.root(key), map(contents.__getitem__, rows)
            if added := _new_firsts(root.records, own, size) if view.layout.first_only else b"".join(own):
                self._changes.setdefault(key, _Change(view, owners[rows[0]] if owners else None)).added += added
                root.add(added, unit)
                root.latest_known = max(root.latest_known, *map(known.__getitem__, rows))

    def remove(self, view: View, key: int, events: np.ndarray, times: np.ndarray, owner: int | None) -> bool:
        """Says whether the stream had any of the events."""
        self._changes.setdefault(key, _Change(view, owner))
        return Tree(view, self.pages, owner).remove(self[key], events, np.sort(times))

    def write(self) -> None:
        changes, self._changes = self._changes, {}
        if not self._has_shared_lock:
            serialised = self._source.serialised
            self._write_unserialised({key: each for key, each in changes.items() if each.view.entity not in serialised})
            changes = {key: change for key, change in changes.items() if change.view.entity in serialised}
        moved = []
        for key, change in changes.items():
            root, view = self[key], change.view
            if root:
                if Tree.is_full(view, root):
                    Tree(view, self.pages, change.owner).settle(root, is_root=True)
                self.pages.save(view, root, key, change.owner)
            else:
                self.pages.delete([key])
            if key in self.pages.pending:
                moved += [{"key": key, "by": writer} for writer in self.pages.pending.pop(key)]
        self.pages.write()
        if moved:
            self.pages.connection.execute(_DELETE_PENDING, moved)

    def _write_unserialised(self, changes: dict[int, _Change]) -> None:
        """Never waits: if another replica is writing such streams, the records are left for the next writer."""
        connection = self.pages.connection
        if not changes:
            return
        # They were read, and perhaps converted, without the lock, and may have changed since.
        self.pages.discard({change.view for change in changes.values() if change.was_converted})
        if not try_lock(connection, f"{self._source.name} streams"):
            writer = random.SystemRandom().getrandbits(63)
            rows = [
                {
                    "page": key,
                    "writer": writer,
                    "content": Page(change.added, unit=unit_of(self._source, change.view)).encode(),
                }
                for key, change in changes.items()
                if change.added
            ]
            insert_rows(connection, tables.pending, rows)
            return
        fresh = Roots(connection, self._source)
        fresh.load(changes)
        fresh.convert([(each.view, [key]) for key, each in changes.items() if each.was_converted], is_limited=True)
        for key, change in changes.items():
            fresh[key].add(change.added, unit_of(self._source, change.view))
        fresh._changes, fresh._has_shared_lock = changes, True
        fresh.write()


def _new_firsts(kept: bytes, records: Iterable[bytes], size: int) -> bytes:
    """Leaves out each record that the last two kept both come before. Two, since a read may leave one event out."""
    added = b""
    for record in records:
        if len(kept) >= 2 * size:
            _, time, known = _RECORD_START.unpack_from(record)
            _, one_time, one_known = _RECORD_START.unpack_from(kept, -size)
            _, other_time, other_known = _RECORD_START.unpack_from(kept, -2 * size)
            if one_time <= time >= other_time and one_known <= known >= other_known:
                continue
        kept, added = kept[-size:] + record, added + record
    return added
