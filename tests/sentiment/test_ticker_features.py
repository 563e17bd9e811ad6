from fourtell.sentiment.v1.index_pb2 import Story
from fourtell_cli.calls import calls_to
from tests.sentiment.stories import story


def test_a_tickers_stories_are_features_as_of_any_time(database_url, monkeypatch):
    monkeypatch.setenv("FOURTELL_DATABASE_URL", database_url)
    titles = [
        "$ACME profits soar to a record",
        "$ACME profits soar to a record - Reuters",
        "$GLBX files for bankruptcy",
    ]
    with calls_to("sentiment", create=True) as call:
        call("Ingest", items=[Story(**story(title)) for title in titles])
        time = Story(**story("now", 9.5)).time

        def features(known_time):
            return call("GetEntityFeatures", entity="ticker", id="acme", time=time, known_time=known_time)["features"]

        now, before = features({"seconds": 4 * 10**9}), features({"seconds": 1})
    assert (now["ticker_stories_1h"], before["ticker_stories_1h"]) == (1, 0)
    assert now["ticker_score_1h"] > 0 and "ticker_score_1h" not in before
