import json
from datetime import UTC, datetime, timedelta

import polars as pl
import pytest

from fourtell.card.v1.card_pb2 import GetFeaturesRequest
from fourtell.errors import InvalidInput, SetupError
from fourtell_card.files.reading import read_payments
from fourtell_card.store.export import export
from harness.samples import payment
from tests.support.card import Card, simulated_payments
from tests.support.commands import report, run, scored


@pytest.fixture(autouse=True)
def configured(database_url, monkeypatch):
    monkeypatch.setenv("FOURTELL_DATABASE_URL", database_url)


def test_a_backfilled_history_is_the_files_history(card, tmp_path):
    frame = simulated_payments(1500).with_columns(explain=True)
    frame.write_csv(tmp_path / "all.csv")
    frame[:-1].sample(fraction=1, shuffle=True, seed=0).write_csv(tmp_path / "past.csv")
    assert "1499" in run("card", "backfill", tmp_path / "past.csv").stdout.splitlines()[1]
    assert run("card", "backfill", tmp_path / "past.csv").stdout.split()[3::2] == ["0", "0"]

    from_file = scored("card", tmp_path / "all.csv")
    rows = frame.select("transaction_id", "card_id", "time", "amount", "merchant", "category")
    for row in (700, 1499):
        found = card.call("GetFeatures", GetFeaturesRequest, {"payment": rows.row(row, named=True)})
        assert found.features == from_file[row]["features"]
    live = card.score(**rows.row(1499, named=True)).features
    assert [live[name] for name in ("card_sum_30d", "amount_before_8", "new_merchant")] == [
        from_file[1499]["features"][name] for name in ("card_sum_30d", "amount_before_8", "new_merchant")
    ]


def test_a_file_with_one_bad_row_stores_nothing(card, database, tmp_path):
    card.score(transaction_id="t1200")
    frame = simulated_payments(1300)
    frame.write_csv(tmp_path / "clash.csv")
    with pytest.raises(InvalidInput, match="row 1202, transaction_id: was already used"):
        run("card", "backfill", tmp_path / "clash.csv")
    (tmp_path / "labels.csv").write_text("Transaction ID;Is Fraud\nt1200;yes\nt1201;perhaps\n")
    with pytest.raises(InvalidInput, match="row 3, fraud: is not one of"):
        run("card", "label", tmp_path / "labels.csv")
    assert export(database, "default", 0).frame["label"].to_list() == [0]


def test_what_counts_as_good_and_as_fraud(card, database, tmp_path):
    (tmp_path / "policy.yaml").write_text("block: {card_ids: [blocked]}")
    run("card", "set-policy", tmp_path / "policy.yaml")
    (tmp_path / "again.yaml").write_text(run("card", "get-policy").stdout)
    assert "Policy 2" in run("card", "set-policy", tmp_path / "again.yaml").stdout
    recent = (datetime.now(UTC) - timedelta(days=10)).isoformat()
    cases = {
        "old": ({}, 0, 0),
        "old chargeback": ({}, 1, 1),
        "old, revised": ({}, 0, 0),
        "declined": ({"card_id": "blocked"}, None, None),
        "declined, cleared": ({"card_id": "blocked"}, 0, 0),
        "recent": ({"time": recent}, None, None),
        "recent chargeback": ({"time": recent}, None, 1),
    }
    for name, (fields, _, _) in cases.items():
        card.score(transaction_id=name, **fields)
    labels = {
        "transaction_id": ["old chargeback", "old, revised", "old, revised", "declined, cleared", "recent chargeback"]
    }
    pl.DataFrame(labels | {"fraud": [1, 1, 0, 0, 1]}).write_csv(tmp_path / "labels.csv")
    run("card", "label", tmp_path / "labels.csv")
    file = read_payments(export(database, "default", 90), "USD", ())
    for column, found in ((1, file.settled_labels()), (2, file.known_labels())):
        assert pl.Series(found).fill_nan(None).to_list() == [case[column] for case in cases.values()]


def test_training_and_backtesting_straight_from_the_store(database, tmp_path):
    simulated_payments(2500).write_csv(tmp_path / "past.csv")
    run("card", "backfill", tmp_path / "past.csv")
    run("card", "train", "--set=trees=60", "--drop=noise", "--out", tmp_path / "model")
    inputs = json.loads((tmp_path / "model/manifest.json").read_text())["settings"]["inputs"]
    assert "attributes.device_risk" in inputs and "attributes.noise" not in inputs

    (tmp_path / "policy.yaml").write_text("block: {merchants: [SHOP 3]}")
    options = ["--model", tmp_path / "model", "--policy", tmp_path / "policy.yaml"]
    from_store = report("backtest", *options)
    assert from_store == report("backtest", tmp_path / "past.csv", *options)
    assert from_store["frauds_caught"] > from_store["frauds"] / 2
    assert from_store["lists_and_rules"][0]["payments"] > 10


def test_a_lost_or_different_hashing_key_is_refused(card, database, tmp_path, monkeypatch):
    (tmp_path / "home/hash.key").unlink()
    with pytest.raises(SetupError, match="hashing key is missing"):
        Card(database)
    monkeypatch.setenv("FOURTELL_HASH_KEY", "k" * 32)
    with pytest.raises(SetupError, match="is not the hashing key"):
        Card(database)


def test_a_longer_export_adds_only_what_is_new_and_overturns_no_verdict(card, database, tmp_path):
    days_ago = [(datetime.now(UTC) - timedelta(days=days)).isoformat() for days in (3, 2, 1)]
    frame = pl.DataFrame(
        [payment(time=time, device="a", label=label) for time, label in zip(days_ago, (1, 0, 0), strict=True)]
    )
    frame = frame.with_columns(transaction_id=pl.Series(["live", None, None]))
    card.score(transaction_id="live", time=None)
    frame[:2].write_csv(tmp_path / "short.csv")
    frame.write_csv(tmp_path / "long.csv")
    assert run("card", "backfill", tmp_path / "short.csv").stdout.split()[3::2] == ["1", "1"]
    card.label(transaction_id="live", fraud=False, source="analyst")
    assert run("card", "backfill", tmp_path / "long.csv", "--drop=device").stdout.split()[3::2] == ["1", "0"]
    found = report("backtest")
    assert (found["payments"], found["frauds"], found["without_label"]) == (3, 0, 2)


def test_the_commands_use_the_promoted_model_and_rules_hit_as_they_do_live(database, own_model, tmp_path):
    run("models", "promote", "card", version := run("models", "add", own_model).stdout.strip())
    rules = "rules: [{name: bin, when: \"attributes.bin in ['411111', '042']\", action: ACTION_DECLINE}]"
    (tmp_path / "policy.yaml").write_text(f"{rules}\nblock: {{card_ids: [x]}}")
    run("card", "set-policy", tmp_path / "policy.yaml")
    assert Card(database, own_model).score(attributes={"bin": "411111"}).reasons[0].code == "RULE"
    pl.DataFrame([payment(bin=code, label=0) for code in ("411111", "042", "5")]).write_csv(tmp_path / "past.csv")
    run("card", "backfill", tmp_path / "past.csv")

    found = report("backtest")
    assert (found["model"]["version"], found["currency"], found["lists_and_rules"][0]["payments"]) == (
        version,
        "EUR",
        3,
    )
    assert report("backtest", tmp_path / "past.csv", "--policy", tmp_path / "policy.yaml")["good_declined"] == 2
    (tmp_path / "stored.yaml").write_text(run("card", "get-policy").stdout)
    pl.DataFrame([payment(card_id=card_id, label=0) for card_id in "xy"]).write_csv(tmp_path / "cards.csv")
    assert report("backtest", tmp_path / "cards.csv", "--policy", tmp_path / "stored.yaml")["good_declined"] == 1
    (tmp_path / "twice.yaml").write_text("block: {card_ids: [a]}\nblock: {card_ids: [b]}")
    with pytest.raises(InvalidInput, match="given twice"):
        run("card", "set-policy", tmp_path / "twice.yaml")
