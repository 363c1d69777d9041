"""Both pages, in Chromium."""

import http.client
import os
import shutil
from urllib.parse import urlsplit

import pytest
from making import nlclean, reviewing
from playwright.sync_api import expect, sync_playwright

import cleanlab_cs

ALL_LOADED = "[...document.images].filter(i => i.checkVisibility()).every(i => i.naturalWidth)"
FITS = "document.documentElement.scrollWidth <= innerWidth"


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
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def page(browser):
    page, errors = browser.new_page(), []
    page.on("pageerror", lambda error: errors.append(error))
    yield page
    page.close()
    assert not errors


def until(page, condition):
    page.wait_for_function(f"() => {condition}")


def applied(run):
    done = cleanlab_cs.apply(run=run, out=run.folder.parent / "fixed.csv")
    return dict(zip(done.changes["path"], done.changes["new_label"], strict=True)), done.confirmed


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


def test_the_heat_map_comes_on_request(page, run):
    with reviewing(run.folder) as (_, url):
        page.goto(url)
        expect(page.locator("#given")).to_have_text(run.report["given_label"][0])
        page.keyboard.press("h")
        names = run.report.loc[0, ["given_label", "predicted_label"]]
        captions = [f"Evidence for {name}" for name in names]
        expect(page.locator("#heat figcaption")).to_have_text(captions, timeout=90_000)
        page.keyboard.press("s")
        expect(page.locator("#heat")).to_be_hidden()
        expect(page.locator("#picture")).to_be_visible()


def test_every_key_through_a_crash_to_the_corrected_dataset(page, run):
    paths, given, suggested = (
        run.report[name] for name in ("path", "given_label", "predicted_label")
    )

    def shows(row):
        expect(page.locator("#path")).to_have_text(f"{paths[row]} (train)")

    with reviewing(run.folder) as (server, url):
        page.goto(url)
        shows(0)
        expect(page.locator("#given")).to_have_text(given[0])
        expect(page.locator("#progress")).to_contain_text("About 12 errors remain")
        expect(page.locator(".near img")).to_have_count(8)
        until(page, ALL_LOADED)
        page.keyboard.type("akdsd")
        shows(5)
        page.keyboard.press("u")
        shows(4)
        page.keyboard.type("cRAR")
        page.keyboard.press("Enter")
        shows(5)
        server.kill()
        server.wait()
        page.keyboard.press("a")
        expect(page.locator("#problem")).to_contain_text("Not saved")
        shows(5)
    with reviewing(run.folder) as (_, url):
        page.set_viewport_size({"width": 375, "height": 700})
        page.goto(url)
        shows(5)
        expect(page.locator("#progress")).to_contain_text("8 flags left · 4 decided")
        assert page.evaluate(FITS)
    assert applied(run) == ({paths[0]: suggested[0], paths[2]: "", paths[4]: "rare"}, 1)


def test_the_grid_accepts_all_but_those_kept(page, run):
    group = run.report.query("is_label_issue and given_label == '<script>'")["path"].tolist()
    with reviewing(run.folder) as (_, url):
        page.goto(url)
        expect(page.locator("#single")).to_be_visible()
        page.keyboard.press("g")
        page.select_option("#confusion", label="<script> → é + #1 (3)")
        expect(page.locator("#grid-help")).to_contain_text(
            "Labelled <script>, but they look like é + #1"
        )
        page.keyboard.press("ArrowRight")
        page.keyboard.type("ka")
        expect(page.locator("#progress")).to_contain_text("3 decided")
    assert applied(run) == ({group[0]: "é + #1", group[2]: "é + #1"}, 1)


def test_filters(page, run):
    with reviewing(run.folder) as (_, url):
        page.goto(url)
        page.select_option("#class", label="a&b")
        page.select_option("#split", "val")
        expect(page.locator("#path")).to_contain_text("val/a&b/")
        page.select_option("#kind", "leak")
        expect(page.locator("#done")).to_be_visible()
        page.select_option("#class", "")
        expect(page.locator("#path")).to_contain_text("val/007/leak.png")
        expect(page.locator("#copies")).to_contain_text("train/007/007 10.png")


def test_the_server_answers_only_its_own_page_about_its_own_images(run):
    with reviewing(run.folder) as (_, url):
        address = urlsplit(url)

        def status(path, body=None, **headers):
            connection = http.client.HTTPConnection(address.netloc)
            connection.request(
                "POST" if body else "GET",
                path,
                body,
                {"Content-Type": "application/json"} | headers,
            )
            return connection.getresponse().status

        drop = '[{"row": 0, "action": "drop"}]'
        assert address.hostname == "127.0.0.1"
        assert status("/image/large/0") == 200
        for path in (
            "/image/large/99999",
            "/image/large/-1",
            "/image/large/../../summary.json",
            "/../server.py",
            "/%2e%2e/server.py",
        ):
            assert status(path) == 404
        assert status("/api/decide?run=another", drop) == 409
        assert status("/api/overview", Host="other.example") == 400
        assert status("/api/decide", drop, Origin="http://other.example") == 403
        assert status("/api/decide", drop, **{"Content-Type": "text/plain"}) == 415
        assert status("/api/decide", '[{"row": 0, "action": "label", "label": 99}]') == 400
        assert not (run.folder / "decisions.jsonl").exists()
        second = nlclean(
            "review",
            "--run",
            run.folder,
            "--no-browser",
            env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"},
        )
        assert "already open" in second.stderr
        assert " torch\n" not in second.stderr
