"""The index's arithmetic and its times, with made-up scores in place of the model's."""

import asyncio
import uuid
import zlib
from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fourtell.core import Caller
from fourtell.sentiment.v1.index_pb2 import GetIndexRequest, IngestRequest, ListStoriesRequest, Story
from fourtell.sentiment.v1.sentiment_pb2 import ScoreResponse
from fourtell_sentiment.entities import Watchlist
from fourtell_sentiment.index import arrivals, clock
from fourtell_sentiment.index.ingestion import ingest
from fourtell_sentiment.index.listing import list_stories
from fourtell_sentiment.index.readings import read_index
from tests.sentiment.stories import MONDAY

MINUTE = 60 * 10**6
TITLES = ["$ACME beats estimates", "$ACME tops expectations", "$ACME plunges as $GLBX gains", "CORRECTED-$ACME plunges"]
STORIES = st.fixed_dictionaries(
    {
        "title": st.sampled_from(TITLES),
        "body": st.sampled_from(["", "$GLBX is a supplier."]),
        "guid": st.sampled_from(["", "1"]),
        "ticker": st.sampled_from(["", "GLBX"]),
        # Minutes before the present: in the future, just now, late, and long ago.
        "age": st.none() | st.sampled_from([-500, 0, 1, 70, 1500, 20_000]),
    }
)
# The minutes that pass, how many the receiving replica's clock is behind, and what arrives.
STEPS = st.tuples(
    st.sampled_from([0, 1, 59, 60, 600, 1440, 6000]), st.sampled_from([0, 0, 90]), st.lists(STORIES, max_size=3)
)
SERIES = st.sampled_from([{"interval": timedelta(hours=1)}, {}, {"interval": timedelta(weeks=1)}, {"exchange": "XNYS"}])


async def score(requests, caller):
    return [
        ScoreResponse(
            decision_id=uuid.uuid4().hex, score=zlib.crc32(each.text.encode()) / 2**32, model={"version": "a"}
        )
        for each in requests
    ]


def send(database, namespace, stories, scorer=score):
    request = IngestRequest(items=stories)
    return asyncio.run(ingest(database, Watchlist(), scorer, request, Caller(namespace))).results


@settings(max_examples=40)
@given(st.lists(STEPS, min_size=2, max_size=6), SERIES)
def test_no_live_story_changes_a_closed_reading(database, monkeypatch, steps, series):
    def set_clocks(time):
        for module in (clock, arrivals):
            monkeypatch.setattr(module, "now_micros", lambda: time)

    def closed_readings():
        return {
            (ticker, reading.end_time.ToMicroseconds()): reading
            for ticker in ("", "ACME", "GLBX")
            for reading in read_index(database, namespace, GetIndexRequest(ticker=ticker, **series)).readings
            if reading.closed
        }

    namespace, now, seen = uuid.uuid4().hex, int(MONDAY.timestamp()) * 10**6, []
    for minutes, behind, arriving in [*steps, (20_000, 0, [])]:
        set_clocks(now := now + minutes * MINUTE)
        seen.append((now, closed_readings()))
        set_clocks(now - behind * MINUTE)
        stories = [Story(**{name: value for name, value in each.items() if name != "age"}) for each in arriving]
        for story, each in zip(stories, arriving, strict=True):
            if each["age"] is not None:
                story.time.FromMicroseconds(now - each["age"] * MINUTE)
        assert not any(receipt.HasField("error") for receipt in send(database, namespace, stories))

    final = seen[-1][1]
    for then, readings in seen:
        assert readings == {(ticker, end): reading for (ticker, end), reading in final.items() if end <= then}
    for (ticker, _), reading in final.items():
        asked = ListStoriesRequest(ticker=ticker, start_time=reading.start_time, end_time=reading.end_time)
        behind_it = list_stories(database, namespace, asked).stories
        weighted = sum(story.score * story.relevance for story in behind_it) / reading.weight
        assert (len(behind_it), weighted) == (reading.volume, pytest.approx(reading.mean_score, abs=1e-5))


def test_a_copy_takes_the_place_of_a_story_that_could_not_be_scored(database):
    async def fails_once(requests, caller):
        refused = ScoreResponse(error={"reason": "UNAVAILABLE"})
        return [refused if "beats" in each.text else (await score([each], caller))[0] for each in requests]

    first, copy = send(database, "default", [Story(title=title) for title in TITLES[:2]], fails_once)
    assert (first.error.reason, copy.added) == ("UNAVAILABLE", True)
    assert [each.volume for each in read_index(database, "default", GetIndexRequest(ticker="ACME")).readings] == [1]
