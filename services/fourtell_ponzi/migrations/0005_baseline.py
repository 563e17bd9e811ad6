"""The Ponzi tables of the first release."""

import sqlalchemy as sa
from alembic import op

from fourtell.db.migrations.columns import SERIAL, key, optional, required

revision = "0005"
down_revision = None


def upgrade() -> None:
    # The first release kept no version for each signal, so its stores have these tables already.
    if sa.inspect(op.get_bind()).has_table("ponzi_profiles"):
        return
    op.create_table(
        "ponzi_profiles",
        *key(sa.Text, "namespace", "code_hash"),
        *key(sa.Integer, "features_version"),
        *required(sa.BigInteger, "known_time"),
        *required(sa.LargeBinary, "counts"),
        *required(sa.JSON, "profile"),
    )
    op.create_table(
        "ponzi_verdicts",
        sa.Column("id", SERIAL, primary_key=True),
        *required(sa.Text, "namespace", "code_hash", "note", "key_name"),
        *required(sa.BigInteger, "known_time"),
        *required(sa.Boolean, "ponzi"),
    )
    op.create_table(
        "ponzi_sightings",
        sa.Column("id", SERIAL, primary_key=True),
        *required(sa.Text, "namespace", "chain", "address"),
        *required(sa.BigInteger, "known_time"),
        *optional(sa.Text, "code_hash", "beacon"),
        sa.Index("ponzi_sightings_by_address", "namespace", "chain", "address", "known_time"),
        sa.Index("ponzi_sightings_by_beacon", "namespace", "chain", "beacon"),
    )
    op.create_table(
        "ponzi_blocks", *key(sa.Text, "namespace", "chain"), *key(sa.BigInteger, "number"), *required(sa.Text, "hash")
    )
    op.create_table(
        "ponzi_alerts",
        sa.Column("id", SERIAL, primary_key=True),
        *required(sa.Text, "namespace", "chain"),
        *required(sa.BigInteger, "block_number"),
        *required(sa.Boolean, "stands"),
        *required(sa.JSON, "body"),
        *optional(sa.BigInteger, "delivery_time"),
        sa.Index("ponzi_alerts_by_block", "namespace", "chain", "block_number"),
        sa.Index("ponzi_alerts_by_delivery", "namespace", "chain", "delivery_time"),
    )
