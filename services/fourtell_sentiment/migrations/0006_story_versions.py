"""Copies and edits point to their story, scores have a relevance, and duplicates are looked up by key."""

import sqlalchemy as sa
from alembic import op

from fourtell.db.migrations.columns import key, required

revision = "0006"
down_revision = "0005"

_HOURS_48 = 48 * 3600 * 10**6


def _link_copies_to_their_stories() -> None:
    """Schema 0005 knew a copy by its empty decision id, and its story by the digest of their headline."""
    for name, default in (("original_id", ""), ("kind", "original"), ("guid", "")):
        op.add_column("stories", sa.Column(name, sa.Text, nullable=False, server_default=default))
    names = ("namespace", "story_id", "headline", "decision_id", "original_id", "kind", "known_time")
    stories = sa.table("stories", *map(sa.column, names), sa.column("time", sa.BigInteger))
    first, is_copy = stories.alias("original"), stories.c.decision_id == ""
    original = sa.select(sa.func.min(first.c.story_id)).where(
        first.c.namespace == stories.c.namespace,
        first.c.headline == stories.c.headline,
        first.c.time.between(stories.c.time - _HOURS_48, stories.c.time + _HOURS_48),
        first.c.decision_id != "",
    )
    op.execute(stories.update().where(~is_copy).values(original_id=stories.c.story_id))
    op.execute(
        stories.update()
        .where(is_copy)
        .values(kind="copy", original_id=sa.func.coalesce(original.scalar_subquery(), stories.c.story_id))
    )

    keys = op.create_table(
        "story_keys",
        *key(sa.Text, "namespace", "key", "story_id"),
        *required(sa.BigInteger, "known_time"),
        sqlite_with_rowid=False,
    )
    headline_key = sa.cast(stories.c.time // _HOURS_48, sa.Text) + ":" + sa.func.substr(stories.c.headline, 1, 12)
    rows = sa.select(stories.c.namespace, headline_key, stories.c.story_id, stories.c.known_time).where(~is_copy)
    op.execute(keys.insert().from_select(["namespace", "key", "story_id", "known_time"], rows))

    op.drop_index("stories_by_headline")
    op.drop_column("stories", "headline")
    op.create_index("stories_by_original", "stories", ["namespace", "original_id", "known_time"])
    op.create_index("stories_by_known_time", "stories", ["namespace", "known_time", "story_id"])


def upgrade() -> None:
    _link_copies_to_their_stories()
    # With a relevance of 1, every stored reading keeps its value.
    op.add_column("story_scores", sa.Column("relevance", sa.Double, nullable=False, server_default="1"))
    op.add_column("story_scores", sa.Column("is_edit", sa.Boolean, nullable=False, server_default=sa.false()))
    op.add_column("story_scores", sa.Column("replaced_time", sa.BigInteger))
    op.drop_index("story_scores_by_ticker")
    read = ("known_time", "live", "is_edit", "replaced_time", "model_version", "score", "relevance")
    op.create_index("story_scores_by_ticker", "story_scores", ["namespace", "ticker", "time", *read])
    op.create_table("index_clocks", *key(sa.Text, "namespace"), *required(sa.BigInteger, "time"))
