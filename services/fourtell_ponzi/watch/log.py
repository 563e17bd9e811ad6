"""The watcher's position in a chain, and its alerts. They commit together, so that a crash loses neither."""

import uuid
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from fourtell.db.bulk import in_chunks
from fourtell.db.database import Database, metadata
from fourtell.db.migrations.columns import SERIAL
from fourtell.decisions.feed.outbox import RETRACTION, FeedEvent, publish
from fourtell_ponzi.sightings import TargetLookup
from fourtell_ponzi.store.tables import rescans, sightings, target_lookups

Alert = dict[str, Any]

blocks = sa.Table(
    "ponzi_blocks",
    metadata,
    sa.Column("namespace", sa.Text, primary_key=True),
    sa.Column("chain", sa.Text, primary_key=True),
    sa.Column("number", sa.BigInteger, primary_key=True),
    sa.Column("hash", sa.Text, nullable=False),
)
alerts = sa.Table(
    "ponzi_alerts",
    metadata,
    sa.Column("id", SERIAL, primary_key=True),
    sa.Column("namespace", sa.Text, nullable=False),
    sa.Column("chain", sa.Text, nullable=False),
    sa.Column("block_number", sa.BigInteger, nullable=False),
    # False for a retraction, and for an alert that has been retracted.
    sa.Column("stands", sa.Boolean, nullable=False),
    sa.Column("body", sa.JSON, nullable=False),
    sa.Index("ponzi_alerts_by_block", "namespace", "chain", "block_number"),
)

_RETRACTION_FIELDS = ("chain", "address", "block_number", "block_hash")
_RESCANS_AT_ONCE = 50


class WatchLog:
    def __init__(self, database: Database, namespace: str, chain: str, blocks_remembered: int) -> None:
        self._database = database
        self._key = {"namespace": namespace, "chain": chain}
        self._blocks_remembered = blocks_remembered
        # Where its alerts wait for the watcher's own webhook.
        self.feed = f"watch:{chain}"

    def recent_blocks(self) -> list[tuple[int, str]]:
        """Numbers and hashes, newest first."""
        query = sa.select(blocks.c.number, blocks.c.hash).filter_by(**self._key).order_by(blocks.c.number.desc())
        with self._database.reading() as connection:
            return [(number, hash_) for number, hash_ in connection.execute(query)]

    def proxies_behind(self, beacon: str) -> list[str]:
        query = sa.select(sightings.c.address).filter_by(**self._key, beacon=beacon).distinct()
        with self._database.reading() as connection:
            return sorted(connection.scalars(query))

    def lookups_in(self, accounts: Sequence[str]) -> list[tuple[str, TargetLookup]]:
        """Where these accounts hold a proxy's target, each with such a proxy."""
        query = sa.select(*target_lookups.c["proxy", *TargetLookup._fields]).filter_by(**self._key)
        with self._database.reading() as connection:
            return [
                (proxy, TargetLookup(*lookup))
                for some in in_chunks(accounts)
                for proxy, *lookup in sorted(connection.execute(query.where(target_lookups.c.account.in_(some))))
            ]

    def finish_block(self, number: int, hash_: str, found: Sequence[Alert]) -> None:
        """Adds nothing if another watcher has finished this block first."""
        claim = self._database.upsert(blocks).on_conflict_do_nothing().returning(blocks.c.number)
        forgotten = blocks.c.number < number - self._blocks_remembered
        with self._database.writing() as connection:
            if connection.execute(claim, self._key | {"number": number, "hash": hash_}).first():
                self._add(connection, found, stands=True)
                connection.execute(blocks.delete().filter_by(**self._key).where(forgotten))

    def rescans_due(self) -> list[str]:
        """Accounts on whose code an analyst's verdict has changed since they were scored."""
        query = sa.select(rescans.c.address).filter_by(**self._key).order_by(rescans.c.address)
        with self._database.reading() as connection:
            return list(connection.scalars(query.limit(_RESCANS_AT_ONCE)))

    def finish_rescans(self, addresses: Sequence[str], found: Sequence[Alert]) -> list[Alert]:
        """Adds and returns the alerts on accounts that have none standing, and that no other watcher has taken."""
        claim = rescans.delete().filter_by(**self._key).where(rescans.c.address.in_(addresses))
        address = alerts.c.body["address"].as_string()
        standing = (
            sa.select(address).select_from(alerts).filter_by(**self._key, stands=True).where(address.in_(addresses))
        )
        with self._database.writing() as connection:
            due = set(connection.scalars(claim.returning(rescans.c.address))) - set(connection.scalars(standing))
            new = [alert for alert in found if alert["address"] in due]
            self._add(connection, new, stands=True)
        return new

    def rewind(self, number: int, hash_: str) -> list[Alert]:
        """Makes this the last block, and retracts the alerts of later ones."""
        withdraw = (
            alerts.update()
            .filter_by(**self._key, stands=True)
            .where(alerts.c.block_number > number)
            .values(stands=False)
            .returning(alerts.c.id, alerts.c.body)
        )
        with self._database.writing() as connection:
            retractions = [
                {"type": RETRACTION, "id": new_id(), "retracts": body["id"]}
                | {name: body[name] for name in _RETRACTION_FIELDS}
                for _, body in sorted(connection.execute(withdraw), key=lambda row: row.id)
            ]
            self._add(connection, retractions, stands=False)
            connection.execute(blocks.delete().filter_by(**self._key).where(blocks.c.number >= number))
            last = self._key | {"number": number, "hash": hash_}
            connection.execute(self._database.upsert(blocks).on_conflict_do_nothing(), last)
        return retractions

    def _add(self, connection: sa.Connection, bodies: Sequence[Alert], *, stands: bool) -> None:
        rows = [self._key | {"block_number": body["block_number"], "stands": stands, "body": body} for body in bodies]
        if rows:
            connection.execute(alerts.insert(), rows)
        events = [FeedEvent(body["type"], body) for body in bodies]
        publish(connection, self._key["namespace"], "ponzi", events, also_to=self.feed)


def new_id() -> str:
    return uuid.uuid4().hex
