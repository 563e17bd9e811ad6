"""Each ticker's stories as events in the feature store, so that users can read, export and declare features of them."""

from collections.abc import Iterable, Mapping
from typing import Any

from fourtell.feature_store.events import Event, key_of
from fourtell.feature_store.features import Aggregate, Feature, duration
from fourtell.feature_store.sources import Source
from fourtell_sentiment.index.tables import WHOLE

_WINDOWS = {name: duration(name) for name in ("1h", "24h", "7d", "30d")}
TICKERS = Source(
    "sentiment",
    [
        *(Feature(f"ticker_stories_{name}", "ticker", Aggregate.COUNT, window=each) for name, each in _WINDOWS.items()),
        *(Feature(f"ticker_score_{name}", "ticker", Aggregate.MEAN, "score", each) for name, each in _WINDOWS.items()),
        Feature("ticker_seconds_since_story", "ticker", Aggregate.LAST_SEEN),
    ],
    number_fields=("score", "relevance"),
)


def ticker_events(scores: Iterable[Mapping[Any, Any]]) -> list[Event]:
    """From rows of `story_scores`. A story counts once for each of its tickers, with the score that it first got."""
    return [
        Event(
            key_of(TICKERS.name, row["namespace"], row["story_id"], row["ticker"]),
            row["namespace"],
            row["time"],
            row["known_time"],
            {"ticker": TICKERS.entity_key(row["namespace"], "ticker", row["ticker"])},
            {"score": row["score"], "relevance": row["relevance"]},
        )
        for row in scores
        if row["ticker"] != WHOLE and row["live"] and not row["is_edit"]
    ]
