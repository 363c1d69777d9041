"""The review page's Overview, and its screens that show one image at a time."""

import io
import re
import shlex
import threading

import crafted
from browsing import (
    GLANCED,
    applied,
    choose,
    click,
    made,
    press,
    said,
    serving,
    shows,
    tells,
    wait,
)
from crafted import row_of
from making import reviewing
from playwright.sync_api import expect

import cleanlab_cs
from cleanlab_cs.review import views
from cleanlab_cs.review.overview import overview
from cleanlab_cs.review.session import ReviewSession


def test_every_key_through_a_crash_to_the_corrected_dataset(page, run):
    def current():
        return page.inner_text("#path").removesuffix(" (train)")

    suggested = run.report.set_index("path")["predicted_label"]
    with reviewing(run.folder) as (server, url):
        page.goto(url)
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
        choose(page, "RAR")
        waiting = current()
        server.kill()
        server.wait()
        press(page, "a")
        tells(page, "The server has stopped")
        expect(page.locator("#status")).to_be_in_viewport()
        shows(page, waiting)
    with reviewing(run.folder) as (_, again):
        assert again == url
        tells(page, "Not saved")
        expect(page.locator("#to-labels span")).to_have_text("8")
    done = applied(run)
    labels = dict(zip(done.changes["path"], done.changes["new_label"], strict=True))
    assert labels == {paths[0]: suggested[paths[0]], paths[2]: "", paths[4]: "rare"}
    assert done.confirmed == 1


def test_the_overview_leads_with_what_clean_would_do_and_what_needs_review(page, visit, dirty):
    visit("home")
    done = applied(dirty, auto=True)
    expected = [*done.changes["action"].value_counts()[["relabel", "drop"]], len(done.needs_review)]
    assert min(expected) > 0
    outlook = page.inner_text("#outlook")
    figures = re.search(r"relabel (\d+) and drop (\d+).*?(\d+) images need review", outlook, re.S)
    assert list(map(int, figures.groups())) == expected
    # No other figure claims to be what is left.
    assert " left" not in page.inner_text("#home")
    cards = page.locator(".questions b").all_inner_texts()
    click(page, "#start")
    click(page, "#to-home")
    expect(page.locator("#ask")).to_be_checked()
    assert sum(map(int, page.locator(".questions b").all_inner_texts())) < sum(map(int, cards))


def test_the_overview_says_when_answers_make_clean_hold_its_changes_back(tmp_path):
    run = made(tmp_path, [("dog/junk0_.png", "dog", "train")])
    session = ReviewSession(run)
    assert overview(session, False)["held_back"] == ""
    session.decide([{"row": row_of(run, f"dog{n}_.png"), "action": "drop"} for n in range(3)])
    assert "Held back the changes to 1 image" in overview(session, False)["held_back"]


def test_the_flags_end_with_a_stop_and_an_unlikely_class_is_never_the_main_button(
    page, visit, dirty
):
    visit("labels")
    expect(page.locator("#position")).to_have_text("1 of 5.")
    press(page, "s", *"aaaa")
    shows(page, "wrong0")  # A skipped flag comes back when the others are done.
    expect(page.locator("#position")).to_have_text("5 of 5.")
    press(page, "a", "a", "k", "d")
    expect(page.locator("#done")).to_contain_text("That was the last flag.")
    press(page, "n", "a")
    expect(page.locator("button.main")).to_contain_text("Keep")
    assert [answer for _, answer in said(dirty)] == ["dog"] * 5


def test_drop_is_said_to_take_one_file_and_a_class_to_reach_its_copy(page, visit, dirty):
    visit("labels")
    expect(page.locator("#reach")).to_have_text(
        "Its class or topic also holds for 1 copy, but Drop takes this file alone."
    )
    expect(page.locator("#kin figcaption")).to_have_text("Copy · cat · test")
    press(page, "d")
    tells(page, "wrong0_a.png is dropped. 1 copy of it will stay.")
    press(page, "u", "a")
    tells(page, "It also changes 1 copy: 'images/cat/wrong0_b.png is relabelled as dog'.")


def test_nothing_is_decided_before_it_has_been_shown(page, visit, dirty):
    visit("labels")
    wait(page, GLANCED)
    page.click("#accept")
    wait(page, GLANCED)
    page.dispatch_event("#accept", "click", {"detail": 2})  # the second of a slow double click
    wait(page, GLANCED)
    shows(page, "wrong1")
    held = []
    page.route("**/api/decide*", lambda route: held.append(route))
    page.keyboard.type("ddd", delay=150)
    held[0].continue_()
    shows(page, "wrong2")
    page.unroute("**/api/decide*")
    wait(page, GLANCED)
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
    wait(page, GLANCED)
    page.keyboard.press("a")
    shows(page, "wrong1")
    assert page.evaluate("document.getElementById('picture').naturalWidth") == 0
    page.wait_for_timeout(200)
    page.keyboard.press("a")
    assert len(said(dirty)) == 1
    for route in held:
        route.continue_()
    page.unroute(slow)
    press(page, "a")
    expect(page.locator("#suspect .unreadable")).to_contain_text("no such file")
    expect(page.locator("#accept")).to_be_disabled()


def test_typing_is_typing_and_keys_work_on_any_layout(page, visit, dirty):
    visit("labels")
    before = page.locator("#drop").bounding_box()
    page.click("#class")
    page.keyboard.type("leak out")
    press(page, "Escape")
    assert said(dirty) == []
    page.dispatch_event("body", "keydown", {"key": "ф", "code": "KeyA", "bubbles": True})
    shows(page, "wrong1")
    press(page, "k")
    assert said(dirty) == [("wrong0_a", "dog"), ("wrong1_", "cat")]
    assert page.locator("#drop").bounding_box() == before  # The buttons stand still.


def test_any_picture_enlarges_to_the_original(page, visit, dirty):
    crafted.save(crafted.picture(0, 0, 1500), dirty.image(row_of(dirty, "wrong0_a.png")))
    visit("labels")
    page.click("#picture")
    page.wait_for_function("() => document.querySelector('#zoom img').naturalWidth === 1500")
    press(page, "Escape")
    page.click(".near img >> nth=0")
    expect(page.locator("#zoom img")).to_be_visible()


def test_the_place_survives_a_reload_and_undo_returns_to_it(page, visit, dirty):
    visit("labels")
    page.click("#split")
    click(page, "#matches >> text=test")
    press(page, "k")
    page.reload()
    expect(page.locator("#split")).to_contain_text("test")
    click(page, "#to-defects")
    press(page, "u")
    shows(page, "wrong0_b.png (test)")
    expect(page.locator("#split")).to_contain_text("test")
    press(page, "r")
    assert said(dirty) == [("wrong0_b", "cat")]


def test_heat_maps_say_that_they_are_coming_and_have_a_legend(page, dirty):
    drawn, jpeg = threading.Event(), io.BytesIO()
    crafted.picture(0, 0).save(jpeg, "JPEG")
    with serving(dirty, lambda *_: drawn.wait(30) and jpeg.getvalue()) as site:
        site.visit(page, "labels")
        press(page, "h")
        expect(page.locator(".coming:visible")).to_have_count(2)
        expect(page.locator("#legend")).to_contain_text("the most, for the likelier class")
        drawn.set()
        expect(page.locator(".coming:visible")).to_have_count(0)


def test_examples_are_sound_and_each_shows_another_picture(tmp_path):
    rows = [(f"dog/dog7_{n}.png", "dog", "train") for n in "abc"]
    rows += [("dog/dark_.png", "dog", "train"), ("cat/wrong_.png", "cat", "train")]
    rows += [(f"dog/frame{n}_.png", "dog", "train") for n in range(3)]
    session = ReviewSession(run := made(tmp_path, rows))
    gone = [{"row": row_of(run, f"dog{n}_.png"), "action": "drop"} for n in range(4)]
    session.decide(gone)
    examples = views.related(session.now, row_of(run, "wrong_.png"))["suggested"]
    names = sorted(crafted.picture_of(path)[:5] for path in run.report["path"][examples])
    assert names == ["dog4", "dog7", "frame"]


def test_the_doubts_screen_takes_either_class_and_is_settled_by_a_few_answers(page, tmp_path):
    run = made(tmp_path, [(f"cat/wrong{n}_.png", "cat", "train") for n in (0, *range(7, 37))])
    doubts = run.summary["counts"]["doubts"]
    assert 3 <= doubts < 30
    assert (
        cleanlab_cs.handoff("cvat", run=run, out=tmp_path / "out", kind="doubts").images == doubts
    )
    with serving(run) as site:
        site.visit(page, "home")
        expect(page.locator("#card-doubts b")).to_have_text(str(doubts))
        click(page, "#card-doubts")
        expect(page.locator("#evidence")).to_contain_text("Or is it dog")
        press(page, *"aaaaaaa")
        expect(page.locator("#done")).to_be_visible()
        page.click("#to-finish")
        flag = shlex.split(page.locator("#command-again").inner_text())
    assert flag == ["--decisions", str(run.folder.resolve())]
    assert 0 < len(said(run)) < 7
    assert "wrong0_" not in dict(said(run))
