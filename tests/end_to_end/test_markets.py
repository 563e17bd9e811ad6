from datetime import UTC, datetime

from harness.processes import fourtell
from tests.support.web import rss, serving


def test_a_feed_reaches_the_index_and_a_late_story_leaves_the_past_alone(up):
    items = [
        ("$FEED beats estimates and raises its outlook", "https://wire.example/1", "Mon, 04 Mar 2024 15:00:00 GMT")
    ]

    def ingest_and_read():
        fourtell("ingest", "--rss", url, "--once", home=up.home / "elsewhere", FOURTELL_URL=up.http.base_url)
        return up.call("sentiment/get-index", {"ticker": "FEED", "revised": True})["readings"]

    with serving(lambda request: (200, {}, rss(*items))) as url:
        (then,), moment = ingest_and_read(), datetime.now(UTC).isoformat()
        items.append(
            ("$FEED plunges after a profit warning", "https://wire.example/2", "Mon, 04 Mar 2024 09:00:00 GMT")
        )
        (now,) = ingest_and_read()
    assert (then["volume"], now["volume"]) == (1, 2) and now["mean_score"] < then["mean_score"]
    assert up.call("sentiment/get-index", {"ticker": "FEED", "revised": True, "as_of": moment})["readings"] == [then]
    assert up.call("sentiment/get-index", {"ticker": "FEED"})["readings"] == []
