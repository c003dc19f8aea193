import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.servers import toy_server
from tests.toys import toy_regions
from unicap.model.bundle.folder import save_bundle

LOOPBACK_ONLY = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"]


@pytest.fixture(scope="package")
def browser():
    path = shutil.which("chromium")
    if path is None:
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop("needs chromium on PATH: apt-get install --no-install-recommends chromium fonts-dejavu-core")
    expect.set_options(timeout=30_000)
    # Not for the session: Playwright keeps an event loop running in this thread, which breaks asyncio.run.
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=LOOPBACK_ONLY)
        yield browser
        browser.close()


@pytest.fixture(scope="package")
def context(browser):
    """A context for each test would double their time."""
    context = browser.new_context(permissions=["clipboard-read", "clipboard-write"])
    context.new_page()  # It stays open, to clear the storage between tests.
    return context


@pytest.fixture
def new_tab(context):
    """Opens tabs on one empty storage. An uncaught error or a breach of the content policy fails the test."""
    tabs, faults = [], []

    def open_tab():
        tabs.append(tab := context.new_page())
        tab.on("pageerror", lambda error: faults.append(error))
        tab.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
        return tab

    yield open_tab
    origins = {tab.evaluate("location.origin") for tab in tabs if not tab.is_closed()}
    for tab in tabs:
        tab.close()
    for origin in origins:
        storage = {"origin": origin, "storageTypes": "indexeddb"}
        context.new_cdp_session(context.pages[0]).send("Storage.clearDataForOrigin", storage)
    assert not faults


@pytest.fixture
def page(new_tab):
    return new_tab()


@pytest.fixture(scope="package")
def running(tmp_path_factory):
    save_bundle(toy_regions(), regions := tmp_path_factory.mktemp("page") / "regions")
    with toy_server(max_image_bytes=100_000, regions_model=regions) as running:
        yield running
