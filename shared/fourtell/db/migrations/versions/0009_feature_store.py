"""The feature store."""

import sqlalchemy as sa
from alembic import op

from fourtell.db.migrations.columns import SERIAL, key, optional, required

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.create_table(
        "feature_events",
        *key(sa.BigInteger, "event"),
        *required(sa.Text, "source", "namespace"),
        *required(sa.BigInteger, "time", "known_time", "arrival"),
        *required(sa.Boolean, "counted"),
        *required(sa.Integer, "version"),
        *required(sa.Text, "entities", "fields", "flags"),
    )
    op.create_table(
        "feature_pages",
        *key(SERIAL, "page"),
        *optional(sa.BigInteger, "owner", "declared_view"),
        *required(sa.LargeBinary, "content"),
    )
    is_owned = sa.text("owner IS NOT NULL")
    op.create_index(
        "feature_pages_by_owner", "feature_pages", ["owner"], sqlite_where=is_owned, postgresql_where=is_owned
    )
    op.create_table("feature_pending", *key(sa.BigInteger, "page", "writer"), *required(sa.LargeBinary, "content"))
    op.create_table("feature_write_counts", *key(sa.Text, "source"), *required(sa.BigInteger, "writes"))
    op.create_table(
        "feature_declarations",
        *key(sa.Text, "source"),
        *key(sa.Integer, "version"),
        *required(sa.JSON, "features", "since"),
        *required(sa.BigInteger, "create_time"),
        *optional(sa.BigInteger, "ready_time"),
    )
    if op.get_bind().dialect.name == "postgresql":
        # Pages hardly compress, and each is rewritten often: keep them in their rows, with room for the next version.
        op.execute("ALTER TABLE feature_pages SET (toast_tuple_target = 8160, fillfactor = 70)")
