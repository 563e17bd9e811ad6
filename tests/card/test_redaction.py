"""Rules and models see what was sent, and the store holds no card number and no secret."""

import pytest
from typer.testing import CliRunner

from fourtell.card.v1.card_pb2 import GetDecisionRequest, RecordRequest
from fourtell.card.v1.policy_pb2 import ACTION_APPROVE, ACTION_DECLINE
from fourtell_card.redaction import REMOVED, without_secret
from fourtell_cli.main import app
from harness.samples import payment
from tests.support.card import Card, rule
from tests.support.store import every_row

# Both pass for card numbers.
ONE, OTHER = "4539148803436467", "4111111111111111"


def stored_payment(card, reply):
    return card.call("GetDecision", GetDecisionRequest, {"decision_id": reply.decision_id}).payment


def test_ordinary_ids_stay_whole(card):
    card.set_policy(rules=[rule("merchant.startsWith('4445')")])
    reply = card.score(transaction_id="ORD-20270102-000002", merchant="444500000000003")
    assert reply.action == ACTION_DECLINE
    kept = stored_payment(card, reply)
    assert (kept.transaction_id, kept.merchant) == ("ORD-20270102-000002", "444500000000003")


def test_rules_see_ids_that_look_like_card_numbers_and_replay_without_them(card, database_url):
    rules = [rule("attributes.device != attributes.usual_device"), rule("merchant.startsWith('45391')")]
    card.set_policy(thresholds={"review": 1}, rules=rules)
    same = card.score(attributes={"device": ONE, "usual_device": int(ONE)})
    different = card.score(attributes={"device": ONE, "usual_device": OTHER})
    by_merchant = card.score(merchant=ONE)
    assert [reply.action for reply in (same, different, by_merchant)] == [ACTION_APPROVE, *[ACTION_DECLINE] * 2]
    assert all(card.replay(reply).identical for reply in (same, different, by_merchant))

    kept, kept_same = stored_payment(card, different).attributes, stored_payment(card, same).attributes
    assert kept["device"].startswith("[card number ending 6467 #") and "ending 1111" in kept["usual_device"]
    assert kept["device"] == kept_same["device"] == kept_same["usual_device"]
    assert ONE not in str(every_row(database_url)) and OTHER not in str(every_row(database_url))


def test_a_model_reads_a_number_that_looks_like_a_cards(database, database_url, own_model):
    card = Card(database, own_model)
    usual = {"basket_score": 2, "noise": 0, "channel": "web"}
    huge, like_a_card = (
        card.score(card_id=str(risk), amount=400, attributes=usual | {"device_risk": risk}) for risk in (1e9, int(ONE))
    )
    assert like_a_card.fraud_probability == huge.fraud_probability
    assert card.replay(like_a_card).identical
    assert ONE not in str(every_row(database_url))


@pytest.mark.parametrize(
    "name",
    ["cvv", "CVC2", "card_cvv", "cardCvv", "Security Code", "pin", "card-pin", "pin_block", "track2", "trackData"],
)
def test_the_names_of_secrets(name):
    assert without_secret(name, "737") == without_secret(name, 37.0) == REMOVED


@pytest.mark.parametrize(
    ("name", "value"),
    [("cvc_check", "pass"), ("cvv_result", 1.0), ("cvv", "M"), ("has_pin", 1.0), ("pin", True), ("spin", 4.0)],
)
def test_a_result_is_no_secret(name, value):
    assert without_secret(name, value) == value


def test_a_secret_is_never_stored(card, database_url):
    secrets = {"cvv": "x737x", "PIN": 86420975, "track2": f"{ONE}=29121019876543", "cvc_check": "pass"}
    card.set_policy(rules=[rule("!has(attributes.cvv)")])
    reply = card.score(transaction_id="1", attributes=secrets)
    card.call("Record", RecordRequest, {"items": [payment(transaction_id="2", attributes=secrets)]})
    assert reply.action != ACTION_DECLINE
    assert dict(stored_payment(card, reply).attributes) == dict.fromkeys(("cvv", "pin", "track2"), REMOVED) | {
        "cvc_check": "pass"
    }
    assert not any(secret in str(every_row(database_url)) for secret in ("x737x", "86420975", "9876543"))


def test_a_cards_refunds_are_erased_with_it(card, database_url, monkeypatch):
    monkeypatch.setenv("FOURTELL_DATABASE_URL", database_url)
    card.score(card_id="gone", amount=-5, attributes={"email": "gone@example.com"})
    card.score(card_id="kept", amount=-5, attributes={"email": "kept@example.com"})
    assert "Erased 1 " in CliRunner().invoke(app, ["card", "erase"], input="gone\n").stdout
    assert "gone@" not in str(every_row(database_url)) and "kept@" in str(every_row(database_url))
