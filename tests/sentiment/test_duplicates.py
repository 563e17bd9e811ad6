from concurrent.futures import ThreadPoolExecutor

import pytest

from fourtell.sentiment.v1.index_pb2 import Company, Story
from fourtell_cli.calls import calls_to
from fourtell_sentiment.entities import Watchlist
from fourtell_sentiment.index.arrivals import Arrival
from tests.sentiment.stories import added, story, volumes

WATCHLIST = Watchlist([Company(ticker="ACME", names=["Acme Corp"]), Company(ticker="GLBX", names=["Globex Inc"])])


def repeats(first, second):
    earlier, later = (
        Arrival.of(Story(**(story(each) if isinstance(each, str) else each)), WATCHLIST) for each in (first, second)
    )
    return bool(set(earlier.keys) & set(later.search_keys)) and later.content.repeats(earlier.content)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("$ACME up 1.5% on results", story("UPDATE 1-$ACME up 1.5% on results - Reuters", 50)),
        ("$ACME up 1.5% on results", story("$acme UP 1.5% ON RESULTS | Daily Wire", source="Daily Wire")),
        ("Acme beats estimates", "Acme Corp tops expectations"),
        ("Acme to buy Globex for $2 billion", "Acme agrees to acquire Globex for $2 bln"),
        (
            "Acme shares jump after strong quarterly earnings",
            "Acme stock surges on strong quarterly profit, sources say",
        ),
        ("New York retailer Initech files for bankruptcy", "Initech, the New York retailer, has filed for bankruptcy"),
        ("Acme names a chief", story("Acme names a chief", body="The board chose an insider.")),
        (
            story("Company announcement", body="Acme reports a record profit for the year."),
            story("Company announcement", body="Acme reports a record profit for the year. A call follows at noon."),
        ),
        ("CORRECTED-Acme profit rises 5%", "CORRECTED-Acme profit rises 5% - Reuters"),
    ],
)
def test_a_copy_has_the_same_companies_and_content(first, second):
    assert repeats(first, second)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Acme beats estimates", "Globex beats estimates"),
        ("Acme sues Globex over patents", "Globex sues Acme over patents"),
        ("Acme shares rise after its third-quarter results", "Acme shares fall after its third-quarter results"),
        ("Acme profit rises as sales fall", "Acme profit falls as sales rise"),
        ("$ACME up 1.5% on results", "$ACME up 15% on results"),
        ("Acme quarterly EPS $1.20 against $1.35 expected", "Acme quarterly EPS $1.35 against $1.20 expected"),
        ("Acme will close its Ohio tyre plant", "Acme will not close its Ohio tyre plant"),
        ("Acme wins approval for new lung cancer drug", "Acme wins approval for new breast cancer drug"),
        ("Initech files for bankruptcy protection in court", "Hooli files for court bankruptcy protection"),
        ("Acme profit rises 5%", "CORRECTED-Acme profit rises 5%"),
        ("Acme beats estimates", story("Acme beats estimates", 24 * 7)),
        (story("Stocks to watch", source="Wire", url="a"), story("Stocks to watch", 33, source="Wire", url="b")),
        (story("Trading update", ticker="ACME", url="a"), story("Trading update", ticker="GLBX", url="b")),
        ("Company announcement", story("Company announcement", body="Initech has filed for bankruptcy.")),
        (
            story("Company announcement", body="Initech reports a record profit."),
            story("Company announcement", body="Hooli reports a record profit."),
        ),
        (
            story("Acme statement", body="Profit for the year rose to a record."),
            story("Acme statement", body="The finance chief has been arrested."),
        ),
    ],
)
def test_a_different_story_is_no_copy(first, second):
    assert not repeats(first, second)


def test_stories_under_one_headline_and_a_correction_all_count(calls):
    profit = story("Company announcement", body="$ACME reports a record profit.")
    bankruptcy = story("Company announcement", body="$GLBX files for bankruptcy.")
    wrong = story("$ACME raises its dividend", body="It will pay 50 cents a share.")
    corrected = story("CORRECTED-$ACME raises its dividend", 10, body="It will pay 5 cents a share.")
    assert added(calls, profit, bankruptcy, wrong) + added(calls, corrected, profit) == [True] * 4 + [False]
    assert (volumes(calls, "ACME"), volumes(calls, "GLBX")) == ([3], [1])


def test_a_copy_counts_only_for_the_companies_that_it_adds(calls):
    first = story("$ACME buys a rival", url="https://a.example", ticker="ACME")
    assert added(calls, first, first, first | {"ticker": "GLBX"}) == [True, False, False]
    assert added(calls, story("$ACME acquires rival", 10, body="The seller is $INTK.")) == [False]
    assert [volumes(calls, ticker) for ticker in ("", "ACME", "GLBX", "INTK")] == [[1]] * 4


def test_edits_under_one_guid_are_one_story_but_a_reused_guid_is_not(calls):
    titles = ["$ACME halts trading", "$ACME soars on a takeover offer", "$GLBX plunges"]
    assert added(calls, *(story(title, 9 + at, guid="7") for at, title in enumerate(titles))) == [True, False, True]
    assert added(calls, story("$ACME names a chief", guid="7", source="Another Wire")) == [True]
    assert volumes(calls, "ACME") == [2]


def test_senders_that_race_count_a_story_once(calls):
    def send(number):
        with calls_to("sentiment", "default") as own:
            return added(own, story("$ACME beats estimates", url=f"https://{number}.example"))[0]

    assert volumes(calls, "ACME") == []
    with ThreadPoolExecutor(3) as pool:
        assert [sum(pool.map(send, range(3)))] == volumes(calls, "ACME") == [1]
