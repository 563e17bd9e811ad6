"""Stores stories, each once however often it is sent or syndicated."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from fourtell.card_numbers import masked
from fourtell.core import now_micros
from fourtell.db.bulk import insert_rows, look_up_each
from fourtell.db.database import Database, lock
from fourtell.decisions.log import load_decisions
from fourtell.sentiment.v1.index_pb2 import IngestRequest, Story
from fourtell.sentiment.v1.sentiment_pb2 import ScoreResponse
from fourtell.signal import installed_signals
from fourtell.text.clean import clean
from fourtell_sentiment.core import MENTIONS
from fourtell_sentiment.entities import ticker_of
from fourtell_sentiment.index.tables import WHOLE, feeds, stories, story_scores

_SYNDICATION = 48 * 3600 * 10**6
_WIRE_PREFIX = re.compile(r"^(?:(?:(?:update|wrapup) \d+|corrected|refile|rpt|breaking|exclusive) ?[-:] ?)+")
_WIRES = ("reuters", "bloomberg", "ap", "associated press", "afp", "yahoo finance", "cnbc", "marketwatch", "wsj")
_SAME_ID = "SELECT 1 FROM stories WHERE namespace = :namespace AND story_id = :story_id"
_SAME_HEADLINE = (
    "SELECT 1 FROM stories WHERE namespace = :namespace AND headline = :headline "
    f"AND time BETWEEN :time - {_SYNDICATION} AND :time + {_SYNDICATION} AND decision_id <> '' LIMIT 1"
)


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


def _headline(story: Story) -> str:
    """Without a wire's prefix or the publisher's name. A sign or a decimal point changes the story."""
    title = _WIRE_PREFIX.sub("", clean(story.title))
    for publisher in (clean(story.source), *_WIRES):
        title = title.removesuffix(f" - {publisher}").removesuffix(f" | {publisher}")
    return _digest(re.findall(r"(?:(?<!\w)[+-])?\d+(?:\.\d+)?|[^\W\d_]+", re.sub(r"(?<=\d),(?=\d{3})", "", title)))


@dataclass(frozen=True)
class Arrival:
    story: Story
    story_id: str
    headline: str
    time: int

    @classmethod
    def of(cls, written: Story) -> "Arrival":
        story, headline = masked(written), _headline(written)
        given = [stamp.ToMicroseconds() for field, stamp in story.ListFields() if field.name in ("time", "known_time")]
        time = min([*given, now_micros()])
        # An entry with no date is known by its address, or it would be new again every other day.
        return cls(story, _digest(headline, written.url, given[:1] or (written.url or time)), headline, time)

    @property
    def text(self) -> str:
        return f"{self.story.title}\n\n{self.story.body}".strip()


def score_rows(story: Any, version: str, whole: float, by_ticker: dict[str, float], *, live: bool) -> list[dict]:
    """`story` is a mapping of a row of `stories`."""
    shared = {name: story[name] for name in ("namespace", "story_id", "time", "known_time")}
    scores = dict.fromkeys([WHOLE, *story["mentions"]], whole) | by_ticker
    return [
        shared | {"model_version": version, "ticker": ticker, "live": live, "score": score}
        for ticker, score in scores.items()
    ]


def lock_index(database: Database, connection: sa.Connection, namespace: str) -> None:
    lock(connection, f"index {namespace}")


class Stories:
    def __init__(self, database: Database) -> None:
        self._database = database

    def are_new(self, namespace: str, arrivals: Sequence[Arrival]) -> list[bool]:
        with self._database.reading() as connection:
            return _are_new(connection, namespace, arrivals)

    def store(
        self,
        namespace: str,
        arrivals: Sequence[Arrival],
        answers: Sequence[ScoreResponse | None],
        progress: IngestRequest,
    ) -> list[bool]:
        """Whether each was counted. Another sender may have got in since `are_new`."""
        with self._database.writing() as connection:
            lock_index(self._database, connection, namespace)
            keys = [(namespace, answer.decision_id) for answer in answers if answer]
            details = {
                each.decision_id: each.details
                for each in load_decisions(connection, installed_signals()["sentiment"], keys)
            }
            now, rows, scores = now_micros(), [], []
            for arrival, answer, new in zip(arrivals, answers, _are_new(connection, namespace, arrivals), strict=True):
                counted = answer if new else None
                rows.append(row := _story_row(namespace, arrival, now, counted, details))
                if counted and counted.HasField("score"):
                    by_ticker = {entity.ticker: entity.score for entity in counted.entities}
                    scores += score_rows(row, counted.model.version, counted.score, by_ticker, live=True)
            insert_rows(connection, stories, rows, "ON CONFLICT DO NOTHING")
            insert_rows(connection, story_scores, scores)
            for arrival, row in zip(arrivals, rows, strict=True):
                if arrival.story.ticker and not row["decision_id"]:
                    _add_ticker(connection, row, ticker_of(arrival.story.ticker))
            if progress.HasField("complete_time"):
                reached = {"complete_time": min(now, progress.complete_time.ToMicroseconds())}
                insert = self._database.upsert(feeds).values(
                    namespace=namespace, feed=_digest(progress.feed), **reached
                )
                connection.execute(insert.on_conflict_do_update(index_elements=["namespace", "feed"], set_=reached))
        return [bool(row["decision_id"]) for row in rows]

    def complete_time(self, namespace: str, feed: str) -> int | None:
        with self._database.reading() as connection:
            return connection.scalar(
                sa.select(feeds.c.complete_time).filter_by(namespace=namespace, feed=_digest(feed))
            )


def _story_row(
    namespace: str, arrival: Arrival, now: int, counted: ScoreResponse | None, details: dict[str, Any]
) -> dict[str, Any]:
    story = arrival.story
    given: dict[str, list[str]] = {ticker_of(story.ticker): []} if story.ticker else {}
    return {
        "namespace": namespace,
        "story_id": arrival.story_id,
        "headline": arrival.headline,
        "time": arrival.time,
        "known_time": min(now, story.known_time.ToMicroseconds()) if story.HasField("known_time") else now,
        "source": story.source.replace("\0", ""),
        "url": story.url.replace("\0", ""),
        "text": arrival.text.replace("\0", "") if counted else "",
        "mentions": given | details[counted.decision_id][MENTIONS] if counted else {},
        "decision_id": counted.decision_id if counted else "",
    }


def _add_ticker(connection: sa.Connection, copy: dict[str, Any], ticker: str) -> None:
    """A file often has one row for each of a story's tickers. The story counts once for each."""
    near = stories.c.time.between(copy["time"] - _SYNDICATION, copy["time"] + _SYNDICATION)
    originals = (
        stories.select()
        .filter_by(namespace=copy["namespace"], headline=copy["headline"])
        .where(near, stories.c.decision_id != "")
    )
    if (original := connection.execute(originals).first()) and ticker not in original.mentions:
        key = {"namespace": original.namespace, "story_id": original.story_id}
        connection.execute(stories.update().filter_by(**key).values(mentions=original.mentions | {ticker: []}))
        wholes = connection.execute(story_scores.select().filter_by(**key, ticker=WHOLE)).mappings().all()
        changed = {"ticker": ticker, "known_time": max(copy["known_time"], original.known_time)}
        for whole in wholes:
            connection.execute(story_scores.insert(), dict(whole) | changed)


def _are_new(connection: sa.Connection, namespace: str, arrivals: Sequence[Arrival]) -> list[bool]:
    namespaces, times = [namespace] * len(arrivals), [each.time for each in arrivals]
    by_id = look_up_each(connection, _SAME_ID, namespace=namespaces, story_id=[each.story_id for each in arrivals])
    headlines = [each.headline for each in arrivals]
    by_headline = look_up_each(connection, _SAME_HEADLINE, namespace=namespaces, headline=headlines, time=times)
    known = {position for position, _ in (*by_id, *by_headline)}
    for position, arrival in enumerate(arrivals):
        if any(
            other.story_id == arrival.story_id
            or (
                at not in known
                and other.headline == arrival.headline
                and abs(other.time - arrival.time) <= _SYNDICATION
            )
            for at, other in enumerate(arrivals[:position])
        ):
            known.add(position)
    return [position not in known for position in range(len(arrivals))]
