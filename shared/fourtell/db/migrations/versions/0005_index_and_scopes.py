"""The sentiment index, adaptation, keys' scopes and rates, the review queue, and a faster layout of card history."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def _key(kind: type, *names: str) -> list[sa.Column]:
    return [sa.Column(name, kind, primary_key=True) for name in names]


def _required(kind: type, *names: str) -> list[sa.Column]:
    return [sa.Column(name, kind, nullable=False) for name in names]


def _keep_card_history_together() -> None:
    """What one call reads then lies on a few pages, where it lay on one for each row."""
    op.drop_index("card_payments_by_card")
    read = (
        "running_count",
        "running_priced",
        "running_thousandths",
        "converted",
        "category",
        "hour",
        "latitude",
        "longitude",
    )
    op.create_index("card_payments_by_card", "card_payments", ["card", "time", "arrival", *read])
    for table in ("card_heads", "card_firsts", "card_days") if op.get_bind().dialect.name == "sqlite" else ():
        with op.batch_alter_table(table, recreate="always", table_kwargs={"sqlite_with_rowid": False}):
            pass


def upgrade() -> None:
    every_signal = "label read score:card score:ponzi score:sarcasm score:sentiment"
    op.add_column("api_keys", sa.Column("scopes", sa.Text, nullable=False, server_default=every_signal))
    op.add_column("api_keys", sa.Column("rate", sa.Double))
    op.execute("UPDATE api_keys SET scopes = 'admin' WHERE admin")
    op.execute("ALTER TABLE api_keys DROP COLUMN admin")
    op.add_column("card_firsts", sa.Column("card", sa.Text, nullable=False, server_default=""))
    _keep_card_history_together()
    op.create_table(
        "heartbeats",
        sa.Column("slot", sa.Integer, primary_key=True, autoincrement=False),
        *_required(sa.BigInteger, "time"),
    )
    op.create_table(
        "reviews",
        *_key(sa.Text, "namespace", "domain", "subject"),
        *_required(sa.Text, "decision_id"),
        *_required(sa.BigInteger, "time"),
    )
    op.create_table(
        "stories",
        *_key(sa.Text, "namespace", "story_id"),
        *_required(sa.Text, "headline", "source", "url", "text", "decision_id"),
        *_required(sa.BigInteger, "time", "known_time"),
        *_required(sa.JSON, "mentions"),
    )
    op.create_index("stories_by_headline", "stories", ["namespace", "headline", "time"])
    op.create_table(
        "story_scores",
        *_key(sa.Text, "namespace", "story_id", "model_version", "ticker"),
        *_required(sa.BigInteger, "time", "known_time"),
        *_required(sa.Boolean, "live"),
        *_required(sa.Double, "score"),
    )
    op.create_index("story_scores_by_ticker", "story_scores", ["namespace", "ticker", "time"])
    op.create_table("feeds", *_key(sa.Text, "namespace", "feed"), *_required(sa.BigInteger, "complete_time"))
    op.create_table(
        "watchlists",
        *_key(sa.Text, "namespace"),
        *_required(sa.BigInteger, "set_time"),
        *_required(sa.LargeBinary, "companies"),
    )
    op.create_table(
        "adaptation",
        *_key(sa.Text, "namespace"),
        *_required(sa.Boolean, "frozen"),
        *_required(sa.JSON, "state"),
        *_required(sa.Text, "worker"),
        *_required(sa.BigInteger, "worker_time"),
    )
    op.create_table(
        "adaptation_events",
        *_key(sa.Text, "namespace"),
        *_key(sa.BigInteger, "time"),
        *_required(sa.Text, "kind", "detail", "model_version"),
    )
