"""The pages of the streams: their bytes, and one transaction's copies of them."""

import itertools
import random
import struct
from collections.abc import Collection, Container, Iterable
from dataclasses import dataclass

import numpy as np
import sqlalchemy as sa

from fourtell.db.bulk import Query, among, insert_rows
from fourtell.feature_store import tables
from fourtell.feature_store.events import Stale
from fourtell.feature_store.views import View

# The unit, the revision, the latest known time, and the lengths of the children and of the digest.
_HEADER = struct.Struct("<IIqII")
# Consecutive ids pack a table more tightly than random ones. Each process starts at its own random place.
_new_ids = itertools.count(random.SystemRandom().getrandbits(62))

_CONTENTS = Query(sa.select(*tables.pages.c["page", "content"]).where(among(tables.pages.c.page)))
_WITH_PENDING = Query(
    sa.union_all(
        sa.select(*tables.pages.c["page", "content"], sa.null()).where(among(tables.pages.c.page)),
        sa.select(*tables.pending.c["page", "content", "writer"]).where(among(tables.pending.c.page)),
    )
)
_DELETE = Query(tables.pages.delete().where(among(tables.pages.c.page)))
_REPLACE = "ON CONFLICT (page) DO UPDATE SET content = excluded.content"


@dataclass(slots=True)
class Page:
    """A node of a stream's tree. The three arrays are kept as bytes, so that most pages are never taken apart."""

    # Raw records, in the order of their arrival.
    records: bytes = b""
    # A summary of each child, in the order of their times.
    children: bytes = b""
    # `RecordLayout.digest` of all the records below it.
    digest: bytes = b""
    # A hash of the unit of all the values in and below it. 0 if they have none, or several.
    unit: int = 0
    # For a root: the latest known time in its stream.
    latest_known: int = 0
    revision: int = 0

    def __bool__(self) -> bool:
        return bool(self.records or self.children)

    def add(self, records: bytes, unit: int) -> None:
        self.unit = unit if unit == self.unit or not self else 0
        self.records += records

    @classmethod
    def decode(cls, content: bytes) -> "Page":
        if not content:
            return cls()
        unit, revision, latest_known, children, digest = _HEADER.unpack_from(content)
        middle = (start := _HEADER.size) + children
        end = middle + digest
        return cls(content[end:], content[start:middle], content[middle:end], unit, latest_known, revision)

    def encode(self) -> bytes:
        header = _HEADER.pack(self.unit, self.revision, self.latest_known, len(self.children), len(self.digest))
        return b"".join((header, self.children, self.digest, self.records))


def joined(parts: Collection[bytes], dtype: np.dtype) -> tuple[np.ndarray, np.ndarray]:
    """Several pages' arrays as one, and the length of each."""
    sizes = np.fromiter(map(len, parts), np.int64, len(parts)) // dtype.itemsize
    return np.frombuffer(b"".join(parts), dtype), sizes


class Pages:
    """The pages that one transaction has read, and those that it will write."""

    def __init__(self, connection: sa.Connection) -> None:
        self.connection = connection
        # A stream with no record has no root, as most streams of flags do not.
        self.loaded: dict[int, Page] = {}
        self._roots_sought: set[int] = set()
        # By root: the writers of the rows of `feature_pending` that were added to it.
        self.pending: dict[int, list[int]] = {}
        self._changed: dict[int, tuple[View, int | None]] = {}
        self._deleted: set[int] = set()

    def load_roots(self, keys: set[int]) -> None:
        if not (missing := sorted(keys - self._roots_sought)):
            return
        self._roots_sought |= keys
        if self.connection.dialect.name == "sqlite":
            self._load(missing)
            return
        # One statement, so that records which are being moved into a root are seen exactly once.
        rows = _WITH_PENDING.rows(self.connection, keys=missing)
        self.loaded |= {key: Page.decode(content) for key, content, writer in rows if writer is None}
        for key, content, writer in rows:
            if writer is not None:
                self.pending.setdefault(key, []).append(writer)
                self.root(key).add((waiting := Page.decode(content)).records, waiting.unit)

    def root(self, key: int) -> Page:
        """Of a stream that has been sought. An empty one is made if there is none."""
        if key not in self.loaded:
            self.loaded[key] = Page()
        return self.loaded[key]

    def _load(self, keys: list[int]) -> None:
        for key, content in _CONTENTS.rows(self.connection, keys=keys) if keys else ():
            self.loaded[key] = Page.decode(content)

    def children(self, summaries: np.ndarray) -> list[Page]:
        keys = summaries["page"].tolist()
        self._load([key for key in keys if key not in self.loaded])
        found = [self.loaded.get(key) or Page() for key in keys]
        # A stream that is read without a lock may be written between the reads of a parent and its child.
        if [page.revision for page in found] != summaries["revision"].tolist():
            raise Stale
        return found

    def save(self, view: View, page: Page, key: int | None = None, owner: int | None = None) -> int:
        """Gives the page's key, which is new unless one is given."""
        key = next(_new_ids) if key is None else key
        page.revision = page.revision % 0xFFFF_FFFF + 1
        self.loaded[key], self._changed[key] = page, (view, owner)
        return key

    def discard(self, views: Container[View]) -> None:
        """Leaves the changes to these views' pages unwritten."""
        self._changed = {key: change for key, change in self._changed.items() if change[0] not in views}

    def delete(self, keys: Iterable[int]) -> None:
        for key in keys:
            self._changed.pop(key, None)
            self._deleted.add(key)

    def write(self) -> None:
        rows = [
            {
                "page": key,
                "owner": owner,
                "declared_view": view.id if view.since else None,
                "content": self.loaded[key].encode(),
            }
            for key, (view, owner) in sorted(self._changed.items())
        ]
        insert_rows(self.connection, tables.pages, rows, _REPLACE)
        if deleted := self._deleted - self._changed.keys():
            _DELETE.run(self.connection, keys=sorted(deleted))
        self._changed, self._deleted = {}, set()
