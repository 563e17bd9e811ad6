from contextlib import ExitStack

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.gateway.site import running_site
from tests.support.tools import program

expect.set_options(timeout=30_000)


@pytest.fixture(scope="package")
def site(tmp_path_factory, postgres):
    with running_site(tmp_path_factory.mktemp("site"), postgres.new_database()) as running:
        yield running


@pytest.fixture
def team(site, request):
    """A namespace of the test's own."""
    return site.team(request.node.originalname[-60:])


@pytest.fixture(scope="package")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"))


@pytest.fixture
def new_page(browser, site):
    """Opens a tab in a browser of its own. A script error, a blocked resource or a call to another host fails."""
    errors = []
    with ExitStack() as contexts:

        def open_tab():
            page = contexts.enter_context(browser.new_context(base_url=site.url)).new_page()
            page.on("pageerror", lambda error: errors.append(error.stack))
            page.on("console", lambda line: "Content Security Policy" in line.text and errors.append(line.text))
            page.on("request", lambda request: "//127.0.0.1:" in request.url or errors.append(request.url))
            return page

        yield open_tab
    assert errors == []


@pytest.fixture
def console(new_page):
    """Opens a page of the console, signed in with a key. Without `polls` it makes no call on a timer."""

    def sign_in(key, path, polls=True):
        page = new_page()
        if not polls:
            page.add_init_script("Object.defineProperty(document, 'hidden', { value: true })")
        page.goto(f"/console/#/{path}")
        page.get_by_label("Key").fill(key)
        page.keyboard.press("Enter")
        expect(page.get_by_role("button", name="Sign out")).to_be_visible()
        return page

    return sign_in
