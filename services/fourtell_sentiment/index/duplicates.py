"""Sorts arrivals into new stories, copies and edits, against the stored stories and each other."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import sqlalchemy as sa

from fourtell_sentiment.entities import Watchlist
from fourtell_sentiment.index.arrivals import EDIT_WINDOW, Arrival, Content, without_publisher
from fourtell_sentiment.index.tables import Kind, stories, story_keys

# Thousands of stories can fill in one template in a day. Only the latest are compared, which bounds the work.
_MOST_UNDER_A_KEY = 100


@dataclass(frozen=True)
class Placement:
    """Where an arrival belongs."""

    kind: Kind
    # The id of its story's first version, which may be its own.
    original_id: str
    # The publication time that it counts at. An edit keeps its story's.
    time: int
    # The tickers for which its story already counts.
    counted: frozenset[str]
    # Whether it says anything that has not been scored.
    needs_score: bool


@dataclass(frozen=True, eq=False)
class _Version:
    """A scored version of a story, which later arrivals are compared with."""

    original_id: str
    content: Content
    guid: str


class DuplicateFinder:
    """For one batch. It remembers its comparisons, so it is quick when it is asked again under the writer's lock."""

    def __init__(self, namespace: str, watchlist: Watchlist) -> None:
        self._namespace, self._watchlist = namespace, watchlist
        self._versions: dict[str, _Version] = {}
        self._repeats = cache(Content.repeats)

    def place(self, connection: sa.Connection, arrivals: Sequence[Arrival]) -> list[Placement | None]:
        """None for an item that has been sent before."""
        ids = [arrival.story_id for arrival in arrivals]
        known = sa.select(stories.c.story_id).filter_by(namespace=self._namespace).where(stories.c.story_id.in_(ids))
        seen = set(connection.scalars(known))
        by_key = self._stored_versions(connection, [each for each in arrivals if each.story_id not in seen])
        counted = self._counted_tickers(connection, {each.original_id for some in by_key.values() for each in some})
        placements: list[Placement | None] = []
        for arrival in arrivals:
            nearby = dict.fromkeys(version for key in arrival.search_keys for version in by_key.get(key, ()))
            candidates = sorted(nearby, key=lambda version: version.content.time)
            placement = None if arrival.story_id in seen else self._place(arrival, candidates, counted)
            placements.append(placement)
            seen.add(arrival.story_id)
            if placement and placement.needs_score:
                counted[placement.original_id] |= arrival.tickers
                version = _Version(placement.original_id, arrival.content, arrival.guid)
                for key in arrival.keys:
                    by_key[key].append(version)
        return placements

    def _place(
        self, arrival: Arrival, candidates: Sequence[_Version], counted: dict[str, set[str]]
    ) -> Placement | None:
        content = arrival.content
        if match := next((each for each in candidates if content.is_same_item(each.content)), None):
            kind = Kind.SAME_ITEM
        elif edited := [each for each in candidates if _is_edit(arrival, each)]:
            match, kind = edited[0], Kind.COPY if content.text == edited[-1].content.text else Kind.EDIT
        elif match := next((each for each in candidates if self._repeats(content, each.content)), None):
            kind = Kind.COPY
        else:
            return Placement(Kind.ORIGINAL, arrival.story_id, content.time, frozenset(), needs_score=True)
        already = frozenset(counted[match.original_id])
        time = min(content.time, match.content.time) if kind == Kind.EDIT else content.time
        return Placement(kind, match.original_id, time, already, kind == Kind.EDIT or not arrival.tickers <= already)

    def _stored_versions(self, connection: sa.Connection, arrivals: Sequence[Arrival]) -> dict[str, list[_Version]]:
        keys = {key for arrival in arrivals for key in arrival.search_keys}
        place = sa.func.row_number().over(partition_by=story_keys.c.key, order_by=story_keys.c.known_time.desc())
        keyed = (
            sa.select(story_keys.c.key, story_keys.c.story_id, place.label("place"))
            .where(story_keys.c.namespace == self._namespace, story_keys.c.key.in_(keys))
            .subquery()
        )
        query = (
            sa.select(keyed.c.key, stories)
            .join(stories, (stories.c.namespace == self._namespace) & (stories.c.story_id == keyed.c.story_id))
            .where(keyed.c.place <= _MOST_UNDER_A_KEY)
        )
        by_key: dict[str, list[_Version]] = defaultdict(list)
        for row in connection.execute(query):
            if row.story_id not in self._versions:
                given = frozenset(ticker for ticker, spellings in row.mentions.items() if not spellings)
                title, _, body = row.text.partition("\n\n")
                text = without_publisher(title, body, row.source)
                content = Content(text, row.source, row.url, row.time, given, self._watchlist)
                self._versions[row.story_id] = _Version(row.original_id, content, row.guid)
            by_key[row.key].append(self._versions[row.story_id])
        return by_key

    def _counted_tickers(self, connection: sa.Connection, original_ids: set[str]) -> dict[str, set[str]]:
        query = sa.select(stories.c.original_id, stories.c.mentions).filter_by(namespace=self._namespace)
        counted: dict[str, set[str]] = defaultdict(set)
        for row in connection.execute(query.where(stories.c.original_id.in_(original_ids), stories.c.text != "")):
            counted[row.original_id].update(row.mentions)
        return counted


def _is_edit(arrival: Arrival, version: _Version) -> bool:
    """Some feeds use an id again for another story, which shows where the two name different companies."""
    if not arrival.guid or arrival.guid != version.guid:
        return False
    ours, theirs = arrival.content, version.content
    are_unrelated = ours.subjects and theirs.subjects and set(ours.mentions).isdisjoint(theirs.mentions)
    return abs(ours.time - theirs.time) <= EDIT_WINDOW and not are_unrelated
