"""Stories, feeds and lists of companies, as their publishers write them."""

import json
from pathlib import Path

import pytest

from fourtell.errors import InvalidInput
from fourtell.offline.tables.reader import Columns
from fourtell_sentiment.entities import Watchlist
from fourtell_sentiment.feeds.fetching import FeedOptions
from fourtell_sentiment.feeds.files import read_companies, read_stories
from fourtell_sentiment.feeds.rss import RssFeed
from tests.support.commands import run
from tests.support.web import rss, serving

CASES = Path(__file__).with_name("cases")
on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


def feed_times(content, zone=""):
    """Each story's time by its first word, and what was reported."""
    reported = []
    with serving(lambda request: (200, {}, content)) as url:
        (request,) = RssFeed(url, FeedOptions(reported.append, zone=zone)).poll()
    return {story.title.split()[0]: story.time.ToJsonString() for story in request.items}, reported


def known_times(path, zone=""):
    return [story.known_time.ToJsonString() for story in read_stories(path, Columns(), known_now=False, zone=zone)]


def test_a_feeds_zone_names_are_read_or_reported():
    content = (CASES / "feed-zone-names.xml").read_bytes()
    times, (reported,) = feed_times(content)
    hours = {"$EDT": 19, "$CEST": 13, "$BST": 14, "$JST": 6, "$AEST": 5, "$NUM": 13, "$COLON": 13, "$GMTP": 13}
    assert times == {name: f"2026-07-14T{hour:02}:00:00Z" for name, hour in hours.items()}
    assert "15:00:00 IST" in reported and "--zone" in reported
    assert feed_times(content, "Asia/Kolkata") == (times | {"$IST": "2026-07-14T09:30:00Z"}, [])


def test_a_feeds_odd_dates_are_all_read():
    times, reported = feed_times((CASES / "feed-odd-dates.xml").read_bytes())
    assert ([time[:16] for time in times.values()], reported) == (["2026-07-14T15:07"] * 6, [])


def test_a_feeds_doubtful_dates_are_reported_and_spoil_no_others():
    dates = {"Either": "07/04/2026 10:00", "Never": "last Tuesday", "Day": "2026-07-04", "Good": "2026-07-04 10:00"}
    times, reported = feed_times(rss(*((title, title, date) for title, date in dates.items())))
    assert times == {"Good": "2026-07-04T10:00:00Z", "Day": "2026-07-04T23:59:59.999999Z"} and len(reported) == 2


@pytest.mark.parametrize(
    ("content", "zone", "expected"),
    [
        ("date,title\n2026-03-02,A", "", "2026-03-02T23:59:59.999999Z"),
        ("date,title\n25.03.2026,A", "", "2026-03-25T23:59:59.999999Z"),
        ("date,title\n20260302,A", "", "2026-03-02T23:59:59.999999Z"),
        ("date,title\n2026-03-02 00:00:00,A\n2026-03-03 00:00:00,B", "", "2026-03-02T23:59:59.999999Z"),
        ("date,title\n2026-03-02 00:00:00,A\n2026-03-02 00:00:30,B", "", "2026-03-02T00:00:00Z"),
        ("date,title\n2025-11-02,A", "America/New_York", "2025-11-03T04:59:59.999999Z"),
        ("time,known_time,title\n2026-03-02 09:00,2026-03-04,A", "", "2026-03-04T23:59:59.999999Z"),
        ("timestamp,title\n1772442000,A", "ET", "2026-03-02T09:00:00Z"),
        ("Date,Time (ET),title\n03/16/2026,4:05 PM,A", "", "2026-03-16T20:05:00Z"),
        ("Date,Time,title\n2026-03-02,,A", "", "2026-03-02T23:59:59.999999Z"),
        ("published_at_utc,title\n2026-03-02 09:00,A", "JST", "2026-03-02T09:00:00Z"),
        ("time,timezone,title\n2026-03-02 09:00,Asia/Tokyo,A", "", "2026-03-02T00:00:00Z"),
    ],
)
def test_a_files_story_is_known_no_earlier_than_it_could_have_been(tmp_path, content, zone, expected):
    (path := tmp_path / "stories.csv").write_text(content)
    assert known_times(path, zone)[0] == expected


def test_a_date_and_a_time_in_two_columns_are_one_time(tmp_path):
    assert known_times(CASES / "stories-date-time-b.csv") == ["2026-07-14T14:05:00Z", "2026-07-14T16:30:00Z"]
    (path := tmp_path / "stories.csv").write_text("Date,Time,Headline\n2026-07-14,14:05 IST,A")
    with pytest.raises(InvalidInput, match="row 2, time"):
        known_times(path)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (
            "company_tickers.json",
            '{"0":{"cik_str":1,"ticker":"ACME-B","title":"ACME CORP /DE/"},'
            '"1":{"cik_str":1,"ticker":"ACME-PD","title":"ACME CORP /DE/"}}',
        ),
        (
            "company_tickers_exchange.json",
            json.dumps(
                {
                    "fields": ["cik", "name", "ticker", "exchange"],
                    "data": [[1, "Acme Corp", "ACME-B", "NYSE"], [1, "Acme Corp", "ACME-PD", None]],
                },
                indent=1,
            ),
        ),
        ("screener.csv", "Symbol,Name\nACME/B,Acme Corp. Class B\nACME^D,Acme Corp. 6% Preferred Stock"),
        (
            "otherlisted.txt",
            "ACT Symbol|Security Name|Exchange|Test Issue|NASDAQ Symbol\n"
            "ACME.B|Acme Corp. Class B Common Stock|N|N|ACME.B\n"
            "ACME$D|Acme Corp. Depositary Shares|N|N|ACME-D\nZZT|Test Stock|N|Y|ZZT\n"
            "File Creation Time: 0102202609:00||",
        ),
    ],
)
def test_a_published_list_loads_as_it_is(tmp_path, name, content):
    (tmp_path / name).write_text(content)
    companies = read_companies(tmp_path / name, Columns())
    assert [company.ticker.replace("-", ".") for company in companies] == ["ACME.B", "ACME.PD"]
    assert list(Watchlist(companies).find("Acme beats estimates")) == ["ACME.B"]


@on_sqlite
class TestThroughTheCommands:
    @staticmethod
    def counted(calls):
        return {each["ticker"]: each["volume"] for each in calls("ListTickers")["tickers"]}

    def test_a_publisher_is_not_a_mention(self, calls):
        run("sentiment", "watchlist", CASES / "watch-publishers.csv")
        with serving(lambda request: (200, {}, (CASES / "feed-aggregator.xml").read_bytes())) as url:
            run("ingest", "--rss", url, "--once")
        story = {"title": "Acme hires a chief", "body": "Morningstar has learned the name.", "source": "Morningstar"}
        calls("Ingest", items=[story])
        assert self.counted(calls) == {"ACME": 4}

    def test_listed_names_are_found_as_headlines_write_them(self, calls):
        run("sentiment", "watchlist", CASES / "watch-listing.csv")
        run("ingest", CASES / "stories-names.csv")
        assert self.counted(calls) == {"ACME": 1, "GLBX": 1, "INTK": 1}

    def test_a_list_with_long_names_and_a_footer_loads(self, calls):
        run("sentiment", "watchlist", CASES / "watch-listing-refused.csv")
        assert [each["ticker"] for each in calls("GetWatchlist")["companies"]] == ["ACME", "ACMEP"]

    def test_share_classes_and_foreign_tickers_are_found(self, calls):
        by_entity, *found = calls("ScoreBatch", **json.loads((CASES / "tickers-dotted.json").read_text()))["results"]
        assert "score" in by_entity
        assert [[each["ticker"] for each in result["entities"]] for result in found] == [
            ["BRK.B"],
            ["RELIANCE.NS", "7203.T"],
        ]

    def test_every_listed_company_can_be_watched(self, calls, data):
        assert "12,054" in run("sentiment", "watchlist", data / "sentiment" / "tickers.parquet").stdout
        reply = calls("Score", text="Analyst Raises Price Target For Boeing As Trade Gap Narrows", find_entities=True)
        assert [each["ticker"] for each in reply["entities"]] == ["BA"]
