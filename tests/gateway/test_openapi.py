"""The OpenAPI document, its examples, and the page that shows it."""

import json

import pytest
from openapi_schema_validator import OAS30Validator
from openapi_spec_validator import validate
from playwright.sync_api import expect

from harness.samples import payment

EXAMPLE_DECISION = "0123456789abcdef0123456789abcdef"


@pytest.fixture(scope="module")
def document(site):
    return site.http.get("/openapi.json").json()


def example_for(document, path):
    return document["paths"][path]["post"]["requestBody"]["content"]["application/json"].get("example")


def test_the_document_is_valid_and_holds_the_protos_limits(document):
    validate(document)
    schemas = document["components"]["schemas"]
    assert schemas["fourtell.card.v1.ScoreRequest"]["required"] == ["amount"]
    assert schemas["fourtell.card.v1.ScoreBatchRequest"]["properties"]["items"]["maxItems"] == 1000
    text = schemas["fourtell.sarcasm.v1.ScoreRequest"]["properties"]["text"]
    assert text["maxLength"] == 20_000 and "windows" in text["description"]


def test_every_example_works_twice_and_changes_nothing_of_the_users(document, team):
    team.call("card/set-policy", {"policy": {"budget": {"review_share": 0.01}}})
    team.call("card/add-list-items", {"list": "blocked_ips", "items": [{"value": "203.0.113.9"}]})
    team.call("card/score", payment(transaction_id="order-1001", card_id="card-42"))
    team.call("sentiment/set-watchlist", {"companies": [{"ticker": "ACME", "names": ["Acme"]}, {"ticker": "GLBX"}]})
    team.call("sentiment/set-adaptation", {"frozen": True})

    def users_own():
        reads = {
            "card/get-policy": {},
            "card/get-list-items": {"list": "blocked_ips"},
            "card/get-decision": {"transaction_id": "order-1001"},
            "sentiment/get-watchlist": {},
            "sentiment/get-adaptation": {},
        }
        return [team.call(route, body) | {"trace_id": ""} for route, body in reads.items()]

    before, failures = users_own(), {}
    for path, methods in 2 * list(document["paths"].items()):
        if (example := example_for(document, path)) is None:
            assert "no example" in methods["post"]["description"]
            continue
        route, written = path.removeprefix("/v1/"), json.dumps(example)
        if EXAMPLE_DECISION in written:
            # As the page does.
            score = f"{route.split('/')[0]}/score"
            decision_id = team.call(score, example_for(document, f"/v1/{score}"))["decision_id"]
            example = json.loads(written.replace(EXAMPLE_DECISION, decision_id))
        reply = team.post(route, example)
        if reply.status_code != 200 or any("error" in result for result in reply.json().get("results", ())):
            failures[path] = reply.text
            continue
        schema = methods["post"]["responses"]["200"]["content"]["application/json"]["schema"]
        OAS30Validator({"allOf": [schema], "components": document["components"]}).validate(reply.json())
    assert failures == {} and users_own() == before


def test_the_page_runs_an_example_that_needs_a_decision_and_prefills_no_replacement(new_page, team):
    (page := new_page()).goto("/docs")
    expect(page.locator(".info").first).to_contain_text("~/.fourtell/api.key")
    page.get_by_role("button", name="Authorize").first.click()
    page.locator(".modal-ux input").fill(team.key)
    page.locator(".modal-ux").get_by_role("button", name="Authorize").click()
    page.locator(".modal-ux .btn-done").click()

    def execute(operation, path):
        block = page.locator(f"[id$='-{operation}']")
        block.locator(".opblock-summary-path").click()
        expect(block.locator("textarea")).not_to_be_empty()
        with page.expect_response(f"**{path}") as sent:
            block.get_by_role("button", name="Execute").click()
        return sent.value

    assert execute("sarcasmLabel", "/sarcasm/label").json()["results"] == [{"added": True}]
    assert execute("cardGetDecision", "/card/get-decision").status == 200
    assert execute("sentimentSetWatchlist", "/sentiment/set-watchlist").status == 400
