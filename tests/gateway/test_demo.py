"""`fourtell demo`, and what the console shows of it."""

import shutil

import pytest
from playwright.sync_api import expect

from fourtell_cli.demo.contracts import FOLDER
from harness.needs import needs
from harness.ponzi.solidity import BUILDS, SOLC, compile_sources
from harness.processes import KEY, fourtell
from tests.gateway.site import Team
from tests.support.store import every_row


def rows_of_other_namespaces(site):
    tables = every_row(site.settings["FOURTELL_DATABASE_URL"])
    return {
        (name, str(row)) for name, rows in tables.items() for row in rows if getattr(row, "namespace", "demo") != "demo"
    }


@pytest.fixture(scope="module")
def demo(site, tmp_path_factory):
    """The demo's namespace, after a run that touched no other."""
    home, before = tmp_path_factory.mktemp("demo"), rows_of_other_namespaces(site)
    fourtell("demo", home=home, FOURTELL_URL=site.url, **site.settings)
    assert rows_of_other_namespaces(site) == before
    return Team(site, "demo", (home / "demo.key").read_text().strip())


def test_a_key_of_another_namespace_is_refused(site, tmp_path):
    assert (
        "nothing was sent" in fourtell("demo", "--key", KEY, home=tmp_path, check=False, FOURTELL_URL=site.url).stderr
    )


def test_the_ring_of_cards_is_stopped_as_the_analysts_tutorial_says(console, demo):
    page = console(demo.key, "review/card?order=newest")
    expect(page.locator(".item")).to_contain_text("Rule: 5 or more other cards on one device in a day")
    device = page.get_by_role("group", name="Device", exact=True)
    expect(device).to_contain_text("with 8 other cards, 1 labelled fraud")
    page.keyboard.press("f")
    expect(page.locator(".label-history")).to_contain_text("by demo")
    device.get_by_role("button", name="Add to").click()
    expect(device).to_contain_text("no effect until a rule has device_id in lists.blocked_devices")

    page.get_by_role("link", name="Policy").click()
    page.get_by_role("button", name="Add a rule").click()
    page.get_by_label("Name").fill("Blocked devices")
    page.get_by_label("Action", exact=True).select_option(label="Decline")
    page.get_by_label("When").fill("device_id in lists.blocked_devices")
    page.get_by_role("button", name="Backtest").click()
    expect(page.get_by_text("would change the action on 9 of")).to_be_visible()
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("now decides on every replica")).to_be_visible()

    page.get_by_role("link", name="Try it").click()
    page.get_by_label("Device id").fill("sample-ring-device")
    page.get_by_role("button", name="Score").click()
    expect(page.get_by_role("region", name="Answer")).to_contain_text("Decline")
    expect(page.get_by_role("region", name="Answer")).to_contain_text("Rule: Blocked devices")


def test_the_token_scheme_shows_its_terms_and_another_contract_is_inconclusive(console, demo):
    page = console(demo.key, "review/ponzi")
    for term in ("Token0x1111", "Daily return2.0%", "Referral levels3", "Owner's fee10.0%", "flow, in tokens"):
        expect(page.locator(".item")).to_contain_text(term)
    page.goto("/console/#/decisions/ponzi?result=VERDICT_INCONCLUSIVE")
    page.locator(".tall tbody a").click()
    expect(page.get_by_text("That does not mean safe")).to_be_visible()


def test_the_sell_off_raises_an_alarm(console, demo):
    alarms = console(demo.key, "markets").get_by_role("region", name="Drift and adaptation")
    expect(alarms).to_contain_text("The share of negative labels moved")


def test_every_page_is_filled_and_fits_a_narrow_screen(console, demo):
    page = console(demo.key, "try")
    expect(page.get_by_text("Sample data")).to_be_visible()
    page.set_viewport_size({"width": 390, "height": 800})
    pages = {"Review": ".link", "Decisions": "tbody a", "Policy": "fieldset", "Markets": "canvas", "Models": ".bar"}
    for name, filled in pages.items():
        page.get_by_role("link", name=name).click()
        expect(page.locator("h1")).to_have_text(name)
        expect(page.locator(filled).first).to_be_visible()
        expect(page.locator(".spinner")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth") <= 390 and page.get_by_role("alert").count() == 0


def test_the_contracts_code_is_that_of_their_source():
    needs(shutil.which("node") and SOLC.is_dir(), "solc; run .ci/ponzi-tools")
    built = compile_sources({"contracts": (FOLDER / "contracts.sol").read_text()}, BUILDS["optimised"])
    stored = {path.stem: bytes.fromhex(path.read_text()) for path in FOLDER.glob("*.hex")}
    assert stored == {name: contract.runtime for name, contract in built.items() if contract.runtime}
