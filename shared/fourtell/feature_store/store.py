"""The way into one source's part of the feature store."""

from collections.abc import Callable, Sequence

import numpy as np
import sqlalchemy as sa

from fourtell.db.bulk import Query
from fourtell.db.database import Database, lock
from fourtell.feature_store import tables
from fourtell.feature_store.catalogue import Catalogue
from fourtell.feature_store.computing import FeatureSet
from fourtell.feature_store.event_rows import scan_events
from fourtell.feature_store.events import Event
from fourtell.feature_store.session import Session
from fourtell.feature_store.sources import Source
from fourtell.feature_store.versions import all_versions

# Events in one transaction of a long job, which live calls may have to wait for.
AT_ONCE = 500

_declared, _name = tables.declarations.c, sa.bindparam("name", type_=sa.Text)
_LATEST = sa.select(sa.func.max(_declared.version)).where(_declared.source == _name)
_STATE = Query(
    sa.select(
        _LATEST.scalar_subquery(),
        _LATEST.where(_declared.ready_time.is_not(None)).scalar_subquery(),
        sa.select(tables.write_counts.c.writes).where(tables.write_counts.c.source == _name).scalar_subquery(),
    )
)

# Deletes a signal's other rows about some events, in the transaction that deletes the events.
OnDelete = Callable[[Session, Sequence[Event]], None]


class FeatureStore:
    def __init__(self, source: Source) -> None:
        self.source = source
        self._cached: tuple[tuple[int, int], Catalogue] | None = None

    def reading(self, connection: sa.Connection) -> Session:
        return self._session(connection, is_writer=False)

    def _session(self, connection: sa.Connection, *, is_writer: bool) -> Session:
        """Reads the version of the declared features each time, so that a new one holds at once on every replica."""
        latest, ready, writes = (number or 0 for number in _STATE.rows(connection, name=self.source.name)[0])
        cached = self._cached
        if cached is None or cached[0] != (latest, ready):
            versions = all_versions(connection, self.source.name)
            readable, newest = (
                FeatureSet(self.source, versions[n].features, versions[n].since) for n in (ready, latest)
            )
            views = list(dict.fromkeys([*readable.views, *newest.views]))
            cached = self._cached = (latest, ready), Catalogue(self.source, latest, readable, views)
        return Session(connection, cached[1], writes, is_writer=is_writer)

    def writing(self, connection: sa.Connection) -> Session:
        """A new version of the declared features waits for this transaction, and so knows which events it lacks."""
        lock(connection, f"{self.source.name} features", shared=True)
        return self._session(connection, is_writer=True)

    def add(self, connection: sa.Connection, events: Sequence[Event]) -> None:
        """Stores those of `events` that are new. Raises Stale if another transaction stores one at the same time."""
        if not events:
            return
        session = self.writing(connection)
        session.lock([event.entities for event in events])
        stored = session.events(event.id for event in events)
        session.add(list({event.id: event for event in events if event.id not in stored}.values()))
        session.write()

    def features_as_of(
        self, connection: sa.Connection, events: Sequence[Event], left_out: Event | None = None
    ) -> dict[str, np.ndarray]:
        """What each of `events`, which are not stored, would have seen at its time and its known time."""
        session = self.reading(connection)
        batch = session.batch(events)
        return session.features(batch, batch.known_time + 1, left_out)

    def delete(self, database: Database, ids: Sequence[int], on_delete: OnDelete | None, *, keep_firsts: bool) -> int:
        """In short transactions. Gives the number of events that were there."""
        deleted = 0
        for start in range(0, len(ids), AT_ONCE):
            with database.writing() as connection:
                database.allow_long_transaction(connection)
                session = self.writing(connection)
                if events := list(session.locked_events(ids[start : start + AT_ONCE]).values()):
                    if on_delete:
                        on_delete(session, events)
                    session.delete(events, keep_firsts=keep_firsts)
                    session.write()
            deleted += len(events)
        return deleted

    def erase(self, database: Database, kind: str, key: int, on_delete: OnDelete | None = None) -> int:
        """Deletes every event of one entity, and takes them out of every other entity's features."""
        erased = 0
        while True:
            with database.reading() as connection:
                session = self.reading(connection)
                ids = [
                    *session.latest_events(kind, key, AT_ONCE),
                    *session.latest_events(kind, key, AT_ONCE, uncounted=True),
                ]
            if not (deleted := self.delete(database, sorted(set(ids)), on_delete, keep_firsts=False)):
                return erased
            erased += deleted

    def prune(self, database: Database, before: int) -> int:
        """Deletes the events that both happened and became known before a time."""
        with database.reading() as connection:
            old = scan_events(
                connection, self.source.name, tables.events.c.time < before, tables.events.c.known_time < before
            )
            ids = [event.id for events in old for event in events]
        return self.delete(database, ids, None, keep_firsts=True)
