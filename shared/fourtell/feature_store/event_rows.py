"""Reads and writes the rows of `feature_events`."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import orjson
import sqlalchemy as sa

from fourtell.db.bulk import TAKEN, Query, among, insert_rows
from fourtell.feature_store.events import Event, Stale
from fourtell.feature_store.tables import events as table

_NAMES = ("event", "namespace", "time", "known_time", "entities", "fields", "flags", "counted", "arrival", "version")
_SELECT = sa.select(*table.c[_NAMES])
_BY_ID = Query(_SELECT.where(among(table.c.event)))
_BY_ID_LOCKED = Query(_SELECT.where(among(table.c.event)).order_by(table.c.event).with_for_update())
_DELETE = Query(table.delete().where(among(table.c.event)))
_CHUNK_ROWS = 20_000


def _json(value: dict[str, Any]) -> str:
    return orjson.dumps(value).decode()


def _event(row: Sequence[Any]) -> Event:
    key, namespace, time, known_time, *objects, counted, arrival, version = row
    entities, fields, flags = map(orjson.loads, objects)
    return Event(key, namespace, time, known_time, entities, fields, flags, bool(counted), arrival, version)


def load_events(connection: sa.Connection, ids: Iterable[int], *, lock: bool = False) -> dict[int, Event]:
    """Those that exist, by id."""
    return {row[0]: _event(row) for row in (_BY_ID_LOCKED if lock else _BY_ID).rows(connection, keys=list(ids))}


def scan_events(connection: sa.Connection, source: str, *conditions: sa.ColumnElement[bool]) -> Iterator[list[Event]]:
    """A source's events in chunks, in the order in which they became known."""
    query = _SELECT.where(table.c.source == source, *conditions).order_by(table.c.known_time, table.c.arrival)
    for rows in connection.execute(query.execution_options(yield_per=_CHUNK_ROWS)).partitions():
        yield list(map(_event, rows))


def insert_events(connection: sa.Connection, source: str, events: Iterable[Event]) -> None:
    """In the order of their ids, so that two batches with the same ids cannot deadlock."""
    rows = [
        {
            "event": event.id,
            "source": source,
            "namespace": event.namespace,
            "time": event.time,
            "known_time": event.known_time,
            "arrival": event.arrival,
            "counted": event.counted,
            "version": event.version,
            "entities": _json(event.entities),
            "fields": _json(event.fields),
            "flags": _json(event.flags),
        }
        for event in sorted(events, key=lambda event: event.id)
    ]
    try:
        insert_rows(connection, table, rows)
    except TAKEN:
        raise Stale from None


def update_events(connection: sa.Connection, events: Iterable[Event]) -> None:
    rows = [
        {"id": event.id, "fields": _json(event.fields), "flags": _json(event.flags), "version": event.version}
        for event in events
    ]
    if rows:
        connection.execute(table.update().where(table.c.event == sa.bindparam("id")), rows)


def delete_events(connection: sa.Connection, ids: Sequence[int]) -> None:
    _DELETE.run(connection, keys=ids)
