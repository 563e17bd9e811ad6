from datetime import UTC, datetime, timedelta

import polars as pl
import pytest

from fourtell.card.v1 import lists_pb2 as lists
from fourtell.card.v1.card_pb2 import GetDecisionRequest
from fourtell.card.v1.policy_pb2 import ACTION_APPROVE, ACTION_DECLINE
from harness.samples import payment
from tests.support.card import Card, rule
from tests.support.commands import report
from tests.support.store import every_row


def add(card, name, *items):
    items = [item if isinstance(item, dict) else {"value": item} for item in items]
    return card.call("AddListItems", lists.AddListItemsRequest, {"list": name, "items": items}).results


def remove(card, name, value):
    asked = {"list": name, "items": [{"value": value}]}
    return card.call("RemoveListItems", lists.RemoveListItemsRequest, asked).results[0].removed


@pytest.mark.parametrize(
    ("field", "listed", "sent", "other"),
    [
        ("ip", "2001:db8::/64", {"ip": "2001:DB8::7"}, {"ip": "2001:db9::7"}),
        ("email", "Ann@Example.com", {"email": "ann@example.com"}, {"email": "bob@example.com"}),
        ("card_id", "Tok_A", {"card_id": "Tok_A"}, {"card_id": "tok_a"}),
        ("merchant", "BAD shop", {"merchant": "Bad Shop"}, {}),
        ("entities.store", "17", {"entities": {"store": "17"}}, {}),
        ("attributes.zip", "90210", {"attributes": {"zip": 90210}}, {"attributes": {"zip": "1"}}),
    ],
)
@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_a_rule_reads_a_list_of_any_entity_or_attribute(card, field, listed, sent, other):
    assert card.set_policy(thresholds={"review": 1}, rules=[rule(f"{field} in lists.bad")]).warnings == [
        "a rule reads lists.bad, which has no item"
    ]
    assert card.score(**sent).action == ACTION_APPROVE
    add(card, "bad", listed)
    declined = card.score(**sent)
    assert (declined.action, card.score(**other).action) == (ACTION_DECLINE, ACTION_APPROVE)
    assert remove(card, "bad", listed) and not remove(card, "bad", listed)
    assert card.score(**sent).action == ACTION_APPROVE
    assert card.replay(declined).identical


def test_items_have_a_note_an_author_and_an_expiry(card, database, database_url):
    card.set_policy(thresholds={"review": 1}, rules=[rule("ip in lists.bad")])
    past, future = ((datetime.now(UTC) + timedelta(hours=hours)).isoformat() for hours in (-1, 1))
    items = [{"value": "10.9.8.1", "note": "ring", "expire_time": future}, {"value": "10.9.8.2", "expire_time": past}]
    results = add(card, "bad", *items, items[0], " ", "10.9.8.3")
    assert [(each.added, each.error.field) for each in results] == [(1, ""), (1, ""), (0, ""), (0, "value"), (1, "")]
    assert [card.score(ip=f"10.9.8.{n}").action for n in (1, 2)] == [ACTION_DECLINE, ACTION_APPROVE]
    assert "10.9.8" not in str(every_row(database_url))

    first = card.call("GetListItems", lists.GetListItemsRequest, {"list": "bad", "page_size": 1})
    rest = card.call("GetListItems", lists.GetListItemsRequest, {"list": "bad", "page_token": first.next_page_token})
    shown = [*first.items, *rest.items]
    assert sorted((each.note, each.author, each.HasField("expire_time")) for each in shown) == [
        ("", "tester", False),
        ("ring", "tester", True),
    ]
    assert not Card(database, namespace="staging").call("ListLists", lists.ListListsRequest, {}).lists
    assert remove(card, "bad", shown[0].value)
    (summary,) = card.call("ListLists", lists.ListListsRequest, {}).lists
    assert (summary.name, summary.items) == ("bad", 1)


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_a_stored_payments_hashes_can_be_listed_and_backtested(card, database_url, tmp_path, monkeypatch):
    monkeypatch.setenv("FOURTELL_DATABASE_URL", database_url)
    card.score(transaction_id="1", device_id="d1")
    stored = card.call("GetDecision", GetDecisionRequest, {"transaction_id": "1"}).payment
    add(card, "bad", stored.device_id, stored.card_id)
    rules = [rule("device_id in lists.bad || card_id in lists.bad")]
    card.set_policy(thresholds={"review": 1}, rules=rules)
    assert card.score(card_id="new", device_id="D1").action == card.score().action == ACTION_DECLINE
    assert report("backtest")["lists_and_rules"][0]["payments"] == 3

    pl.DataFrame([payment(card_id="x", device_id=name, label=0) for name in ("d1", "d2")]).write_csv(tmp_path / "f.csv")
    (tmp_path / "policy.yaml").write_text(str({"rules": rules}))
    assert report("backtest", tmp_path / "f.csv", "--policy", tmp_path / "policy.yaml")["good_declined"] == 1
