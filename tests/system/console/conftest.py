import os

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.system.console.browser import MISSING, find_chromium
from tests.system.console.visitor import Visitor

_PATIENCE_MS = 30_000
_OFF_THE_NETWORK = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-proxy-server",
]


# Not for the session: Playwright keeps an event loop running in this thread, and other tests start their own.
@pytest.fixture(scope="module")
def browser():
    if not (chromium := find_chromium()):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(MISSING)
    expect.set_options(timeout=_PATIENCE_MS)
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=chromium, args=_OFF_THE_NETWORK)
        yield launched
        launched.close()


@pytest.fixture
def visit(browser, api):
    """Opens a page, and afterwards checks that it raised no error, broke no policy and called no other server."""
    visitors = []

    def open_page(address, server=api, locale="en-GB", width=1280, height=800, pictures=True):
        context = browser.new_context(locale=locale, viewport={"width": width, "height": height})
        context.set_default_timeout(_PATIENCE_MS)
        visitors.append(Visitor(context.new_page(), server))
        if not pictures:
            visitors[-1].skip_pictures()
        visitors[-1].page.goto(f"{server.url}/{address}")
        return visitors[-1]

    yield open_page
    for visitor in visitors:
        visitor.page.context.close()
    assert [complaint for visitor in visitors for complaint in visitor.complaints] == []
