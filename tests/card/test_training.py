import json

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

from fourtell.errors import InvalidInput
from fourtell_card.papers.samplers import swap_last_feature
from fourtell_card.training.dataset import DataOptions, load_dataset
from fourtell_card.training.inputs import matrices
from fourtell_cli.reading import FileOptions, table_for
from harness.samples import at, payment
from tests.support.card import Card, simulated_payments
from tests.support.commands import report, run, scored


def train(tmp_path, frame, *arguments):
    frame.write_csv(tmp_path / "own.csv")
    result = run("train", "card", tmp_path / "own.csv", "--set=trees=30", "--out", tmp_path / "model", *arguments)
    return json.loads((tmp_path / "model/manifest.json").read_text())["settings"], result.stderr


def test_identifiers_and_personal_details_are_left_out_and_listed(tmp_path):
    card = pl.col("card_id").str.strip_prefix("card-").cast(int)
    frame = simulated_payments(3000).with_columns(
        Gender=card % 2,
        dateOfBirth=1950 + card,
        order_id=pl.int_range(pl.len()) % 500,
        note="receipt " + pl.col("transaction_id"),
        town_size=card * 1013.5,
        day_number=pl.int_range(pl.len()) // 30,
        backup=pl.lit("4111 1111 1111 1111"),
        reach=pl.col("card_id") + "@example.com",
        pin=card % 7,
    )
    input_spec, said = train(tmp_path, frame.rename({"amount": "Betrag"}), "--map=amount=betrag", "--drop=noise")
    attributes = [name for name in input_spec["inputs"] if name.startswith("attributes.")]
    assert attributes == ["attributes.device_risk", "attributes.basket_score", "attributes.channel"]
    for column in ("Gender", "dateOfBirth", "order_id", "note", "town_size", "day_number", "backup", "reach", "pin"):
        assert f"{column} (" in said


@pytest.mark.parametrize(
    "giveaway",
    [
        pl.col("label") * (1 + pl.int_range(pl.len()) % 3),
        pl.when(pl.col("label") == 1).then(pl.lit("disputed")).otherwise(pl.lit("settled")),
        pl.when(pl.col("label") == 1, pl.col("noise") > 0).then(pl.col("amount")),
    ],
)
def test_a_column_that_gives_the_label_away_stops_training(tmp_path, giveaway):
    with pytest.raises(InvalidInput, match="the column outcome gives the label away"):
        train(tmp_path, simulated_payments(3000).with_columns(outcome=giveaway))
    assert not (tmp_path / "model").exists()


def test_a_table_with_no_cards_and_elapsed_seconds(tmp_path):
    frame = simulated_payments(3000).select(
        Time=pl.int_range(pl.len()) * 10, V1="device_risk", V2="basket_score", Amount="noise", Class="label"
    )
    input_spec, _ = train(tmp_path, frame.with_columns(pl.col("Amount").abs()))
    assert input_spec["inputs"] == ["amount", "attributes.v1", "attributes.v2"]
    (tmp_path / "new.jsonl").write_text('{"amount": 1, "attributes": {"V1": 4, "V2": 1}}\n{"amount": 1}\n')
    given, bare = scored("card", tmp_path / "new.jsonl", "--model", tmp_path / "model")
    assert given["reasons"][0]["message"] == "v1 is 4"
    assert "v1" in bare["not_assessed"] and "action" not in bare


def test_nothing_in_the_test_period_shapes_the_model(tmp_path):
    frame, graphs = simulated_payments(3000), []
    late = pl.int_range(pl.len()) > 2600
    for variant in (frame, frame.with_columns(label=pl.when(late).then(1 - pl.col("label")).otherwise("label"))):
        train(tmp_path, variant)
        manifest = json.loads((tmp_path / "model/manifest.json").read_text())
        graphs.append([manifest[name] for name in ("checksums", "calibration", "thresholds")])
    assert graphs[0] == graphs[1]


def test_two_files_are_one_history(tmp_path):
    frame = simulated_payments(3000)
    frame[1500:].rename({"amount": "AMT"}).write_parquet(tmp_path / "later.parquet")
    _, said = train(tmp_path, frame[:1500], tmp_path / "later.parquet")
    assert "train 2,100" in said


def test_out_never_replaces_a_folder_of_other_things(tmp_path):
    (tmp_path / "model").mkdir()
    (tmp_path / "model/notes.txt").write_text("mine")
    with pytest.raises(InvalidInput, match="left as it is"):
        train(tmp_path, simulated_payments(100))
    assert (tmp_path / "model/notes.txt").read_text() == "mine"


@pytest.mark.parametrize("minority", [0, 1])
def test_the_authors_sampler(minority):
    rng = np.random.default_rng(0)
    inputs, labels = rng.normal(size=(100, 4)), np.where(np.arange(100) < 10, minority, 1 - minority)
    balanced, balanced_labels = swap_last_feature(inputs, labels, rng)
    assert np.bincount(balanced_labels).tolist() == [90, 90]
    assert (balanced[:100] == inputs).all()
    for added in balanced[100:]:
        (base,) = np.flatnonzero((inputs[:10, :3] == added[:3]).all(axis=1))
        assert added[3] in np.delete(inputs[:10, 3], base)


@pytest.mark.parametrize("protocol", ["published", "honest"])
@pytest.mark.parametrize(
    ("method", "quick"),
    [
        ("bert-lstm", ["--set=epochs=30", "--set=encoder=sentence-transformers/all-MiniLM-L6-v2"]),
        ("deep-ensemble", ["--set=epochs=3"]),
    ],
)
@pytest.mark.slow
def test_reproductions_run(tmp_path, method, quick, protocol):
    simulated_payments(2000).write_csv(tmp_path / "few.csv")
    found = report("reproduce", method, tmp_path / "few.csv", "--protocol", protocol, *quick)
    by_model = {row["model"]: row for row in found["results"]}
    assert ("default (xgboost)" in by_model) == (protocol == "honest") == ("caution" not in found)
    assert by_model["bert-lstm" if method == "bert-lstm" else "weighted"]["pr_auc"] > (
        0.1 if protocol == "honest" else 0.7
    )
    assert len(found.get("samplers", range(8))) == 8


@pytest.mark.parametrize("as_text", [False, True])
def test_a_payment_without_what_the_model_rests_on_is_not_assessed(tmp_path, as_text):
    risk = pl.col("device_risk").round() + pl.col("label")
    risk = pl.when(pl.int_range(pl.len()) > 0).then("level " + risk.cast(str) if as_text else risk)
    train(tmp_path, simulated_payments(3000).select("time", "label", amount=20, risk=risk))
    (tmp_path / "new.jsonl").write_text('{"amount": 20}')
    assert "risk" in scored("card", tmp_path / "new.jsonl", "--model", tmp_path / "model")[0]["not_assessed"]


def test_codes_score_alike_in_a_file_and_live_and_no_card_number_is_learned(tmp_path, database):
    risky = (pl.col("device_risk") > 1.5) | (pl.col("noise") > 2)
    frame = simulated_payments(3000).with_columns(
        mode=pl.when(risky).then(pl.lit("01")).when(pl.col("noise") > 0).then(pl.lit("5")).otherwise(pl.lit("C1")),
        memo=pl.when(pl.col("noise") > 1).then(pl.lit("retry of 4111111111111111")).otherwise(pl.lit("new")),
    )
    input_spec, _ = train(tmp_path, frame.drop("device_risk", "basket_score", "noise", "channel"))
    assert "4111" not in str(input_spec["vocabularies"])
    rows = [payment(card_id=mode, mode=mode, memo="new") for mode in ("01", "5")]
    pl.DataFrame(rows).write_csv(tmp_path / "new.csv")
    from_file = [
        reply["fraud_probability"] for reply in scored("card", tmp_path / "new.csv", "--model", tmp_path / "model")
    ]
    card = Card(database, tmp_path / "model")
    live = [
        card.score(card_id=mode, attributes={"mode": mode, "memo": "new"}).fraud_probability for mode in ("01", "5")
    ]
    assert live == pytest.approx(from_file, abs=1e-6) and live[0] > 2 * live[1]


def test_a_model_that_has_learned_nothing_says_so_and_reviews_little(tmp_path):
    _, said = train(tmp_path, simulated_payments(3000).with_columns(pl.col("label").shuffle(0)))
    assert "hardly better than chance" in said
    assert report("evaluate", "card", tmp_path / "own.csv", "--model", tmp_path / "model")["flagged_share"] < 0.2


def test_a_give_away_is_seen_even_with_few_frauds(tmp_path):
    frame = simulated_payments(200).with_columns(label=(pl.int_range(pl.len()) % 21 == 0).cast(int))
    with pytest.raises(InvalidInput, match="the column code gives the label away"):
        train(tmp_path, frame.with_columns(code=4837 * pl.col("label")))


def test_parquet_types_and_a_payment_without_a_rate(tmp_path):
    frame = simulated_payments(1500).with_columns(
        transaction_id=pl.Series([b"\xff%d" % row for row in range(1500)]),
        waited=pl.duration(seconds=pl.col("noise").abs().cast(int)),
        label=pl.when(pl.int_range(pl.len()) == 3).then(float("nan")).otherwise(pl.col("label").cast(float)),
        currency=pl.when(pl.int_range(pl.len()) == 5).then(pl.lit("MXN")).otherwise(pl.lit("USD")),
    )
    frame.write_parquet(tmp_path / "own.parquet")
    said = run("train", "card", tmp_path / "own.parquet", "--set=trees=5", "--out", tmp_path / "model").stderr
    assert "converts them to USD: 1 payments" in said and "channel" in said and "waited" in said.split("Left out")[0]


def test_an_attack_across_cards_is_not_encoded_with_its_own_labels(tmp_path):
    """Each burst repeats an amount and an hour that no other does, so they say nothing about a later payment."""
    rng = np.random.default_rng(0)
    rows = []
    for day in range(60):
        amounts, hours = rng.uniform(1, 500, 31).round(2), rng.uniform(-12, 11, 31)
        payments = [(amounts[0], hours[0], 1)] * 12 + list(zip(amounts[1:], hours[1:], [0] * 30, strict=True))
        rows += [{"amount": each, "time": at(days=day, hours=hour), "label": label} for each, hour, label in payments]
    pl.DataFrame(rows).sort("time").with_row_index("card_id").write_csv(tmp_path / "bursts.csv")
    dataset = load_dataset([table_for("card", tmp_path / "bursts.csv", FileOptions())], DataOptions())
    data = matrices(dataset, ["amount", "category", "look"], tmp_path, rng)
    assert roc_auc_score(data.train_labels, data.train[:, data.input_spec.inputs.index("look")]) < 0.6
