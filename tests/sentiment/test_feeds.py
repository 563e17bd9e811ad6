import json
import threading
from datetime import UTC, datetime, timedelta
from urllib.parse import parse_qsl, urlsplit

import pytest

from fourtell.errors import InvalidInput, Overloaded, SetupError, TooLarge, Unavailable
from fourtell_sentiment.feeds.fetching import FeedOptions
from fourtell_sentiment.feeds.newsapi import NewsApiFeed, NewsApiSettings
from fourtell_sentiment.feeds.polling import ScheduledFeed, poll_for_ever, trading_hours
from fourtell_sentiment.feeds.rss import RssFeed
from tests.support.commands import run
from tests.support.web import rss, serving

NOW = datetime.now(UTC).replace(microsecond=0)
OPTIONS = FeedOptions(report=pytest.fail)
ATOM = b"""<?xml version="1.0" encoding="iso-8859-1"?><feed xmlns="http://www.w3.org/2005/Atom"><title>Wire</title>
<entry><title type="html">Soci\xe9t\xe9 &amp;amp; Co &lt;b&gt;gains&lt;/b&gt;</title><id>urn:1</id>
<updated>2024-03-04T18:00:00+09:00</updated><summary>Sales rose.</summary></entry></feed>"""


class NewsApi:
    """As https://newsapi.org/docs/endpoints/everything and /docs/errors say, on a plan that gives 100 results."""

    def __init__(self, count):
        self.times, self.asked, self.allowed = (
            [NOW - timedelta(minutes=10 * back) for back in range(1, count + 1)],
            [],
            100,
        )

    def __call__(self, request):
        def reply(status, **body):
            return (
                status,
                {"content-type": "application/json"},
                json.dumps({"status": "ok" if status == 200 else "error"} | body).encode(),
            )

        self.asked.append(asked := dict(parse_qsl(urlsplit(request.path).query)))
        if request.headers["X-Api-Key"] != "secret":
            return reply(401, code="apiKeyInvalid", message="Your API key is invalid or incorrect.")
        if len(self.asked) > self.allowed:
            return reply(429, code="rateLimited", message="You have made too many requests recently.")
        assert asked["sortBy"] == "publishedAt" and int(asked["pageSize"]) <= 100 and "secret" not in request.path
        if asked["from"][:10] <= (first_day := f"{NOW - timedelta(days=30):%Y-%m-%d}"):
            message = (
                f"You are trying to request results too far in the past. Your plan goes as far back as {first_day}."
            )
            return reply(426, code="parameterInvalid", message=message)
        if (end := int(asked["page"]) * int(asked["pageSize"])) > 100:
            return reply(426, code="maximumResultsReached", message="You have requested too many results.")
        stamps = [f"{time:%Y-%m-%dT%H:%M:%S}" for time in sorted(self.times, reverse=True)]
        found = [stamp for stamp in stamps if asked["from"] <= stamp <= asked.get("to", "9")]
        articles = [
            {
                "source": {"id": None, "name": "Wire"},
                "title": f"Stocks at {stamp}",
                "description": None,
                "url": f"https://wire.example/{stamp}",
                "publishedAt": f"{stamp}Z",
            }
            for stamp in found[end - int(asked["pageSize"]) : end]
        ]
        return reply(200, totalResults=len(found), articles=articles)


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_newsapi_is_paged_past_its_cap_and_resumed_after_a_refusal(calls, monkeypatch):
    def volume():
        return sum(reading["volume"] for reading in calls("GetIndex")["readings"])

    with serving(api := NewsApi(130)) as url:
        monkeypatch.setenv("FOURTELL_NEWSAPI_URL", url)
        monkeypatch.setenv("FOURTELL_NEWSAPI_KEY", "wrong")
        with pytest.raises(SetupError, match="apiKeyInvalid"):
            run("ingest", "--newsapi=stocks")
        monkeypatch.setenv("FOURTELL_NEWSAPI_KEY", "secret")
        api.allowed = 2
        with pytest.raises(Overloaded, match="rateLimited"):
            run("ingest", "--newsapi=stocks", "--once")
        assert volume() == 100
        api.allowed = 100
        run("ingest", "--newsapi=stocks", "--once")
        assert volume() == 130
        # One new article, and one that was listed late.
        api.times += [NOW, NOW - timedelta(minutes=35)]
        api.asked.clear()
        run("ingest", "--newsapi=stocks", "--once")
        assert (volume(), len(api.asked)) == (132, 1)


def test_a_quiet_search_moves_on_and_a_long_stop_resumes_within_the_plan():
    def poll(reached):
        settings = NewsApiSettings(key="secret", url=url)
        *pages, done = NewsApiFeed("stocks", settings, OPTIONS, lambda feed: reached).poll()
        return sum(len(page.items) for page in pages), (
            NOW - done.complete_time.ToDatetime(UTC)
        ).total_seconds() / 86400

    with serving(api := NewsApi(0)) as url:
        assert poll(NOW - timedelta(days=20)) == (0, pytest.approx(2, abs=0.1))
        api.times = [NOW - timedelta(days=28), NOW - timedelta(days=1)]
        assert poll(NOW - timedelta(days=45)) == (2, 1)


def test_a_refused_or_broken_source_does_not_stop_the_others():
    class Broken:
        name = "broken"

        def poll(self):
            raise RuntimeError

    polls, stop = [], threading.Event()
    with serving(NewsApi(0)) as api, serving(lambda request: (200, {}, rss(("Acme gains", "a", "")))) as url:
        refused = NewsApiFeed("stocks", NewsApiSettings(key="wrong", url=api), OPTIONS, lambda feed: None)
        feeds = [ScheduledFeed(feed) for feed in (refused, Broken(), RssFeed(url, OPTIONS))]
        poll_for_ever(feeds, lambda request: polls.append(request) or (len(polls) == 3 and stop.set()), 0.01, stop)
    assert len(polls) == 3 and [bool(feed.error) for feed in feeds] == [True, True, False]


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_a_feed_that_wants_a_user_agent_gets_it(calls):
    with serving(lambda request: (200, {}, ATOM) if "@" in request.headers["User-Agent"] else (403, {}, b"")) as url:
        with pytest.raises(Unavailable, match="--user-agent"):
            run("ingest", "--rss", url, "--once")
        run("ingest", "--rss", url, "--once", "--user-agent", "Acme Capital ops@acme.example")
    assert len(calls("ListStories", revised=True)["stories"]) == 1


def test_atom_is_read_as_text_and_not_fetched_again_unchanged():
    with serving(
        lambda request: (304, {}, b"") if request.headers["If-None-Match"] == '"1"' else (200, {"etag": '"1"'}, ATOM)
    ) as url:
        feed = RssFeed(url, OPTIONS)
        ((story,),) = (request.items for request in feed.poll())
        assert (story.title, story.body, story.time.ToJsonString()) == (
            "Société & Co gains",
            "Sales rose.",
            "2024-03-04T09:00:00Z",
        )
        assert list(feed.poll()) == []


@pytest.mark.parametrize(
    ("body", "error"),
    [(b"<html>Sign in</html>", InvalidInput), (__file__.encode(), InvalidInput), (b" " * 11_000_000, TooLarge)],
    ids=["page", "path", "huge"],
)
def test_what_is_not_a_feed_is_refused(body, error):
    with serving(lambda request: (200, {}, body)) as url, pytest.raises(error):
        list(RssFeed(url, OPTIONS).poll())


def test_an_odd_entry_does_not_spoil_its_feed():
    with serving(lambda request: (200, {"etag": "é"}, rss(("Acme up &#55357;&#56832;", "x", "")))) as url:
        feed = RssFeed(url, OPTIONS)
        assert [
            (each.title, each.HasField("time")) for _ in range(2) for request in feed.poll() for each in request.items
        ] == [("Acme up", False)] * 2


def test_polling_outlasts_failures_and_sleeps_while_the_exchange_is_shut():
    statuses, stored, stop = [500, 429, 200], [], threading.Event()
    feed = rss(("Acme gains", "https://a.example", "Mon, 04 Mar 2024 09:00:00 GMT"))
    asked_while_shut = []
    with (
        serving(lambda request: (statuses.pop(0), {}, feed)) as flaky,
        serving(lambda request: (asked_while_shut.append(1) or 503, {}, b"")) as shut,
    ):
        feeds = [ScheduledFeed(RssFeed(flaky, OPTIONS)), ScheduledFeed(RssFeed(shut, OPTIONS), lambda moment: False)]
        poll_for_ever(feeds, lambda request: (stored.extend(request.items), stop.set()), 0.01, stop)
    assert [story.title for story in stored] == ["Acme gains"] and len(asked_while_shut) == 1


def test_an_exchange_has_holidays_early_closes_and_summer_time():
    is_open = trading_hours("XNYS")
    moments = {
        "2024-03-08 14:00": False,
        "2024-03-11 14:00": True,
        "2024-07-04 15:00": False,
        "2024-11-29 17:00": True,
        "2024-11-29 19:00": False,
    }
    assert {moment: is_open(datetime.fromisoformat(moment + "Z")) for moment in moments} == moments
