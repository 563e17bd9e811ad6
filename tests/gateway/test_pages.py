"""Signing in, Try it, Markets, and what holds for every page, in Chromium."""

from playwright.sync_api import expect

from fourtell_sentiment.adaptation.log import AdaptationEvent, AdaptationLog
from harness.processes import KEY
from harness.samples import BAD_NEWS, GOOD_NEWS
from tests.gateway.site import MARKUP
from tests.support.web import serving


def test_a_wrong_key_is_refused_and_signing_out_forgets_the_right_one(new_page):
    page = new_page()
    page.goto("/")
    page.get_by_label("Key").fill("ft_wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("not known")
    page.get_by_label("Key").fill(KEY)
    page.keyboard.press("Enter")
    expect(page.get_by_role("link", name="API")).to_have_attribute("href", "../docs")
    page.get_by_role("button", name="Sign out").click()
    page.reload()
    expect(page.get_by_label("Key")).to_be_focused()


def test_a_double_click_scores_once_and_a_new_example_clears_the_answer(console, team):
    page = console(team.key, "try")
    with page.expect_response("**/card/score"):
        page.get_by_role("button", name="Score").click()
    expect(page.get_by_text("chance of fraud")).to_be_visible()
    # The second click of a double click, which came after a quick answer.
    page.get_by_role("button", name="Score").dispatch_event("click", {"detail": 2})
    page.get_by_role("button", name="Large, online").click()
    expect(page.get_by_text("chance of fraud")).to_be_hidden()
    page.get_by_role("button", name="Score").dblclick()
    expect(page.get_by_text("chance of fraud")).to_be_visible()
    assert len(team.call("card/list-decisions")["decisions"]) == 2


def test_the_money_flow_shows_who_lost(console, team):
    page = console(team.key, "try/ponzi")
    with page.expect_response("**/ponzi/score") as scored:
        page.get_by_role("button", name="Score").click()
    payments = scored.value.json()["evidence"]["payments"]
    never_paid = {each["payer"] for each in payments} - {each["payee"] for each in payments}
    assert never_paid
    for investor in never_paid:
        expect(page.locator(".flow > div > span", has_text=f"{investor} paid")).to_contain_text("got 0")
    assert page.locator(".flow .bar.bad").count() >= len(never_paid)


def test_marks_follow_offsets_through_emoji_curly_quotes_and_repeats(console, team):
    text = f"😂😂 “Great” news: great, great 🚀 {MARKUP}"
    places = [(text.rindex("great"), 5, 0.4), (text.index("Great"), 5, -0.3), *[(text.index("🚀"), 1, 0.05)] * 2]
    words = [{"start": start, "end": start + length, "effect": effect} for start, length, effect in places]
    page = console(team.key, "try/sarcasm")
    # The words are set here, so that the test does not depend on which ones a model picks.
    page.route("**/sarcasm/score", lambda route: route.fulfill(json=route.fetch().json() | {"words": words}))
    page.get_by_label("Text").fill(text)
    page.get_by_role("button", name="Score").click()
    expect(page.locator(".words mark")).to_have_text(["Great", "great", "🚀"])
    assert page.locator(".words mark").nth(1).evaluate("(mark) => mark.previousSibling.data") == "” news: great, "
    expect(page.locator(".words")).to_have_text(text)
    expect(page.locator(".legend")).to_contain_text("more sarcastic")
    assert page.locator("main img").count() == 0


def test_markets_shows_the_stories_behind_a_point_and_keeps_its_state_in_the_url(console, team, site):
    stories = [
        {"title": f"{GOOD_NEWS} {MARKUP}", "time": "2024-03-04T12:00:00Z", "url": "javascript:alert(1)"},
        {"title": BAD_NEWS, "time": "2024-03-09T12:00:00Z", "url": "https://wire.example/2"},
    ]
    team.call("sentiment/ingest", {"items": [story | {"ticker": "ACME", "source": "Wire"} for story in stories]})
    AdaptationLog(site.database, team.namespace).save({}, [AdaptationEvent("alarm", MARKUP)])
    page = console(team.key, "markets")
    expect(page.get_by_text("There is no story in this range")).to_be_visible()
    expect(page.get_by_role("cell", name=MARKUP)).to_be_visible()
    page.get_by_label("From").fill("2024-03-04")
    page.get_by_label("To", exact=True).fill("2024-03-09")
    behind = page.get_by_role("region", name="Stories")
    expect(behind).to_contain_text(BAD_NEWS)
    expect(behind.get_by_role("link", name="Wire")).to_have_attribute("href", "https://wire.example/2")

    # Once it has been asked for, the next chart to appear is that of the chosen model.
    with page.expect_request(lambda sent: "get-index" in sent.url and sent.post_data_json["model_version"]):
        page.get_by_label("Model").select_option(index=1)
    page.locator(".u-over").click(position={"x": 20, "y": 50})
    expect(behind).to_contain_text(GOOD_NEWS)
    version = page.get_by_label("Model").input_value()
    with page.expect_request("**/get-index") as asked:
        page.reload()
    assert asked.value.post_data_json["model_version"] == version != ""
    expect(behind).to_contain_text(f"{GOOD_NEWS} {MARKUP}")
    assert behind.get_by_role("link", name="Wire").count() == page.locator("main img").count() == 0


def test_another_site_cannot_act_for_a_signed_in_user(console, site):
    page, before = console(KEY, "try"), site.admin.call("card/get-policy")["version"]
    other_site = f"""<iframe src="{site.url}/console/"></iframe><form method=post enctype=text/plain
        action="{site.url}/v1/card/set-policy"><input name='{{"policy": {{"rules": []}}, "x": "' value='"}}'></form>"""
    with serving(lambda request: (200, {"content-type": "text/html"}, other_site.encode())) as url:
        (other_tab := page.context.new_page()).goto(url)
        assert other_tab.frames[1].locator("header").count() == 0
        with other_tab.expect_response(f"{site.url}/v1/card/set-policy") as posted:
            other_tab.evaluate("document.forms[0].submit()")
    assert posted.value.status == 401 and page.context.cookies() == []
    assert site.admin.call("card/get-policy")["version"] == before
