"""The Decisions page, in Chromium."""

import re

import pytest
from playwright.sync_api import expect

from harness.samples import payment
from tests.gateway.site import MARKUP


def find(page, text):
    page.get_by_label("trace id").fill(text)
    with page.expect_response(lambda reply: "card/find-" in reply.url and text.strip() in reply.request.post_data):
        page.get_by_role("button", name="Find").click()


def test_a_decision_is_found_by_every_id_and_shows_its_reasons_and_timings(console, team):
    page, body = console(team.key, "decisions"), payment(transaction_id="Order 1", merchant=MARKUP)
    find(page, "Order 1")
    expect(page.get_by_text("No decision in this namespace has that id")).to_be_visible()
    reply = team.call("card/score", body)
    assert reply["action"] == "ACTION_APPROVE" and reply["reasons"] == []
    team.call("card/set-policy", {"policy": {"block": {"card_ids": [body["card_id"]]}}})

    retry = team.call("card/score", body)
    assert retry["trace_id"] != reply["trace_id"]

    traceparent = f"00-{reply['trace_id']}-00f067aa0ba902b7-01"
    for text in ("Order 1", f" {reply['decision_id'].upper()} ", traceparent, retry["trace_id"]):
        find(page, text)
        expect(page.get_by_text(reply["decision_id"], exact=True)).to_be_visible()
    for text in ("The model's reasons", "The old answer was reproduced", MARKUP, "card_count_24h"):
        expect(page.get_by_text(text, exact=True)).to_be_visible()
    link = page.get_by_role("link", name=reply["trace_id"])
    expect(link).to_have_attribute("href", f"https://traces.example/{reply['trace_id']}")
    timings = page.get_by_role("region", name="Timings").inner_text()
    total, *stages = map(float, re.findall(r"([\d.]+) ms", timings))
    assert stages and total == pytest.approx(sum(stages), abs=0.1)


def test_a_trace_of_300_payments_is_listed_whole(console, team):
    results = team.score([payment(card_id=f"card-{amount}", amount=amount) for amount in range(1, 301)])
    page, seen = console(team.key, f"decisions?id={results[0]['trace_id']}"), set()
    expect(page.get_by_text("300 decisions")).to_be_visible()
    for number in range(1, 7):
        if number > 1:
            page.get_by_role("button", name="Next page").click()
        expect(page.get_by_text(f"Page {number}")).to_be_visible()
        expect(page.locator("tbody a")).to_have_count(50)
        seen |= set(page.locator("tbody a").all_inner_texts())
    assert len(seen) == 300
    expect(page.get_by_role("button", name="Next page")).to_be_disabled()
    assert team.call("card/replay", {"trace_id": results[0]["trace_id"]})["total"] == 300


def test_the_list_is_filtered_and_keeps_its_filters_in_the_url(console, team):
    team.score([payment(card_id="card-1", amount=1)])
    held = team.hold([payment(card_id=f"card-{amount}", amount=amount) for amount in (2, 3)])
    team.call("card/label", {"items": [{"decision_id": held[0]["decision_id"], "fraud": True}]})
    page = console(team.key, "decisions")
    rows = page.locator("tbody tr")
    expect(rows).to_have_count(3)
    page.get_by_label("Result").select_option("ACTION_REVIEW")
    page.get_by_role("button", name="Filter").click()
    expect(rows).to_have_count(2)
    page.get_by_label("Label").select_option("fraud")
    page.get_by_role("button", name="Filter").click()
    expect(rows).to_have_text([re.compile("^2.00 at Corner Shop")])
    page.reload()
    expect(rows).to_have_count(1)
    page.get_by_label("Its id or name").fill("card-3")
    page.keyboard.press("Enter")
    expect(page.get_by_text("No decision matches")).to_be_visible()
