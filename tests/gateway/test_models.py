"""The Models page, in Chromium."""

import json
import shutil

import sqlalchemy as sa
from playwright.sync_api import expect

from fourtell.registry.archives import bundles, store_bundle
from fourtell.registry.history import promote
from fourtell_cli.signals import bundle_for
from harness.processes import KEY, wait_for
from harness.samples import payment


def versions_that_answer(site):
    return {site.admin.call("card/score", payment())["model"]["version"] for _ in range(4)}


def test_the_page_agrees_with_real_replies_after_one_replica_fails_to_load_a_model(console, site, variant):
    starter, candidate = bundle_for("card").version, variant("card")
    page = console(KEY, "models/card")
    serving = page.get_by_role("region", name="Serving now")
    expect(serving.locator(".row")).to_have_text([f"{starter}on 2 replicas"])
    expect(page.get_by_role("region", name="Versions")).to_contain_text(starter)
    expect(page.get_by_role("button", name="Roll back")).to_have_count(0)

    # The first replica has a copy of the candidate, and the one in the store, which the second needs, is damaged.
    store_bundle(site.database, candidate)
    shutil.copytree(candidate.path, site.card_homes[0] / "models" / f"card_{candidate.version}")
    with site.database.writing() as connection:
        connection.execute(sa.update(bundles).filter_by(version=candidate.version).values(archive=b"rot"))
    promote(site.database, "card", candidate.version, starter, "someone")
    wait_for(lambda: versions_that_answer(site) == {starter, candidate.version}, "one replica to switch")
    expect(serving.locator(".row")).to_have_count(2)
    # The replicas take turns, and the one that cannot load the model answers too.
    assert {site.admin.call("card/get-quality", {})["version"] for _ in range(4)} == {candidate.version}
    for viewer in (page, console(site.admin.new_key("reader", "read"), "models/card")):
        for version in (starter, candidate.version):
            expect(viewer.locator(".row", has_text=f"{version}on 1 replica")).to_be_visible()
        expect(viewer.get_by_text("not every replica serves it")).to_be_visible()

    page.get_by_role("button", name=f"Roll back to {starter}").click()
    dialog = page.get_by_role("dialog", name=f"Roll back from {candidate.version} to {starter}")
    dialog.get_by_role("button", name="Roll back").click()
    dialog.get_by_text("is now the active model").wait_for()
    dialog.get_by_role("button", name="Close").click()
    expect(serving.locator(".row")).to_have_text([f"{starter}on 2 replicas"])
    assert versions_that_answer(site) == {starter}
    expect(page.get_by_role("button", name="Roll back")).to_have_count(0)


def test_a_promotion_without_evidence_says_so_and_a_refusal_shows_its_figures(console, site, variant):
    starter, alike, worse = bundle_for("sarcasm").version, variant("sarcasm", 0.01), variant("sarcasm", 0, reverse=True)
    # As an imported model has no profile of its training data.
    manifest = alike.path / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"profile": {}}))
    alike = bundle_for("sarcasm", alike.path)
    for bundle in (alike, worse):
        store_bundle(site.database, bundle)
    page = console(KEY, "models/sarcasm")
    expect(page.get_by_text("Drift needs 100 decisions")).to_be_visible()

    def promote_in_dialog(version, active):
        page.get_by_role("row").filter(has_text=version).get_by_role("button", name="Promote").click()
        dialog = page.get_by_role("dialog", name=f"Promote {version} in place of {active}")
        dialog.get_by_role("button", name="Promote").click()
        return dialog

    dialog = promote_in_dialog(alike.version, starter)
    expect(dialog).to_contain_text("promoted without evidence")
    dialog.get_by_role("button", name="Close").click()
    expect(page.get_by_role("button", name=f"Roll back to {starter}")).to_be_visible()
    expect(page.get_by_role("region", name="Drift")).to_contain_text("imported rather than trained here")

    forms = {"Oh great, outage number {} this week. Just what I needed.": True, "It arrived after {} days.": False}
    texts = {form.format(number): sarcastic for number in range(2, 22) for form, sarcastic in forms.items()}
    results = site.admin.call("sarcasm/score-batch", {"items": [{"text": text} for text in texts]})["results"]
    labels = [
        {"decision_id": result["decision_id"], "sarcastic": sarcastic}
        for result, sarcastic in zip(results, texts.values(), strict=True)
    ]
    site.admin.call("sarcasm/label", {"items": labels})
    dialog = promote_in_dialog(worse.version, alike.version)
    expect(dialog.get_by_role("alert")).to_contain_text("measurably worse")
    measure = site.admin.call("sarcasm/compare-models", {"version": worse.version})["measures"][0]
    interval = f"{measure['difference_low']:.3f} to {measure['difference_high']:.3f}".replace("-", "\N{MINUS SIGN}")
    expect(dialog.get_by_role("cell", name=interval)).to_be_visible()
    expect(dialog.get_by_role("alert")).to_be_in_viewport()
    expect(dialog.get_by_role("button", name="Promote anyway")).to_be_visible()
