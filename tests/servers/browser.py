import asyncio
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

TIMEOUT_MS = 60_000
# Chromium's headless shell is the same engine, at a third of the processor time.
BROWSERS = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
FLAGS = [
    "--disable-gpu",
    "--disable-software-rasterizer",
    "--in-process-gpu",
    "--disable-site-isolation-trials",
    # No page lives long enough to repay the optimising compilers.
    "--js-flags=--no-opt --no-maglev --no-flush-bytecode --single-threaded-gc --min-semi-space-size=32",
]


@pytest.fixture(scope="session")
def _chromium():
    """The browser and Playwright's event loop.

    Playwright leaves its loop marked as running in this thread, where Django would then refuse every query.
    So the mark is set only while a test holds `browser`.
    """
    path = next(filter(None, map(shutil.which, BROWSERS)), None)
    if not path:
        pytest.skip("There is no chromium on PATH.")
    expect.set_options(timeout=TIMEOUT_MS)
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=path, args=FLAGS)
        loop = asyncio.get_running_loop()
        asyncio._set_running_loop(None)
        yield chromium, loop
        asyncio._set_running_loop(loop)
        chromium.close()


@pytest.fixture
def browser(_chromium, monkeypatch):
    chromium, loop = _chromium
    monkeypatch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "true")
    asyncio._set_running_loop(loop)
    try:
        yield chromium
        for context in chromium.contexts:
            context.close()
    finally:
        asyncio._set_running_loop(None)


@pytest.fixture
def new_page(browser):
    """`new_page()` is one more person's browser, with cookies of its own."""

    def make(**options):
        context = browser.new_context(**{"reduced_motion": "reduce"} | options)  # else a busy badge is drawn all along
        context.set_default_timeout(TIMEOUT_MS)
        return context.new_page()

    return make


@pytest.fixture
def page(new_page):
    return new_page()
