"""The registry's history of changes. Its latest row says which model is active and which is the shadow."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from fourtell.core import now_micros
from fourtell.db.database import Database, lock, metadata
from fourtell.errors import Conflict
from fourtell.registry.archives import list_bundles
from fourtell.registry.replicas import answering_version, live_versions

# The author of a change that no person made.
AUTOMATIC = "adaptation"

model_changes = sa.Table(
    "model_changes",
    metadata,
    sa.Column("signal", sa.Text, primary_key=True),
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


def changes(connection: sa.Connection, signal_name: str, limit: int) -> Sequence[Any]:
    query = model_changes.select().filter_by(signal=signal_name).order_by(model_changes.c.number.desc())
    return connection.execute(query.limit(limit)).all()


def _latest(connection: sa.Connection, signal_name: str) -> tuple[int, RegistryState]:
    rows = changes(connection, signal_name, 1)
    return (rows[0].number, RegistryState(tuple(rows[0].promoted), rows[0].shadow)) if rows else (0, RegistryState())


def state_of(database: Database, signal_name: str) -> RegistryState:
    with database.reading() as connection:
        return _latest(connection, signal_name)[1]


def active_version(database: Database, signal_name: str) -> str:
    """The latest promoted model or, before any promotion, the one that answers. Empty if there is neither."""
    with database.reading() as connection:
        promoted = _latest(connection, signal_name)[1].promoted
        return promoted[-1] if promoted else answering_version(connection, signal_name)


def versions_in_use(database: Database, signal_name: str) -> set[str]:
    """Those that a replica serves, has just served, or may be about to."""
    with database.reading() as connection:
        started = sorted(
            (row.start_time, row.version) for row in list_bundles(connection, signal_name) if row.start_time
        )
        return {
            *live_versions(connection, signal_name),
            *_latest(connection, signal_name)[1].promoted[-2:],
            *(row.version for row in changes(connection, signal_name, 3)),
            *(version for _, version in started[-2:]),
        } - {""}


def change(
    database: Database,
    signal_name: str,
    action: str,
    version: str,
    author: str,
    step: Callable[[RegistryState], RegistryState] = lambda state: state,
) -> None:
    """Records a change. `step` gives the state after it, or raises, and no other change can come between."""
    with database.writing() as connection:
        lock(connection, f"registry {signal_name}")
        number, before = _latest(connection, signal_name)
        row = {"signal": signal_name, "number": number + 1, "action": action, "version": version, "author": author}
        connection.execute(model_changes.insert().values(time=now_micros(), **row, **vars(step(before))))


def promote(
    database: Database, signal_name: str, version: str, replaces: str, author: str, forced: bool = False
) -> None:
    """Makes `version` the active model, unless another than `replaces` has become active."""

    def step(state: RegistryState) -> RegistryState:
        earlier = state.promoted or ((replaces,) if replaces else ())
        require_active(earlier[-1] if earlier else "", replaces)
        promoted = earlier if version == replaces else (*earlier, version)
        return RegistryState(promoted, "" if state.shadow == version else state.shadow)

    change(database, signal_name, "force" if forced else "promote", version, author, step)


def require_active(active: str, expected: str) -> None:
    if active != expected:
        raise Conflict(f"the active model is now {active or 'none'}, not {expected or 'none'}; nothing was changed")
