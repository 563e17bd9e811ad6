"""`CheckPolicy` and `BacktestPolicy`."""

import pytest

from fourtell.card.v1.lists_pb2 import AddListItemsRequest
from fourtell.card.v1.policy_pb2 import ACTION_APPROVE, BacktestPolicyRequest, CheckPolicyRequest
from fourtell.errors import InvalidInput
from harness.samples import at
from tests.support.card import Card, request, rule


def payments():
    return [
        request(
            card_id=f"card-{number % 7}",
            amount=3.0 + number,
            time=at(minutes=number),
            merchant=f"Shop {number % 3}",
            ip=f"203.0.113.{number % 5}",
            attributes={"channel": ["web", "app"][number % 2]},
        )
        for number in range(40)
    ]


def test_a_backtest_gives_the_actions_that_the_policy_gives_live(database):
    past, live = Card(database), Card(database, namespace="live")
    draft = {
        "thresholds": {"review": 0.5},
        "block": {"card_ids": ["card-3"], "merchants": ["shop 2"]},
        "rules": [
            rule("ip in lists.watched && amount > 20", "ACTION_DECLINE"),
            rule("card_count_1h >= 3 && attributes.channel == 'web'", "ACTION_CHALLENGE"),
            rule("amount > 10", monitor=True),
        ],
    }
    for card in (past, live):
        card.call("AddListItems", AddListItemsRequest, {"list": "watched", "items": [{"value": "203.0.113.1"}]})
    past.set_policy(thresholds={"review": 1})
    live.set_policy(**draft)
    before = past.score_all([*payments(), request(amount=-5)])[:-1]
    after = live.score_all(payments())
    past.label(decision_id=before[-1].decision_id, fraud=True)

    report = past.call("BacktestPolicy", BacktestPolicyRequest, {"policy": draft})
    actions = [reply.action for reply in after]
    assert {row.action: row.draft.payments for row in report.actions if row.draft.payments} == {
        action: actions.count(action) for action in actions
    }
    changed = {
        then.decision_id: now.action for then, now in zip(before, after, strict=True) if then.action != now.action
    }
    assert (report.payments, report.changed, len(set(actions)) > 2) == (40, len(changed), True)
    assert all(changed[each.decision_id] == each.draft != ACTION_APPROVE for each in report.changes)
    assert (report.rules[2].hits.payments, report.rules[2].hits.frauds, list(report.warnings)) == (32, 1, [])

    on_text = {"policy": {"rules": [rule("ip.startsWith('203.') || device_cards_1h > 1")]}, "decisions": 5}
    report = past.call("BacktestPolicy", BacktestPolicyRequest, on_text)
    assert report.payments <= 5 and "ip is stored only as a hash" in report.warnings[0]
    assert "stored without device_cards_1h" in report.warnings[1]
    with pytest.raises(InvalidInput, match="amont"):
        past.call("BacktestPolicy", BacktestPolicyRequest, {"policy": {"rules": [rule("amont > 1")]}})


def test_a_check_names_every_rule_at_fault(database):
    card = Card(database)

    def check(**policy):
        return card.call("CheckPolicy", CheckPolicyRequest, {"policy": policy})

    found = check(rules=[rule("amont > 1"), rule("amount > 1"), rule("amount >")])
    assert [problem.rule for problem in found.problems] == [0, 2] and "card_count_24h" in found.features
    (whole,) = check(disabled_built_in_rules=["no such rule"]).problems
    assert not whole.HasField("rule") and "no such rule" in whole.message
    found = check(rules=[rule("ip in lists.empty")])
    assert not found.problems and "lists.empty" in found.warnings[0]
