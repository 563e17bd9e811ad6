"""Scores stored stories with one model, so that a change of model does not look like a change of mood."""

import sqlalchemy as sa

from fourtell.db.bulk import insert_rows
from fourtell.db.database import Database
from fourtell.inference.model import Model
from fourtell.sentiment.v1.index_pb2 import RebuildIndexResponse
from fourtell_sentiment.classifier import SentimentClassifier
from fourtell_sentiment.index.stories import score_rows
from fourtell_sentiment.index.tables import WHOLE, stories, story_scores
from fourtell_sentiment.passages import passages_about

_AT_ONCE = 100


def rebuild_some(database: Database, namespace: str, model: Model, cursor: str) -> RebuildIndexResponse:
    version, scored = model.bundle.version, story_scores.c
    has_score = sa.exists().where(scored.namespace == namespace, scored.story_id == stories.c.story_id)
    lacking = stories.select().where(
        stories.c.namespace == namespace,
        stories.c.story_id > cursor,
        has_score,
        ~has_score.where(scored.model_version == version),
    )
    with database.reading() as connection:
        found = connection.execute(lacking.order_by(stories.c.story_id).limit(_AT_ONCE)).mappings().all()
        # A ticker can have been added later than its story.
        first = sa.select(*scored["story_id", "ticker", "known_time"]).filter_by(namespace=namespace, live=True)
        firsts = connection.execute(first.where(scored.story_id.in_([story["story_id"] for story in found])))
        known_times = {(story_id, ticker): known_time for story_id, ticker, known_time in firsts}
    classifier, rows = SentimentClassifier(model), []
    for story in found:
        passages = {
            ticker: about
            for ticker, names in ({WHOLE: ()} | story["mentions"]).items()
            if (about := passages_about(story["text"], names, classifier.handling))
        }
        sentiments = classifier.sentiments(list(passages.values()))
        scores = {ticker: sentiment.score for ticker, sentiment in zip(passages, sentiments, strict=True)}
        for row in score_rows(story, version, scores[WHOLE], scores, live=False):
            rows.append(row | {"known_time": known_times[story["story_id"], row["ticker"]]})
    with database.writing() as connection:
        insert_rows(connection, story_scores, rows, "ON CONFLICT DO NOTHING")
    return RebuildIndexResponse(
        model_version=version,
        scored=len(found),
        remaining=len(found) == _AT_ONCE,
        cursor=found[-1]["story_id"] if found else cursor,
    )
