"""report.html, in Chromium."""

from playwright.sync_api import expect

ALL_LOADED = "[...document.images].filter(i => i.checkVisibility()).every(i => i.naturalWidth)"
FITS = "document.documentElement.scrollWidth <= innerWidth"


def test_the_report_opens_offline_and_shows_names_as_text(page, audited):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((audited.run.folder / "report.html").as_uri())
    assert len([url for url in requests if not url.startswith("data:")]) == 1
    expect(page.locator("script")).to_have_count(0)
    assert set(page.locator("#suspects .given").all_inner_texts()) == set(audited.run.classes)
    assert set(page.locator("#suspects small").all_inner_texts()) == set(audited.misplaced)
    for part, pictures in (
        ("suspects", 12),
        ("losses", 1),
        ("map", 1),
        ("training", 1),
        ("duplicates", 4),
    ):
        expect(page.locator(f"#{part} img")).to_have_count(pictures)
    rows = set(page.locator("#classes tbody th").all_inner_texts())
    assert rows == {*audited.run.classes, "train", "val"}
    expect(page.locator("#confusions td", has_text="3")).to_have_count(4)
    page.keyboard.press("End")
    expect(page.locator("#unusable")).to_be_in_viewport()
    assert page.evaluate(ALL_LOADED)
    page.set_viewport_size({"width": 375, "height": 700})
    assert page.evaluate(FITS)


def test_the_reports_totals_add_up_and_it_says_what_to_do(page, audited):
    page.goto((audited.run.folder / "report.html").as_uri())
    totals = [int(word) for word in page.inner_text("#totals").split() if word.isdecimal()]
    assert sum(totals) == len(audited.run.report)
    expect(page.locator(".figures")).to_contain_text("2spare copies, 1 of them leaks")
    expect(page.locator("#duplicates .given")).to_have_text("leak")
    expect(page.locator("#next")).to_contain_text("nlclean apply --auto")
