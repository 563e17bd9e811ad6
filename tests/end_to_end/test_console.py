import json
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from fourtell.db.database import Database
from fourtell.db.keys import Keys
from fourtell_cli.signals import bundle_for
from fourtell_sentiment.adaptation.log import AdaptationLog
from harness.processes import KEY, fourtell, wait_for
from harness.samples import at, payment
from tests.support.store import every_row
from tests.support.tools import program
from tests.support.web import serving

MARKUP = "<img src=x onerror=document.title='taken'>"
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"))


@pytest.fixture
def page(browser, in_process):
    with browser.new_context(base_url=str(in_process.http.base_url)) as context:
        page, errors = context.new_page(), []
        page.on("pageerror", lambda error: errors.append(error))
        page.on("request", lambda request: "//127.0.0.1:" in request.url or errors.append(request.url))
        yield page
        assert errors == []


def sign_in(page, key):
    page.goto("/")
    page.get_by_label("Key").fill(key)
    page.keyboard.press("Enter")


def new_key(up, namespace):
    key = Keys(database := Database(up.database_url)).create("analyst", namespace)
    database.engine.dispose()
    return key


def test_each_signal_scores_and_shows_why(page):
    sign_in(page, "ft_wrong")
    expect(page.get_by_role("alert")).to_contain_text("not known")
    sign_in(page, KEY)
    for domain, evidence in {"Card": ".bar", "Ponzi": "svg.flow", "Sentiment": "mark", "Sarcasm": "mark"}.items():
        page.get_by_role("link", name=domain).click()
        expect(page.get_by_role("link", name=domain)).to_have_attribute("aria-current", "page")
        page.get_by_role("button", name="Score").click()
        expect(page.locator(evidence).first).to_be_visible()
    page.get_by_label("Text", exact=True).fill(f"What a lovely day {MARKUP}")
    page.get_by_role("button", name="Score").click()
    expect(page.locator(".words")).to_have_text(f"What a lovely day {MARKUP}")
    expect(page.locator("main img")).to_have_count(0)
    page.get_by_role("button", name="Sign out").click()
    page.reload()
    expect(page.get_by_label("Key")).to_be_focused()


def test_a_payment_is_reviewed_with_one_key_press_and_found_by_its_trace(page, in_process):
    headers = {"authorization": f"Bearer {(key := new_key(in_process, 'reviewing'))}"}
    for second in range(11):
        body = payment(time=at(seconds=second), merchant=MARKUP)
        held = in_process.http.post("/v1/card/score", json=body, headers=headers).json()
        if held["action"] == "ACTION_REVIEW":
            break
    sign_in(page, key)
    page.get_by_role("link", name="Review").click()
    expect(page.get_by_role("heading", level=2)).to_contain_text(MARKUP)
    expect(page.locator("tbody tr")).to_have_count(second)
    expect(page.locator("main img")).to_have_count(0)
    page.keyboard.press("f")
    expect(page.get_by_text("Nothing waits")).to_be_visible()
    stored = in_process.http.post("/v1/card/get-decision", json={"decision_id": held["decision_id"]}, headers=headers)
    assert [(each["fraud"], each["source"]) for each in stored.json()["labels"]] == [(True, "analyst")]

    page.get_by_role("link", name="Decision", exact=True).click()
    page.get_by_label("trace id").fill(held["trace_id"])
    page.keyboard.press("Enter")
    for text in (held["decision_id"], "Same answer now", MARKUP, "card_count_24h", "sql.history"):
        expect(page.get_by_text(text, exact=True)).to_be_visible()
    expect(page.get_by_role("link", name=held["trace_id"])).to_have_attribute(
        "href", f"https://traces.example/{held['trace_id']}"
    )


def test_another_site_cannot_act_for_a_signed_in_user(page, in_process):
    sign_in(page, KEY)
    expect(page.get_by_role("button", name="Sign out")).to_be_visible()
    target, before = str(in_process.http.base_url), in_process.call("card/get-policy", {})["version"]
    other_site = f"""<iframe src="{target}/console/"></iframe><form method=post enctype=text/plain
        action="{target}/v1/card/set-policy"><input name='{{"policy": {{"rules": []}}, "x": "' value='"}}'></form>"""
    with serving(lambda request: (200, {"content-type": "text/html"}, other_site.encode())) as url:
        page.goto(url)
        assert page.frames[1].locator("header").count() == 0
        with page.expect_response(f"{target}/v1/card/set-policy") as posted:
            page.evaluate("document.forms[0].submit()")
    assert posted.value.status == 401 and page.context.cookies() == []
    assert in_process.call("card/get-policy", {})["version"] == before


def test_the_demo_fills_every_page_and_touches_no_real_data(page, in_process):
    def real():
        tables = every_row(in_process.database_url)
        return {
            name: [row for row in rows if row.namespace != "demo"]
            for name, rows in tables.items()
            if rows and "namespace" in rows[0]._fields
        }

    before, where = real(), {"home": in_process.home, "FOURTELL_URL": in_process.http.base_url}
    assert "nothing was sent" in fourtell("demo", "--key", KEY, check=False, **where).stderr
    fourtell("demo", **where)
    assert {name: rows for name, rows in real().items() if rows} == {
        name: rows for name, rows in before.items() if rows
    }
    sign_in(page, (in_process.home / "demo.key").read_text().strip())
    expect(page.get_by_text("Sample data")).to_be_visible()
    page.set_viewport_size({"width": 390, "height": 800})
    for name, alive in {"Review": "kbd", "Markets": "main svg circle", "Models": ".bar"}.items():
        page.get_by_role("link", name=name).click()
        expect(page.locator(alive).first).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_an_admin_sees_alarms_on_the_chart_and_promotes_and_rolls_back(page, in_process, tmp_path):
    folder = shutil.copytree(bundle_for("ponzi").path, tmp_path / "next")
    manifest = json.loads((folder / "manifest.json").read_text())
    (folder / "manifest.json").write_text(json.dumps(manifest | {"notes": ["The same model, as another version."]}))
    first = bundle_for("ponzi").version
    second = fourtell("models", "add", folder, home=in_process.home).stdout.strip()
    in_process.call("sentiment/ingest", {"items": [{"title": "Stocks rally as inflation cools"}]})
    AdaptationLog(database := Database(in_process.database_url), "default").save({}, [("alarm", MARKUP, "")])
    database.engine.dispose()

    sign_in(page, KEY)
    page.get_by_role("link", name="Markets").click()
    page.get_by_label("Ticker").select_option(label="All stories")
    expect(page.locator("svg .dashed.warn")).to_have_count(1)
    expect(page.get_by_role("cell", name=MARKUP)).to_be_visible()
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("link", name="Models").click()
    page.get_by_role("link", name="Ponzi").click()
    expect(page.get_by_role("link", name="Ponzi")).to_have_attribute("aria-current", "page")
    for button, version in (("Promote", second), ("Roll back", first)):
        page.get_by_role("button", name=button).click()
        expect(page.get_by_role("row").filter(has_text="active")).to_contain_text(version)
    wait_for(lambda: in_process.call("ponzi/score", {"bytecode": "0x00"})["model"]["version"] == first, "the rollback")
