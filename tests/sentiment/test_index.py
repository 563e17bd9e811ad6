from datetime import UTC, date, datetime, timedelta

import numpy as np
import polars as pl
import pytest

from fourtell.errors import Conflict, InvalidInput, NotFound
from fourtell.registry.archives import store_bundle
from fourtell_cli.calls import calls_to
from fourtell_cli.signals import bundle_for
from fourtell_sentiment.adaptation.updating import learner_for
from fourtell_sentiment.index import export
from tests.sentiment.stories import MONDAY, added, readings, story, volumes
from tests.support.commands import run

TITLES = ["$ACME beats estimates", "$ACME shares plunge on a profit warning", "$GLBX slumps as $ACME gains"]
on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


def days(calls, **fields):
    return {int(reading["start_time"][8:10]): reading["volume"] for reading in readings(calls, **fields)}


def promote_a_gloomy_model(calls, database, folder):
    learner = learner_for(bundle_for("sentiment"))
    folder.mkdir()
    learner.write(learner.stored | {"head.bias": learner.stored["head.bias"] + [3, 0, 0]}, folder, {})
    store_bundle(database, gloomy := bundle_for("sentiment", folder))
    calls("PromoteModel", version=gloomy.version, force=True)
    return gloomy.version


def test_a_reading_is_the_weighted_mean_and_spread_of_ingested_stories_alone(calls):
    scores, relevance = [calls("Score", text=title, entity="ACME")["score"] for title in TITLES], [1, 1, 0.7]
    assert readings(calls) == []
    assert added(calls, *map(story, TITLES), story("$ACME soars", 24), story("")) == [True] * 4 + ["error"]
    monday, tuesday = readings(calls, "$acme")
    assert (monday["start_time"], monday["end_time"]) == ("2024-03-04T00:00:00Z", "2024-03-05T00:00:00Z")
    assert (monday["volume"], monday["weight"], monday["closed"], tuesday["volume"]) == (3, 2.7, True, 1)
    expected = (np.average(scores, weights=relevance), np.cov(scores, aweights=relevance, bias=True) ** 0.5)
    assert (monday["mean_score"], monday["spread"]) == pytest.approx(expected, abs=1e-4)
    assert monday["model_versions"] == [bundle_for("sentiment").version]
    assert readings(calls, start_time=MONDAY + timedelta(hours=12), end_time=MONDAY + timedelta(days=1)) == [monday]
    assert not readings(calls, end_time=MONDAY + timedelta(hours=12))[0]["closed"]
    assert calls("ListTickers")["tickers"] == [{"ticker": "ACME", "volume": 4}, {"ticker": "GLBX", "volume": 1}]
    with calls_to("sentiment", "other") as others:
        assert readings(others) == []


def test_a_late_story_counts_when_it_was_known_and_revises_only_on_request(calls):
    late, stale = (MONDAY + timedelta(days=count) for count in (2, 20))
    added(calls, story(TITLES[0]), story(TITLES[1], known_time=late), story(TITLES[2], known_time=stale))
    assert days(calls) == {4: 1, 6: 1}
    assert days(calls, revised=True) == {4: 3}
    assert days(calls, revised=True, as_of=late) == {4: 2}
    assert days(calls, start_time=late) == {6: 1}


def test_an_edit_changes_only_the_revised_series(calls):
    added(calls, story("$ACME profit soars to a record", guid="1"))
    first = readings(calls)
    assert added(calls, story("$ACME profit plunges to a record low", 30, guid="1")) == [False]
    (revised,) = readings(calls, revised=True)
    assert readings(calls) == first == readings(calls, revised=True, as_of=MONDAY + timedelta(days=1))
    assert (revised["start_time"], revised["volume"]) == (first[0]["start_time"], 1)
    assert revised["mean_score"] < 0 < first[0]["mean_score"]


def test_history_gives_one_result_in_whichever_order_it_is_loaded(calls):
    assert added(calls, story(TITLES[0], 30, source="Late")) + added(calls, story(TITLES[0], 9)) == [True, False]
    assert days(calls) == days(calls, revised=True) == {4: 1}


@on_sqlite
def test_weeks_start_on_monday_and_sessions_run_from_close_to_close(calls):
    # New York shut at 13:00 on 3 July 2024, which was 17:00 UTC, and stayed shut on the 4th.
    times = ["07-03 16:59", "07-03 17:00", "07-05 13:29", "07-05 19:45", "07-05 20:00"]
    for number, time in enumerate(times):
        moment = datetime.fromisoformat(f"2024-{time}Z")
        added(calls, {"title": f"$ACME rises {number}%", "time": moment, "known_time": moment})

    def closes(**fields):
        return [(each["end_time"][5:16], each["session"][5:], each["volume"]) for each in readings(calls, **fields)]

    assert closes(interval=timedelta(weeks=1)) == [("07-08T00:00", "", 5)]
    assert closes(exchange="XNYS") == [
        ("07-03T17:00", "07-03", 1),
        ("07-05T20:00", "07-05", 3),
        ("07-08T20:00", "07-08", 1),
    ]
    assert closes(exchange="xnys", interval=timedelta(weeks=1)) == [
        ("07-05T20:00", "07-05", 4),
        ("07-12T20:00", "07-12", 1),
    ]
    hourly = closes(exchange="XNYS", interval=timedelta(hours=1), start_time=datetime(2024, 7, 4, tzinfo=UTC))
    assert hourly == [("07-05T13:30", "07-05", 2), ("07-05T20:00", "07-05", 1), ("07-08T13:30", "07-08", 1)]
    for fields, cause in (({"exchange": "MARS"}, "XNYS"), ({"exchange": "XNYS", "interval": timedelta(3)}, "a week")):
        with pytest.raises(InvalidInput, match=cause):
            readings(calls, **fields)


def test_an_export_has_every_tickers_readings_across_pages(calls, tmp_path, monkeypatch):
    monkeypatch.setattr(export, "_PAGE_ROWS", 1)
    run("sentiment", "export", "--out", tmp_path / "none.parquet")
    assert pl.read_parquet(tmp_path / "none.parquet").is_empty()
    added(calls, *map(story, TITLES), story("$BRK-B soars", 24), story("$ACME soars", 48))
    run("sentiment", "export", "--out", tmp_path / "all.parquet")
    assert pl.read_parquet(tmp_path / "all.parquet")["ticker", "start_time", "mean_score", "volume"].rows() == [
        (ticker, datetime.fromisoformat(each["start_time"]), each["mean_score"], each["volume"])
        for ticker in ("ACME", "BRK.B", "GLBX")
        for each in readings(calls, ticker)
    ]
    run("sentiment", "export", "glbx", "BRK-B", "NONE", "--exchange=XNYS", "--out", tmp_path / "some.csv")
    some = pl.read_csv(tmp_path / "some.csv", try_parse_dates=True)
    assert some["ticker", "session"].rows() == [("BRK.B", date(2024, 3, 5)), ("GLBX", date(2024, 3, 4))]


def test_the_stories_behind_a_reading_are_listed_and_labelled(calls, tmp_path):
    added(calls, *(story(title, 9 + at) for at, title in enumerate(TITLES)), story("$ACME tops expectations", 20))
    first = calls("ListStories", ticker="ACME", page_size=2)
    rest = calls("ListStories", ticker="ACME", page_token=first["next_page_token"])
    listed = [(each["title"], each["relevance"], each["copies"]) for each in first["stories"] + rest["stories"]]
    assert (listed, rest["next_page_token"]) == (list(zip(TITLES, [1, 1, 0.7], [1, 0, 0], strict=True)), "")
    assert calls("ListStories", as_of=MONDAY + timedelta(hours=12))["stories"][0]["copies"] == 0

    run("sentiment", "stories", "ACME", "--out", path := tmp_path / "stories.csv")
    pl.read_csv(path).with_columns(label=pl.Series(["Positive", "negative", None])).write_csv(path)
    assert "Labelled 2" in run("sentiment", "label", path).stdout
    assert calls("GetQuality")["labelled"] == 2


def test_the_watchlist_changes_one_company_at_a_time_and_is_not_erased_by_accident(calls):
    calls("SetWatchlist", companies=[{"ticker": "BRK-B", "names": ["Berkshire Hathaway"]}, {"ticker": "ACME"}])
    with pytest.raises(InvalidInput, match="clear"):
        calls("SetWatchlist")
    run("sentiment", "watchlist", "--add=GLBX=Globex Inc", "--add=acme=Acme Corp", "--remove=BRK.B")
    assert calls("GetWatchlist")["companies"] == [
        {"ticker": "ACME", "names": ["Acme Corp"]},
        {"ticker": "GLBX", "names": ["Globex Inc"]},
    ]
    with pytest.raises(NotFound, match="ACNE"):
        run("sentiment", "watchlist", "--remove=ACNE")
    run("sentiment", "watchlist", "--clear")
    assert calls("GetWatchlist")["companies"] == []


def test_a_company_that_is_added_later_gets_the_history_that_it_would_have_had(calls, database, tmp_path):
    stories = [story("$ACME gains as Globex slumps"), story("Globex beats estimates", 30), story("Oil is flat")]
    companies = [{"ticker": "GLBX", "names": ["Globex Inc"]}]
    with calls_to("sentiment", "watching") as watching:
        watching("SetWatchlist", companies=companies)
        added(watching, *stories)
        expected = [
            each | {"mean_score": pytest.approx(each["mean_score"], abs=1e-3)} for each in readings(watching, "GLBX")
        ]
    added(calls, *stories)
    others = readings(calls), readings(calls, "")
    gloomy = promote_a_gloomy_model(calls, database, tmp_path / "gloomy")
    calls("UpdateWatchlist", add=companies)
    assert "added 2 mentions" in run("sentiment", "rebuild").stdout
    assert readings(calls, "GLBX") == expected and (readings(calls), readings(calls, "")) == others
    assert volumes(calls, "GLBX", model_version=gloomy) == [1, 1]
    assert "Scored 0 stories, and added 0" in run("sentiment", "rebuild").stdout


def test_a_series_can_be_rebuilt_under_one_model(calls, database, tmp_path):
    added(calls, *map(story, TITLES), story("Sales doubled", ticker="acme"))
    before, gloomy = readings(calls), promote_a_gloomy_model(calls, database, tmp_path / "gloomy")
    added(calls, story(TITLES[0], 24 * 7))
    assert len({each["model_versions"][0] for each in readings(calls)}) == 2
    with pytest.raises(Conflict, match="has not scored 4"):
        readings(calls, model_version=gloomy)
    assert "Scored 4" in run("sentiment", "rebuild").stdout
    rebuilt = readings(calls, model_version=gloomy)
    assert rebuilt[0]["volume"] == 4 and rebuilt[0]["mean_score"] < before[0]["mean_score"]
    assert readings(calls)[:1] == before


@on_sqlite
def test_a_file_loads_whole_or_not_at_all(calls, tmp_path):
    good = (
        "Headline,Date,known_time\n$ACME beats estimates,2024-03-04 09:00,\n$ACME plunges,2024-03-04 10:00,2024-03-06\n"
    )
    (path := tmp_path / "stories.csv").write_text(good + "$ACME again,someday,\n")
    with pytest.raises(InvalidInput, match="row 4, time"):
        run("ingest", path)
    assert readings(calls) == []
    path.write_text(good)
    run("ingest", path), run("ingest", path)
    for options, expected in (([], [1, 1]), (["--as-of=2024-03-06T23:00"], [1]), (["--revised"], [2])):
        run("sentiment", "index", "ACME", *options, "--out", tmp_path / "index.csv")
        assert pl.read_csv(tmp_path / "index.csv")["volume"].to_list() == expected


@on_sqlite
def test_odd_input_is_refused_or_read(calls):
    assert added(calls, {"title": "Zero time", "time": {"seconds": -62135596800}}) == ["error"]
    assert added(calls, story("$ACME\0 up", source="\0(", guid="\0")) == [True]
    assert "score" in calls("Score", text="a b up", entity="a\0b")


def test_a_story_that_is_too_long_to_read_does_not_hold_its_feed_back(calls):
    table = "\n".join(f"Sales {number}: {number * 7 % 97},{number % 13} ({number % 89}%)" for number in range(800))
    items = [story("$ACME reports its sales", body=table[:18_000]), story("$ACME wins a large order")]
    refused, accepted = calls("Ingest", items=items, feed="wire", complete_time=MONDAY)["results"]
    assert refused["error"]["reason"] == "INVALID_INPUT" and accepted["added"]
    assert "complete_time" in calls("GetFeed", feed="wire")
