"""The Review page, in Chromium."""

import itertools
import re
from contextlib import contextmanager

import grpc
from playwright.sync_api import expect

from fourtell.db.keys import Keys
from fourtell.ponzi.v1 import ponzi_pb2
from fourtell.registry.v1.registry_pb2 import GetKeyRequest
from fourtell.registry.v1.registry_pb2_grpc import RegistryServiceStub
from fourtell_gateway.examples import example_of
from harness.processes import channel_to, wait_for
from harness.samples import at, payment
from tests.gateway.site import MARKUP

# Holds each call back for a while on its way out and on its way in, so that replies overtake each other.
SLOW_NETWORK = """() => {
  const [send, pause] = [window.fetch, (ms) => new Promise((resume) => setTimeout(resume, ms))];
  let calls = 0;
  window.fetch = async (...request) => {
    const delay = ++calls % 41 === 0 ? 200 : (calls * 7) % 12;
    await pause(delay);
    return send(...request).finally(() => pause(delay));
  };
}"""
# The amount of the unlabelled item on the screen, or -1 once the queue has nothing for this analyst.
ITEM_TO_READ = """() => {
  const item = document.querySelector(".item");
  if (!item) return /Nothing waits|Colleagues have/.test(document.body.textContent) && -1;
  const isUnlabelled = item.ariaBusy === "false" && item.textContent.includes("No label yet");
  return isUnlabelled && parseInt(item.querySelector("h2").textContent);
}"""
# Holds back the calls to routes that match a pattern, until `release` is called.
HOLD_CALLS = """(pattern) => {
  const [send, released] = [window.fetch, new Promise((release) => Object.assign(window, { release }))];
  window.fetch = (url, options) => (url.match(pattern) ? released.then(() => send(url, options)) : send(url, options));
}"""


@contextmanager
def holding_back(page, routes):
    page.evaluate(HOLD_CALLS, routes)
    yield
    page.evaluate("release()")


def refuses(port, key):
    with channel_to(port) as channel:
        try:
            RegistryServiceStub(channel).GetKey(GetKeyRequest(), metadata=[("authorization", f"Bearer {key}")])
        except grpc.RpcError as error:
            return error.code() == grpc.StatusCode.UNAUTHENTICATED
    return False


def payments(*amounts, **fields):
    return [payment(card_id=f"card-{amount}", amount=amount, **fields) for amount in amounts]


def title(page):
    return page.locator(".item h2").first


def press(page, keys):
    for key in keys:
        page.keyboard.press(key)


def test_two_analysts_drain_300_payments_and_each_gets_the_intended_verdict(console, team):
    team.hold(payments(*range(1, 301)))
    pages = {name: console(team.new_key(name), "review") for name in ("first", "second")}
    for page in pages.values():
        page.evaluate(SLOW_NETWORK)
    intended, habits = {}, itertools.cycle(["twice", "slip", "twice", "double click", "hasty"])
    while pages:
        for name, page in list(pages.items()):
            if (amount := page.wait_for_function(ITEM_TO_READ).json_value()) < 0:
                del pages[name]
                continue
            assert amount not in intended
            label, right, wrong = ("fraud", "f", "g") if amount % 3 == 0 else ("good", "g", "f")
            intended[amount] = [(label, name)]
            match next(habits):
                case "twice":
                    press(page, [right, right, "j"])
                case "slip":
                    press(page, [wrong, "u", right, "j"])
                case "hasty":
                    press(page, [right, "j", "j"])
                case "double click":
                    page.locator(".verdict", has_text=label).dblclick(force=True)
                    press(page, "j")
    assert len(intended) == 300 and team.labels() == intended
    assert {name for ((_, name),) in intended.values()} == {"first", "second"}
    assert team.call("card/list-reviews")["total"] == 0


def test_a_correction_lands_on_the_same_payment_and_a_slip_is_undone(console, team):
    team.hold(payments(20, merchant=MARKUP) + payments(10))
    page = console(team.new_key("first"), "review/card?order=amount")
    expect(title(page)).to_have_text(f"20.00 at {MARKUP}")

    def card_frauds():
        asked = {"payment": payment(card_id="card-20", time=at(days=1)), "known_time": "2100-01-01T00:00:00Z"}
        return team.call("card/get-features", asked)["features"]["card_frauds"]

    press(page, ["Tab", "f", "Tab", "g"])
    expect(page.locator(".label-history li")).to_have_count(2)
    assert team.labels() == {20: [("fraud", "first"), ("good", "first")], 10: []} and card_frauds() == 0
    press(page, "u")
    expect(page.locator(".label-history li")).to_have_count(1)
    assert card_frauds() == 1

    press(page, "j")
    expect(title(page)).to_contain_text("10.00")
    expect(page.get_by_role("region", name="Latest verdicts")).to_contain_text("by first")
    press(page, "k")
    expect(title(page)).to_contain_text("20.00")
    page.get_by_role("button", name="Undo").click()
    expect(page.get_by_text("No label yet")).to_be_visible()
    expect(page.get_by_text("2 waiting")).to_be_visible()
    assert team.labels() == {20: [], 10: []} and card_frauds() == 0
    (later,) = team.score([payment(card_id="card-20", amount=30)])
    assert "fraud" not in team.call("card/get-decision", {"decision_id": later["decision_id"]})["history"][0]

    page.get_by_role("link", name="Open the decision").click()
    expect(page.get_by_text("withdrawn 20")).to_have_count(2)
    page.get_by_role("button", name="Good").click()
    expect(page.locator(".label-history li")).to_have_count(1)
    assert team.labels()[20] == [("good", "first")] and page.locator("main img").count() == 0


def test_keys_do_nothing_until_the_next_item_is_shown_and_a_colleague_is_not_overruled_unseen(console, team):
    large, _ = team.hold(payments(20, 10))
    page = console(team.new_key("first"), "review/card?order=amount", polls=False)
    expect(title(page)).to_contain_text("20.00")

    verdict = {"decision_id": large["decision_id"], "fraud": True, "source": "analyst"}
    team.call("card/label", {"items": [verdict]}, team.new_key("second"))
    with holding_back(page, "/label$"):
        press(page, "ggj")
    expect(page.get_by_role("alert")).to_contain_text("Not saved: the label “Good” on 20.00")
    expect(page.locator(".label-history")).to_contain_text("by second")
    expect(page.locator(".item")).to_have_attribute("aria-busy", "false")
    expect(page.get_by_role("button", name="Undo")).to_be_disabled()

    with holding_back(page, "claim-review"):
        press(page, "jgf")
        expect(page.locator(".item")).to_have_attribute("aria-busy", "true")
    expect(title(page)).to_contain_text("10.00")
    assert team.labels() == {20: [("fraud", "second")], 10: []}


def test_the_queue_pages_filters_and_refreshes_and_says_when_it_cannot_be_read(console, team):
    team.hold(payments(*range(1, 61)))
    page = console(team.new_key("first"), "review")
    queue = page.get_by_role("region", name="Queue")
    page.get_by_label("Order").select_option("amount")
    expect(title(page)).to_contain_text("60.00")
    colleague = console(team.new_key("second"), "review/card?order=amount")
    expect(colleague.get_by_role("button", name=re.compile(r"^60\.00"))).to_contain_text("with first")
    expect(title(colleague)).to_contain_text("59.00")

    for first_amount in ("35.00", "10.00"):
        queue.get_by_role("button", name="Next page").click()
        expect(queue.get_by_role("button").first).to_contain_text(first_amount)
    queue.get_by_role("button", name=re.compile(r"^10\.00")).click()
    expect(title(page)).to_contain_text("10.00")
    page.get_by_label("Minimum amount").fill("58")
    page.keyboard.press("Enter")
    expect(queue).to_contain_text("3 waiting")
    team.score(payments(70))
    expect(queue).to_contain_text("4 waiting")

    page.route("**/v1/card/**", lambda route: route.abort())
    page.get_by_label("Order").select_option("risk")
    expect(queue.get_by_role("alert")).to_contain_text("cannot be reached")
    expect(page.get_by_text(re.compile("waiting|Nothing waits"))).to_have_count(0)


def test_an_unassessed_payment_shows_its_rule_and_a_revoked_key_is_told_what_was_lost(console, team, site):
    team.hold(payments(20, currency="CHF"))
    page = console(key := team.new_key("leaver"), "review", polls=False)
    expect(page.locator(".item")).to_contain_text("Not assessed")
    expect(page.locator(".item")).to_contain_text("Rule: Hold everything")

    # No other call may be under way or follow, so that it is the verdict that finds the key revoked.
    expect(page.locator(".link")).to_be_visible()
    expect(page.locator(".spinner")).to_have_count(0)
    expect(page.get_by_role("link", name="Contracts (0)")).to_be_visible()
    page.evaluate(HOLD_CALLS, "list-")
    keys = Keys(site.database)
    keys.revoke(next(each.id for each in keys.all() if each.name == "leaver"))
    wait_for(lambda: all(refuses(port, key) for port in site.card_ports), "both replicas to refuse the key")
    press(page, "f")
    dialog = page.get_by_role("dialog", name="Your key no longer works")
    expect(dialog).to_contain_text("the label “Fraud” on 20.00 CHF")
    expect(page.locator(".label-history")).to_contain_text("No label yet")
    dialog.get_by_label("Key").fill(team.new_key("joiner"))
    page.keyboard.press("Enter")
    expect(dialog).to_be_hidden()
    press(page, "f")
    expect(page.locator(".label-history")).to_contain_text("by joiner")


def test_a_contract_waits_again_when_its_verdict_is_undone_from_a_later_decision(console, team):
    doubler = example_of(ponzi_pb2.ScoreRequest.DESCRIPTOR)
    first = team.call("ponzi/score", doubler)
    page = console(team.key, "review/ponzi")
    expect(title(page)).to_contain_text(first["code_hash"][:12])
    press(page, "g")
    expect(page.locator(".label-history")).to_contain_text("Not a Ponzi")
    later = team.call("ponzi/score", doubler)
    assert later["verdict"] == "VERDICT_NO_SIGN"

    page.goto(f"/console/#/decisions?id={later['decision_id']}")
    expect(page.get_by_role("region", name="Record")).to_be_visible()
    page.get_by_role("button", name="Undo").click()
    expect(page.get_by_text("No label yet")).to_be_visible()
    assert team.call("ponzi/list-reviews")["total"] == 1
    assert team.call("ponzi/score", doubler)["verdict"] == "VERDICT_PONZI"
