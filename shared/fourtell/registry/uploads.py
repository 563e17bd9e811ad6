"""Joins an archive that is uploaded in parts. They wait in the store, since each may reach a different replica."""

import hashlib

import sqlalchemy as sa

from fourtell.core import now_micros
from fourtell.db.database import Database, metadata
from fourtell.errors import InvalidInput

PART_BYTES = 8 * 2**20
_ABANDONED_AFTER = 3600 * 10**6

bundle_parts = sa.Table(
    "bundle_parts",
    metadata,
    sa.Column("sha256", sa.Text, primary_key=True),
    sa.Column("parts", sa.Integer, primary_key=True),
    sa.Column("part", sa.Integer, primary_key=True),
    sa.Column("content", sa.LargeBinary, nullable=False),
    sa.Column("time", sa.BigInteger, nullable=False),
)


def add_part(database: Database, sha256: str, parts: int, part: int, content: bytes) -> bytes | None:
    """The whole archive, if this part completes it."""
    upload = {"sha256": sha256, "parts": parts}
    with database.writing() as connection:
        connection.execute(bundle_parts.delete().where(bundle_parts.c.time < now_micros() - _ABANDONED_AFTER))
        row = upload | {"part": part, "content": content, "time": now_micros()}
        connection.execute(database.upsert(bundle_parts).on_conflict_do_nothing(), row)
    # Counted after that commit, so that of two replicas with the last two parts, at least one sees them all.
    with database.writing() as connection:
        if connection.scalar(sa.select(sa.func.count()).select_from(bundle_parts).filter_by(**upload)) != parts:
            return None
        database.allow_long_transaction(connection)
        taken = connection.execute(
            bundle_parts.delete().filter_by(**upload).returning(*bundle_parts.c["part", "content"])
        ).all()
    if not taken:
        return None
    whole = b"".join(piece for _, piece in sorted(taken))
    if hashlib.sha256(whole).hexdigest() != sha256:
        raise InvalidInput("does not match the parts, which have been dropped", field="sha256")
    return whole
