"""The outbox and its feeds, drift alarms, and what the review queue is sorted by."""

import sqlalchemy as sa
from alembic import op

from fourtell.db.migrations.columns import SERIAL, key, optional, required
from fourtell.signal import installed_signals

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.create_table("feed_subscriptions", *key(sa.Text, "namespace", "feed"), *required(sa.JSON, "signals", "types"))
    op.create_table(
        "outbox",
        sa.Column("id", SERIAL, primary_key=True),
        *required(sa.Text, "namespace", "feed", "signal"),
        *required(sa.BigInteger, "time"),
        *required(sa.JSON, "body"),
        *optional(sa.Text, "decision_id"),
        sa.Index("outbox_by_feed", "namespace", "feed", "id"),
        sqlite_autoincrement=True,
    )
    op.create_table("drift_alarms", *key(sa.Text, "namespace", "signal", "version"))
    op.add_column("reviews", sa.Column("risk", sa.Double, nullable=False, server_default="1"))
    op.add_column("reviews", sa.Column("amount", sa.Double, nullable=False, server_default="0"))
    _fill_priorities(op.get_bind())


def _fill_priorities(connection: sa.Connection) -> None:
    waiting = sa.text("""
        SELECT namespace, signal, subject, response, details
        FROM reviews JOIN decisions USING (namespace, signal, decision_id)
    """).columns(details=sa.JSON)
    rows = [
        {"namespace": row.namespace, "signal": row.signal, "subject": row.subject} | priority._asdict()
        for row in connection.execute(waiting.execution_options(yield_per=1000))
        if (signal := installed_signals().get(row.signal))
        if (priority := signal.review_priority(signal.response_type.FromString(row.response), row.details))
    ]
    update = sa.text("""
        UPDATE reviews SET risk = :risk, amount = :amount
        WHERE namespace = :namespace AND signal = :signal AND subject = :subject
    """)
    if rows:
        connection.execute(update, rows)
