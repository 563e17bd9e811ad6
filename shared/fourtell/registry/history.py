"""Which model is active, and which is its shadow: a numbered record of changes, of which the last stands."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from fourtell.core import now_micros
from fourtell.db.database import Database, metadata
from fourtell.registry.archives import list_bundles

# The author of a change that no person made.
AUTOMATIC = "adaptation"

model_changes = sa.Table(
    "model_changes",
    metadata,
    sa.Column("domain", sa.Text, primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("action", sa.Text, nullable=False),
    sa.Column("version", sa.Text, nullable=False),
    sa.Column("author", sa.Text, nullable=False),
    # The state after the change.
    sa.Column("shadow", sa.Text, nullable=False),
    sa.Column("promoted", sa.JSON, nullable=False),
    sa.Column("time", sa.BigInteger, nullable=False),
)


@dataclass(frozen=True)
class RegistryState:
    # The active version last, after those that a rollback would return to. Empty until the first promotion.
    promoted: tuple[str, ...] = ()
    shadow: str = ""


def changes(connection: sa.Connection, domain: str, limit: int) -> Sequence[Any]:
    query = model_changes.select().filter_by(domain=domain).order_by(model_changes.c.number.desc())
    return connection.execute(query.limit(limit)).all()


def _latest(connection: sa.Connection, domain: str) -> tuple[int, RegistryState]:
    rows = changes(connection, domain, 1)
    return (rows[0].number, RegistryState(tuple(rows[0].promoted), rows[0].shadow)) if rows else (0, RegistryState())


def state_of(database: Database, domain: str) -> RegistryState:
    with database.reading() as connection:
        return _latest(connection, domain)[1]


def active_version(database: Database, domain: str) -> str:
    """Until a promotion, the model that the latest replica started with. Empty if none has."""
    with database.reading() as connection:
        if promoted := _latest(connection, domain)[1].promoted:
            return promoted[-1]
        started = [(row.start_time, row.version) for row in list_bundles(connection, domain) if row.start_time]
    return max(started, default=(0, ""))[1]


def versions_in_use(database: Database, domain: str) -> set[str]:
    """Those that a replica serves, has just served, or may be about to."""
    with database.reading() as connection:
        started = sorted((row.start_time, row.version) for row in list_bundles(connection, domain) if row.start_time)
        recent = [row.version for row in changes(connection, domain, 3)]
        return {*_latest(connection, domain)[1].promoted[-2:], *recent, *(version for _, version in started[-2:])} - {
            ""
        }


def change(
    database: Database,
    domain: str,
    action: str,
    version: str,
    author: str,
    step: Callable[[RegistryState], RegistryState],
) -> None:
    """Of two changes made at once, the second is worked out again from the first one's result."""
    while True:
        with database.writing() as connection:
            number, before = _latest(connection, domain)
            after = step(before)
            row = {"domain": domain, "number": number + 1, "action": action, "version": version, "author": author}
            insert = database.upsert(model_changes).values(time=now_micros(), **row, **vars(after))
            if connection.execute(insert.on_conflict_do_nothing().returning(model_changes.c.number)).first():
                return
