"""Card history, labels and policies."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def _required(kind: type, *names: str) -> list[sa.Column]:
    return [sa.Column(name, kind, nullable=False) for name in names]


def upgrade() -> None:
    op.create_table(
        "card_payments",
        sa.Column("payment", sa.Text, primary_key=True),
        *_required(sa.Text, "namespace", "fingerprint", "card", "merchant", "merchant_name", "category"),
        *_required(sa.Text, "currency", "time_zone"),
        *_required(sa.BigInteger, "time", "known_time", "arrival"),
        *_required(sa.Double, "amount", "hour"),
        sa.Column("latitude", sa.Double),
        sa.Column("longitude", sa.Double),
        *_required(sa.JSON, "attributes"),
        sa.Column("converted", sa.Double),
        *_required(sa.BigInteger, "thousandths", "running_count", "running_priced", "running_thousandths"),
        sa.Column("decision_id", sa.Text),
        sa.Column("action", sa.Integer),
    )
    op.create_index("card_payments_by_card", "card_payments", ["card", "time", "arrival"])
    op.create_index("card_payments_by_merchant", "card_payments", ["merchant", "time"])
    op.create_table(
        "card_heads",
        sa.Column("card", sa.Text, primary_key=True),
        *_required(sa.Text, "currency"),
        *_required(sa.BigInteger, "payments", "priced", "thousandths", "latest_time", "latest_known_time"),
    )
    op.create_table("card_firsts", sa.Column("place", sa.Text, primary_key=True), *_required(sa.BigInteger, "time"))
    op.create_table(
        "card_days",
        sa.Column("subject", sa.Text, primary_key=True),
        sa.Column("day", sa.BigInteger, primary_key=True),
        *_required(sa.BigInteger, "payments", "frauds"),
    )
    op.create_table(
        "card_labels",
        sa.Column("payment", sa.Text, primary_key=True),
        sa.Column("revision", sa.Integer, primary_key=True),
        *_required(sa.Boolean, "fraud"),
        *_required(sa.Text, "source", "author"),
        *_required(sa.BigInteger, "known_time"),
    )
    op.create_table(
        "card_policies",
        sa.Column("namespace", sa.Text, primary_key=True),
        sa.Column("version", sa.Integer, primary_key=True),
        *_required(sa.LargeBinary, "policy"),
        *_required(sa.Text, "author"),
        *_required(sa.BigInteger, "create_time"),
    )
