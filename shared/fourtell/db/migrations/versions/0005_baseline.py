"""The shared tables of the first release."""

import sqlalchemy as sa
from alembic import op

from fourtell.db.migrations.columns import key, optional, required

revision = "0005"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "api_keys",
        *key(sa.Text, "digest"),
        *required(sa.Text, "namespace", "name", "scopes"),
        *required(sa.BigInteger, "create_time"),
        *optional(sa.BigInteger, "revoke_time"),
        *optional(sa.Double, "rate"),
    )
    op.create_table("hash_key", *key(sa.Integer, "id"), *required(sa.Text, "fingerprint"))
    op.create_table("heartbeats", *key(sa.Integer, "slot"), *required(sa.BigInteger, "time"))
    op.create_table(
        "decisions",
        *key(sa.Text, "namespace", "decision_id"),
        *required(sa.Text, "domain", "trace_id", "model_version"),
        *required(sa.BigInteger, "time"),
        *required(sa.LargeBinary, "request", "response"),
        *required(sa.JSON, "details"),
        sa.Index("decisions_by_time", "namespace", "domain", "time"),
        sa.Index("decisions_by_trace", "trace_id"),
    )
    op.create_table(
        "answer_labels",
        *key(sa.Text, "namespace", "decision_id"),
        *key(sa.BigInteger, "known_time"),
        *required(sa.Text, "domain", "label", "source", "author"),
    )
    op.create_table(
        "reviews",
        *key(sa.Text, "namespace", "domain", "subject"),
        *required(sa.Text, "decision_id"),
        *required(sa.BigInteger, "time"),
    )
    op.create_table(
        "shadow_scores", *key(sa.Text, "namespace", "decision_id", "version"), *required(sa.JSON, "outcome")
    )
    op.create_table(
        "bundles",
        *key(sa.Text, "version"),
        *required(sa.Text, "domain", "method"),
        *required(sa.BigInteger, "add_time"),
        *optional(sa.BigInteger, "start_time"),
        *required(sa.LargeBinary, "archive"),
    )
    op.create_table(
        "bundle_parts",
        *key(sa.Text, "sha256"),
        *key(sa.Integer, "parts", "part"),
        *required(sa.LargeBinary, "content"),
        *required(sa.BigInteger, "time"),
    )
    op.create_table(
        "model_changes",
        *key(sa.Text, "domain"),
        *key(sa.Integer, "number"),
        *required(sa.Text, "action", "version", "author", "shadow"),
        *required(sa.JSON, "promoted"),
        *required(sa.BigInteger, "time"),
    )
