"""The card tables of the first release."""

import sqlalchemy as sa
from alembic import op

from fourtell.db.migrations.columns import key, optional, required

revision = "0005"
down_revision = None


def upgrade() -> None:
    # The first release kept no version for each signal, so its stores have these tables already.
    if sa.inspect(op.get_bind()).has_table("card_payments"):
        return
    running = ("running_count", "running_priced", "running_thousandths")
    op.create_table(
        "card_payments",
        *key(sa.Text, "payment"),
        *required(
            sa.Text,
            "namespace",
            "fingerprint",
            "card",
            "merchant",
            "merchant_name",
            "category",
            "currency",
            "time_zone",
        ),
        *required(sa.BigInteger, "time", "known_time", "arrival", "thousandths", *running),
        *required(sa.Double, "amount", "hour"),
        *optional(sa.Double, "latitude", "longitude", "converted"),
        *required(sa.JSON, "attributes"),
        *optional(sa.Text, "decision_id"),
        *optional(sa.Integer, "action"),
        sa.Index("card_payments_by_merchant", "merchant", "time"),
    )
    read = (*running, "converted", "category", "hour", "latitude", "longitude")
    op.create_index("card_payments_by_card", "card_payments", ["card", "time", "arrival", *read])
    op.create_table(
        "card_heads",
        *key(sa.Text, "card"),
        *required(sa.Text, "currency"),
        *required(sa.BigInteger, "payments", "priced", "thousandths", "latest_time", "latest_known_time"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "card_firsts",
        *key(sa.Text, "place"),
        *required(sa.BigInteger, "time"),
        *required(sa.Text, "card"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "card_days",
        *key(sa.Text, "subject"),
        *key(sa.BigInteger, "day"),
        *required(sa.BigInteger, "payments", "frauds"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "card_labels",
        *key(sa.Text, "payment"),
        *key(sa.Integer, "revision"),
        *required(sa.Boolean, "fraud"),
        *required(sa.Text, "source", "author"),
        *required(sa.BigInteger, "known_time"),
    )
    op.create_table(
        "card_policies",
        *key(sa.Text, "namespace"),
        *key(sa.Integer, "version"),
        *required(sa.LargeBinary, "policy"),
        *required(sa.Text, "author"),
        *required(sa.BigInteger, "create_time"),
    )
