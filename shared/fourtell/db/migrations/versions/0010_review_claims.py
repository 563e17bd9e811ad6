"""Claims on reviews, withdrawn labels, and the traces of repeated requests."""

import sqlalchemy as sa
from alembic import op

from fourtell.db.migrations.columns import key, required

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.create_table(
        "review_claims",
        *key(sa.Text, "namespace", "signal", "decision_id"),
        *required(sa.Text, "claimant", "key_name"),
        *required(sa.BigInteger, "expire_time"),
    )
    op.create_table(
        "withdrawn_labels",
        *key(sa.Text, "namespace", "signal", "subject"),
        *key(sa.BigInteger, "withdraw_time"),
        *required(sa.Text, "decision_id", "label", "source", "author"),
        *required(sa.BigInteger, "known_time"),
    )
    op.create_table(
        "repeat_traces",
        *key(sa.Text, "namespace", "decision_id", "trace_id"),
        sa.Index("repeat_traces_by_trace", "trace_id"),
    )
