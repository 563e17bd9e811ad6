"""One table of labels for all signals, the replicas that answer, and an id for the store."""

import uuid

import sqlalchemy as sa
from alembic import op

from fourtell.db.migrations.columns import key, optional, required

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    for table in ("decisions", "reviews", "bundles", "model_changes"):
        op.alter_column(table, "domain", new_column_name="signal")

    op.create_table(
        "labels",
        *key(sa.Text, "namespace", "signal", "subject"),
        *key(sa.Integer, "revision"),
        *required(sa.Text, "label", "source", "author", "note"),
        *required(sa.Integer, "precedence"),
        *required(sa.BigInteger, "known_time"),
        *optional(sa.Text, "decision_id"),
        sa.Index("labels_by_class", "namespace", "signal", "label", "known_time"),
    )
    op.execute("""
        INSERT INTO labels
            (namespace, signal, subject, revision, label, source, author, note, precedence, known_time, decision_id)
        SELECT namespace, domain, decision_id,
            row_number() OVER (PARTITION BY namespace, decision_id ORDER BY known_time) - 1,
            label, source, author, '', 0, known_time, decision_id
        FROM answer_labels
    """)
    op.drop_table("answer_labels")

    # These are a cache, which a comparison fills again from the decisions.
    op.execute("DELETE FROM shadow_scores")
    op.alter_column("shadow_scores", "outcome", new_column_name="prediction")

    op.create_table(
        "replicas",
        *key(sa.Text, "replica"),
        *required(sa.Text, "signal", "version"),
        *required(sa.BigInteger, "start_time", "seen_time"),
        *required(sa.Boolean, "stopped"),
    )
    op.execute("""
        INSERT INTO replicas (replica, signal, version, start_time, seen_time, stopped)
        SELECT version, signal, version, start_time, start_time, true FROM bundles WHERE start_time IS NOT NULL
    """)

    op.bulk_insert(op.create_table("store_identity", *key(sa.Text, "store_id")), [{"store_id": uuid.uuid4().hex}])
