import json
import re

import numpy as np
import polars as pl
import pytest
import torch
import transformers
import xgboost

from fourtell.errors import InvalidInput
from harness.samples import BAD_NEWS, GOOD_NEWS, at
from tests.ponzi.labelled import labelled_file
from tests.support.card import simulated_payments
from tests.support.commands import report, run, scored
from tests.support.texts import labelled_texts


def tiny_classifier(folder, names):
    """Untrained, with weights large enough to tell texts apart."""
    torch.manual_seed(0)
    tokenizer = transformers.AutoTokenizer.from_pretrained("sentence-transformers/all-MiniLM-L6-v2")
    size = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
    model = transformers.BertForSequenceClassification(
        transformers.BertConfig(**size, initializer_range=0.5, id2label=dict(enumerate(names)))
    )
    for part in (tokenizer, model):
        part.save_pretrained(folder)
    return transformers.pipeline("text-classification", str(folder), top_k=None)


@pytest.mark.parametrize(
    "names", [["positive", "negative", "neutral"], ["Neutral", "Bullish", "Bearish"], ["NEGATIVE", "POSITIVE"]]
)
def test_a_classifiers_label_order_is_read(tmp_path, names):
    theirs = tiny_classifier(tmp_path / "theirs", names)
    run("models", "import", "sentiment", tmp_path / "theirs", "--set=int8=false", "--out", tmp_path / "ours")
    pl.DataFrame({"text": [GOOD_NEWS, BAD_NEWS], "entity": ["Acme", None]}).write_csv(tmp_path / "texts.csv")
    meaning = {"bullish": "positive", "bearish": "negative"}
    for text, reply in zip(
        (GOOD_NEWS, BAD_NEWS), scored("sentiment", tmp_path / "texts.csv", "--model", tmp_path / "ours"), strict=True
    ):
        expected = {meaning.get(name := each["label"].lower(), name): each["score"] for each in theirs([text])[0]}
        assert reply["probabilities"] == pytest.approx({"neutral": 0} | expected, abs=1e-4)


def test_labels_that_say_nothing_are_not_guessed(tmp_path):
    tiny_classifier(tmp_path / "theirs", ["LABEL_0", "LABEL_1"])
    command = ["models", "import", "sarcasm", tmp_path / "theirs", "--out", tmp_path / "ours"]
    with pytest.raises(InvalidInput, match="calls its outputs LABEL_0, LABEL_1"):
        run(*command)
    run(*command, "--set=labels=sarcastic,sincere")
    assert len(run("models", "add", tmp_path / "ours").stdout.strip()) == 12


def test_an_xgboost_model_scores_as_it_did_at_home(tmp_path):
    frame = simulated_payments(1000).select("amount", "device_risk", "label", card_count_24h=0)
    names = ["device_risk", "amount", "card_count_24h"]
    rows = xgboost.DMatrix(frame.select(names).to_numpy(), frame["label"], feature_names=names)
    (theirs := xgboost.train({"objective": "binary:logistic"}, rows, 20)).save_model(tmp_path / "theirs.json")
    run("models", "import", "card", tmp_path / "theirs.json", "--out", tmp_path / "ours")
    frame.drop("card_count_24h").with_columns(card_id=np.arange(1000), time=pl.lit(at())).write_csv(
        tmp_path / "payments.csv"
    )
    replies = scored("card", tmp_path / "payments.csv", "--model", tmp_path / "ours")
    assert [reply["fraud_probability"] for reply in replies] == pytest.approx(theirs.predict(rows).tolist(), abs=1e-5)


def test_tuning_keeps_the_trial_with_the_best_validation_loss(tmp_path):
    simulated_payments(1500).write_csv(tmp_path / "payments.csv")
    said = run(
        "train", "card", tmp_path / "payments.csv", "--set=trees=15", "--tune=3", "--out", tmp_path / "model"
    ).stderr
    losses = [float(loss) for loss in re.findall(r"validation log loss ([\d.]+)", said)]
    manifest = json.loads((tmp_path / "model/manifest.json").read_text())
    assert len(set(losses)) == 3
    assert manifest["figures"]["validation_log_loss"] == pytest.approx(min(losses), abs=1e-5)
    assert report("evaluate", "card", tmp_path / "payments.csv", "--model", tmp_path / "model")[
        "pr_auc"
    ] == pytest.approx(manifest["figures"]["test_pr_auc"], abs=1e-4)


@pytest.mark.parametrize("signal_name", ["card", "sentiment", "sarcasm"])
def test_a_report_is_one_page_and_keeps_text_as_text(tmp_path, signal_name):
    hostile = "<script>alert(1)</script> 4111111111111111"
    if signal_name == "card":
        frame = simulated_payments(1000).with_columns(category=pl.lit(hostile))
    else:
        frame = labelled_texts(signal_name).with_columns(pl.col("text") + hostile, pl.col("label").shuffle(0))
    frame.write_csv(tmp_path / "rows.csv")
    measured = report("evaluate", signal_name, tmp_path / "rows.csv", "--report", tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert f"{measured['accuracy']:.3f}" in page and "logistic regression" in page
    assert page.count("<svg") == (6 if signal_name == "sentiment" else 2)
    assert "&lt;script&gt;" in page
    assert not re.search(r"<script|src=|href=|4111111111111111", page)


def test_a_report_on_contracts(tmp_path):
    report("evaluate", "ponzi", labelled_file(tmp_path / "contracts.csv"), "--report", tmp_path / "page.html")
    assert "<th>instructions</th>" in (tmp_path / "page.html").read_text()
