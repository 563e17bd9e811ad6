import json

import polars as pl
import pytest

from fourtell.card.v1.policy_pb2 import ACTION_APPROVE, ACTION_DECLINE
from fourtell.errors import InvalidInput
from fourtell.feature_store import applying
from fourtell.registry.cache import BundleCache
from fourtell.registry.servicer import RegistryServicer
from fourtell.registry.v1.registry_pb2 import GetEntityFeaturesRequest
from harness.samples import at
from tests.support.card import Card, rule, simulated_payments
from tests.support.commands import report, run, scored
from tests.support.store import every_row

on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
STORE_COUNT = {"name": "store_count_1h", "entity": "store", "aggregate": "count", "window": "1h"}
STORE_FRAUDS = {"name": "store_frauds", "entity": "store", "aggregate": "count", "flag": "fraud"}
IN_STORE = {"entities": {"store": "9"}}


@pytest.fixture(autouse=True)
def configured(database_url, monkeypatch):
    monkeypatch.setenv("FOURTELL_DATABASE_URL", database_url)


def written(tmp_path, *features):
    (tmp_path / "features.yaml").write_text(json.dumps({"features": features}))
    return tmp_path / "features.yaml"


def test_a_declared_feature_is_filled_in_and_usable_with_no_restart(card, tmp_path, database_url):
    before = [card.score(card_id=str(number), **IN_STORE) for number in range(3)]
    with pytest.raises(InvalidInput, match="names store_count_1h"):
        card.set_policy(rules=[rule("store_count_1h >= 4")])
    assert "Version 1" in run("features", "apply", written(tmp_path, STORE_COUNT)).stdout
    assert "read: 0" in run("features", "apply", written(tmp_path, STORE_COUNT)).stdout
    card.set_policy(rules=[rule("store_count_1h >= 4")])
    replies = [card.score(**IN_STORE) for _ in range(2)]
    assert [(each.features["store_count_1h"], each.action) for each in replies] == [
        (3, ACTION_APPROVE),
        (4, ACTION_DECLINE),
    ]
    assert [each["name"] for each in report("features", "list")["declared"]] == ["store_count_1h"]

    with pytest.raises(InvalidInput, match="a name keeps its meaning"):
        card.declare(STORE_COUNT | {"window": "2h"})
    with pytest.raises(InvalidInput, match="leaves out store_count_1h, which the policy"):
        card.declare()
    assert card.declare(STORE_COUNT, STORE_COUNT | {"name": "store_count_2h", "window": "2h"}).events_filled == 0
    card.set_policy()
    card.declare()
    assert not any(page.declared_view for page in every_row(database_url)["feature_pages"])
    assert all(card.replay(reply).identical for reply in before + replies)


def test_traffic_during_a_fill_and_an_interruption_lose_and_double_nothing(card, monkeypatch):
    for number in range(6):
        card.score(transaction_id=str(number), card_id=str(number), **IN_STORE)

    def with_traffic(steps, _):
        for number, step in enumerate(steps):
            assert "store_count_1h" not in card.score(**IN_STORE).features
            for labelled in (str(number), str(5 - number)):
                card.label(transaction_id=labelled, fraud=True)
            if number == 2:
                raise KeyboardInterrupt
            yield step

    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr(applying, "AT_ONCE", 2)
        patched.setattr(applying, "progress", with_traffic)
        card.declare(STORE_COUNT, STORE_FRAUDS)
    assert card.declare(STORE_COUNT, STORE_FRAUDS).events_filled == 2
    features = card.score(**IN_STORE).features
    assert (features["store_count_1h"], features["store_frauds"]) == (9, 6)


@on_sqlite
@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"name": "card_count_1h"}, "is taken"),
        ({"window": "an hour"}, "number 1, window: must be a number of seconds"),
        ({"aggregate": "sum"}, "sum needs `of`"),
        ({"aggregate": "mean", "of": "category"}, "needs a number"),
        ({"where": "ammount > 5"}, "names ammount"),
        ({"flag": "refunded"}, "the flags are: fraud, declined"),
        ({"windw": "1h"}, "windw"),
    ],
)
def test_a_declaration_that_could_not_work_is_refused(tmp_path, change, cause):
    with pytest.raises(InvalidInput, match=cause):
        run("features", "apply", written(tmp_path, STORE_COUNT | change))


@on_sqlite
def test_a_model_learns_from_a_declared_feature_and_needs_it_to_serve(database, tmp_path):
    # Only the store's earlier payments show the fraud.
    frame = simulated_payments(2500).select("card_id", "time", amount=20)
    number = pl.int_range(pl.len())
    store = pl.when(number % 10 == 0).then(pl.lit("hot")).otherwise(number.cast(str))
    frame = frame.with_columns(store.alias("entities.store"), label=(number % 10 == 0).cast(int))
    frame.write_csv(path := tmp_path / "past.csv")
    features = written(tmp_path, STORE_COUNT | {"name": "store_count_7d", "window": "7d"})
    run("train", "card", path, f"--set=features={features}", "--set=trees=20", "--out", model := tmp_path / "model")
    assert report("evaluate", "card", path, "--model", model)["pr_auc"] > 0.99
    assert scored("card", path, "--model", model)[-10]["reasons"][0]["feature"] == "store_count_7d"
    with pytest.raises(InvalidInput, match="run `fourtell features apply` first"):
        Card(database, model)

    run("card", "backfill", path)
    run("features", "apply", features)
    assert Card(database, model).score(time=frame["time"][-1], entities={"store": "hot"}).action != ACTION_APPROVE
    run("card", "train", "--set=trees=20", "--out", tmp_path / "from-store")
    assert "store_count_7d" in json.loads((tmp_path / "from-store/manifest.json").read_text())["settings"]["inputs"]


def test_any_entity_is_read_as_of_any_time(card, tmp_path):
    past = pl.DataFrame({"card_id": ["a", "b", "c"], "time": [at(minutes=n) for n in (0, 10, 20)], "amount": 19.99})
    known = [at(minutes=0), at(hours=5), at(minutes=20)]
    past.with_columns(device_id=pl.lit("D1"), known_time=pl.Series(known)).write_csv(tmp_path / "past.csv")
    run("card", "backfill", tmp_path / "past.csv")
    card.declare({"name": "device_age", "entity": "device", "aggregate": "first_seen"})

    asked = pl.DataFrame(
        {
            "Device ID": ["d1", "d1", "d1", None],
            "time": [at(minutes=n) for n in (30, 30, -1, 30)],
            "known_time": [None, at(days=1), None, None],
            "label": [1, 0, 1, 0],
        }
    )
    asked.write_csv(tmp_path / "asked.csv")
    run("features", "export", tmp_path / "asked.csv", "--out", tmp_path / "table.parquet")
    table = pl.read_parquet(tmp_path / "table.parquet")
    assert table["device_cards_1h"].to_list() == [2, 3, 0, None]
    assert table["device_age"].to_list() == [1800, 1800, None, None]
    assert table["label"].to_list() == ["1", "0", "1", "0"]

    pl.DataFrame({"card_id": 4242424242424242, "time": at(), "label": 1}).write_parquet(tmp_path / "numbers.parquet")
    run("features", "export", tmp_path / "numbers.parquet", "--out", tmp_path / "masked.parquet")
    assert pl.read_parquet(tmp_path / "masked.parquet")["card_id", "label"].row(0) == ("[card number]", 1)

    context, one = card.servicer.context, GetEntityFeaturesRequest(entity="card", id="a")
    one.time.FromJsonString(at(minutes=30))
    features = RegistryServicer(context, BundleCache(context)).GetEntityFeatures(one, card.caller).features
    assert (features["card_sum_1h"], features["seconds_since_1"], features["card_frauds"]) == (19.99, 1800, 0)
