"""Which stored scores belong to a series, and at which time each counts."""

from dataclasses import dataclass

import sqlalchemy as sa

from fourtell.db.database import Database
from fourtell.messages import optional_time
from fourtell.sentiment.v1.index_pb2 import ExportIndexRequest, GetIndexRequest, ListStoriesRequest
from fourtell_sentiment.index.clock import advance_clock
from fourtell_sentiment.index.intervals import WEEK
from fourtell_sentiment.index.tables import story_scores

# A story that becomes known later than this is no longer news, and counts only in the revised series.
STALE_AFTER = WEEK

_scores = story_scores.c


@dataclass(frozen=True)
class Series:
    """The point-in-time series counts a story's first version when it became known, so a closed reading is final.

    The revised series counts the latest version when the story was published.
    """

    namespace: str
    revised: bool
    # Empty for the scores that the stories first got.
    model_version: str
    as_of: int
    start: int | None
    end: int | None

    @classmethod
    def requested(
        cls, database: Database, namespace: str, request: GetIndexRequest | ExportIndexRequest | ListStoriesRequest
    ) -> "Series":
        with database.writing() as connection:
            now = advance_clock(database, connection, namespace)
        as_of, start, end = (optional_time(request, name) for name in ("as_of", "start_time", "end_time"))
        as_of = now if as_of is None else min(now, as_of)
        return cls(namespace, request.revised, request.model_version, as_of, start, end)

    @property
    def counted_time(self) -> sa.Column[int]:
        return _scores.time if self.revised else _scores.known_time

    @property
    def complete_until(self) -> int:
        """An interval that ends after this may lack stories."""
        return self.as_of if self.end is None else min(self.as_of, self.end)

    def of_any_model(self) -> sa.ColumnElement[bool]:
        """The condition on `story_scores`, but for the ticker and the model."""
        wanted = [_scores.namespace == self.namespace, _scores.known_time <= self.as_of]
        if self.revised:
            wanted.append(_scores.replaced_time.is_(None) | (_scores.replaced_time > self.as_of))
        else:
            wanted += [~_scores.is_edit, _scores.known_time - _scores.time <= sa.literal(STALE_AFTER, sa.BigInteger)]
        # The bounds on `time` follow from the others, and let the database use its index.
        if self.start is not None:
            wanted += [self.counted_time >= self.start, _scores.time >= self.start - STALE_AFTER]
        if self.end is not None:
            wanted += [self.counted_time < self.end, _scores.time < self.end]
        return sa.and_(*wanted)

    def condition(self) -> sa.ColumnElement[bool]:
        """The condition on `story_scores`, but for the ticker."""
        of_model = _scores.model_version == self.model_version if self.model_version else _scores.live
        return self.of_any_model() & of_model
