"""Puts a new version of the declared features in force, beside live traffic.

From the moment that a version is stored, every writer also writes its new views. The older events are then
written into them in short transactions, and only then can the new features be read.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from fourtell.core import now_micros
from fourtell.db.bulk import delete_rows
from fourtell.db.database import Database, lock
from fourtell.errors import Conflict, InvalidInput
from fourtell.feature_store import tables
from fourtell.feature_store.computing import FeatureSet
from fourtell.feature_store.declarations import Declaration, check_declarations
from fourtell.feature_store.families import declared_view_id
from fourtell.feature_store.sources import Source
from fourtell.feature_store.store import AT_ONCE, FeatureStore
from fourtell.feature_store.versions import Version, all_versions, in_force
from fourtell.progress import note, progress


@dataclass(frozen=True)
class Applied:
    version: int
    events_filled: int


def _check_change(source: Source, versions: Sequence[Version], declarations: Sequence[Declaration]) -> None:
    meanings = {feature.name: feature for version in versions if version.is_ready for feature in version.features}
    for declared in declarations:
        if meanings.get(declared.name, declared.feature) != declared.feature:
            # Stored decisions and bundles read features by name.
            raise InvalidInput(f"{declared.name} has had another definition, and a name keeps its meaning: rename it")
    withdrawn = in_force(versions).since.keys() - {declared.name for declared in declarations}
    for name, reader in source.readers().items() if withdrawn else ():
        if name in withdrawn:
            raise InvalidInput(f"the file leaves out {name}, which {reader} reads")


def _wait_for_writers(connection: sa.Connection, store: FeatureStore) -> None:
    """Every writer that commits after this transaction has seen what it changes."""
    lock(connection, f"{store.source.name} features")
    store.reading(connection).write()


def _stored_version(database: Database, store: FeatureStore, declarations: Sequence[Declaration]) -> Version:
    source = store.source
    with database.writing() as connection:
        _wait_for_writers(connection, store)
        versions = all_versions(connection, source.name)
        if list(versions[-1].declarations) == list(declarations):
            return versions[-1]
        current, number = in_force(versions), len(versions)
        filled = {declared_view_id(source, feature): current.since[feature.name] for feature in current.features}
        since = {each.name: filled.get(declared_view_id(source, each.feature), number) for each in declarations}
        row = {"source": source.name, "version": number, "since": since, "create_time": now_micros()}
        features = [declared.model_dump(exclude_defaults=True) for declared in declarations]
        connection.execute(tables.declarations.insert(), row | {"features": features})
    return Version(number, declarations, since, is_ready=False)


def _fill(database: Database, store: FeatureStore, version: Version) -> int:
    events = tables.events.c
    older = sa.select(events.event).where(events.source == store.source.name, events.version < version.number)
    with database.reading() as connection:
        ids = connection.scalars(older.order_by(events.time, events.arrival)).all()
    kinds: set[str] = set()
    for start in progress(range(0, len(ids), AT_ONCE), "Filling"):
        with database.writing() as connection:
            session = store.writing(connection)
            session.fill(found := list(session.locked_events(ids[start : start + AT_ONCE]).values()))
            session.write()
        kinds = kinds.union(*(event.entities for event in found))
    for kind in sorted({declared.entity for declared in version.declarations} - kinds) if ids else ():
        note(f"Warning: no event that was read has an entity of the kind `{kind}`")
    return len(ids)


def _publish(database: Database, store: FeatureStore, version: Version) -> None:
    source = store.source
    with database.writing() as connection:
        _wait_for_writers(connection, store)
        if len(versions := all_versions(connection, source.name)) - 1 != version.number:
            raise Conflict("someone applied other features in the meantime: run `fourtell features list`")
        row = tables.declarations.update().filter_by(source=source.name, version=version.number)
        connection.execute(row.values(ready_time=now_micros()))
    *earlier, needed = ({view.id for view in FeatureSet(source, each.features, each.since).views} for each in versions)
    if unused := set().union(*earlier) - needed:
        delete_rows(database, tables.pages, tables.pages.c.declared_view.in_(unused))


def apply_declarations(database: Database, source: Source, declarations: Sequence[Declaration]) -> Applied:
    """They replace all those declared before. A run that was interrupted goes on where it stopped."""
    check_declarations(source, declarations)
    with database.reading() as connection:
        versions = all_versions(connection, source.name)
    _check_change(source, versions, declarations)
    store = FeatureStore(source)
    version = _stored_version(database, store, declarations)
    filled = _fill(database, store, version) if not version.is_ready and version.number in version.since.values() else 0
    if not version.is_ready:
        _publish(database, store, version)
    return Applied(version.number, filled)
