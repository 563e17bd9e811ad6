import json
import shutil

import pytest

from fourtell.card.v1.card_pb2 import GetDecisionRequest
from fourtell.errors import InvalidInput
from fourtell_card.features import definitions
from fourtell_card.scorer import Scorer
from fourtell_cli.signals import local_model
from harness.samples import at
from tests.support.card import Card


def add_features(monkeypatch):
    """In front of the others, so that every position changes."""
    added = [
        definitions.CardFeature(name, "AMOUNT", "{}", lambda known: known.payments.amount * 2) for name in ("a", "b")
    ]
    monkeypatch.setattr(definitions, "FEATURES", (*added, *definitions.FEATURES))
    monkeypatch.setattr(definitions, "features_for", definitions.features_for.__wrapped__)


def test_adding_features_changes_no_stored_decision(database, monkeypatch):
    def readings(card):
        found = [card.call("GetDecision", GetDecisionRequest, {"decision_id": each.decision_id}) for each in replies]
        return [(each.payment, each.decision) for each in found], [card.replay(reply) for reply in replies]

    before = Card(database)
    replies = [before.score(amount=90 * step, time=at(hours=step), explain=step == 2) for step in range(4)]
    twin, then = before.score(card_id="twin", merchant="one"), readings(before)

    add_features(monkeypatch)
    after = Card(database)
    newer = after.score(card_id="new", merchant="another")
    assert (newer.features["a"], newer.fraud_probability) == (85, twin.fraud_probability)
    assert after.replay(newer).identical
    assert readings(after) == then
    assert all(replayed.identical for replayed in then[1])


def test_a_bundle_that_reads_an_unknown_feature_is_refused(own_model, tmp_path):
    path = shutil.copytree(own_model, tmp_path / "model") / "manifest.json"
    manifest = json.loads(path.read_text())
    manifest["settings"]["inputs"][1] = "from_a_later_release"
    path.write_text(json.dumps(manifest))
    with pytest.raises(InvalidInput, match="from_a_later_release"):
        Scorer(local_model("card", path.parent))
