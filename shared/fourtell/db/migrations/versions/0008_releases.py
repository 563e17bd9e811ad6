"""The oldest release that may use the store, and the release that wrote each heartbeat."""

import sqlalchemy as sa
from alembic import op

from fourtell.db.migrations.columns import key, required

revision = "0008"
down_revision = "0007"
oldest_release = "0.2.0"


def upgrade() -> None:
    op.create_table("oldest_release", *key(sa.Text, "release"))
    op.drop_table("heartbeats")
    op.create_table("heartbeats", *key(sa.Text, "release"), *key(sa.Integer, "slot"), *required(sa.BigInteger, "time"))
