"""The tables of the index and of adaptation in the first release."""

import sqlalchemy as sa
from alembic import op

from fourtell.db.migrations.columns import key, required

revision = "0005"
down_revision = None


def upgrade() -> None:
    # The first release kept no version for each signal, so its stores have these tables already.
    if sa.inspect(op.get_bind()).has_table("stories"):
        return
    op.create_table(
        "stories",
        *key(sa.Text, "namespace", "story_id"),
        *required(sa.Text, "headline", "source", "url", "text", "decision_id"),
        *required(sa.BigInteger, "time", "known_time"),
        *required(sa.JSON, "mentions"),
        sa.Index("stories_by_headline", "namespace", "headline", "time"),
    )
    op.create_table(
        "story_scores",
        *key(sa.Text, "namespace", "story_id", "model_version", "ticker"),
        *required(sa.BigInteger, "time", "known_time"),
        *required(sa.Boolean, "live"),
        *required(sa.Double, "score"),
        sa.Index("story_scores_by_ticker", "namespace", "ticker", "time"),
    )
    op.create_table("feeds", *key(sa.Text, "namespace", "feed"), *required(sa.BigInteger, "complete_time"))
    op.create_table(
        "watchlists",
        *key(sa.Text, "namespace"),
        *required(sa.BigInteger, "set_time"),
        *required(sa.LargeBinary, "companies"),
    )
    op.create_table(
        "adaptation",
        *key(sa.Text, "namespace"),
        *required(sa.Boolean, "frozen"),
        *required(sa.JSON, "state"),
        *required(sa.Text, "worker"),
        *required(sa.BigInteger, "worker_time"),
    )
    op.create_table(
        "adaptation_events",
        *key(sa.Text, "namespace"),
        *key(sa.BigInteger, "time"),
        *required(sa.Text, "kind", "detail", "model_version"),
    )
