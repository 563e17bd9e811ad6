"""The starter's common sense, under the default policy. The cases and their answers are model-written."""

import json
import random

import polars as pl

from harness.samples import at, payment
from tests.support.commands import report, scored

HOME, NEXT_TOWN, OVERSEAS = (
    {"latitude": north, "longitude": east} for north, east in ((40.7, -74), (41, -73.5), (1.3, 103.8))
)
OWN = {"customer_id": "own", "device_id": "own", "ip": "own"}
THIEFS = {"customer_id": "own", "device_id": "thief", "ip": "thief"}


def month(usual=60, **more):
    """A payment a day at the same two shops, until yesterday."""
    rng = random.Random(0)
    amounts = [round(usual * rng.lognormvariate(0, 0.35), 2) for _ in range(30)]
    return [
        payment(amount=amount, time=at(days=day - 30, hours=rng.uniform(-3, 6)), merchant=f"grocer {day % 2}", **more)
        for day, amount in enumerate(amounts)
    ]


def usual(amount, hour=12, **more):
    return payment(amount=amount, time=at(hours=hour - 12), merchant="grocer 0", **more)


def elsewhere(amount, hour=12, category="shopping", **more):
    return payment(amount=amount, time=at(hours=hour - 12), merchant=f"shop {hour}", category=category, **more)


def burst(amounts, minutes, hour=12, **more):
    return [elsewhere(amount, hour + step * minutes / 60, **more) for step, amount in enumerate(amounts)]


def cards(count, minutes, amount, **shared):
    return [elsewhere(amount, 12 + n * minutes / 60, card_id=str(n), **shared) for n in range(count)]


# In each case, it is the last payment that is approved or held.
APPROVED = {
    "groceries as usual": [*month(), usual(55)],
    "a little fuel": [*month(), elsewhere(12, category="gas_transport")],
    "a little fuel at night": [*month(), elsewhere(12, 3, "gas_transport")],
    "a coffee": [*month(), elsewhere(4.5, 8, "food_dining")],
    "a larger weekly shop": [*month(), usual(160)],
    "a late dinner": [*month(), elsewhere(85, 23, "food_dining")],
    "a rich card's usual payment": [*month(900), usual(1100)],
    "the usual device": [*month(**OWN), usual(70, **OWN)],
    "a new phone": [*month(**OWN), usual(50, **OWN | {"device_id": "new"})],
    "three errands in an afternoon": [*month(), *burst([30, 18, 45], 50)],
    "a retry": [*month(), usual(60), usual(60, 12.02)],
    "the next town": [*month(**HOME), usual(50, **NEXT_TOWN)],
    "abroad after a day's flight": [*month(**HOME), elsewhere(40, 22, **OVERSEAS)],
    "a new card, small": [elsewhere(9)],
    "a new card, ordinary": [elsewhere(80, **OWN)],
    "a new card at night": [elsewhere(35, 2)],
    "a new card's check": [elsewhere(0)],
    "a household's second card": [*month(**OWN), usual(45, card_id="second", **OWN)],
}
HELD = {
    "huge at night": [*month(), elsewhere(25_000, 3)],
    "huge at noon": [*month(), elsewhere(25_000)],
    "huge from another device": [*month(**OWN), elsewhere(4000, **THIEFS)],
    "huge on a new card": [elsewhere(25_000, 3)],
    "a burst of large payments": [*month(), *burst([700, 900, 850, 990], 15)],
    "a burst at night": [*month(), *burst([400, 380, 450, 420], 30, 1)],
    "a burst on a new card": burst([600, 750, 900, 800], 10),
    "a burst of tiny payments": [*month(), *burst([1] * 12, 0.3)],
    "two continents in an hour": [*month(**HOME), usual(50, **HOME), elsewhere(600, 13, **OVERSEAS)],
    "a takeover": [*month(**OWN), *burst([500, 650], 10, **THIEFS)],
    "card testing from one address": cards(15, 0.3, 1, ip="bot"),
    "a ring on one device": cards(8, 240, 400, device_id="ring"),
}


def test_thirty_plain_cases(tmp_path):
    rows, last = [], {}
    for name, payments in (APPROVED | HELD).items():
        ids = ("card_id", "merchant", "customer_id", "device_id", "ip")
        rows += [each | {field: f"{name} {each[field]}" for field in ids if field in each} for each in payments]
        last[name] = len(rows) - 1
    (tmp_path / "cases.jsonl").write_text("\n".join(map(json.dumps, rows)))
    replies = scored("card", tmp_path / "cases.jsonl")
    wrong = {
        name: replies[row]["fraud_probability"]
        for name, row in last.items()
        if (replies[row]["action"] == "ACTION_APPROVE") != (name in APPROVED)
    }
    assert (len(last), wrong) == (30, {})


def test_few_of_a_processors_good_payments_are_held(data, tmp_path, monkeypatch):
    monkeypatch.setenv("FOURTELL_CARD_RATES", '{"EUR": 1.1, "GBP": 1.3, "JPY": 0.0067}')
    monkeypatch.setenv("FOURTELL_CARD_DISPUTE_DAYS", "0")
    charges, truth = (
        pl.read_csv(data / f"card/psp_export/{name}.csv.gz", infer_schema=False) for name in ("charges", "truth")
    )
    labelled = charges.join(truth, "id").with_columns(label=pl.col("pattern") != "good").drop("pattern")
    labelled.write_parquet(tmp_path / "charges.parquet")
    found = report("backtest", tmp_path / "charges.parquet")
    good_held = sum(each["good"] for each in found["actions"] if each["action"] != "approve")
    assert good_held <= 0.02 * (found["payments"] - found["frauds"])
    assert found["frauds_caught"] > found["frauds"] / 2
