"""The index's tables."""

from enum import StrEnum

import sqlalchemy as sa

from fourtell.db.database import metadata

# The ticker of a story's score as a whole.
WHOLE = ""


class Kind(StrEnum):
    """How a row of `stories` relates to the first version of its story."""

    ORIGINAL = "original"
    # The same news from another publisher, at another address or in other words.
    COPY = "copy"
    # New text under the same guid.
    EDIT = "edit"
    # The very same item, sent again with another ticker.
    SAME_ITEM = "same_item"


# A row for each distinct item that was sent. Only those that were scored have their text, mentions and decision.
stories = sa.Table(
    "stories",
    metadata,
    sa.Column("namespace", sa.Text, primary_key=True),
    sa.Column("story_id", sa.Text, primary_key=True),
    sa.Column("original_id", sa.Text, nullable=False),
    sa.Column("kind", sa.Text, nullable=False),
    # A digest of the publisher and its own id for the story, or empty.
    sa.Column("guid", sa.Text, nullable=False),
    sa.Column("time", sa.BigInteger, nullable=False),
    sa.Column("known_time", sa.BigInteger, nullable=False),
    sa.Column("source", sa.Text, nullable=False),
    sa.Column("url", sa.Text, nullable=False),
    sa.Column("text", sa.Text, nullable=False),
    # Each ticker with its spellings. One without any was given by the sender, and takes the whole story's score.
    sa.Column("mentions", sa.JSON, nullable=False),
    sa.Column("decision_id", sa.Text, nullable=False),
    sa.Index("stories_by_original", "namespace", "original_id", "known_time"),
    sa.Index("stories_by_known_time", "namespace", "known_time", "story_id"),
)
# The keys under which an arrival finds the scored stories that it may repeat. `Arrival.keys` makes them.
story_keys = sa.Table(
    "story_keys",
    metadata,
    sa.Column("namespace", sa.Text, primary_key=True),
    sa.Column("key", sa.Text, primary_key=True),
    sa.Column("story_id", sa.Text, primary_key=True),
    sa.Column("known_time", sa.BigInteger, nullable=False),
    sqlite_with_rowid=False,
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
    # True for the score that the story first got, and false for another model's, from a rebuild.
    sa.Column("live", sa.Boolean, nullable=False),
    sa.Column("score", sa.Double, nullable=False),
    sa.Column("relevance", sa.Double, nullable=False),
    # Whether this takes the place of an earlier version's score, and when a later version took its own.
    sa.Column("is_edit", sa.Boolean, nullable=False),
    sa.Column("replaced_time", sa.BigInteger),
    # It holds every column of a reading, so that a ticker's year lies on a few pages.
    sa.Index(
        "story_scores_by_ticker",
        *("namespace", "ticker", "time", "known_time", "live", "is_edit", "replaced_time"),
        *("model_version", "score", "relevance"),
    ),
)
# The latest moment up to which a namespace's readings are final. See `clock.py`.
index_clocks = sa.Table(
    "index_clocks",
    metadata,
    sa.Column("namespace", sa.Text, primary_key=True),
    sa.Column("time", sa.BigInteger, nullable=False),
)
feeds = sa.Table(
    "feeds",
    metadata,
    sa.Column("namespace", sa.Text, primary_key=True),
    # A digest of the name that the sender uses.
    sa.Column("feed", sa.Text, primary_key=True),
    sa.Column("complete_time", sa.BigInteger, nullable=False),
)
watchlists = sa.Table(
    "watchlists",
    metadata,
    sa.Column("namespace", sa.Text, primary_key=True),
    sa.Column("set_time", sa.BigInteger, nullable=False),
    # A serialised SetWatchlistRequest.
    sa.Column("companies", sa.LargeBinary, nullable=False),
)
