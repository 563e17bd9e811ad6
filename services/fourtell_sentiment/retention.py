"""Deletes very old stories and adaptation events."""

from fourtell.db.bulk import delete_rows
from fourtell.db.database import Database
from fourtell.feature_store.features import DAY
from fourtell.feature_store.store import FeatureStore
from fourtell_sentiment.adaptation.log import events
from fourtell_sentiment.index.tables import stories, story_keys, story_scores
from fourtell_sentiment.index.ticker_features import TICKERS

# The index outlives its decisions by ten years, since backtests need a long series.
_INDEX_KEPT = 3650 * DAY


class SentimentRetention:
    fewest_days_kept = 1

    def __init__(self, database: Database) -> None:
        self._database = database

    def prune(self, before: int) -> int:
        FeatureStore(TICKERS).prune(self._database, before - _INDEX_KEPT)
        times = (story_scores.c.known_time, story_keys.c.known_time, stories.c.known_time, events.c.time)
        return sum(delete_rows(self._database, time.table, time < before - _INDEX_KEPT) for time in times)
