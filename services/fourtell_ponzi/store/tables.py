"""The tables, and look-ups by code."""

from collections.abc import Collection

import sqlalchemy as sa

from fourtell.db.database import metadata
from fourtell.db.migrations.columns import SERIAL
from fourtell_ponzi.repository import CodeKey

# `last_used` is moved on at most this often, so that scoring known code seldom writes to its rows.
LAST_USED_STEP = 86_400 * 10**6

profiles = sa.Table(
    "ponzi_profiles",
    metadata,
    sa.Column("namespace", sa.Text, primary_key=True),
    sa.Column("code_hash", sa.Text, primary_key=True),
    sa.Column("features_version", sa.Integer, primary_key=True),
    sa.Column("known_time", sa.BigInteger, nullable=False),
    # Little-endian float32, in the order of COUNT_NAMES, which never changes. Every other feature is under its name.
    sa.Column("counts", sa.LargeBinary, nullable=False),
    sa.Column("profile", sa.JSON, nullable=False),
    # Null until a decision after the first one uses it.
    sa.Column("last_used", sa.BigInteger),
)
# Code as callers and nodes wrote it. A decision holds only its digest.
code_texts = sa.Table(
    "ponzi_code",
    metadata,
    sa.Column("namespace", sa.Text, primary_key=True),
    sa.Column("digest", sa.Text, primary_key=True),
    sa.Column("compressed", sa.LargeBinary, nullable=False),
    sa.Column("last_used", sa.BigInteger, nullable=False),
)
# An index for finding near copies, among codes that have an analyst's verdict and among those seen at an address.
sketch_bands = sa.Table(
    "ponzi_sketch_bands",
    metadata,
    sa.Column("namespace", sa.Text, primary_key=True),
    sa.Column("has_verdict", sa.Boolean, primary_key=True),
    sa.Column("band", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("code_hash", sa.Text, primary_key=True),
)
# The latest decision that the model made on each code. An analyst's verdict judges the model by it.
latest_decisions = sa.Table(
    "ponzi_latest_decisions",
    metadata,
    sa.Column("namespace", sa.Text, primary_key=True),
    sa.Column("code_hash", sa.Text, primary_key=True),
    sa.Column("decision_id", sa.Text, nullable=False),
)
# The code that an address ran, each time that it was scored.
sightings = sa.Table(
    "ponzi_sightings",
    metadata,
    sa.Column("id", SERIAL, primary_key=True),
    sa.Column("namespace", sa.Text, nullable=False),
    sa.Column("chain", sa.Text, nullable=False),
    sa.Column("address", sa.Text, nullable=False),
    sa.Column("known_time", sa.BigInteger, nullable=False),
    # Null if the account could not be assessed.
    sa.Column("code_hash", sa.Text),
    # An upgrade of it changes this account's code.
    sa.Column("beacon", sa.Text),
    sa.Index("ponzi_sightings_by_address", "namespace", "chain", "address", "known_time"),
    sa.Index("ponzi_sightings_by_beacon", "namespace", "chain", "beacon"),
    sa.Index("ponzi_sightings_by_code", "namespace", "code_hash"),
)
# Where each proxy that has been scored finds its target, in the fields of a `TargetLookup`.
target_lookups = sa.Table(
    "ponzi_target_lookups",
    metadata,
    sa.Column("namespace", sa.Text, primary_key=True),
    sa.Column("chain", sa.Text, primary_key=True),
    sa.Column("account", sa.Text, primary_key=True),
    sa.Column("source", sa.Text, primary_key=True),
    sa.Column("shift", sa.Integer, nullable=False),
    # The first proxy that was seen to make this lookup. A beacon is called in its name.
    sa.Column("proxy", sa.Text, nullable=False),
)
# Accounts that `watch` is to score again, because an analyst's verdict on their code has changed.
rescans = sa.Table(
    "ponzi_rescans",
    metadata,
    sa.Column("namespace", sa.Text, primary_key=True),
    sa.Column("chain", sa.Text, primary_key=True),
    sa.Column("address", sa.Text, primary_key=True),
    sa.Column("known_time", sa.BigInteger, nullable=False),
)


def of_codes(table: sa.Table) -> sa.Select:
    """A query for `rows_of`. It takes two lists, since SQLite would not use the index for a list of pairs."""
    return sa.select(table).where(
        table.c.namespace.in_(sa.bindparam("namespaces")), table.c.code_hash.in_(sa.bindparam("hashes"))
    )


def rows_of(connection: sa.Connection, query: sa.Select, keys: Collection[CodeKey]) -> list[tuple[CodeKey, sa.Row]]:
    lists = {"namespaces": list({key.namespace for key in keys}), "hashes": [key.code_hash for key in keys]}
    found = ((CodeKey(row.namespace, row.code_hash), row) for row in connection.execute(query, lists))
    return [(key, row) for key, row in found if key in keys]


def is_superseded() -> sa.ColumnElement[bool]:
    """Whether a sighting's address has been scored again since."""
    later = sightings.alias("later")
    same = (later.c[name] == sightings.c[name] for name in ("namespace", "chain", "address"))
    return sa.exists().where(*same, later.c.id > sightings.c.id)
