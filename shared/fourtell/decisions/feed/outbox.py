"""The outbox. An event is committed with its cause, once for each feed that wants it, and stays until delivered."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import sqlalchemy as sa
from google.protobuf.timestamp_pb2 import Timestamp

from fourtell.core import now_micros
from fourtell.db.bulk import insert_rows
from fourtell.db.database import metadata
from fourtell.db.migrations.columns import SERIAL

EVENT_TYPES = ("flagged", "label", "withdrawal", "drift", "alert", "retraction")
FLAGGED, LABEL, WITHDRAWAL, DRIFT, ALERT, RETRACTION = EVENT_TYPES

subscriptions = sa.Table(
    "feed_subscriptions",
    metadata,
    sa.Column("namespace", sa.Text, primary_key=True),
    sa.Column("feed", sa.Text, primary_key=True),
    # Lists of what it wants. An empty one means all.
    sa.Column("signals", sa.JSON, nullable=False),
    sa.Column("types", sa.JSON, nullable=False),
)
outbox = sa.Table(
    "outbox",
    metadata,
    sa.Column("id", SERIAL, primary_key=True),
    *(sa.Column(name, sa.Text, nullable=False) for name in ("namespace", "feed", "signal")),
    sa.Column("time", sa.BigInteger, nullable=False),
    sa.Column("body", sa.JSON, nullable=False),
    # A decision to send with the body. It is read on delivery, so that erasing it leaves no copy here.
    sa.Column("decision_id", sa.Text),
    sa.Index("outbox_by_feed", "namespace", "feed", "id"),
    # Otherwise SQLite reuses ids, and a second sender could delete an event that neither has sent.
    sqlite_autoincrement=True,
)
_FEEDS = sa.select(*subscriptions.c["feed", "signals", "types"]).where(
    subscriptions.c.namespace == sa.bindparam("namespace")
)


@dataclass(frozen=True)
class FeedEvent:
    type: str
    # JSON values. An `id` among them is kept, and otherwise the event gets a new one.
    fields: dict[str, Any] = field(default_factory=dict)
    decision_id: str | None = None


def publish(
    connection: sa.Connection, namespace: str, signal_name: str, events: Sequence[FeedEvent], *, also_to: str = ""
) -> None:
    """Adds the events for every feed that wants them, with their signal, namespace and time.

    `also_to` is a feed that has not subscribed, and gets just the events' own fields.
    """
    if not events:
        return
    subscribed: list[Any] = list(connection.execute(_FEEDS, {"namespace": namespace}))
    wanted = {feed: types for feed, signals, types in subscribed if not signals or signal_name in signals}
    if not (wanted or also_to):
        return
    now = Timestamp()
    now.FromMicroseconds(now_micros())
    origin = {"signal": signal_name, "namespace": namespace}
    envelope, rows = origin | {"time": now.ToJsonString()}, []
    for event in events:
        body = {"type": event.type, "id": uuid.uuid4().hex} | event.fields
        row = origin | {"time": now.ToMicroseconds(), "decision_id": event.decision_id}
        rows += [
            row | {"feed": feed, "body": body | envelope}
            for feed, types in wanted.items()
            if not types or event.type in types
        ]
        if also_to:
            rows.append(row | {"feed": also_to, "body": body})
    insert_rows(connection, outbox, rows)
