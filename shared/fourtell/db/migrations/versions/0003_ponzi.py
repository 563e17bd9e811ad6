"""Contracts' features, analysts' verdicts, the code seen at addresses, and the watcher's place and alerts."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

_SERIAL = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def upgrade() -> None:
    op.create_table(
        "ponzi_profiles",
        sa.Column("namespace", sa.Text, primary_key=True),
        sa.Column("code_hash", sa.Text, primary_key=True),
        sa.Column("features_version", sa.Integer, primary_key=True),
        sa.Column("known_time", sa.BigInteger, nullable=False),
        sa.Column("counts", sa.LargeBinary, nullable=False),
        sa.Column("profile", sa.JSON, nullable=False),
    )
    op.create_table(
        "ponzi_verdicts",
        sa.Column("id", _SERIAL, primary_key=True),
        sa.Column("namespace", sa.Text, nullable=False),
        sa.Column("code_hash", sa.Text, nullable=False),
        sa.Column("known_time", sa.BigInteger, nullable=False),
        sa.Column("ponzi", sa.Boolean, nullable=False),
        sa.Column("note", sa.Text, nullable=False),
        sa.Column("key_name", sa.Text, nullable=False),
        sa.Index("ponzi_verdicts_by_code", "namespace", "code_hash"),
    )
    op.create_table(
        "ponzi_sightings",
        sa.Column("id", _SERIAL, primary_key=True),
        sa.Column("namespace", sa.Text, nullable=False),
        sa.Column("chain", sa.Text, nullable=False),
        sa.Column("address", sa.Text, nullable=False),
        sa.Column("known_time", sa.BigInteger, nullable=False),
        sa.Column("code_hash", sa.Text),
        sa.Column("beacon", sa.Text),
        sa.Index("ponzi_sightings_by_address", "namespace", "chain", "address", "known_time"),
        sa.Index("ponzi_sightings_by_beacon", "namespace", "chain", "beacon"),
    )
    op.create_table(
        "ponzi_blocks",
        sa.Column("namespace", sa.Text, primary_key=True),
        sa.Column("chain", sa.Text, primary_key=True),
        sa.Column("number", sa.BigInteger, primary_key=True),
        sa.Column("hash", sa.Text, nullable=False),
    )
    op.create_table(
        "ponzi_alerts",
        sa.Column("id", _SERIAL, primary_key=True),
        sa.Column("namespace", sa.Text, nullable=False),
        sa.Column("chain", sa.Text, nullable=False),
        sa.Column("block_number", sa.BigInteger, nullable=False),
        sa.Column("stands", sa.Boolean, nullable=False),
        sa.Column("body", sa.JSON, nullable=False),
        sa.Column("delivery_time", sa.BigInteger),
        sa.Index("ponzi_alerts_by_block", "namespace", "chain", "block_number"),
        sa.Index("ponzi_alerts_by_delivery", "namespace", "chain", "delivery_time"),
    )
