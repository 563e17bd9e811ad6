"""The Policy page, and a payment's links, in Chromium."""

from playwright.sync_api import expect

from harness.samples import payment
from tests.gateway.site import MARKUP


def add_rule(page, name, when):
    page.get_by_role("button", name="Add a rule").click()
    rule = page.get_by_role("group", name="Rule").last
    rule.get_by_label("Name").fill(name)
    rule.get_by_label("When").fill(when)
    return rule


def test_a_rule_is_written_backtested_and_saved(console, team):
    team.call("card/set-policy", {"policy": {"thresholds": {"review": 1}}})
    results = team.score([payment(card_id=f"card-{amount}", amount=amount) for amount in range(10, 110, 10)])
    team.call("card/label", {"items": [{"decision_id": results[-1]["decision_id"], "fraud": True}]})
    page = console(team.new_key("editor", "read", "policy"), "policy")
    save = page.get_by_role("button", name="Save")

    rule = add_rule(page, MARKUP, "amont > 75")
    expect(rule.get_by_role("alert")).to_contain_text("amont")
    expect(save).to_be_disabled()
    rule.get_by_label("When").fill("amount > 75")
    rule.get_by_label("Action").select_option("ACTION_DECLINE")
    expect(page.get_by_role("alert")).to_have_count(0)
    page.get_by_role("link", name="History").click()
    expect(page.get_by_role("region", name="Versions")).to_be_visible()
    page.get_by_role("link", name="Rules").click()
    page.get_by_role("button", name="Backtest").click()
    expect(page.get_by_text("would change the action on 3 of the latest 10 payments")).to_be_visible()
    expect(page.get_by_role("row", name=MARKUP)).to_contain_text("31 fraud, 0 good")
    assert team.call("card/get-policy")["version"] == 1

    save.dblclick()
    expect(page.get_by_text("Version 2 now decides")).to_be_visible()
    replies = [team.call("card/score", payment(card_id=f"new-{amount}", amount=amount)) for amount in (80, 90, 70)]
    assert [reply["action"] for reply in replies] == ["ACTION_DECLINE", "ACTION_DECLINE", "ACTION_APPROVE"]
    page.get_by_role("link", name="History").click()
    expect(page.get_by_role("row", name="Version 2")).to_contain_text("editor")
    expect(page.get_by_role("row", name=MARKUP).get_by_role("cell").last).to_have_text("2")
    assert team.call("card/get-policy")["policy"]["thresholds"] == {"review": 1}
    assert page.locator("main img").count() == 0


def test_a_colleagues_version_is_not_replaced_unseen(console, team):
    page = console(team.key, "policy")
    add_rule(page, "Mine", "amount > 75")
    team.call("card/set-policy", {"policy": {"thresholds": {"review": 0.5}}}, team.new_key("other", "policy"))
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("alert")).to_contain_text("Not saved: your draft")
    expect(page.get_by_text("other has saved version 1")).to_be_visible()
    assert team.call("card/get-policy")["policy"]["rules"] == []
    page.get_by_role("button", name="Let my draft replace it").click()
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Version 2 now decides")).to_be_visible()


def test_a_linked_device_is_listed_in_one_step_and_taken_off_again(console, team):
    rules = [
        {"name": "Bad device", "when": "device_id in lists.bad_devices", "action": "ACTION_DECLINE"},
        {"name": "Large", "when": "amount > 500", "action": "ACTION_REVIEW"},
    ]
    team.call("card/set-policy", {"policy": {"thresholds": {"review": 1}, "rules": rules}})
    team.score([payment(card_id=card_id, device_id="Phone-1", amount=5) for card_id in ("a", "b", "b")])
    team.score([payment(card_id="c", device_id="phone-1", ip="203.0.113.9", amount=900)])

    def action_now():
        return team.call("card/score", payment(card_id="d", device_id="phone-1"))["action"]

    page = console(team.key, "review")
    device, ip = (page.get_by_role("group", name=name, exact=True) for name in ("Device", "IP address"))
    expect(device).to_contain_text("3 other payments, with 2 other cards")
    device.get_by_role("button", name="Add to").click()
    expect(device.get_by_role("status")).to_have_text("Added to bad_devices.")
    ip.get_by_role("button", name="Add to").click()
    expect(ip.get_by_role("status")).to_contain_text("no effect until a rule has ip in lists.blocked_ips")
    assert action_now() == "ACTION_DECLINE"

    device.get_by_role("link", name="bad_devices").click()
    page.get_by_role("region", name="bad_devices").get_by_role("button", name="Remove").click()
    expect(page.get_by_text("It is empty")).to_be_visible()
    assert action_now() == "ACTION_APPROVE"
    page.get_by_label("Values").fill("PHONE-1\nphone-2")
    page.get_by_role("button", name="Add", exact=True).click()
    expect(page.get_by_text("Added 2 of 2 values")).to_be_visible()
    assert action_now() == "ACTION_DECLINE"
