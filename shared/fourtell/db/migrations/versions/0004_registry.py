"""The model registry, shadow scores, labels on answers, and admin keys."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def _key(kind: type, *names: str) -> list[sa.Column]:
    return [sa.Column(name, kind, primary_key=True) for name in names]


def _required(kind: type, *names: str) -> list[sa.Column]:
    return [sa.Column(name, kind, nullable=False) for name in names]


def upgrade() -> None:
    op.add_column("api_keys", sa.Column("admin", sa.Boolean, nullable=False, server_default=sa.false()))
    op.create_index("decisions_by_time", "decisions", ["namespace", "domain", "time"])
    op.create_index("decisions_by_trace", "decisions", ["trace_id"])
    op.create_index("card_labels_by_time", "card_labels", ["known_time"])
    op.create_table(
        "answer_labels",
        *_key(sa.Text, "namespace", "decision_id"),
        *_key(sa.BigInteger, "known_time"),
        *_required(sa.Text, "domain", "label", "source", "author"),
    )
    op.create_index("answer_labels_by_time", "answer_labels", ["namespace", "domain", "known_time"])
    op.create_table(
        "model_changes",
        *_key(sa.Text, "domain"),
        *_key(sa.Integer, "number"),
        *_required(sa.Text, "action", "version", "author", "shadow"),
        *_required(sa.JSON, "promoted"),
        *_required(sa.BigInteger, "time"),
    )
    op.create_table(
        "shadow_scores", *_key(sa.Text, "namespace", "decision_id", "version"), *_required(sa.JSON, "outcome")
    )
    op.create_table(
        "bundle_parts",
        *_key(sa.Text, "sha256"),
        *_key(sa.Integer, "parts", "part"),
        *_required(sa.LargeBinary, "content"),
        *_required(sa.BigInteger, "time"),
    )
