"""The index's tables."""

import sqlalchemy as sa

from fourtell.db.database import metadata

# The ticker of a story's score as a whole.
WHOLE = ""

stories = sa.Table(
    "stories",
    metadata,
    sa.Column("namespace", sa.Text, primary_key=True),
    sa.Column("story_id", sa.Text, primary_key=True),
    # A hash of the headline's letters, which syndicated copies share.
    sa.Column("headline", sa.Text, nullable=False),
    sa.Column("time", sa.BigInteger, nullable=False),
    sa.Column("known_time", sa.BigInteger, nullable=False),
    sa.Column("source", sa.Text, nullable=False),
    sa.Column("url", sa.Text, nullable=False),
    sa.Column("text", sa.Text, nullable=False),
    # Each ticker with its spellings. One without any was given by the sender, and takes the whole story's score.
    sa.Column("mentions", sa.JSON, nullable=False),
    # Empty for a copy, which is kept only so that it is known the next time.
    sa.Column("decision_id", sa.Text, nullable=False),
    sa.Index("stories_by_headline", "namespace", "headline", "time"),
)
story_scores = sa.Table(
    "story_scores",
    metadata,
    sa.Column("namespace", sa.Text, primary_key=True),
    sa.Column("story_id", sa.Text, primary_key=True),
    sa.Column("model_version", sa.Text, primary_key=True),
    sa.Column("ticker", sa.Text, primary_key=True),
    sa.Column("time", sa.BigInteger, nullable=False),
    sa.Column("known_time", sa.BigInteger, nullable=False),
    # False for a score from a rebuild.
    sa.Column("live", sa.Boolean, nullable=False),
    sa.Column("score", sa.Double, nullable=False),
    sa.Index("story_scores_by_ticker", "namespace", "ticker", "time"),
)
feeds = sa.Table(
    "feeds",
    metadata,
    sa.Column("namespace", sa.Text, primary_key=True),
    sa.Column("feed", sa.Text, primary_key=True),
    sa.Column("complete_time", sa.BigInteger, nullable=False),
)
watchlists = sa.Table(
    "watchlists",
    metadata,
    sa.Column("namespace", sa.Text, primary_key=True),
    sa.Column("set_time", sa.BigInteger, nullable=False),
    # A SetWatchlistRequest.
    sa.Column("companies", sa.LargeBinary, nullable=False),
)
