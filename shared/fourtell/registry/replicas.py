"""The replicas that are answering, and the model that each one answers with."""

import uuid
from collections import Counter

import sqlalchemy as sa

from fourtell.core import now_micros
from fourtell.db.database import Database, metadata

REPORT_SECONDS = 5
# A replica that has missed three reports has died. Its row is deleted after a day.
_DEAD_AFTER, _DELETED_AFTER = 3 * REPORT_SECONDS * 10**6, 86_400 * 10**6

replicas = sa.Table(
    "replicas",
    metadata,
    sa.Column("replica", sa.Text, primary_key=True),
    sa.Column("signal", sa.Text, nullable=False),
    sa.Column("version", sa.Text, nullable=False),
    sa.Column("start_time", sa.BigInteger, nullable=False),
    sa.Column("seen_time", sa.BigInteger, nullable=False),
    sa.Column("stopped", sa.Boolean, nullable=False),
)


class Replica:
    """One process's row. It is first written when the process is ready, so a failed start leaves none."""

    def __init__(self, database: Database, signal_name: str) -> None:
        self._database = database
        self._row = {"replica": uuid.uuid4().hex, "signal": signal_name, "start_time": now_micros(), "stopped": False}
        self._version, self._seen_time = "", 0

    def report(self, version: str) -> None:
        """Writes only if the version has changed or a report is due."""
        now = now_micros()
        if version == self._version and now < self._seen_time + REPORT_SECONDS * 10**6:
            return
        changed = {"version": version, "seen_time": now}
        insert = self._database.upsert(replicas).values(self._row | changed)
        with self._database.writing() as connection:
            connection.execute(insert.on_conflict_do_update(index_elements=["replica"], set_=changed))
            is_old = replicas.c.seen_time < now - _DELETED_AFTER
            connection.execute(replicas.delete().filter_by(signal=self._row["signal"]).where(is_old))
        self._version, self._seen_time = version, now

    def stop(self) -> None:
        mine = replicas.update().filter_by(replica=self._row["replica"])
        with self._database.writing() as connection:
            connection.execute(mine.values(stopped=True, seen_time=now_micros()))


def _is_live() -> sa.ColumnElement[bool]:
    return ~replicas.c.stopped & (replicas.c.seen_time > now_micros() - _DEAD_AFTER)


def live_versions(connection: sa.Connection, signal_name: str) -> Counter[str]:
    """How many replicas are answering with each version."""
    return Counter(connection.scalars(sa.select(replicas.c.version).filter_by(signal=signal_name).where(_is_live())))


def answering_version(connection: sa.Connection, signal_name: str) -> str:
    """That of the newest live replica, or else of the last one to stop. Empty if none has ever been ready."""
    versions = sa.select(replicas.c.version).filter_by(signal=signal_name)
    live = connection.scalar(versions.where(_is_live()).order_by(replicas.c.start_time.desc()).limit(1))
    return live or connection.scalar(versions.order_by(replicas.c.seen_time.desc()).limit(1)) or ""
