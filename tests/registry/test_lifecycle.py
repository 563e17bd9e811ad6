"""Shadow, compare, promote, watch and replay, through the gateway."""

import json
import random

import httpx
import pytest

from fourtell.errors import Conflict, Forbidden, NotFound
from harness.processes import KEY, SIGNAL_NAMES, fourtell, stack, wait_for
from harness.samples import PROBABILITY, at, payment, samples
from harness.triton import lend_installation
from tests.support.commands import report, run
from tests.support.texts import labelled_texts


@pytest.fixture(scope="module")
def deployment(tmp_path_factory, postgres):
    lend_installation(home := tmp_path_factory.mktemp("loop"))
    with stack(home, "--triton", FOURTELL_DATABASE_URL=postgres.new_database(), FOURTELL_QUALITY_SECONDS=5) as running:
        yield running


def wait_for_active_models(up):
    """A replica follows a promotion or a rollback some moments later."""

    def is_served(signal_name):
        models = up.call(f"{signal_name}/list-models", {})["models"]
        return any(model["role"] == "active" and model["replicas"] for model in models)

    wait_for(lambda: all(map(is_served, SIGNAL_NAMES)), "the active models")


@pytest.fixture
def up(deployment, monkeypatch):
    monkeypatch.setenv("FOURTELL_URL", str(deployment.http.base_url))
    monkeypatch.setenv("FOURTELL_API_KEY", KEY)
    wait_for_active_models(deployment)
    return deployment


def test_a_worse_candidate_is_seen_in_shadow_and_refused(up, variant):
    rows = labelled_texts("sentiment").sample(60, seed=0).to_dicts()
    worse = run("models", "add", variant("sentiment", 0, reverse=True).path).stdout.strip()
    run("models", "shadow", "sentiment", worse)
    wait_for(lambda: "now shadowing" in up.log.read_text(), "the shadow to load")
    replies = [up.call("sentiment/score", {"text": row["text"]}) for row in rows]
    assert worse not in {reply["model"]["version"] for reply in replies}
    unlabelled = wait_for(
        lambda: (found := report("models", "compare", "sentiment"))["decisions"] > 20 and found, "shadow scores"
    )
    assert (unlabelled["finding"], unlabelled["measures"]) == ("FINDING_TOO_FEW_LABELS", [])
    assert {example["active"] for example in unlabelled["examples"]} == {"positive", "negative"}

    labels = [
        {"decision_id": reply["decision_id"], "label": f"SENTIMENT_{row['label'].upper()}"}
        for reply, row in zip(replies, rows, strict=True)
    ]
    receipts = up.call("sentiment/label", {"items": [*labels, labels[0], labels[0] | {"decision_id": "0" * 32}]})[
        "results"
    ]
    assert [receipt.get("added") for receipt in receipts] == [True] * 60 + [False, None]
    labelled = report("models", "compare", "sentiment")
    assert (labelled["finding"], labelled["labelled"]) == ("FINDING_WORSE", 60)
    assert labelled["measures"][0]["difference_high"] < -0.3
    with pytest.raises(Conflict, match="measurably worse"):
        run("models", "promote", "sentiment", worse)

    starter = labelled["active"]
    run("models", "promote", "sentiment", worse, "--force")
    assert report("models", "compare", "sentiment", starter)["finding"] == "FINDING_BETTER"
    assert starter in run("models", "rollback", "sentiment").stdout
    assert [row["action"] for row in report("models", "list", "sentiment")["changes"]] == [
        "rollback",
        "force",
        "shadow",
        "add",
    ]

    right = sum(
        reply["label"] == label["label"] == "SENTIMENT_POSITIVE" for reply, label in zip(replies, labels, strict=True)
    )
    positive = report("models", "quality", "sentiment")["classes"][2]
    assert positive["recall"] == pytest.approx(right / sum(row["label"] == "positive" for row in rows))


def test_a_thousand_decisions_replay_after_everything_has_changed(up, variant):
    rng = random.Random(0)
    up.call(
        "card/set-policy",
        {
            "policy": {
                "block": {"card_ids": ["3"]},
                "rules": [{"name": "odd", "when": "amount == 19.99", "action": "ACTION_REVIEW"}],
            }
        },
    )
    payments = [
        payment(
            transaction_id=f"t{number}",
            card_id=str(rng.randrange(25)),
            amount=rng.choice([19.99, 950, -5, rng.randrange(20_000) / 100]),
            currency=rng.choice(["USD"] * 9 + ["JPY"]),
            time=at(minutes=rng.randrange(30_000)),
            category=rng.choice(["shopping_net", "home"]),
            explain=number % 9 == 0,
        )
        for number in range(700)
    ]
    items = {"card": payments, "ponzi": samples("ponzi") * 33 + [{"bytecode": "0x"}]}
    items |= {
        signal_name: [{"text": text} for text in (*labelled_texts(signal_name)["text"][:99], "123")]
        for signal_name in ("sentiment", "sarcasm")
    }
    items["sarcasm"][0] |= {"explain": True, "context": ["The site is down."]}
    batches = {
        signal_name: [
            up.call(f"{signal_name}/score-batch", {"items": rows[start : start + 100]})
            for start in range(0, len(rows), 100)
        ]
        for signal_name, rows in items.items()
    }

    for signal_name in SIGNAL_NAMES:
        version = run("models", "add", variant(signal_name).path).stdout.strip()
        run("models", "promote", signal_name, version, "--force")
    wait_for_active_models(up)
    up.call("card/set-policy", {"policy": {"thresholds": {"review": 1e-9}}})
    up.call(
        "card/record",
        {
            "items": [
                payment(transaction_id=f"late {card}", card_id=str(card), time=at(minutes=-1)) for card in range(25)
            ]
        },
    )
    up.call("card/label", {"items": [{"transaction_id": f"t{number}", "fraud": True} for number in range(200)]})
    up.call("ponzi/label", {"items": [{"code_hash": batches["ponzi"][0]["results"][0]["code_hash"], "ponzi": True}]})

    replayed = 0
    for signal_name, replies in batches.items():
        for reply in replies:
            again = {
                each["decision_id"]: each
                for each in up.call(f"{signal_name}/replay", {"trace_id": reply["trace_id"]})["decisions"]
            }
            for result in reply["results"]:
                found = again[result["decision_id"]]
                assert (found["identical"], found["differences"], found["replayed"]["model"]) == (
                    True,
                    [],
                    result["model"],
                )
                assert found["replayed"].get(PROBABILITY[signal_name]) == pytest.approx(
                    result.get(PROBABILITY[signal_name]), abs=1e-4
                )
                replayed += 1
    assert replayed == 1000

    first = batches["card"][0]["results"][0]
    for identifier in ("t0", first["decision_id"]):
        assert [each["decision_id"] for each in report("replay", identifier)["decisions"]] == [first["decision_id"]]
    in_trace = report("replay", up.call("sentiment/score", samples("sentiment")[0])["trace_id"])["decisions"]
    assert [each["domain"] for each in in_trace] == ["sentiment", "sarcasm"]
    with pytest.raises(NotFound):
        run("replay", "f" * 32)


def test_drift_reaches_the_api_and_the_metrics(up):
    payments = [payment(card_id=f"big {number}", amount=9000) for number in range(1000)]
    results = up.call("card/score-batch", {"items": payments})["results"]
    up.call("card/label", {"items": [{"decision_id": each["decision_id"], "fraud": False} for each in results[:10]]})
    drift = {row["name"]: row["psi"] for row in report("models", "quality", "card")["drift"]}
    assert min(drift["amount"], drift["score"]) > 0.25
    for signal_name, name in (("ponzi", "investors_gain"), ("sarcasm", "words"), ("sentiment", "words")):
        up.call(f"{signal_name}/score-batch", {"items": samples(signal_name)[1:2] * 100})
        assert {"score", name} <= {row["name"] for row in report("models", "quality", signal_name)["drift"]}
    targets = json.loads((up.home / "metrics-targets.json").read_text())
    (address,) = next(target["targets"] for target in targets if target["labels"]["process"] == "card")
    series = ('fourtell_drift_psi{name="amount",namespace="default"}', 'fourtell_quality{label="good",measure="recall"')
    wait_for(
        lambda: all(name in httpx.get(f"http://{address}/metrics", trust_env=False).text for name in series),
        "the metrics",
    )


def test_only_an_admin_key_changes_models(up, monkeypatch):
    key = fourtell(
        "keys", "create", "shop", "--namespace=shop", home=up.home, FOURTELL_DATABASE_URL=up.database_url
    ).stdout
    theirs = up.call("card/score", payment())["decision_id"]
    monkeypatch.setenv("FOURTELL_API_KEY", key)
    for command in (
        ["list"],
        ["shadow", "card", "off"],
        ["compare", "card"],
        ["promote", "card", "0" * 12],
        ["rollback", "card"],
    ):
        with pytest.raises(Forbidden):
            run("models", *command)
    with pytest.raises(NotFound):
        run("replay", theirs)
    assert report("models", "quality", "card")["decisions"] == 0
