"""The stories behind a reading."""

import sqlalchemy as sa

from fourtell.db.database import Database
from fourtell.sentiment.v1.index_pb2 import ListStoriesRequest, ListStoriesResponse
from fourtell_sentiment.entities import ticker_of
from fourtell_sentiment.index.series import Series
from fourtell_sentiment.index.tables import Kind, stories, story_scores

_PAGE_SIZE = 100
_scores = story_scores.c


def list_stories(database: Database, namespace: str, request: ListStoriesRequest) -> ListStoriesResponse:
    series, page_size = Series.requested(database, namespace, request), request.page_size or _PAGE_SIZE
    version = stories.alias("version")
    copies = sa.select(sa.func.count()).where(
        version.c.namespace == namespace,
        version.c.original_id == stories.c.original_id,
        version.c.kind.in_([Kind.COPY.value, Kind.EDIT.value]),
        version.c.known_time <= series.as_of,
    )
    query = (
        sa.select(
            *_scores["story_id", "time", "known_time", "score", "relevance", "model_version"],
            *stories.c["text", "source", "url", "decision_id"],
            copies.scalar_subquery().label("copies"),
        )
        .join_from(story_scores, stories, (stories.c.namespace == namespace) & (stories.c.story_id == _scores.story_id))
        .where(series.condition(), _scores.ticker == ticker_of(request.ticker))
        .order_by(_scores.time, _scores.story_id)
        .limit(page_size + 1)
    )
    if request.page_token:
        time, story_id = request.page_token.split(":")
        query = query.where(_scores.time >= int(time), (_scores.time > int(time)) | (_scores.story_id > story_id))
    with database.reading() as connection:
        rows = connection.execute(query).all()
    response = ListStoriesResponse()
    for row in rows[:page_size]:
        story = response.stories.add(
            title=row.text.partition("\n\n")[0],
            source=row.source,
            url=row.url,
            score=row.score,
            relevance=row.relevance,
            copies=row.copies,
            model_version=row.model_version,
            decision_id=row.decision_id,
        )
        story.time.FromMicroseconds(row.time)
        story.known_time.FromMicroseconds(row.known_time)
    if len(rows) > page_size:
        response.next_page_token = f"{rows[page_size - 1].time}:{rows[page_size - 1].story_id}"
    return response
