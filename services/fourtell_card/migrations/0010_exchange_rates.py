"""Adds exchange rates by date."""

import sqlalchemy as sa
from alembic import op

from fourtell.db.migrations.columns import key, required

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.create_table(
        "card_rates",
        *key(sa.Text, "namespace", "currency"),
        *key(sa.Integer, "day"),
        *required(sa.Double, "dollars"),
        *required(sa.BigInteger, "revision"),
        sa.Index("card_rates_by_revision", "namespace", "revision"),
    )
