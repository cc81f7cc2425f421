from contextlib import ExitStack

import pytest

from tests.web.site import PASSWORD, Site, launched


@pytest.fixture(scope="package")
def site():
    """Tests keep apart by using their own users, problems and contests."""
    with Site(real=True, trusted_proxies=["127.0.0.8/31"]) as site:
        yield site


@pytest.fixture(scope="module")
def browser(request):
    """Chromium, unless a test asks for another by name."""
    with launched(getattr(request, "param", "chromium")) as browser:
        yield browser


@pytest.fixture
def own(browser):
    """Makes a name that the same test does not use in the other browser."""
    return lambda name: f"{name}-{browser.browser_type.name[:2]}"


@pytest.fixture
def visit(browser):
    """Opens a page in a profile of its own. A script error or a breach of the policy fails the test."""
    faults = []

    def open(site, path, user=None, role="contestant", url=None, **options):
        context = opened.enter_context(browser.new_context(**options))
        context.set_default_timeout(40_000)
        page, url = context.new_page(), url or site.url
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda said: "Content Security Policy" in said.text and faults.append(said.text))
        page.on(
            "request", lambda request: request.url.startswith((url, "data:")) or faults.append(request.url)
        )
        page.on("dialog", lambda asked: (page.asked.append(asked.message), asked.accept()))
        page.asked = []
        page.goto(url + path)
        if user:
            site.password(user, role)
            page.get_by_label("User name").fill(user)
            page.get_by_label("Password").fill(PASSWORD)
            page.keyboard.press("Enter")
            page.get_by_role("button", name="Log out", include_hidden=True).wait_for(state="attached")
            page.wait_for_load_state()
        return page

    with ExitStack() as opened:
        yield open
    assert not faults
