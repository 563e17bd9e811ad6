"""`fourtell decisions export`."""

import asyncio
import json

import polars as pl
import pytest

from fourtell.core import Caller
from fourtell.decisions import export
from fourtell.errors import Conflict, InvalidInput
from fourtell.messages import from_json
from fourtell_cli.signals import SIGNALS, local_model
from harness.samples import NOON, PROBABILITY, at, samples
from tests.support.card import Card, request
from tests.support.commands import run
from tests.support.store import servicer_of


@pytest.fixture
def card(database, database_url, monkeypatch):
    monkeypatch.setenv("FOURTELL_DATABASE_URL", database_url)
    return Card(database)


def exported(out, *arguments, signal_name="card"):
    """The table, and the token for what follows it."""
    token = run("decisions", "export", signal_name, "--out", out, *arguments).stdout.strip()
    return pl.read_parquet(out) if out.suffix == ".parquet" else pl.read_csv(out), token


def test_a_row_has_the_request_the_reply_the_label_and_the_features(card, tmp_path):
    card.score(transaction_id="first", merchant="=1+1", attributes={"channel": "web"})
    second = card.score(transaction_id="second", time=at(hours=1), amount=900)
    card.score(transaction_id="refund", amount=-5)
    card.label(transaction_id="second", fraud=True, source="chargeback")
    table, _ = exported(tmp_path / "all.parquet")
    first, row, refund = table.to_dicts()
    assert (row["decision_id"], row["fraud_probability"]) == (second.decision_id, second.fraud_probability)
    assert (row["label"], row["label_source"], row["model_version"]) == ("fraud", "chargeback", second.model.version)
    assert {name: row[f"feature_{name}"] for name in second.features} == pytest.approx(dict(second.features))
    assert json.loads(row["reasons"])[0]["code"] == second.reasons[0].code
    assert (first["time"], first["merchant"], json.loads(first["attributes"])) == (NOON, "=1+1", {"channel": "web"})
    assert (first["label"], first["label_source"], first["latitude"]) == ("good", "presumed", None)
    assert (refund["result"], refund["action"], refund["feature_amount"]) == ("NOT_ASSESSED", None, None)

    as_csv, _ = exported(tmp_path / "all.csv")
    assert as_csv.columns == table.columns and as_csv["amount"].to_list() == [42.5, 900, -5]
    assert (as_csv["merchant"][0], as_csv["time"][0]) == ("'=1+1", "2024-03-04T12:00:00.000000Z")
    assert exported(tmp_path / "frauds.csv", "--label=fraud", "--entity=card_id=card-1")[0].height == 1
    assert exported(tmp_path / "none.csv", "--until=2020-01-01")[0].height == 0


def test_a_stopped_export_resumes_and_a_token_gives_what_came_later(card, tmp_path, monkeypatch):
    def score(numbers):
        card.score_all([request(transaction_id=f"t{number}", time=at(hours=number)) for number in numbers])

    def flatten(context, matches):
        flattened.extend(matches)
        if len(flattened) == stop_at:
            raise OSError("the disk is full")
        return real_flatten(context, matches)

    score(range(25))
    flattened, stop_at, real_flatten, out = [], 12, export.flatten, tmp_path / "out" / "all.parquet"
    out.parent.mkdir()
    for name, value in {"flatten": flatten, "_CHUNK_ROWS": 1, "PART_BYTES": 1}.items():
        monkeypatch.setattr(export, name, value)
    with pytest.raises(OSError, match="disk is full"):
        exported(out)
    assert not out.exists()
    flattened, stop_at = [], None
    table, token = exported(out)
    assert len(flattened) == 14 and table["transaction_id"].to_list() == [f"t{number}" for number in range(25)]
    assert table["feature_card_count_24h"][3] == 3 and list(out.parent.iterdir()) == [out]

    assert exported(tmp_path / "parts.csv")[0]["transaction_id"].to_list() == table["transaction_id"].to_list()

    score([25, 26])
    assert exported(tmp_path / "later.csv", "--after", token)[0]["transaction_id"].to_list() == ["t25", "t26"]
    with pytest.raises(Conflict, match="was left as it is"):
        exported(out)
    with pytest.raises(InvalidInput, match="--after: was given for another"):
        exported(tmp_path / "other.csv", "--after", token, "--label=fraud")

    flattened, stop_at = [], 5
    with pytest.raises(OSError, match="disk is full"):
        exported(tmp_path / "changed.csv")
    stop_at = None
    assert exported(tmp_path / "changed.csv", "--label=fraud")[0].height == 0


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
@pytest.mark.parametrize("signal_name", ["ponzi", "sentiment", "sarcasm"])
def test_every_signal_exports(signal_name, card, database, tmp_path):
    servicer, kind = servicer_of(database, local_model(signal_name)), SIGNALS[signal_name].request_type
    replies = asyncio.run(servicer.answer_each([from_json(each, kind()) for each in samples(signal_name)], Caller()))
    table, _ = exported(tmp_path / "all.parquet", signal_name=signal_name)
    name = PROBABILITY[signal_name]
    assert table[name].to_list() == [getattr(reply, name) for reply in replies]
    assert table["label"].null_count() == 3 and any(column.startswith("feature_") for column in table.columns)
