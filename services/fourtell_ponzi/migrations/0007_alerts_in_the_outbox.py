"""Moves the alerts that `watch` has not delivered to the shared outbox."""

import sqlalchemy as sa
from alembic import op

from fourtell.core import now_micros

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    move = sa.text("""
        INSERT INTO outbox (namespace, feed, signal, time, body)
        SELECT namespace, 'watch:' || chain, 'ponzi', :now, body FROM ponzi_alerts
        WHERE delivery_time IS NULL ORDER BY id
    """)
    op.execute(move.bindparams(sa.bindparam("now", now_micros(), sa.BigInteger)))
    op.drop_index("ponzi_alerts_by_delivery")
    op.execute("ALTER TABLE ponzi_alerts DROP COLUMN delivery_time")
