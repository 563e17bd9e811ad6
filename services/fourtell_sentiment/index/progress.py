"""How far each feed has been read, so that a restart skips nothing."""

import sqlalchemy as sa

from fourtell.core import now_micros
from fourtell.db.database import Database
from fourtell.sentiment.v1.index_pb2 import GetFeedResponse
from fourtell_sentiment.index.arrivals import digest
from fourtell_sentiment.index.tables import feeds


def note_progress(database: Database, namespace: str, feed: str, complete_time: int) -> None:
    reached = {"complete_time": min(now_micros(), complete_time)}
    insert = database.upsert(feeds).values(namespace=namespace, feed=digest(feed), **reached)
    with database.writing() as connection:
        connection.execute(insert.on_conflict_do_update(index_elements=["namespace", "feed"], set_=reached))


def progress_of(database: Database, namespace: str, feed: str) -> GetFeedResponse:
    with database.reading() as connection:
        reached = connection.scalar(sa.select(feeds.c.complete_time).filter_by(namespace=namespace, feed=digest(feed)))
    response = GetFeedResponse()
    if reached is not None:
        response.complete_time.FromMicroseconds(reached)
    return response
