"""What each release stored opens whole in this one."""

import json
import zipfile
from pathlib import Path

import pytest

from harness.processes import fourtell, stack
from tests.support.commands import scored

HASH_KEY = "a hashing key that is only for test fixtures"
# It differs from call to call.
NOT_COMPARED = ("trace_id",)


def assert_holds(now, then, path="reply"):
    """Everything that the release said is still said. Later releases may add fields."""
    if isinstance(then, dict):
        for name in then.keys() - set(NOT_COMPARED):
            assert name in now, f"{path}.{name} is missing"
            assert_holds(now[name], then[name], f"{path}.{name}")
    elif isinstance(then, list):
        assert len(now) == len(then), path
        for position, pair in enumerate(zip(now, then, strict=True)):
            assert_holds(*pair, f"{path}[{position}]")
    else:
        assert now == (pytest.approx(then, abs=1e-4) if isinstance(then, float) else then), path


@pytest.fixture(scope="module", params=["0.1.0"])
def release(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("release")
    zipfile.ZipFile(Path(__file__).with_name(f"{request.param}.zip")).extractall(folder)
    return folder


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def upgraded(request, release, tmp_path_factory):
    """This release's processes on the old store, and the calls that the old release answered."""
    home, settings = tmp_path_factory.mktemp("home"), {"FOURTELL_HASH_KEY": HASH_KEY}
    settings |= {"FOURTELL_CARD_RATES": '{"EUR": 1.1}', "FOURTELL_PONZI_NODES": '{"local": "http://127.0.0.1:9"}'}
    for signal in ("ponzi", "sentiment", "sarcasm"):
        settings[f"FOURTELL_{signal.upper()}_MODEL"] = release / "bundles" / signal
    settings["FOURTELL_CARD_MODEL"] = release / "bundles/card"
    if request.param == "postgresql":
        settings["FOURTELL_DATABASE_URL"] = request.getfixturevalue("postgres").new_database()
    fourtell("store", "restore", release / f"{request.param}.backup", home=home, **settings)
    with stack(home, **settings) as running:
        yield running, json.loads((release / f"{request.param}.json").read_text())


def test_every_read_gives_what_it_gave(upgraded):
    running, calls = upgraded
    for read in calls["reads"]:
        assert_holds(running.call(read["route"], read["request"]), read["reply"], f"{read['route']} {read['request']}")


def test_every_decision_is_found_and_replays(upgraded):
    running, calls = upgraded
    for decision in calls["decisions"]:
        asked = {"decision_id": decision["reply"]["decision_id"]}
        (replayed,) = running.call(f"{decision['signal']}/replay", asked)["decisions"]
        assert replayed["identical"], (decision["request"], replayed["differences"])
        assert not replayed["within_tolerance"], decision["request"]
        assert_holds(replayed["stored"], decision["reply"])


@pytest.mark.parametrize("signal", ["ponzi", "sentiment", "sarcasm"])
def test_a_label_still_counts(upgraded, signal):
    running, _ = upgraded
    assert running.call(f"{signal}/get-quality", {})["labelled"] == 1


def test_the_index_keeps_its_series_and_its_copies_and_knows_its_stories(upgraded):
    running, calls = upgraded
    for read in calls["reads"]:
        if read["route"] == "sentiment/get-index":
            assert_holds(running.call(read["route"], read["request"] | {"revised": True}), read["reply"])
    stories = running.call("sentiment/list-stories", {})["stories"]
    assert [story["copies"] for story in stories] == [0, 0, 1]
    again = [{name: story[name] for name in ("title", "time", "known_time")} for story in stories]
    assert not any(receipt["added"] for receipt in running.call("sentiment/ingest", {"items": again})["results"])
    assert running.call("sentiment/list-stories", {})["stories"] == stories


def test_an_address_that_was_scored_is_in_the_feature_store(upgraded):
    running, calls = upgraded
    (address,) = (each["request"]["address"] for each in calls["decisions"] if "address" in each["request"])
    features = running.call("ponzi/get-entity-features", {"entity": "contract", "id": f"local:{address}"})["features"]
    assert features["contract_codes"] == 1


def test_keys_keep_their_namespace_and_scopes(upgraded):
    running, calls = upgraded
    key = running.http.post("/v1/card/get-key", json={}, headers={"authorization": f"Bearer {calls['staging_key']}"})
    assert (key.json()["namespace"], key.json()["scopes"]) == ("staging", ["score:card"])


def test_a_repeated_payment_gets_its_first_decision(upgraded):
    running, calls = upgraded
    for decision in calls["decisions"]:
        if decision["signal"] == "card":
            assert_holds(running.call("card/score", decision["request"]), decision["reply"])


def test_live_calls_go_on_from_the_stored_history_and_policy(upgraded):
    running, calls = upgraded
    read = [read for read in calls["reads"] if read["route"] == "card/get-features"][-1]
    reply = running.call("card/score", read["request"]["payment"] | {"explain": True})
    assert_holds(reply["features"], read["reply"]["features"])
    assert running.call("card/score", {"card_id": "blocked", "amount": 5})["action"] == "ACTION_DECLINE"


def test_every_bundle_gives_the_scores_that_it_gave(release, tmp_path):
    compared = ("model", "fraud_probability", "ponzi_probability", "probabilities", "entities", "not_assessed")
    for name, recorded in json.loads((release / "bundles.json").read_text()).items():
        (tmp_path / "requests.jsonl").write_text("\n".join(map(json.dumps, recorded["requests"])))
        replies = scored(recorded["signal"], tmp_path / "requests.jsonl", "--model", release / "bundles" / name)
        fields = (*compared, "sarcasm_probability") if recorded["signal"] == "sarcasm" else compared
        then = [{field: reply[field] for field in fields if field in reply} for reply in recorded["replies"]]
        assert_holds(replies, then, name)
