import os
import shutil

import pytest
from playwright.sync_api import sync_playwright


@pytest.fixture(scope="module")
def browser():
    program = (
        os.environ.get("NLCLEAN_CHROMIUM")
        or shutil.which("chromium")
        or shutil.which("google-chrome")
    )
    if not program and not os.environ.get("NLCLEAN_REQUIRE_BROWSER"):
        pytest.skip("needs chromium on PATH, or in NLCLEAN_CHROMIUM")
    with sync_playwright() as playwright:
        # With no GPU, Chromium would otherwise imitate one, which is slow.
        yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu"])


@pytest.fixture(scope="module")
def window(browser):
    """A new window costs seconds. Tests stay apart, since each server has a port of its own."""
    window = browser.new_context(viewport={"width": 1280, "height": 720})
    window.new_page()  # The window would close with its last tab.
    return window


@pytest.fixture
def page(window):
    page, errors = window.new_page(), []
    page.on("pageerror", lambda error: errors.append(error))
    yield page
    page.close()
    assert not errors
