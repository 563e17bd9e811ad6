"""Converts streams when their source's unit changes, as it does with a model in another currency."""

import math
import zlib
from collections.abc import Iterable, Sequence

import numpy as np

from fourtell.feature_store.event_rows import load_events
from fourtell.feature_store.events import Event
from fourtell.feature_store.pages import Page, Pages
from fourtell.feature_store.sources import Source
from fourtell.feature_store.tree import Tree
from fourtell.feature_store.views import View

# A stream of up to this many records is converted by the first batch that reads it. Of all its longer streams
# together, a batch that writes converts only so many.
_CONVERTED_WHOLE, _CONVERTED_IN_A_BATCH = 2000, 5000


def unit_of(source: Source, view: View) -> int:
    """As a page has it."""
    return zlib.crc32(source.unit.encode()) if source.converted_field in view.layout.number_fields else 0


class Conversion:
    def __init__(self, source: Source, pages: Pages, unwritten: Sequence[Event], *, is_limited: bool) -> None:
        """`unwritten` are the events that are in the pages, and not yet in the database."""
        self._source, self._pages, self._unwritten = source, pages, unwritten
        self._allowance = _CONVERTED_IN_A_BATCH if is_limited else math.inf

    def convert(self, view: View, keys: Iterable[int]) -> dict[int, Page]:
        """Gives the loaded roots that were in another unit. Those that it could not finish still are."""
        if not (unit := unit_of(self._source, view)):
            return {}
        loaded = self._pages.loaded
        roots = {key: loaded[key] for key in loaded.keys() & keys if loaded[key].unit != unit and loaded[key]}
        for root in roots.values():
            tree = Tree(view, self._pages)
            if tree.size(root) <= _CONVERTED_WHOLE:
                tree.convert(root, unit, self._from_events, math.inf)
            elif self._allowance > 0:
                self._allowance = tree.convert(root, unit, self._from_events, self._allowance)
        return roots

    def _from_events(self, records: np.ndarray) -> bytes:
        if not len(records):
            return b""
        ids, field, records = records["event"].tolist(), self._source.converted_field, records.copy()
        wanted = set(ids)
        events = [*load_events(self._pages.connection, ids).values(), *(e for e in self._unwritten if e.id in wanted)]
        values = dict(zip((event.id for event in events), self._source.column(events, field), strict=True))
        records[f"field {field}"] = [values.get(key, np.nan) for key in ids]
        return records.tobytes()
