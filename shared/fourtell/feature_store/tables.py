"""The feature store's tables. Every key covers its namespace, so namespaces never meet."""

import sqlalchemy as sa

from fourtell.db.database import metadata

# The source of truth. Everything in `pages` can be made again from it.
events = sa.Table(
    "feature_events",
    metadata,
    sa.Column("event", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("source", sa.Text, nullable=False),
    sa.Column("namespace", sa.Text, nullable=False),
    sa.Column("time", sa.BigInteger, nullable=False),
    sa.Column("known_time", sa.BigInteger, nullable=False),
    sa.Column("arrival", sa.BigInteger, nullable=False),
    sa.Column("counted", sa.Boolean, nullable=False),
    # The latest version of the declared features whose views it has been written into.
    sa.Column("version", sa.Integer, nullable=False),
    # Each is a JSON object.
    sa.Column("entities", sa.Text, nullable=False),
    sa.Column("fields", sa.Text, nullable=False),
    sa.Column("flags", sa.Text, nullable=False),
)

# Each stream is a tree of pages, whose root has the stream's key.
pages = sa.Table(
    "feature_pages",
    metadata,
    # SQLite keeps rows in the order of a key of exactly this type, which saves an index.
    sa.Column("page", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True, autoincrement=False),
    # For a stream of first events, which outlive their events: the entity that it is deleted with.
    sa.Column("owner", sa.BigInteger),
    # For a view of declared features: its id, by which it is deleted when they are withdrawn.
    sa.Column("declared_view", sa.BigInteger),
    sa.Column("content", sa.LargeBinary, nullable=False),
    sa.Index(
        "feature_pages_by_owner",
        "owner",
        sqlite_where=sa.text("owner IS NOT NULL"),
        postgresql_where=sa.text("owner IS NOT NULL"),
    ),
)

# On PostgreSQL: records for a root that another replica was writing. The next writer moves them into it.
pending = sa.Table(
    "feature_pending",
    metadata,
    sa.Column("page", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("writer", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("content", sa.LargeBinary, nullable=False),
)

# On SQLite: counts each source's writes, so that a batch which read without the write lock can tell if it is stale.
write_counts = sa.Table(
    "feature_write_counts",
    metadata,
    sa.Column("source", sa.Text, primary_key=True),
    sa.Column("writes", sa.BigInteger, nullable=False),
)

# The features that users have declared. Each version is the whole set.
declarations = sa.Table(
    "feature_declarations",
    metadata,
    sa.Column("source", sa.Text, primary_key=True),
    sa.Column("version", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("features", sa.JSON, nullable=False),
    # By feature: the version that brought its view in.
    sa.Column("since", sa.JSON, nullable=False),
    sa.Column("create_time", sa.BigInteger, nullable=False),
    # Null until its views have been filled from the stored events.
    sa.Column("ready_time", sa.BigInteger),
)
