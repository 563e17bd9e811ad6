import statistics
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import polars as pl
import pytest

from fourtell.errors import Conflict, InvalidInput
from fourtell.registry.archives import store_bundle
from fourtell_cli.calls import calls_to
from fourtell_cli.signals import bundle_for
from fourtell_sentiment.adaptation.updating import learner_for
from tests.support.commands import report, run

MONDAY = datetime(2024, 3, 4, tzinfo=UTC)
TITLES = ["$ACME beats estimates", "$ACME shares plunge on a profit warning", "$ACME gains as $GLBX slumps"]


def story(title, hours=9, **fields):
    return {"title": title, "time": MONDAY + timedelta(hours=hours)} | fields


def added(calls, *stories):
    return [receipt.get("added", "error") for receipt in calls("Ingest", items=stories)["results"]]


def readings(calls, ticker="ACME", **fields):
    return calls("GetIndex", ticker=ticker, **fields)["readings"]


def test_a_reading_is_the_mean_volume_and_spread_of_ingested_stories_alone(calls):
    scores = [calls("Score", text=title, entity="ACME")["score"] for title in TITLES]
    assert readings(calls) == []
    assert added(calls, *map(story, TITLES), story("$ACME soars", 24), story("")) == [True] * 4 + ["error"]
    monday, tuesday = readings(calls, "$acme")
    assert (monday["start_time"], monday["volume"], tuesday["volume"]) == ("2024-03-04T00:00:00Z", 3, 1)
    assert (monday["mean_score"], monday["spread"]) == pytest.approx(
        (statistics.mean(scores), statistics.pstdev(scores)), abs=1e-4
    )
    assert monday["model_versions"] == [bundle_for("sentiment").version]
    assert [each["volume"] for each in readings(calls, "", interval=timedelta(weeks=1))] == [4]
    assert readings(calls, end_time=MONDAY + timedelta(days=1)) == [monday]
    assert calls("ListTickers")["tickers"] == [{"ticker": "ACME", "volume": 4}, {"ticker": "GLBX", "volume": 1}]
    with calls_to("sentiment", "other") as others:
        assert readings(others) == []


def test_a_syndicated_story_counts_once_and_a_recurring_headline_each_time(calls):
    first = story("$ACME up 1.5% on results", url="https://a.example/1")
    copies = [
        story("UPDATE 1-$ACME up 1.5% on results - Reuters", 11, url="https://b.example/2"),
        story("$acme UP 1.5% ON RESULTS | Daily Wire", 30, source="Daily Wire"),
    ]
    assert added(calls, first, first, copies[0]) == [True, False, False]
    assert added(calls, copies[1], story("$ACME up 15% on results"), story(first["title"], 24 * 7)) == [
        False,
        True,
        True,
    ]


def test_a_row_for_each_ticker_is_one_story_that_counts_for_each(calls):
    added(calls, *(story("$ACME buys a rival", ticker=ticker, url="https://a.example") for ticker in ("ACME", "GLBX")))
    added(calls, story("$ACME buys a rival", 24 * 30, url="https://a.example"))
    assert [[each["volume"] for each in readings(calls, ticker)] for ticker in ("", "ACME", "GLBX")] == [
        [1, 1],
        [1, 1],
        [1],
    ]
    assert added(calls, {"title": "Zero time", "time": {"seconds": -62135596800}}) == ["error"]
    assert "score" in calls("Score", text="a b up", entity="a\0b")


def test_senders_that_race_count_a_story_once(calls):
    def send(number):
        with calls_to("sentiment", "default") as own:
            return added(own, story(TITLES[0], url=f"https://{number}.example"))[0]

    with ThreadPoolExecutor(3) as pool:
        assert sum(pool.map(send, range(3))) == readings(calls)[0]["volume"] == 1


def test_a_series_can_be_rebuilt_under_one_model(calls, database, tmp_path):
    added(calls, *map(story, TITLES), story("Sales doubled", ticker="acme"))
    before, learner = readings(calls), learner_for(bundle_for("sentiment"))
    (folder := tmp_path / "gloomy").mkdir()
    learner.write(learner.stored | {"head.bias": learner.stored["head.bias"] + [3, 0, 0]}, folder, {})
    store_bundle(database, gloomy := bundle_for("sentiment", folder))
    calls("PromoteModel", version=gloomy.version, force=True)
    added(calls, story(TITLES[0], 24 * 7))
    assert len({each["model_versions"][0] for each in readings(calls)}) == 2
    with pytest.raises(Conflict, match="has not scored 4"):
        readings(calls, model_version=gloomy.version)
    assert "Scored 4" in run("sentiment", "rebuild").stdout and "Scored 0" in run("sentiment", "rebuild").stdout
    rebuilt = readings(calls, model_version=gloomy.version)
    assert rebuilt[0]["volume"] == 4 and rebuilt[0]["mean_score"] < before[0]["mean_score"]
    assert readings(calls)[:1] == before


def test_a_file_loads_whole_or_not_at_all_and_exports(calls, tmp_path):
    (companies := tmp_path / "companies.csv").write_text("Symbol;Company\nACME;Acme Corp\n")
    run("sentiment", "watchlist", companies)
    good = (
        "Headline,Date,known_time\nAcme beats estimates,2024-03-04 09:00,\nAcme plunges,2024-03-04 10:00,2024-03-06\n"
    )
    (path := tmp_path / "stories.csv").write_text(good + "Acme again,someday,\n")
    with pytest.raises(InvalidInput, match="row 4, time"):
        run("ingest", path)
    assert readings(calls) == []
    path.write_text(good)
    run("ingest", path), run("ingest", path)
    assert report("sentiment", "adaptation") == {"frozen": False, "events": []}
    for as_of, volume in (("2024-03-05", 1), ("2024-03-07", 2)):
        run("sentiment", "index", "ACME", "--as-of", as_of, "--out", tmp_path / "index.csv")
        assert pl.read_csv(tmp_path / "index.csv")["volume"].to_list() == [volume]
