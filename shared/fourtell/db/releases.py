"""Which releases of Fourtell may use a store, and which are using it now."""

import random

import sqlalchemy as sa
from packaging.version import Version

import fourtell
from fourtell.core import now_micros
from fourtell.db.backend import metadata

# A service writes a heartbeat every two seconds, and one that has been silent for this long has stopped.
SILENCE_SECONDS = 8
# So that a frozen replica's lock on its heartbeat holds up few others.
_SLOTS = 64

# One row, which only a migration changes.
oldest_release = sa.Table("oldest_release", metadata, sa.Column("release", sa.Text, primary_key=True))

heartbeats = sa.Table(
    "heartbeats",
    metadata,
    sa.Column("release", sa.Text, primary_key=True),
    sa.Column("slot", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("time", sa.BigInteger, nullable=False),
)

_HEARTBEAT = sa.text("""
    INSERT INTO heartbeats (release, slot, time) VALUES (:release, :slot, :time)
    ON CONFLICT (release, slot) DO UPDATE SET time = excluded.time
""")
# A busy replica of 0.1.0 writes decisions in place of heartbeats. The joins let the search use their index.
_WRITES_OF_FIRST_RELEASE = sa.text("""
    SELECT 1 FROM heartbeats WHERE time BETWEEN :first AND :last
    UNION ALL
    SELECT 1 FROM (SELECT DISTINCT namespace FROM api_keys) AS used, (SELECT DISTINCT domain FROM bundles) AS served
    WHERE (
        SELECT max(time) FROM decisions WHERE namespace = used.namespace AND domain = served.domain AND time <= :last
    ) >= :first
""")


def why_too_old(connection: sa.Connection) -> str:
    """Why this release may not use the store. Empty if it may."""
    oldest = connection.scalars(oldest_release.select()).one()
    if Version(fourtell.__version__) >= Version(oldest):
        return ""
    return f"a newer release has migrated the store, which now needs Fourtell {oldest}; this is {fourtell.__version__}"


def set_oldest_release(connection: sa.Connection, release: Version) -> None:
    connection.execute(oldest_release.delete())
    connection.execute(oldest_release.insert(), {"release": str(release)})


def write_heartbeat(connection: sa.Connection) -> None:
    connection.execute(
        _HEARTBEAT, {"release": fourtell.__version__, "slot": random.randrange(_SLOTS), "time": now_micros()}
    )


def running_releases(connection: sa.Connection, revision: str | None) -> set[Version]:
    """Those with a service that is up. `revision` is the shared tables' own."""
    now, margin = now_micros(), SILENCE_SECONDS * 10**6
    if revision == "0005":
        has_written = connection.scalar(_WRITES_OF_FIRST_RELEASE, {"first": now - margin, "last": now + margin})
        return {Version("0.1.0")} if has_written else set()
    if not sa.inspect(connection).has_table(oldest_release.name):
        return set()
    recent = sa.select(heartbeats.c.release).where(heartbeats.c.time.between(now - margin, now + margin))
    return set(map(Version, connection.scalars(recent)))
