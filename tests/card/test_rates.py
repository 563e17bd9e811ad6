"""Exchange rates by date, from a call or a file."""

import pytest

from fourtell.card.v1.rates_pb2 import GetRatesRequest, SetRatesRequest
from fourtell.errors import InvalidInput
from fourtell.offline.tables.reader import Columns
from fourtell_card.files.rates import read_rates
from harness.samples import at
from tests.support.card import Card
from tests.support.commands import run, scored

# The samples' noon is on 4 March 2024.
LONG = "date,currency,usd_per_unit\n2024-03-01,EUR,1.1\n2024-03-05,eur,1.2\n2024-03-01,JPY,0.01\n"
INVERTED = "Day;Currency;Units per USD\n2024-03-01;EUR;0,909090909\n2024-03-05;EUR;0,833333333\n2024-03-01;JPY;100\n"
CENTRAL_BANK = "Date,USD,JPY,CYP,\n2024-03-05,1.2,N/A,N/A,\n2024-03-01,1.1,110,N/A,\n"


def set_rates(card, *rates):
    written = [{"currency": currency, "date": date, "usd_per_unit": dollars} for currency, date, dollars in rates]
    card.call("SetRates", SetRatesRequest, {"rates": written})


def amount_of(card, **after):
    return card.score(amount=100, currency="EUR", time=at(**after)).features["amount"]


def test_a_rate_holds_at_once_on_another_replica_from_its_day_and_in_its_namespace(database, monkeypatch):
    monkeypatch.setenv("FOURTELL_CARD_RATES", '{"GBP": 1.3}')
    setter, replica = Card(database), Card(database)
    assert "EUR" in replica.score(card_id="other", currency="EUR").not_assessed
    set_rates(setter, ("eur", "2024-03-04", 1.1), ("EUR", "2024-03-06", 1.2))
    assert [amount_of(replica, days=days) for days in (0, 1, 2)] == pytest.approx([110, 110, 120])
    set_rates(setter, ("EUR", "2024-03-06", 2), ("GBP", "2024-03-06", 1.5))
    later = replica.score(amount=100, currency="EUR", time=at(days=3)).features
    assert (later["amount"], later["card_sum_7d"]) == pytest.approx((200, 340))
    assert amount_of(replica, days=-30) == pytest.approx(110)
    assert Card(database, namespace="other").score(currency="EUR").not_assessed

    found = replica.call("GetRates", GetRatesRequest, {"date": "2024-03-05"}).rates
    assert [(each.currency, each.date, each.usd_per_unit) for each in found] == [
        ("EUR", "2024-03-04", 1.1),
        ("GBP", "", 1.3),
    ]
    for wrong, cause in ((("JPY", "", 150), "not the reverse"), (("EUR", "2024-02-30", 1), "is not a date")):
        with pytest.raises(InvalidInput, match=cause):
            set_rates(setter, ("CHF", "", 1.1), wrong)
    assert replica.score(currency="CHF").not_assessed


@pytest.mark.parametrize("text", [LONG, INVERTED, CENTRAL_BANK], ids=["long", "inverted", "central bank"])
@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_a_file_of_rates_gives_a_file_and_the_service_the_same_amounts(
    text, database, database_url, tmp_path, monkeypatch
):
    (rates := tmp_path / "rates.csv").write_text(text)
    rows = [f"a,100,{currency},{at(days=days)},1" for currency, days in (("EUR", 0), ("EUR", 1), ("JPY", 2))]
    (payments := tmp_path / "payments.csv").write_text("\n".join(["card_id,amount,currency,time,explain", *rows]))
    from_file = [row["features"]["amount"] for row in scored("card", payments, "--rates", rates)]
    assert from_file == pytest.approx([110, 120, 1])

    monkeypatch.setenv("FOURTELL_DATABASE_URL", database_url)
    assert "3 rates, for 2 currencies" in run("card", "set-rates", rates).stdout
    run("card", "backfill", payments)
    assert Card(database).score(card_id="a", time=at(days=3)).features["card_sum_7d"] == pytest.approx(231)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("date,currency,rate\n2024-03-01,JPY,150\n", "row 2, usd_per_unit: one JPY is not 150 dollars"),
        ("date,currency,rate\n2024-03-01,EUR,0\n", "row 2, usd_per_unit: must be a rate above 0"),
        ("date,currency,rate\n,EUR,1\n", "row 2, date: is empty"),
        ("date,EUR,JPY\n2024-03-01,0.9,150\n", "must have the columns date, currency and usd_per_unit"),
    ],
)
def test_rates_that_are_in_doubt_are_refused(text, cause, tmp_path):
    (tmp_path / "rates.csv").write_text(text)
    with pytest.raises(InvalidInput, match=cause):
        read_rates(tmp_path / "rates.csv", Columns())
