"""Which label stands, and which are refused."""

import pytest

from harness.samples import SARCASM, at, payment
from tests.support.deployment import deployment


@pytest.fixture
def card(tmp_path, database_url):
    with deployment("card", tmp_path, FOURTELL_DATABASE_URL=database_url) as deployed:
        yield deployed


def label(deployed, key, **fields):
    return deployed.call("label", {"items": [fields]}, key)["results"][0]


def test_a_chargeback_outranks_an_analyst_and_a_stale_verdict_is_refused(card):
    first, second, processor = (card.new_key(name) for name in ("first", "second", "processor"))
    for transaction_id in ("disputed", "reviewed"):
        card.call("score", payment(transaction_id=transaction_id, card_id=transaction_id))

    def card_frauds(card_id):
        asked = payment(card_id=card_id, time=at(days=1))
        as_of = card.call("get-features", {"payment": asked, "known_time": "2100-01-01T00:00:00Z"})["features"]
        assert as_of["card_frauds"] == card.call("score", asked | {"explain": True})["features"]["card_frauds"]
        return as_of["card_frauds"]

    def shown(transaction_id):
        return [
            (each["fraud"], each["author"])
            for each in card.call("get-decision", {"transaction_id": transaction_id})["labels"]
        ]

    label(card, processor, transaction_id="disputed", fraud=True, source="Chargeback")
    receipt = label(card, first, transaction_id="disputed", fraud=False, source="analyst")
    assert card_frauds("disputed") == 1 and receipt == {"added": True, "outranked": True}
    assert shown("disputed") == [(False, "first"), (True, "processor")]
    label(card, processor, transaction_id="disputed", fraud=False, source="dispute won")
    assert card_frauds("disputed") == 0

    verdict = {"transaction_id": "reviewed", "source": "analyst"}
    assert label(card, first, **verdict, fraud=True, seen_labels=0) == {"added": True}
    assert label(card, first, **verdict, fraud=True, seen_labels=0) == {"added": False}
    for key, view in ((second, {}), (second, {"seen_labels": 0}), (first, {"seen_labels": 0})):
        error = label(card, key, **verdict, fraud=False, **view)["error"]
        assert error["reason"] == "CONFLICT" and "`first` has labelled this fraud" in error["message"]
    assert card_frauds("reviewed") == 1
    assert label(card, second, **verdict, fraud=False, seen_labels=1) == {"added": True}
    assert label(card, second, **verdict, fraud=True) == {"added": True}
    assert shown("reviewed") == [(True, "first"), (False, "second"), (True, "second")]


def test_a_payment_that_was_held_and_never_resolved_is_not_good(card):
    rule = {"name": "large", "when": "amount > 50.0", "action": "ACTION_REVIEW"}
    card.call("set-policy", {"policy": {"thresholds": {"review": 1}, "rules": [rule]}})
    card.call("score-batch", {"items": [payment(card_id=str(amount), amount=amount) for amount in (10, 20, 60)]})
    assert card.call("get-quality")["labelled"] == 2
    assert card.report("backtest")["without_label"] == 1


def test_a_text_label_shows_its_author_and_is_not_replaced_unseen(tmp_path):
    with deployment("sarcasm", tmp_path) as sarcasm:
        first, second = sarcasm.new_key("first"), sarcasm.new_key("second")
        asked = {"decision_id": sarcasm.call("score", {"text": SARCASM})["decision_id"]}
        label(sarcasm, first, **asked, sarcastic=True)
        assert label(sarcasm, second, **asked, sarcastic=False)["error"]["reason"] == "CONFLICT"
        (stored,) = sarcasm.call("replay", asked)["decisions"][0]["labels"]
        assert (stored["label"], stored["author"]) == ("sarcastic", "first")
