"""Smaller decisions: their features are binary, and what a batch has in common is stored once."""

import sqlalchemy as sa
from alembic import op

from fourtell.db.migrations.columns import key, required

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.add_column("decisions", sa.Column("snapshot", sa.LargeBinary))
    op.add_column("decisions", sa.Column("batch", sa.BigInteger))
    op.create_table(
        "decision_batches",
        *key(sa.BigInteger, "batch"),
        *required(sa.Text, "signal"),
        *required(sa.LargeBinary, "response"),
        *required(sa.JSON, "details"),
    )
