"""Release 0.1.0's card store, with things added that its fixture lacks, in the form that it stored them."""

import hashlib
import json
import sqlite3
import unicodedata
import zipfile
from contextlib import closing
from pathlib import Path

import pytest
from typer.testing import CliRunner

from fourtell.card.v1.card_pb2 import GetDecisionRequest, ScoreRequest, ScoreResponse
from fourtell.card.v1.policy_pb2 import ACTION_DECLINE, Policy
from fourtell.db.schema import open_database
from fourtell.errors import NotFound
from fourtell.settings import Settings
from fourtell_card.hashing import Hasher
from fourtell_cli.main import app
from harness.samples import at
from tests.support.card import Card

HASH_KEY = "a hashing key that is only for test fixtures"
hashed = Hasher(hashlib.sha256(HASH_KEY.encode()).digest())


@pytest.fixture
def release(tmp_path, monkeypatch):
    zipfile.ZipFile(Path(__file__).with_name("0.1.0.zip")).extractall(tmp_path)
    monkeypatch.setenv("FOURTELL_HASH_KEY", HASH_KEY)
    monkeypatch.setenv("FOURTELL_DATABASE_URL", f"sqlite:///{tmp_path}/sqlite.backup")
    decisions = json.loads((tmp_path / "sqlite.json").read_text())["decisions"]
    sent = {each["request"]["transaction_id"]: each for each in decisions if each["signal"] == "card"}
    with closing(sqlite3.connect(tmp_path / "sqlite.backup", isolation_level=None)) as store:
        yield store, sent, lambda: Card(open_database(Settings()), tmp_path / "bundles/card-promoted")


def test_a_stored_secret_is_removed_and_its_payment_can_be_retried(release, tmp_path):
    store, sent, upgrade = release
    decision_id = sent["held"]["reply"]["decision_id"]
    (stored,) = store.execute("SELECT request FROM decisions WHERE decision_id = ?", [decision_id]).fetchone()
    (request := ScoreRequest.FromString(stored)).attributes["cvv"] = "x737x"
    store.execute("UPDATE decisions SET request = ? WHERE decision_id = ?", [request.SerializeToString(), decision_id])
    store.execute(
        "UPDATE card_payments SET attributes = json_set(attributes, '$.cvv', 'x737x'), fingerprint = 'with it' "
        "WHERE decision_id = ?",
        [decision_id],
    )
    card = upgrade()
    assert card.servicer.context.database.empty_log()
    assert b"x737x" not in (tmp_path / "sqlite.backup").read_bytes()
    retry = sent["held"]["request"] | {"attributes": sent["held"]["request"]["attributes"] | {"cvv": "x737x"}}
    assert (reply := card.score(**retry)).decision_id == decision_id
    assert card.replay(reply).identical
    assert card.score(**retry | {"amount": 1}).error.reason == "CONFLICT"


def test_a_rule_that_never_fired_fires_now_and_old_decisions_replay_without_it(release):
    store, sent, upgrade = release
    policy = Policy.FromString(store.execute("SELECT policy FROM card_policies").fetchone()[0])
    policy.rules.add(name="shop", when="merchant == 'Corner Shop'", action=ACTION_DECLINE)
    store.execute("UPDATE card_policies SET policy = ?", [policy.SerializeToString()])
    card = upgrade()
    for each in sent.values():
        assert card.replay(ScoreResponse(decision_id=each["reply"]["decision_id"])).identical, each["request"]
    assert card.score().action == ACTION_DECLINE


def test_a_retry_with_an_offset_is_the_same_payment(release):
    _, sent, upgrade = release
    assert sent["held"]["request"]["time"] == "2024-03-04T12:00:00+00:00"
    retried = upgrade().score(**sent["held"]["request"] | {"time": "2024-03-04T04:00:00-08:00"})
    assert retried.decision_id == sent["held"]["reply"]["decision_id"]


def test_a_refund_that_was_stored_without_its_card_is_erased_with_it(release):
    card, refund = release[2](), {"transaction_id": "refund"}
    assert CliRunner().invoke(app, ["card", "erase"], input="card-2\n").exit_code == 0
    assert card.call("GetDecision", GetDecisionRequest, refund).payment.amount == -10
    assert CliRunner().invoke(app, ["card", "erase"], input="card-1\n").exit_code == 0
    with pytest.raises(NotFound):
        card.call("GetDecision", GetDecisionRequest, refund)


def test_what_a_card_used_only_in_pruned_payments_is_not_new_until_the_card_is_erased(release):
    store, _, upgrade = release
    card_id = hashed("card", "card-1")
    for kind in ("merchant", "category"):
        first = hashed(f"{kind} of {card_id}", f"old {kind}"), 10**15, card_id
        store.execute("INSERT INTO card_firsts (place, time, card) VALUES (?, ?, ?)", first)
    card, old = upgrade(), {"merchant": "Old Merchant", "category": "old category"}

    def are_new(**fields):
        features = card.score(**fields).features
        return features["new_merchant"], features["new_category"]

    # The other cards lost nothing, so their first payments are all in the feature store.
    assert store.execute("SELECT DISTINCT card FROM card_pruned_firsts").fetchall() == [(card_id[:16],)]
    assert are_new(**old, time="2001-01-01T00:00:00Z", card_id="card-2") == (1, 1)
    assert are_new(**old) == (0, 0)
    assert are_new(merchant="another", category="another") == (1, 1)
    assert CliRunner().invoke(app, ["card", "erase"], input="card-1\n").exit_code == 0
    assert are_new(**old) == (1, 1)


def test_a_merchant_that_was_stored_with_decomposed_accents_keeps_its_history(release):
    store, _, upgrade = release
    decomposed = unicodedata.normalize("NFD", "café")
    store.execute(
        "UPDATE card_payments SET merchant = ?, merchant_name = ? WHERE card = ?",
        [hashed("merchant", decomposed), decomposed, hashed("card", "card-1")],
    )
    card = upgrade()
    # The later one first, so that neither sees the other.
    for days, name in ((31, "Café"), (30, decomposed)):
        assert card.score(merchant=name, time=at(days=days)).features["new_merchant"] == 0
