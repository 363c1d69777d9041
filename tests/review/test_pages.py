"""The review page, in Chromium."""

import re
import shlex
import threading
from contextlib import contextmanager

import crafted
import pytest
from crafted import row_of
from making import reviewing
from playwright.sync_api import expect
from werkzeug.serving import make_server

import cleanlab_cs
from cleanlab_cs.cleaning.answers.journal import Journal
from cleanlab_cs.review.server import create_app
from cleanlab_cs.review.session import ReviewSession

FITS = "document.documentElement.scrollWidth <= innerWidth"
SEEN = """() => [...document.querySelectorAll("main img.asked")]
  .every((image) => performance.now() - image.shownAt > (image.id ? 130 : 410))
  && !document.querySelector("main")?.textContent.includes("Loading")
  && !document.querySelector("#status")?.textContent.includes("Saving")"""
POLLING = 30  # milliseconds. By default Playwright asks on every frame, and so has each drawn.
ROWS = [
    ("cat/wrong0_a.png", "cat", "train"),
    ("cat/wrong0_b.png", "cat", "test"),
    *[(f"cat/wrong{n}_.png", "cat", "train") for n in range(1, 5)],
    ("cat/three_edited.png", "cat", "train"),
    ("cat/three_a.png", "cat", "train"),
    ("cat/three_b.png", "cat", "train"),
    *[(f"dog/junk{n}_.png", "dog", "train") for n in range(3)],
    *[(f"dog/dark{n}_.png", "dog", "train") for n in range(2)],
]


@contextmanager
def serving(run):
    server = make_server("127.0.0.1", 0, create_app(ReviewSession(run), None), threaded=True)
    threading.Thread(target=server.serve_forever, args=(0.02,)).start()
    try:
        yield f"http://127.0.0.1:{server.server_port}/"
    finally:
        server.shutdown()


def made(folder, rows, **options):
    return crafted.audit(crafted.dataset(folder, rows, **options), folder / "crafted")


@pytest.fixture
def dirty(crafted_run):
    return crafted_run("pages", ROWS)


@pytest.fixture
def visit(page, dirty):
    with serving(dirty) as url:

        def visit(screen, tab=page):
            tab.goto("about:blank")
            tab.goto(f"{url}#screen={screen}")
            tab.wait_for_selector("main")
            tab.wait_for_function(SEEN, polling=POLLING)

        yield visit


def press(page, *keys):
    """As a person does: each key once the pictures have been seen."""
    page.wait_for_selector("main")  # after a reload
    # Keys are ignored during an undo or a redo, which the status line does not show.
    state = page.evaluate_handle("import('/state.js').then((module) => module.state)")
    ready = f"(state) => !state.saving && ({SEEN})()"
    for key in keys:
        page.wait_for_function(ready, arg=state, polling=POLLING)
        page.keyboard.press(key)
    page.wait_for_function(ready, arg=state, polling=POLLING)


def said(run):
    entries = Journal(run.folder / "decisions.jsonl").standing()
    return [
        (entry["path"].split("/")[-1][:-4], entry["label"] or entry["action"]) for entry in entries
    ]


def shows(page, name):
    expect(page.locator("#path")).to_contain_text(name)


def applied(run):
    done = cleanlab_cs.apply(run=run, out=run.folder.parent / "fixed.csv")
    return dict(zip(done.changes["path"], done.changes["new_label"], strict=True)), done.confirmed


def test_every_key_through_a_crash_to_the_corrected_dataset(page, run):
    def current():
        return page.inner_text("#path").removesuffix(" (train)")

    suggested = run.report.set_index("path")["predicted_label"]
    with reviewing(run.folder) as (server, url):
        page.goto(url)
        expect(page.locator("#progress")).to_contain_text("About 12 wrong labels left")
        page.click("#card-labels")
        expect(page.locator("#given")).to_have_text(run.report["given_label"][0])
        expect(page.locator(".near img")).to_have_count(8)
        press(page, "h")
        captions = [
            f"Evidence for {run.report[name][0]}" for name in ("given_label", "predicted_label")
        ]
        expect(page.locator("#heat figcaption")).to_have_text(captions)
        expect(page.locator("#heat img.loaded")).to_have_count(2, timeout=90_000)
        paths = []
        for key in "akdsd":
            paths.append(current())
            press(page, key)
        expect(page.locator("#heat")).to_be_hidden()
        press(page, "u")
        shows(page, paths[4])
        press(page, "c")
        page.keyboard.type("RAR")
        press(page, "Enter")
        waiting = current()
        server.kill()
        server.wait()
        page.keyboard.press("a")
        expect(page.locator("#status")).to_contain_text("The server has stopped")
        expect(page.locator("#status")).to_be_in_viewport()
        shows(page, waiting)
    with reviewing(run.folder) as (_, again):
        assert again == url
        expect(page.locator("#status")).to_be_empty()
        expect(page.locator("#to-labels span")).to_have_text("8")
        page.set_viewport_size({"width": 375, "height": 700})
        assert page.evaluate(FITS)
    assert applied(run) == ({paths[0]: suggested[paths[0]], paths[2]: "", paths[4]: "rare"}, 1)


def test_the_command_for_the_rest_does_what_its_caption_says(
    page, visit, cli, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    visit("home")
    caption = page.inner_text("p:has(#command-all)")
    relabels, drops, leaves = re.search(
        r"relabels (\d+).*drops (\d+).*leaves (\d+)", caption
    ).groups()
    said = cli(*shlex.split(page.inner_text("#command-all"))[1:]).out
    assert int(drops) > 0
    assert f"Relabelled {relabels} images and dropped {drops}." in said
    assert f"Left {leaves} flagged images" in said


def test_a_relative_of_a_test_image_can_be_dropped(page, tmp_path):
    rows = [(f"cat/frame{n}_.png", "cat", "train" if n else "test") for n in range(3)]
    with serving(run := made(tmp_path, rows)) as url:
        page.goto(url)
        page.click("#card-relatives")
        page.wait_for_selector(".tile")
        press(page, "d", "a")
        expect(page.locator(".tile")).to_have_count(0)
    done = cleanlab_cs.apply(run=run, out=tmp_path / "fixed.csv", auto=True)
    assert (len(done.changes), len(done.needs_review)) == (1, 0)


def test_the_whole_way_ends_in_a_command_that_runs(page, visit, dirty, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    visit("labels")
    press(page, *"aaaaa")
    page.click("#to-copies")  # labels came first, and the groups are all still here
    expect(page.locator("#group-help")).to_contain_text("They leak across splits")
    press(page, "a")
    expect(page.locator("#files mark")).to_have_text(["keep", "spare", "spare"])
    press(page, "ArrowRight", "a")
    for screen in ("off-topic", "defects"):
        page.click(f"#to-{screen}")
        press(page, "k", "a")
    page.click("#to-home")
    expect(page.locator(".questions b")).to_have_text(["0"] * 4)
    assert cli(*shlex.split(page.inner_text("#command"))[1:]).status == 0
    kept = {
        f"{f.parent.name}/{f.stem}"
        for f in tmp_path.glob("clean/*/*/*")
        if f.stem[:3] != f.parent.name
    }
    wrong = {f"dog/wrong{n}_" for n in range(1, 5)}
    assert kept == {"dog/wrong0_b", *wrong, "cat/three_b", "dog/junk0_", "dog/dark0_"}


def test_a_class_that_the_model_does_not_believe_is_never_the_main_button(page, visit, dirty):
    visit("labels&given=1")
    expect(page.locator("button.main")).to_contain_text("Keep")
    press(page, "a")
    visit("copies")
    press(page, "a")
    assert said(dirty) == [("wrong0_b", "keep-copy"), ("wrong0_a", "spare")]


def test_a_settled_group_leaves_and_dropping_the_last_copy_asks(page, visit, dirty):
    visit("copies")
    press(page, "a", "p")
    page.click("#yes")
    expect(page.locator("#done")).to_have_text("Nothing is left here.")
    visit("copies")
    expect(page.locator("#done")).to_have_text("Nothing is left here.")
    visit("labels")
    shows(page, "wrong0_b")
    press(page, "d")
    expect(page.locator("#confirm")).to_contain_text("last copy")
    assert ("wrong0_b", "drop") not in said(dirty)
    page.click("#yes")
    shows(page, "wrong1")
    assert said(dirty)[-1] == ("wrong0_b", "drop")


def test_one_decision_is_changed_alone_and_undo_has_a_redo(page, visit, dirty):
    visit("labels")
    press(page, *"aaa", "u", "u", "r")
    assert said(dirty) == [("wrong0_a", "dog"), ("wrong1_", "dog")]
    page.click("#to-history")
    page.locator("#history-search").press_sequentially("wrong0 dog")
    expect(page.locator("#history li")).to_have_count(1)
    page.click("#history li >> text=Off topic")
    expect(page.locator("#history li")).to_have_count(0)
    assert said(dirty) == [("wrong1_", "dog"), ("wrong0_a", "off-topic")]


def test_nothing_is_decided_before_it_has_been_shown(page, visit, dirty):
    visit("labels")
    page.dblclick("#accept", delay=250)
    shows(page, "wrong1")
    press(page)
    held = []
    page.route("**/api/decide*", lambda route: held.append(route))
    page.keyboard.type("ddd", delay=150)
    held[0].continue_()
    shows(page, "wrong2")
    page.unroute("**/api/decide*")
    press(page)
    page.focus("#accept")
    for _ in range(4):  # a held key
        page.keyboard.down("Enter")
        page.wait_for_timeout(200)
    assert (len(held), [answer for _, answer in said(dirty)]) == (1, ["dog", "drop", "dog"])


def test_a_slow_picture_and_a_missing_file(page, visit, dirty):
    held, slow = [], f"**/image/large/{row_of(dirty, 'wrong1_.png')}?*"
    dirty.image(row_of(dirty, "wrong2_.png")).unlink()
    page.route(slow, lambda route: held.append(route))
    visit("labels")
    page.keyboard.press("a")
    shows(page, "wrong1")
    assert page.evaluate("document.getElementById('picture').naturalWidth") == 0
    page.wait_for_timeout(200)
    page.keyboard.press("a")
    assert len(said(dirty)) == 1
    page.unroute(slow)
    press(page, "a")
    expect(page.locator("#suspect .unreadable")).to_contain_text("no such file")
    expect(page.locator("#accept")).to_be_disabled()


def test_two_tabs(page, window, visit, dirty):
    other = window.new_page()
    other.route("**/api/version*", lambda route: route.fulfill(json={"version": 0}))
    visit("labels")
    visit("labels", other)
    press(page, "a")
    press(other, "k")
    expect(other.locator("#status")).to_contain_text("Not saved: another tab")
    shows(other, "wrong1")
    press(other, "u")
    expect(other.locator("#status")).to_have_text("Nothing to undo")
    press(other, "k")
    shows(page, "wrong2")  # it has caught up
    press(page, "u")
    assert said(dirty) == [("wrong1_", "cat")]
    other.close()


def test_typing_is_typing_and_keys_work_on_any_layout(page, visit, dirty):
    visit("labels")
    page.click("#class")
    page.keyboard.type("leak out")
    press(page, "Escape")
    assert said(dirty) == []
    page.dispatch_event("body", "keydown", {"key": "ф", "code": "KeyA", "bubbles": True})
    shows(page, "wrong1")
    press(page, "k")
    assert said(dirty) == [("wrong0_a", "dog"), ("wrong1_", "cat")]


def test_the_chooser_with_300_classes_in_a_run_with_no_flags(page, tmp_path):
    run = made(tmp_path, [], classes=["Shih-Tzu", "été", *(f"kind {n} x" for n in range(298))])
    with serving(run) as url:
        page.goto(url)
        expect(page.locator("#home")).to_contain_text("nothing to apply")
        page.click("#to-labels")
        expect(page.locator("#toggle")).to_be_disabled()
        press(page, "g", "a", "c", "Enter")
        expect(page.locator("#matches button")).to_have_count(300)
        page.click("#cancel")
        for typed in ("shih tzu", "ETE"):
            press(page, "c")
            page.keyboard.type(typed)
            press(page, "Enter")
    assert [answer for _, answer in said(run)] == ["Shih-Tzu", "été"]


def test_any_picture_enlarges_to_the_original(page, visit, dirty):
    crafted.save(crafted.picture(0, 0, 1500), dirty.image(row_of(dirty, "wrong0_a.png")))
    visit("labels")
    page.click("#picture")
    page.wait_for_function("() => document.querySelector('#zoom img').naturalWidth === 1500")
    press(page, "Escape")
    page.click(".near img >> nth=0")
    expect(page.locator("#zoom img")).to_be_visible()
    visit("defects")
    press(page, "z")
    expect(page.locator("#zoom img")).to_be_visible()


def test_a_skipped_flag_comes_back_when_the_flags_end(page, visit):
    visit("labels")
    press(page, "s", *"aaaa")
    shows(page, "wrong0")


def test_the_grid_keeps_its_marks_through_undo_and_goes_on_to_any_open_confusion(page, tmp_path):
    rows = [
        (f"{c}/wrong{c}{n}_.png", c, "train")
        for c, k in (("cat", 26), ("dog", 2))
        for n in range(k)
    ]
    run = made(tmp_path, rows, classes=("cat", "dog", "owl"))
    with serving(run) as url:
        page.goto(f"{url}#screen=confusions&given=1&suggested=2")
        expect(page.locator("#confusion")).to_contain_text("dog → owl")
        press(page, "k", "ArrowRight", "o", "a")
        expect(page.locator(".tile")).to_have_count(24)
        press(page, "u")
        expect(page.locator(".tile mark")).to_have_text(["dog", "off topic"])
        page.set_viewport_size({"width": 1280, "height": 400})
        press(page, "a")
        page.locator(".tile").last.scroll_into_view_if_needed()
        press(page, "a")
        expect(page.locator(".tile")).to_have_count(2)
        assert page.evaluate("document.querySelector('main').scrollTop") == 0
        expect(page.locator("#to-labels span")).to_have_text("2")
    assert [answer for _, answer in said(run)] == ["dog", "off-topic", *["owl"] * 24]


def test_the_place_survives_a_reload_and_undo_returns_to_it(page, visit):
    visit("labels")
    page.click("#split")
    page.click("#matches >> text=test")
    shows(page, "wrong0_b")
    page.reload()
    press(page, "k")
    page.click("#to-defects")
    press(page, "u")
    shows(page, "wrong0_b.png (test)")
    expect(page.locator("#split")).to_contain_text("test")


def test_the_layout_stands_still(page, visit):
    visit("labels")
    before = page.locator("#drop").bounding_box()
    press(page, "a")
    assert page.locator("#drop").bounding_box() == before
    assert page.evaluate(
        "(e => e.scrollWidth <= e.clientWidth)(document.querySelector('footer div'))"
    )


def test_more_like_this_leads_to_the_rest_of_the_junk(page, visit, dirty):
    visit("off-topic")
    press(page, "m")
    expect(page.locator(".tile")).to_have_count(24)
    for number in range(3):
        page.locator(".tile").nth(number).click()
    press(page, "a")
    assert sorted(said(dirty)) == [(f"junk{n}_", "off-topic") for n in range(3)]


def test_the_spot_check_states_an_interval(page, tmp_path):
    with serving(made(tmp_path, [(f"cat/more{n}_.png", "cat", "train") for n in range(40)])) as url:
        page.goto(f"{url}#screen=spot")
        expect(page.locator(".tile")).to_have_count(24)
        press(page, "o", "a")
        expect(page.locator("#spot")).to_contain_text("1 of 24 were wrong, so 78.9% to 99.9%")


def test_the_doubts_screen_takes_either_class_and_is_settled_by_a_few_answers(page, tmp_path):
    run = made(tmp_path, [(f"cat/wrong{n}_.png", "cat", "train") for n in (0, *range(7, 37))])
    doubts = run.summary["counts"]["doubts"]
    assert 3 <= doubts < 30
    assert (
        cleanlab_cs.handoff("cvat", run=run, out=tmp_path / "out", kind="doubts").images == doubts
    )
    with serving(run) as url:
        page.goto(url)
        expect(page.locator("#card-doubts b")).to_have_text(str(doubts))
        page.click("#card-doubts")
        expect(page.locator("#evidence")).to_contain_text("Or is it dog")
        press(page, *"aaaaaa")
        expect(page.locator("#verdict")).to_contain_text("settled")
        page.click("#to-home")
        flag = shlex.split(page.locator("#command-again").inner_text())
    assert flag == ["--decisions", str(run.folder.resolve())]
    asked = [entry["path"] for entry in ReviewSession(run).now.entries]
    assert len(asked) == 6
    assert not any("wrong0_" in path for path in asked)
