"""Real Chromium, driven by Playwright."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from .programs import require
from .waiting import DEADLINE

NAMES = "chromium", "chromium-browser", "google-chrome"
QUIET = ["--disable-gpu", "--disable-quic", "--no-proxy-server"]

expect.set_options(timeout=1000 * DEADLINE)


@contextmanager
def run_browser():
    program = next(filter(None, map(shutil.which, NAMES)), None)
    require(program, "Chromium")
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=program, args=QUIET) as browser,
    ):
        yield browser


def sign_in(page, daemon, place=""):
    code = daemon.post("/v1/sign-in/code").json()["code"]
    page.goto(f"{daemon.discovery['url']}/#code={code}")
    expect(page.get_by_role("heading", name="Overview")).to_be_visible()
    return visit(page, place)


def visit(page, place):
    page.evaluate("place => location.hash = `#/${place}`", place)
    return page
