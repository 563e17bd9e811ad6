"""One transaction's copies of the streams' head pages, with the records that it is adding to them."""

import random
import struct
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import sqlalchemy as sa

from fourtell.db.bulk import insert_rows
from fourtell.db.database import lock, try_lock
from fourtell.feature_store import tables
from fourtell.feature_store.pages import Page, Pages
from fourtell.feature_store.sources import Source
from fourtell.feature_store.tree import Tree
from fourtell.feature_store.views import View

# How every record begins: its event, time and known time.
_RECORD_START = struct.Struct("<qqq")
_DELETE_PENDING = tables.pending.delete().filter_by(page=sa.bindparam("key"), writer=sa.bindparam("by"))
# Locks each row that exists without writing to it, and adds an empty head for each that does not.
_LOCK_ROWS = "ON CONFLICT (page) DO UPDATE SET content = excluded.content WHERE false"


@dataclass(slots=True)
class _Change:
    view: View
    owner: int | None
    added: bytes = b""


class Heads:
    def __init__(self, connection: sa.Connection, source: Source, records_of: Callable[[View, list[int]], bytes]):
        """`records_of` makes a view's records again from the stored events that have these ids."""
        self.pages, self._source, self._records_of = Pages(connection), source, records_of
        self._changes: dict[int, _Change] = {}
        # By head: the pages that it no longer needs, since its stream was made again in another unit.
        self._replaced: dict[int, list[int]] = {}
        self._has_shared_lock = connection.dialect.name == "sqlite"

    def __getitem__(self, key: int) -> Page:
        return self.pages.loaded[key]

    def lock(self, keys: Iterable[int]) -> None:
        """On SQLite a writer is already alone."""
        if self.pages.connection.dialect.name != "sqlite":
            rows = [{"page": key, "content": b""} for key in sorted(keys)]
            insert_rows(self.pages.connection, tables.pages, rows, _LOCK_ROWS)

    def lock_unserialised(self) -> None:
        """Waits for the one lock under which the streams of all other kinds are written."""
        lock(self.pages.connection, f"{self._source.name} streams")
        self._has_shared_lock = True

    def _unit(self, view: View) -> int:
        return zlib.crc32(self._source.unit.encode()) if self._source.converted_field in view.fields else 0

    def load(self, streams: Sequence[tuple[View, Iterable[int]]]) -> None:
        views = {key: view for view, keys in streams for key in keys}
        views.pop(0, None)
        units, loaded, pending = (
            {id(view): self._unit(view) for view, _ in streams},
            self.pages.loaded,
            self.pages.pending,
        )
        for key in self.pages.load_heads(views):
            head, view = loaded[key], views[key]
            unit = units[id(view)]
            in_other_unit = head.unit != unit and bool(head)
            if key in pending:
                head.records += b"".join(page.records for page in pending[key].values())
                in_other_unit |= any(page.unit != unit for page in pending[key].values())
            if in_other_unit:
                records, self._replaced[key] = Tree(view, self.pages).everything(head)
                head.records = self._records_of(view, np.unique(records["event"]).tolist())
                head.children = head.digest = b""
            head.unit = unit

    def append(self, view: View, streams: list[int], records: np.ndarray, owners: list[int] | None) -> None:
        """Their heads must have been loaded."""
        content, size, loaded = records.tobytes(), records.dtype.itemsize, self.pages.loaded
        rows_of = defaultdict(list)
        for row, key in enumerate(streams):
            rows_of[key].append(row)
        known = records["known"].tolist()
        for key, rows in rows_of.items():
            head = loaded[key]
            if view.layout.first_only:
                added = _new_firsts(head.records, [content[row * size : (row + 1) * size] for row in rows], size)
            else:
                added = b"".join([content[row * size : (row + 1) * size] for row in rows])
            if added:
                change = self._changes.setdefault(key, _Change(view, (owners and owners[rows[0]]) or None))
                change.added += added
                head.records += added
                head.latest_known = max(head.latest_known, *[known[row] for row in rows])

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
            head, view = self[key], change.view
            if head:
                if Tree.is_full(view, head):
                    Tree(view, self.pages, change.owner).settle(head, is_head=True)
                self.pages.save(view, head, key, change.owner)
            else:
                self.pages.delete([key])
            if key in self._replaced:
                self.pages.delete(self._replaced.pop(key))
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
        if not try_lock(connection, f"{self._source.name} streams"):
            writer = random.SystemRandom().getrandbits(63)
            rows = [
                {"page": key, "writer": writer, "content": Page(change.added, unit=self[key].unit).encode()}
                for key, change in changes.items()
            ]
            insert_rows(connection, tables.pending, rows)
            return
        # They were read without the lock, and may have changed since.
        fresh = Heads(connection, self._source, self._records_of)
        fresh.load([(change.view, [key]) for key, change in changes.items()])
        for key, change in changes.items():
            fresh[key].records += change.added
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
