"""The accounts that have been scored: which code each ran, and where each proxy finds its target."""

from collections.abc import Sequence

import sqlalchemy as sa

from fourtell.db.bulk import insert_rows
from fourtell_ponzi.sightings import BEACON_CALL, Sighting
from fourtell_ponzi.store.contract_features import add_events
from fourtell_ponzi.store.tables import sightings, target_lookups


def add_sightings(connection: sa.Connection, seen: Sequence[Sighting], now: int) -> None:
    rows, lookups = [], []
    for each in seen:
        where = {"namespace": each.namespace, "chain": each.chain}
        beacon = next((lookup.account for lookup in each.lookups if lookup.source == BEACON_CALL), None)
        found = {"known_time": now, "code_hash": each.response.code_hash or None, "beacon": beacon}
        rows.append(where | {"address": each.address} | found)
        lookups += [where | lookup._asdict() | {"proxy": each.address} for lookup in each.lookups]
    insert_rows(connection, sightings, rows)
    # In one order everywhere, so that two replicas cannot deadlock.
    insert_rows(connection, target_lookups, sorted(lookups, key=lambda row: [*row.values()]), "ON CONFLICT DO NOTHING")
    add_events(connection, seen)


def code_at(connection: sa.Connection, namespace: str, chain: str, address: str, known_time: int) -> str | None:
    """The hash of the code that an account ran when it had last been scored."""
    return connection.scalar(
        sa.select(sightings.c.code_hash)
        .filter_by(namespace=namespace, chain=chain, address=address.lower())
        .where(sightings.c.known_time <= known_time)
        .order_by(sightings.c.known_time.desc(), sightings.c.id.desc())
        .limit(1)
    )
