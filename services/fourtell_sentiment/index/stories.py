"""Stores a batch of stories with their scores, so that each counts once however often it is sent or syndicated."""

from collections.abc import Mapping, Sequence
from typing import Any

import sqlalchemy as sa

from fourtell.db.database import Database
from fourtell.feature_store.store import FeatureStore
from fourtell.sentiment.v1.sentiment_pb2 import ScoreResponse
from fourtell_sentiment.entities import Watchlist
from fourtell_sentiment.index.arrivals import Arrival
from fourtell_sentiment.index.clock import advance_clock
from fourtell_sentiment.index.duplicates import DuplicateFinder, Placement
from fourtell_sentiment.index.tables import WHOLE, Kind, stories, story_keys, story_scores
from fourtell_sentiment.index.ticker_features import TICKERS, ticker_events

_FEATURES = FeatureStore(TICKERS)


class StoryBatch:
    """The stories of one call. The model runs between `unscored` and `store`, outside any transaction."""

    def __init__(self, database: Database, namespace: str, watchlist: Watchlist) -> None:
        self._database, self._namespace = database, namespace
        self._duplicates = DuplicateFinder(namespace, watchlist)

    def unscored(self, arrivals: Sequence[Arrival], responses: Mapping[str, ScoreResponse]) -> list[Arrival]:
        """The arrivals that say something new, and have no response yet."""
        with self._database.reading() as connection:
            return _unscored(arrivals, self._duplicates.place(connection, arrivals), responses)

    def store(self, arrivals: Sequence[Arrival], responses: Mapping[str, ScoreResponse]) -> list[bool] | None:
        """Whether each is a new story. None, with nothing stored, if another sender has changed which need a score."""
        with self._database.writing() as connection:
            now = advance_clock(self._database, connection, self._namespace)
            placements = self._duplicates.place(connection, arrivals)
            if _unscored(arrivals, placements, responses):
                return None
            rows: dict[sa.Table, list[dict[str, Any]]] = {stories: [], story_keys: [], story_scores: []}
            events = []
            for arrival, placement in zip(arrivals, placements, strict=True):
                if not placement:
                    continue
                known_time = now if arrival.known_time is None else min(now, arrival.known_time)
                common = {"namespace": self._namespace, "story_id": arrival.story_id, "known_time": known_time}
                if placement.kind == Kind.EDIT or (placement.kind != Kind.ORIGINAL and known_time < now):
                    # The earlier versions may be in this very batch.
                    _insert(connection, rows)
                    self._revise_earlier_versions(connection, arrival, placement, known_time)
                response = responses[arrival.story_id] if placement.needs_score else None
                rows[stories].append(common | _story_row(arrival, placement, response))
                if response:
                    rows[story_keys] += [common | {"key": key} for key in arrival.keys]
                    scores = [common | row for row in _score_rows(arrival, placement, response)]
                    rows[story_scores] += scores
                    events += ticker_events(scores)
            _insert(connection, rows)
            _FEATURES.add(connection, events)
        return [placement is not None and placement.kind == Kind.ORIGINAL for placement in placements]

    def _revise_earlier_versions(
        self, connection: sa.Connection, arrival: Arrival, placement: Placement, known_time: int
    ) -> None:
        scores, time = story_scores.c, arrival.content.time
        versions = sa.select(stories.c.story_id).filter_by(namespace=self._namespace, original_id=placement.original_id)
        earlier = story_scores.update().where(
            scores.namespace == self._namespace,
            scores.story_id.in_(versions),
            # As an expression, or SQLite would search every score of the ticker and not the few of the story.
            (scores.ticker + "").in_([WHOLE, *arrival.tickers]),
        )
        if placement.kind == Kind.EDIT:
            connection.execute(earlier.where(scores.replaced_time.is_(None)).values(replaced_time=known_time))
        else:
            # History can be loaded in any order, and a story was known when its first copy was.
            first_time = sa.case((scores.time > time, time), else_=scores.time)
            later = earlier.where(~scores.is_edit, scores.known_time > known_time)
            connection.execute(later.values(known_time=known_time, time=first_time))


def _unscored(
    arrivals: Sequence[Arrival], placements: Sequence[Placement | None], responses: Mapping[str, ScoreResponse]
) -> list[Arrival]:
    return [
        arrival
        for arrival, placement in zip(arrivals, placements, strict=True)
        if placement and placement.needs_score and arrival.story_id not in responses
    ]


def _insert(connection: sa.Connection, rows: dict[sa.Table, list[dict[str, Any]]]) -> None:
    """Inserts the rows, and empties their lists."""
    for table, some in rows.items():
        if some:
            connection.execute(table.insert(), some)
            some.clear()


def _story_row(arrival: Arrival, placement: Placement, response: ScoreResponse | None) -> dict[str, Any]:
    content = arrival.content
    spellings = {ticker: mention.spellings for ticker, mention in content.mentions.items()}
    return {
        "original_id": placement.original_id,
        "kind": placement.kind.value,
        "guid": arrival.guid,
        "time": content.time,
        "source": content.source,
        "url": content.url,
        "text": content.text if response else "",
        "mentions": {ticker: [] for ticker in content.given} | spellings if response else {},
        "decision_id": response.decision_id if response else "",
    }


def _score_rows(arrival: Arrival, placement: Placement, response: ScoreResponse) -> list[dict[str, Any]]:
    """A copy adds only the tickers that its story lacked. An edit scores all of its own again."""
    if not response.HasField("score"):
        return []
    content = arrival.content
    relevance = {ticker: mention.relevance for ticker, mention in content.mentions.items()}
    relevance |= dict.fromkeys([WHOLE, *content.given], 1.0)
    counted = set() if placement.kind == Kind.ORIGINAL else {WHOLE, *placement.counted}
    # A ticker that the text does not mention takes the whole story's score.
    toward = {entity.ticker: entity.score for entity in response.entities}
    tickers = [ticker for ticker in relevance if placement.kind == Kind.EDIT or ticker not in counted]
    return [
        {
            "model_version": response.model.version,
            "ticker": ticker,
            "time": placement.time,
            "live": True,
            "score": toward.get(ticker, response.score),
            "relevance": relevance[ticker],
            "is_edit": ticker in counted,
        }
        for ticker in tickers
    ]
