import itertools

import numpy as np
import pytest

from fourtell.card.v1.card_pb2 import GetDecisionRequest
from fourtell.card.v1.policy_pb2 import (
    ACTION_APPROVE,
    ACTION_DECLINE,
    ACTION_REVIEW,
    GetPolicyRequest,
)
from fourtell.errors import InvalidInput, NotFound
from fourtell_card.features.definitions import FEATURE_NAMES
from fourtell_card.inputs.target_encoding import ENCODED_INPUTS
from fourtell_card.reasons.sentences import sentence_writer
from fourtell_card.scorer import Scorer
from fourtell_cli.signals import local_model
from harness.samples import at
from tests.support.card import Card, request, rule

pytestmark = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)

_PLAIN = {"device_risk": 0, "basket_score": 0, "noise": 0, "channel": "web"}
FRAUD = {"amount": 400, "category": "online", "attributes": _PLAIN | {"device_risk": 4, "basket_score": 2}}
GOOD = {"amount": 15, "category": "food", "attributes": _PLAIN}


def night_of_fraud(card):
    return [
        card.score(amount=amount, category="shopping_net", time=at(hours=10, minutes=20 * step), explain=False)
        for step, amount in enumerate([940, 1010, 990, 1060])
    ]


def test_the_starter_says_what_it_is_and_never_declines(card):
    card.set_policy(thresholds={"review": 0.1, "decline": 0.2})
    last = night_of_fraud(card)[-1]
    assert last.fraud_probability > 0.2
    assert last.action == ACTION_REVIEW
    assert last.reasons[0].contribution > 0
    assert all("simulated" in reply.notice for reply in (last, card.score(amount=-1), card.score(currency="JPY")))


def test_ordinary_first_purchases_are_approved(card):
    categories = ["gas_transport", "grocery_pos", ""]
    purchases = itertools.product(categories, [0, 4.5, 10, 12.5, 20, 60, 120, 200], [2, 9, 14, 19, 23])
    requests = [
        request(card_id=str(number), category=category, amount=amount, time=at(hours=hour - 12))
        for number, (category, amount, hour) in enumerate(purchases)
    ]
    assert {reply.action for reply in card.score_all(requests)} == {ACTION_APPROVE}


def test_unseen_names_are_unknown_and_not_some_other_one(database, own_model):
    card = Card(database, own_model)

    def second_payment(name, **fields):
        card.score(card_id=name, time=at(days=-2), merchant="elsewhere", **GOOD)
        return card.score(card_id=name, **GOOD | {"amount": 120} | fields).fraud_probability

    unknown = second_payment("a", category="aaa", merchant="one")
    assert second_payment("b", category="zzz", merchant="two") == unknown
    assert second_payment("c", category="online", merchant="three") != unknown


def test_a_currency_without_a_rate_is_not_assessed_and_never_approved(card):
    card.set_policy(allow={"card_ids": ["card-1"]}, block={"merchants": ["Bad Shop"]})
    reply = card.score(amount=5000, currency="JPY")
    assert "JPY" in reply.not_assessed
    assert not reply.HasField("fraud_probability") and not reply.HasField("action")
    assert card.score(currency="JPY", merchant="BAD SHOP").action == ACTION_DECLINE


def test_a_refund_is_not_counted_and_a_card_check_is(card):
    assert "refund" in card.score(amount=-20).not_assessed
    assert card.score(amount=0).HasField("fraud_probability")
    assert card.score().features["card_count_24h"] == 1


def test_card_testing_is_held_by_the_built_in_policy(card):
    replies = card.score_all([request(amount=1, time=at(seconds=step)) for step in range(12)])
    assert [reply.action for reply in replies[-2:]] == [ACTION_REVIEW] * 2
    assert (replies[-1].reasons[0].code, replies[-1].policy_version) == ("RULE", 0)


def test_lists_come_before_rules_and_rules_before_the_model(database, own_model):
    card = Card(database, own_model)
    assert card.score(**FRAUD).action == ACTION_DECLINE
    rules = [
        rule("attributes.vip == true", "ACTION_APPROVE"),
        rule("amount == 19.99"),
        rule("hour == 3", "ACTION_REVIEW"),
    ]
    version = card.set_policy(block={"card_ids": ["both"]}, allow={"card_ids": ["both", "friend"]}, rules=rules).version
    vip = FRAUD | {"attributes": FRAUD["attributes"] | {"VIP": True}}
    cases = [
        (GOOD | {"card_id": "both"}, ACTION_DECLINE, "CARD_BLOCKED"),
        (FRAUD | {"card_id": "friend", "amount": 19.99}, ACTION_APPROVE, "CARD_ALLOWED"),
        (vip, ACTION_APPROVE, "RULE"),
        (GOOD | {"amount": 19.99}, ACTION_DECLINE, "RULE"),
        (GOOD | {"time": at(hours=-9)}, ACTION_REVIEW, "RULE"),
        (FRAUD | {"time": at(hours=-9)}, ACTION_DECLINE, "RULE"),
    ]
    for fields, action, code in cases:
        reply = card.score(**fields)
        assert (reply.action, reply.reasons[0].code, reply.policy_version) == (action, code, version)


def test_costs_make_the_action_depend_on_the_amount(card):
    card.set_policy(costs={"review": 0.5, "false_decline": 1000})
    for number, amount in enumerate([2, 20, 600, 900, 5000]):
        reply = card.score(card_id=str(number), amount=amount, time=at(hours=11))
        assert reply.action == (ACTION_REVIEW if reply.fraud_probability * amount > 0.5 else ACTION_APPROVE)
        assert amount != 2 or reply.action == ACTION_APPROVE
        assert amount != 900 or reply.action == ACTION_REVIEW


def test_a_rule_on_something_unknown_does_not_hold_and_one_that_breaks_asks_for_review(card):
    card.set_policy(rules=[rule("travel_kmh > 900"), rule("attributes.tries > 3")])
    assert card.score().action == ACTION_APPROVE
    broken = card.score(attributes={"tries": "many"})
    assert (broken.action, broken.reasons[0].code) == (ACTION_REVIEW, "RULE_FAILED")


def test_true_is_not_an_action(card):
    with pytest.raises(InvalidInput, match="action: must not be true"):
        card.set_policy(rules=[rule("amount > 5", action=True)])


def test_a_policy_reads_back_hashed_and_can_be_set_again(card):
    card.set_policy(block={"card_ids": ["4111111111111111"]})
    stored = card.call("GetPolicy", GetPolicyRequest, {})
    assert "4111111111111111" not in str(stored)
    assert stored.author == "tester"
    assert card.set_policy(block={"card_ids": list(stored.policy.block.card_ids)}).version == 2
    assert card.score(card_id="4111111111111111").action == ACTION_DECLINE
    with pytest.raises(NotFound):
        card.call("GetPolicy", GetPolicyRequest, {"version": 3})


def test_an_old_decision_is_explained_by_the_model_that_made_it(database, own_model):
    starter = Card(database)
    reference = starter.score(card_id="twin")
    decided = starter.score(transaction_id="1", explain=False)
    assert not decided.reasons
    starter.label(decision_id=decided.decision_id, fraud=True, source="chargeback")

    found = Card(database, own_model).call("GetDecision", GetDecisionRequest, {"transaction_id": "1"})
    assert (found.decision.model, found.decision.fraud_probability) == (decided.model, decided.fraud_probability)
    assert (found.decision.reasons, found.decision.features) == (reference.reasons, reference.features)
    assert [(label.fraud, label.source) for label in found.labels] == [(True, "chargeback")]
    assert found.payment.card_id.startswith("hashed:")


def test_contributions_add_up_to_the_served_log_odds(database_url, own_model):
    scorer = Scorer(local_model("card", own_model))
    inputs = np.random.default_rng(0).lognormal(size=(20, len(scorer.input_spec.inputs))).astype(np.float32)
    fraud = scorer.model.probability_of("fraud", {"features": inputs})
    remainder = np.log(fraud / (1 - fraud)) - scorer.explainer.contributions(inputs).sum(axis=1)
    assert np.ptp(remainder) < 0.01 < np.ptp(fraud)


def test_every_input_has_a_sentence(database_url):
    input_spec = Scorer(local_model("card")).input_spec
    assert sentence_writer("card_count_1h", input_spec)(7) == "7 payments in the last hour"
    for name, value in itertools.product([*FEATURE_NAMES, *ENCODED_INPUTS, "category", "attributes.v1"], [0, 1, None]):
        assert not {"{", "|"} & set(said := sentence_writer(name, input_spec)(value))
        assert "nan" not in said.split()


def test_a_missing_id_is_given_as_a_reason_once(card):
    messages = [reason.message for reason in card.score(category=None).reasons if "was given" in reason.message]
    assert len(set(messages)) == len(messages)


def test_attributes_of_a_users_model(database, own_model):
    card = Card(database, own_model)
    assert "attributes.device_risk" in [reason.feature for reason in card.score(**FRAUD).reasons]
    assert card.score(attributes={"device_risk": "high"}).error.field == "attributes.device_risk"
    assert not card.score(**GOOD).HasField("notice")
