import pytest

from tests.support.browser import run_browser
from tests.support.waiting import DEADLINE


@pytest.fixture(scope="module")
def browser():
    with run_browser() as browser:
        yield browser


@pytest.fixture
def page(browser, request):
    """It fails the test if it throws, breaks its policy or asks any other server for anything."""
    faults = []

    def note_request(request):
        if not request.url.startswith(("http://127.0.0.1:", "https://127.0.0.1:")):
            faults.append(request.url)

    with browser.new_context(ignore_https_errors=True, **getattr(request, "param", {})) as context:
        context.set_default_timeout(1000 * DEADLINE)
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda said: "Security Policy" in said.text and faults.append(said.text))
        page.on("request", note_request)
        yield page
    assert faults == []
