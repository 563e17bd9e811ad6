"""What each release stored must open whole in this one."""

import json
import zipfile

import pytest

from fourtell.card.v1.policy_pb2 import ACTION_DECLINE
from fourtell.settings import Settings
from fourtell.store.keys import Keys
from fourtell.store.schema import open_database
from tests.support.card import Card
from tests.support.commands import report, scored
from tests.support.processes import KEY
from tests.support.releases import HASH_KEY, RELEASES


@pytest.mark.parametrize("release", ["0.1.0"])
def test_a_releases_database_and_bundle_still_work(release, tmp_path, monkeypatch):
    zipfile.ZipFile(RELEASES / f"{release}.zip").extractall(home := tmp_path / "home")
    monkeypatch.setenv("FOURTELL_HASH_KEY", HASH_KEY)
    sent, replies = zip(*json.loads((home / "calls.json").read_text()), strict=True)

    (tmp_path / "sent.jsonl").write_text("\n".join(map(json.dumps, sent)))
    for then, now in zip(replies, scored("card", tmp_path / "sent.jsonl", "--model", home / "bundle"), strict=True):
        assert (now["model"], now["fraud_probability"]) == (
            then["model"],
            pytest.approx(then["fraud_probability"], abs=1e-5),
        )
        assert report("replay", then["decision_id"])["decisions"][0]["identical"]
    assert [row["role"] for row in report("models", "list", "card")["models"]] == ["active"]

    card = Card(database := open_database(Settings()), home / "bundle")
    assert Keys(database).find(KEY).scopes == {"admin"}
    assert card.score(**sent[0]).decision_id == replies[0]["decision_id"]
    features = card.score().features
    assert (features["card_count_30d"], features["card_sum_30d"], features["merchant_frauds"]) == (3, 60, 1)
    assert card.score(card_id="blocked").action == ACTION_DECLINE
