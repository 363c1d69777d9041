import os
import shutil

import pytest
from browsing import DIRTY, serving
from playwright.sync_api import sync_playwright


@pytest.fixture(scope="module")
def browser():
    firefox = os.environ.get("NLCLEAN_FIREFOX")
    program = (
        os.environ.get("NLCLEAN_CHROMIUM")
        or shutil.which("chromium")
        or shutil.which("google-chrome")
    )
    if not (program or firefox or os.environ.get("NLCLEAN_REQUIRE_BROWSER")):
        pytest.skip("needs chromium on PATH, or in NLCLEAN_CHROMIUM")
    with sync_playwright() as playwright:
        if firefox:
            yield playwright.firefox.launch(channel="moz-firefox", executable_path=firefox)
        else:
            # With no GPU, Chromium would otherwise imitate one, which is slow.
            yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu"])


@pytest.fixture(scope="module")
def window(browser):
    """A new window costs seconds. Tests stay apart, since each server has a port of its own."""
    window = browser.new_context(viewport={"width": 1280, "height": 720})
    window.new_page()  # The window would close with its last tab.
    return window


@pytest.fixture
def new_tab(window):
    tabs, errors = [], []

    def new_tab():
        tabs.append(tab := window.new_page())
        tab.on("pageerror", lambda error: errors.append(error))
        return tab

    yield new_tab
    for tab in tabs:
        tab.close()
    assert not errors


@pytest.fixture
def page(new_tab):
    return new_tab()


@pytest.fixture
def dirty(crafted_run):
    return crafted_run("pages", DIRTY)


@pytest.fixture
def site(dirty):
    with serving(dirty) as site:
        yield site


@pytest.fixture
def visit(page, site):
    return lambda screen, tab=page: site.visit(tab, screen)
