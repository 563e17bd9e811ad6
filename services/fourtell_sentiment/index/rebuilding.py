"""Goes through the stored stories, to score them all with one model and to find companies that were added later."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import sqlalchemy as sa

from fourtell.db.database import Database
from fourtell.errors import NotFound
from fourtell.inference.model import Model
from fourtell.sentiment.v1.index_pb2 import RebuildIndexResponse
from fourtell_sentiment.classifier import SentimentClassifier
from fourtell_sentiment.entities import Mention, Watchlist
from fourtell_sentiment.index.arrivals import mentions_in
from fourtell_sentiment.index.tables import stories, story_scores
from fourtell_sentiment.passages import passages_about

# One call searches, and scores, at most this many stories.
_MOST_SEARCHED, _MOST_SCORED = 1000, 100

Row = dict[str, Any]


@dataclass(frozen=True)
class _Work:
    """What one story lacks."""

    story: sa.Row
    new_mentions: dict[str, Mention]
    # Rows of `story_scores`, whole but for the score.
    rows: list[Row]

    @property
    def spellings(self) -> dict[str, list[str]]:
        return self.story.mentions | {ticker: mention.spellings for ticker, mention in self.new_mentions.items()}


class Rebuild:
    """A new mention is scored by the model that first scored its story, since a later one may have learned from it."""

    def __init__(
        self, database: Database, namespace: str, watchlist: Watchlist, model_of: Callable[[str], Model]
    ) -> None:
        self._database, self._namespace, self._watchlist, self._model_of = database, namespace, watchlist, model_of
        self._has_model = cache(self._is_stored)

    def step(self, version: str, cursor: str) -> RebuildIndexResponse:
        # An unknown version is refused even if there is nothing to score.
        self._model_of(version)
        with self._database.reading() as connection:
            found = connection.execute(self._stories_after(cursor)).all()
            scores, counted = self._stored_scores(connection, {story.original_id for story in found})
        work: list[_Work] = []
        searched = 0
        while searched < len(found) and len(work) < _MOST_SCORED:
            story, searched = found[searched], searched + 1
            if needed := self._work_for(story, scores[story.story_id], counted[story.original_id], version):
                work.append(needed)
            cursor = f"{story.known_time}:{story.story_id}"
        self._score(work)
        self._store(work)
        return RebuildIndexResponse(
            model_version=version,
            scored=len(work),
            mentions_added=sum(len(each.new_mentions) for each in work),
            remaining=searched < len(found) or len(found) == _MOST_SEARCHED,
            cursor=cursor,
        )

    def _stories_after(self, cursor: str) -> sa.Select:
        """In the order in which they were known, so that a step meets few models."""
        known_time, story_id = stories.c.known_time, stories.c.story_id
        query = stories.select().filter_by(namespace=self._namespace).where(stories.c.text != "")
        if cursor:
            last_time, last_id = cursor.split(":")
            query = query.where(known_time >= int(last_time), (known_time > int(last_time)) | (story_id > last_id))
        return query.order_by(known_time, story_id).limit(_MOST_SEARCHED)

    def _stored_scores(
        self, connection: sa.Connection, original_ids: set[str]
    ) -> tuple[dict[str, list[Row]], dict[str, set[str]]]:
        """The score rows of each version of these stories, and the tickers that each story counts for."""
        versions = sa.select(stories.c.story_id, stories.c.original_id).filter_by(namespace=self._namespace)
        versions = versions.where(stories.c.original_id.in_(original_ids))
        originals, ids = dict(connection.execute(versions).all()), versions.with_only_columns(stories.c.story_id)
        rows: dict[str, list[Row]] = defaultdict(list)
        counted: dict[str, set[str]] = defaultdict(set)
        query = story_scores.select().filter_by(namespace=self._namespace).where(story_scores.c.story_id.in_(ids))
        for row in connection.execute(query).mappings():
            rows[row["story_id"]].append(dict(row))
            counted[originals[row["story_id"]]].add(row["ticker"])
        return rows, counted

    def _work_for(self, story: sa.Row, stored: Sequence[Row], counted: set[str], version: str) -> _Work | None:
        """Adds the story's new tickers to `counted`, so that its later versions leave them alone."""
        if not (live := [row for row in stored if row["live"]]):
            return None
        mentions = mentions_in(story.text, story.source, self._watchlist)
        new = {ticker: mention for ticker, mention in mentions.items() if ticker not in counted}
        counted.update(new)
        first_version = live[0]["model_version"]
        added = [
            live[0]
            | {"ticker": ticker, "relevance": mention.relevance, "time": story.time, "known_time": story.known_time}
            | {"is_edit": False, "replaced_time": None}
            | {"model_version": first_version if self._has_model(first_version) else version}
            for ticker, mention in new.items()
        ]
        scored = {row["ticker"] for row in (*stored, *added) if row["model_version"] == version}
        again = [
            row | {"model_version": version, "live": False} for row in (*live, *added) if row["ticker"] not in scored
        ]
        return _Work(story, new, added + again) if added or again else None

    def _is_stored(self, version: str) -> bool:
        """Retention deletes the bundles that no decision needs any more."""
        try:
            self._model_of(version)
        except NotFound:
            return False
        return True

    def _score(self, work: Sequence[_Work]) -> None:
        """Fills in each row's score. A ticker that the text does not mention takes the whole story's."""
        for version in dict.fromkeys(row["model_version"] for each in work for row in each.rows):
            classifier = SentimentClassifier(self._model_of(version))
            asked = [(each, row) for each in work for row in each.rows if row["model_version"] == version]
            passages = [
                passages_about(each.story.text, each.spellings.get(row["ticker"], ()), classifier.handling)
                or passages_about(each.story.text, (), classifier.handling)
                for each, row in asked
            ]
            sentiments = classifier.sentiments(list(classifier.encode(passages)))
            for (_, row), sentiment in zip(asked, sentiments, strict=True):
                row["score"] = sentiment.score

    def _store(self, work: Sequence[_Work]) -> None:
        if not work:
            return
        with self._database.writing() as connection:
            insert = self._database.upsert(story_scores).on_conflict_do_nothing()
            connection.execute(insert, [row for each in work for row in each.rows])
            for each in work:
                if each.new_mentions:
                    story = stories.update().filter_by(namespace=self._namespace, story_id=each.story.story_id)
                    connection.execute(story.values(mentions=each.spellings))
