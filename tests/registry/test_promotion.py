"""What a promotion or a rollback is checked against, and who may make one."""

import socket
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from fourtell_cli.signals import bundle_for
from harness.ponzi.support import DOUBLER
from harness.samples import payment
from tests.support.deployment import deployment


@pytest.fixture
def card(tmp_path):
    with deployment("card", tmp_path) as deployed:
        yield deployed


def pay(card, count, days_ago, prefix="t", **options):
    time = (datetime.now(UTC) - timedelta(days=days_ago)).isoformat()
    items = [
        payment(transaction_id=f"{prefix}{number}", card_id=f"{prefix}{number}", amount=5 + number % 60, time=time)
        for number in range(count)
    ]
    for start in range(0, count, 1000):
        card.call("score-batch", {"items": items[start : start + 1000]}, **options)


def label(card, numbers, fraud, source):
    card.call(
        "label", {"items": [{"transaction_id": f"t{each}", "fraud": fraud, "source": source} for each in numbers]}
    )


def test_chargebacks_alone_judge_nothing_and_a_model_that_holds_everything_is_refused(card, variant):
    pay(card, 200, days_ago=5)
    label(card, range(40), True, "chargeback")
    alarmist = card.add_model(variant("card", shift=30))

    compared = card.call("compare-models", {"version": alarmist})
    assert (compared["finding"], compared["measures"]) == ("FINDING_TOO_FEW_LABELS", [])
    assert "0 decisions are labelled good" in compared["notes"][0]
    quality = card.call("get-quality")
    assert [sorted(each) for each in quality["classes"]] == [["label", "rows"], ["label", "recall", "rows"]]
    assert "Precision cannot be known" in quality["notes"][0]

    label(card, range(40, 52), False, "analyst")
    compared = card.call("compare-models", {"version": alarmist})
    assert [each["name"] for each in compared["measures"]] == ["pr_auc"] and compared["finding"] != "FINDING_BETTER"
    refused = card.post("promote-model", {"version": alarmist})
    assert refused.status_code == 409 and "to 100.0%" in refused.json()["detail"]
    card.call("promote-model", {"version": alarmist, "force": True})


def test_a_promotion_is_tried_on_every_namespaces_traffic_without_any_label(card, variant):
    pay(card, 60, days_ago=1, key=card.new_key("shop", "--namespace=shop"))
    refused = card.post("promote-model", {"version": card.add_model(variant("card", shift=30))})
    assert refused.status_code == 409 and "`shop`" in refused.json()["detail"]
    card.call("promote-model", {"version": card.add_model(variant("card", shift=0.01))})


def test_the_same_labels_give_the_same_comparison_and_every_fraud_counts(card, variant):
    pay(card, 2600, days_ago=200)
    label(card, range(0, 600, 15), True, "chargeback")
    asked = {"version": card.add_model(variant("card", shift=1))}
    first, second = ({**card.call("compare-models", asked), "trace_id": ""} for _ in range(2))
    assert first == second and [each["name"] for each in first["measures"]] == ["pr_auc", "brier"]
    good, fraud = card.call("get-quality")["classes"]
    assert fraud["rows"] == 40 and first["labelled"] == good["rows"] + 40


def test_an_old_verdict_on_a_contract_still_counts(tmp_path):
    with deployment("ponzi", tmp_path) as ponzi:
        code_hash = ponzi.call("score", {"bytecode": DOUBLER.hex()})["code_hash"]
        ponzi.call("label", {"items": [{"code_hash": code_hash, "ponzi": True}]})
        for _ in range(21):
            ponzi.call("score-batch", {"items": [{"bytecode": "0x"}] * 100})
        assert ponzi.call("get-quality")["labelled"] == 1


def test_only_the_default_namespace_changes_models_and_a_policy_needs_no_admin(card, variant):
    version, staging = card.add_model(variant("card")), card.new_key("ops", "--admin", "--namespace=staging")
    for route, body in (
        ("promote-model", {"version": version}),
        ("shadow-model", {"version": version}),
        ("rollback-model", {}),
    ):
        assert card.post(route, body, staging).status_code == 403, route
    assert card.command("models", "promote", "card", version, "--namespace=staging", check=False).returncode == 1
    assert card.call("list-models", key=staging)["changes"][0]["action"] == "add"

    author = card.new_key("risk", "--scope=policy")
    card.call("set-policy", {"policy": card.call("get-policy", key=author)["policy"]}, author)
    assert card.post("promote-model", {"version": version}, author).status_code == 403


def test_a_model_that_never_answered_is_not_active(card, variant):
    starter, failed, promoted = bundle_for("card").version, variant("card", 1), variant("card", 2)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = f"--port={taken.getsockname()[1]}"
        assert card.command("serve", "card", port, "--metrics-port=0", "--model", failed.path, check=False).returncode
    assert [row["version"] for row in card.report("models", "list", "card")["models"] if row["role"]] == [starter]
    card.call("promote-model", {"version": card.add_model(promoted)})
    assert card.call("rollback-model")["version"] == starter


def test_two_people_who_roll_back_at_once_undo_one_step(card, variant):
    first, second, third = (card.add_model(variant("card", shift)) for shift in (1, 2, 3))
    for version in (first, second, third):
        card.call("promote-model", {"version": version})
    assert [card.post("rollback-model").status_code for _ in range(2)] == [200, 409]
    with ThreadPoolExecutor() as pool:
        replies = pool.map(lambda _: card.post("rollback-model", {"replaces": second}).status_code, range(4))
        assert sorted(replies) == [200, 409, 409, 409]
    assert card.post("promote-model", {"version": third, "replaces": second}).status_code == 409
    assert [each["model"]["version"] for each in card.call("list-models")["models"] if each["role"]] == [first]
