import polars as pl
import pytest

from fourtell.card.v1.policy_pb2 import (
    ACTION_APPROVE,
    ACTION_CHALLENGE,
    ACTION_DECLINE,
    ACTION_REVIEW,
    GetPolicyRequest,
    ListPoliciesRequest,
)
from fourtell.errors import Conflict, InvalidInput
from fourtell.messages import to_json
from harness.samples import at, payment
from tests.support.card import request, rule
from tests.support.commands import run

on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
VELOCITY = "10 or more payments in 10 minutes"


def read_policy(card, **asked):
    return to_json(card.call("GetPolicy", GetPolicyRequest, asked).policy)


def test_a_write_from_a_stale_read_is_refused(card):
    first, second = read_policy(card), read_policy(card)
    blocking = first | {"block": {"card_ids": ["stolen"]}}
    assert card.set_policy(**blocking).version == 1
    with pytest.raises(Conflict, match="read at version 0, and version 1 is in force now, set by `tester`"):
        card.set_policy(**second | {"rules": [rule("amount > 900")]})
    assert card.set_policy(**blocking).version == 1
    assert card.set_policy(**read_policy(card) | {"rules": [rule("amount > 900")]}).version == 2
    assert card.score(card_id="stolen").action == ACTION_DECLINE
    # An earlier policy that is read now can be put back, and one that was never read replaces any.
    assert card.set_policy(**read_policy(card, version=1)).version == 3
    assert card.set_policy().version == 4


def test_the_commands_refuse_a_stale_file_too(tmp_path):
    (tmp_path / "block.yaml").write_text("block: {card_ids: [stolen]}")
    run("card", "set-policy", tmp_path / "block.yaml")
    (tmp_path / "mine.yaml").write_text(run("card", "get-policy").stdout)
    (tmp_path / "block.yaml").write_text("block: {card_ids: [stolen, lost]}")
    run("card", "set-policy", tmp_path / "block.yaml")
    with pytest.raises(Conflict, match="read it again"):
        run("card", "set-policy", tmp_path / "mine.yaml")


@on_sqlite
def test_a_built_in_rule_applies_until_it_is_switched_off_by_name(card):
    def causes(card_id):
        replies = card.score_all([request(card_id=card_id, amount=1, time=at(seconds=step)) for step in range(11)])
        return [reason.feature for reason in replies[-1].reasons if reason.code == "RULE"]

    card.set_policy(thresholds={"review": 1})
    assert causes("a") == [VELOCITY]
    card.set_policy(thresholds={"review": 1}, disabled_built_in_rules=[VELOCITY])
    assert causes("b") == []
    with pytest.raises(InvalidInput, match="no built-in rule is called `velocity`"):
        card.set_policy(disabled_built_in_rules=["velocity"])


SENT = {"merchant": "Bad  SHOP", "category": "5411", "currency": "usd"}
SENT["attributes"] = {"bin": "551792", "code": 42, "country": "US", "vip": "true", "tries": "4", "home": "us"}
HOLDING = [
    *("merchant == 'Bad Shop'", "'BAD SHOP' == merchant", "merchant in ['x', \"Bad Shop\"]"),
    *("merchant.startsWith('Bad ')", "merchant.matches('^Bad')", "['Bad'].exists(word, merchant.contains(word))"),
    *("currency == 'usd'", "currency == 'USD'", "category == 5411", "category in [5411, 5812]"),
    *("attributes.bin == 551792", "551792 == attributes['bin']", "attributes.bin in [411111, 551792]"),
    *("attributes.bin in [551792, 'none']", "[551792].exists(n, attributes.bin == n)", "(attributes.bin) == 551792"),
    *("attributes.code == '42'", "'42' == attributes.code", "attributes.code.startsWith('4')"),
    *("attributes.country == 'us'", "attributes.country == attributes.home", "attributes.country.matches('^[A-Z]+$')"),
    *("attributes.vip == true", "attributes.vip", "attributes.tries > 3", "attributes.tries * 20.0 > amount"),
    *("has(attributes.bin) && !has(attributes.other)", "'bin' in attributes", "size(attributes.bin) == 6"),
    "['country'].exists(name, attributes[name] == 'US')",
]
NOT_HOLDING = [
    *("merchant != 'Bad Shop'", "attributes.bin != 551792", "attributes.code == '042'", "!attributes.vip"),
    *("attributes.home.matches('^[A-Z]+$')", "attributes.other != 1", "merchant == 'attributes.bin'"),
]


@on_sqlite
def test_a_rule_matches_however_the_value_is_spelled(card):
    for when in HOLDING + NOT_HOLDING:
        card.set_policy(thresholds={"review": 1}, rules=[rule(when)], disabled_built_in_rules=[VELOCITY])
        assert card.score(**SENT).action == (ACTION_DECLINE if when in HOLDING else ACTION_APPROVE), when


@on_sqlite
@pytest.mark.parametrize(
    ("when", "cause"),
    [
        ("amount >", "is not CEL"),
        ("ammount > 5", "names ammount"),
        ("amount > 5000 && merchant.contians('bad')", "calls contians"),
        ("amount > 5000 && amount * 2 > 5", "write 2.0"),
        ("amount + 1.0", "must be true or false"),
        ("attributes.Country == 'x'", "as country"),
        ("[1].all(a, [1].all(b, true))", "one loop"),
        ("merchant == '4111111111111111'", "card number"),
        ("ip_cards_1h > 100", "stops at 50"),
        ("card_id == 'x'", "against a list"),
        ("amount in lists.large", "can only test an id"),
        (f"{list(range(100))}.exists(n, n == amount)", "shorten its loop"),
        ("hour == '3'", "can never equal"),
        ("merchant == true", "can never equal"),
        ("[1, 2][5] == 1", "out of range"),
        ("size(attributes) > 3", "must name each attribute"),
        ("merchant.matches('(')", "not RE2"),
        ("merchant.matches(category)", "a fixed pattern"),
        (r"merchant.matches('(\\pL{30}){30}')", "pattern"),
    ],
)
def test_a_rule_that_could_not_work_is_refused(card, when, cause):
    with pytest.raises(InvalidInput, match=cause):
        card.set_policy(rules=[rule(when)])
    assert card.call("GetPolicy", GetPolicyRequest, {}).version == 0


@on_sqlite
def test_a_review_or_a_failure_hides_no_later_decline(card):
    rules = [
        rule("attributes.tries > 3", name="tries"),
        rule("[true, false][int(amount)]", name="index"),
        rule("amount > 50", "ACTION_REVIEW", name="large"),
        rule("amount == 60", "ACTION_APPROVE", name="sixty"),
        rule("amount > 80", name="huge"),
    ]
    card.set_policy(thresholds={"review": 1}, rules=rules)
    cases = [
        ({"amount": 1}, ACTION_APPROVE, None),
        ({"amount": 7}, ACTION_REVIEW, ("RULE_FAILED", "index")),
        ({"amount": 60}, ACTION_REVIEW, ("RULE_FAILED", "index")),
        ({"amount": 90, "attributes": {"tries": "many"}}, ACTION_DECLINE, ("RULE", "huge")),
    ]
    for fields, action, cause in cases:
        reply = card.score(explain=False, **fields)
        assert (reply.action, next(((each.code, each.feature) for each in reply.reasons), None)) == (action, cause)


@on_sqlite
def test_a_rule_on_an_attribute_that_no_payment_has_is_reported(card, tmp_path):
    card.score(attributes={"country": "FR"})
    rules = [rule("attributes.country == 'x'"), rule("attributes.contry == 'x'", name="typo")]
    (warning,) = card.set_policy(rules=rules).warnings
    assert "`typo` reads attributes.contry" in warning
    assert card.call("GetPolicy", GetPolicyRequest, {}).warnings == [warning]

    pl.DataFrame([payment(country="FR", label=0)]).write_csv(tmp_path / "past.csv")
    (tmp_path / "policy.yaml").write_text(str({"rules": rules}))
    assert "attributes.contry" in run("backtest", tmp_path / "past.csv", "--policy", tmp_path / "policy.yaml").stderr


@on_sqlite
def test_a_challenge_is_given_only_when_asked_for_and_is_milder_than_a_review(card):
    rules = [rule("amount > 10", "ACTION_CHALLENGE"), rule("amount > 100", "ACTION_REVIEW", name="large")]
    card.set_policy(thresholds={"review": 1}, rules=rules)
    replies = [card.score(amount=amount, explain=False) for amount in (5, 50, 500)]
    assert [reply.action for reply in replies] == [ACTION_APPROVE, ACTION_CHALLENGE, ACTION_REVIEW]
    assert [reply.reasons[0].feature for reply in replies[1:]] == ["the rule", "large"]
    card.set_policy(thresholds={"challenge": 1e-9, "review": 1})
    assert card.score().action == ACTION_CHALLENGE


def test_a_monitored_rule_is_counted_and_decides_nothing(card, database_url, tmp_path, monkeypatch):
    monkeypatch.setenv("FOURTELL_DATABASE_URL", database_url)
    (tmp_path / "policy.yaml").write_text(
        "rules: [{name: trial, when: amount > 9, action: ACTION_DECLINE, monitor: true}]"
    )
    run("card", "set-policy", tmp_path / "policy.yaml")
    replies = [card.score(transaction_id=str(amount), amount=amount) for amount in (5, 10, 11, 11)]
    assert [(each.action, each.monitored_rules) for each in replies[:2]] == [(1, []), (ACTION_APPROVE, ["trial"])]
    assert card.replay(replies[1]).identical
    printed = run("card", "get-policy").stdout
    assert '# Hits: 2 for "trial"' in printed
    (tmp_path / "policy.yaml").write_text(printed)
    run("card", "set-policy", tmp_path / "policy.yaml")
    card.set_policy()

    first = card.call("ListPolicies", ListPoliciesRequest, {"page_size": 2})
    rest = card.call("ListPolicies", ListPoliciesRequest, {"page_token": first.next_page_token})
    history = [(each.version, each.author) for each in (*first.policies, *rest.policies)]
    assert history == [(3, "tester"), (2, "command line"), (1, "command line")] and not rest.next_page_token


@on_sqlite
def test_a_policys_cost_is_bounded(card):
    heavy = rule("attributes.note.matches('[a-z]{900}')")
    card.set_policy(rules=[heavy])
    with pytest.raises(InvalidInput, match="steps together"):
        card.set_policy(rules=[heavy] * 20)
