"""Adds, lists and removes feeds."""

from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from fourtell.db.bulk import delete_rows
from fourtell.db.database import Database
from fourtell.decisions.feed.outbox import outbox, subscriptions
from fourtell.errors import NotFound


@dataclass(frozen=True)
class FeedStatus:
    name: str
    signals: Sequence[str]
    types: Sequence[str]
    waiting: int
    # When the oldest waiting event happened.
    oldest_time: int | None


def subscribe(database: Database, namespace: str, feed: str, signals: Sequence[str], types: Sequence[str]) -> None:
    """From now on the feed's events are kept until they are delivered. For a feed that exists, it sets the filters."""
    filters = {"signals": list(signals), "types": list(types)}
    insert = database.upsert(subscriptions).values(namespace=namespace, feed=feed, **filters)
    with database.writing() as connection:
        connection.execute(insert.on_conflict_do_update(index_elements=["namespace", "feed"], set_=filters))


def unsubscribe(database: Database, namespace: str, feed: str) -> int:
    """Gives the number of undelivered events that were deleted with it."""
    with database.writing() as connection:
        existed = connection.execute(subscriptions.delete().filter_by(namespace=namespace, feed=feed)).rowcount
    deleted = delete_rows(database, outbox, (outbox.c.namespace == namespace) & (outbox.c.feed == feed))
    if not (existed or deleted):
        raise NotFound(f"the namespace `{namespace}` has no feed of that name")
    return deleted


def feed_statuses(database: Database, namespace: str) -> list[FeedStatus]:
    """Every feed that has subscribed or has events waiting."""
    backlog = sa.select(outbox.c.feed, sa.func.count(), sa.func.min(outbox.c.time)).filter_by(namespace=namespace)
    with database.reading() as connection:
        waiting = {feed: (count, time) for feed, count, time in connection.execute(backlog.group_by(outbox.c.feed))}
        subscribed = connection.execute(subscriptions.select().filter_by(namespace=namespace))
        filters = {row.feed: (row.signals, row.types) for row in subscribed}
    return [
        FeedStatus(name, *filters.get(name, ([], [])), *waiting.get(name, (0, None)))
        for name in sorted(filters.keys() | waiting.keys())
    ]
