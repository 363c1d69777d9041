"""The rules about copies and separate questions hold on every screen, in History and in Redo."""

import pytest
from browsing import (
    changes,
    choose,
    click,
    fates,
    made,
    press,
    said,
    serving,
    shows,
    tells,
    tile,
)
from crafted import row_of
from playwright.sync_api import expect

from cleanlab_cs.review.session import ReviewSession


def say(session, name, action, label=None):
    number = label and session.run.labels.index(label)
    session.decide([{"row": row_of(session.run, f"{name}.png"), "action": action, "label": number}])


def line(page, name):
    return page.locator(".line", has_text=name)


def test_a_chosen_keeper_lasts_and_the_plain_groups_go_at_once(page, visit, dirty):
    visit("copies")
    expect(page.locator("#group-help")).to_contain_text("They leak across splits")
    assert fates(page) == {"wrong0_b": "Keep this file", "wrong0_a": "Drop as a spare copy"}
    press(page, "ArrowRight", "y")
    page.reload()
    expect(page.locator(".tile mark")).to_have_text(["Drop as a spare copy", "Keep this file"])
    press(page, "p")
    click(page, "#yes")
    press(page, "a")
    expect(page.locator("#done")).to_contain_text("Nothing is left here.")
    assert changes(dirty) == dict.fromkeys(["wrong0_b", "three_edited", "three_b"], "")


def test_copies_under_different_labels_get_the_likelier_class_or_one_that_is_chosen(page, tmp_path):
    rows = [("cat/wrong_a.png", "cat", "test"), ("dog/wrong_b.png", "dog", "train")]
    with serving(run := made(tmp_path, [*rows, ("wrong_c.png", "", "train")])) as site:
        site.visit(page, "copies")
        assert fates(page)["wrong_a"] == "Relabel as dog"
        press(page, "a")
        assert changes(run) == {"wrong_a": "dog", "wrong_b": "", "wrong_c": ""}
        press(page, "u", "ArrowRight", "y", "c")
        choose(page, "cat")
        click(page, "#to-home")
        click(page, "#marks a")  # The marks are read with their group from there too.
        assert fates(page)["wrong_b"] == "Relabel as cat"
        press(page, "a")
    assert changes(run) == {"wrong_a": "", "wrong_b": "cat", "wrong_c": ""}


def test_off_topic_on_a_twin_is_shown_and_counted_on_the_copy_that_was_kept(page, visit, dirty):
    visit(f"like&like={row_of(dirty, 'wrong0_a.png')}")
    press(page, "k")
    tile(page, "wrong0_b").locator("mark").click()
    press(page, "o")
    assert fates(page)["wrong0_a"] == "Drop as off topic, like its copy"
    expect(page.locator("#accept")).to_have_text("ADrop 2")
    press(page, "a")
    assert changes(dirty) == {"wrong0_a": "", "wrong0_b": ""}

    press(page, "u", "x")
    visit("copies")
    press(page, "a")
    visit("history")
    line(page, "wrong0_a").get_by_role("button", name="Off topic").click()
    expect(page.locator("#confirm")).to_contain_text("wrong0_b.png', which you chose to keep")
    click(page, "#cancel")
    assert changes(dirty) == {"wrong0_a": ""}


def test_dropping_a_keeper_and_redoing_the_drop_of_a_last_copy_ask_first(page, visit, site, dirty):
    visit("labels")
    press(page, "d", "u")
    say(site.session, "wrong0_b", "drop")
    press(page, "r")
    expect(page.locator("#confirm")).to_contain_text("drops the last copy")
    assert changes(dirty) == {"wrong0_b": ""}
    click(page, "#yes")
    assert changes(dirty) == {"wrong0_a": "", "wrong0_b": ""}

    visit("copies")
    press(page, "a")
    visit("history")
    line(page, "three_a").get_by_role("button", name="Drop").click()
    expect(page.locator("#confirm")).to_contain_text("brings back 'images/cat/three_b.png'")


def test_a_tile_tells_what_becomes_of_its_copies_and_what_clean_would_still_do(page, tmp_path):
    rows = [(f"dog/{name}_{n}.png", "dog", "train") for name in ("dark", "junk0") for n in "ab"]
    rows += [("cat/twin_a.png", "cat", "train"), ("dog/twin_b.png", "dog", "train")]
    with serving(run := made(tmp_path, rows)) as site:
        site.visit(page, f"like&like={row_of(run, 'twin_a.png')}&given=0")
        press(page, "k")
        assert fates(page)["twin_a"] == "Keep as cat, and relabel 1 copy from dog"
        site.visit(page, "copies")
        press(page, "y", "s")  # A marked group can be skipped too.
        expect(tile(page, "junk0_a").locator(".then")).to_contain_text("dropped as off topic")
        press(page, "a", "a")
        site.visit(page, "defects")
        assert fates(page) == {"dark_a": "Drop as too poor"}
        press(page, "a")
        expect(page.locator("#confirm p")).to_have_text(
            "This drops the last copy of a picture: 'images/dog/dark_a.png'."
        )
        click(page, "#yes")
    assert changes(run) == {"junk0_b": "", "dark_a": "", "dark_b": ""}


def test_a_change_of_mind_about_one_file_needs_no_confirmation(page, visit, site, dirty):
    say(site.session, "dark0_", "usable")
    visit("history")
    line(page, "dark0_").get_by_role("button", name="Drop").click()
    tells(page, "dark0_.png is dropped.")
    press(page, "u")
    expect(page.locator("#status")).to_have_text("Undone: images/dog/dark0_.png is kept as usable.")


@pytest.mark.parametrize(
    ("name", "action", "result"),
    [("dark0_", "usable", "cat"), ("dark0_", "unusable", ""), ("three_b", "spare", "")],
)
def test_a_class_leaves_the_files_other_answers_alone(dirty, name, action, result):
    say(session := ReviewSession(dirty), name, action)
    say(session, name, "label", "cat")
    assert said(dirty) == [(name, action), (name, "cat")]
    assert changes(dirty)[name] == result


def test_history_changes_one_answer_and_leaves_the_others(page, visit, site, dirty):
    say(site.session, "dark0_", "unusable")
    say(site.session, "wrong0_a", "label", "dog")
    visit("history")
    line(page, "dark0_").get_by_role("button", name="Class").click()
    choose(page, "cat")
    expect(line(page, "dark0_").locator("strong")).to_have_text(["too poor", "relabelled as cat"])
    line(page, "wrong0_a").get_by_role("button", name="Drop").click()
    expect(line(page, "wrong0_a").locator(".saved")).to_have_text("Saved: dropped")
    assert changes(dirty) == {"dark0_": "", "wrong0_a": "", "wrong0_b": "dog"}
    for name, answer in (("dark0_", "too poor"), ("wrong0_a", "dropped")):
        line(page, name).locator("p", has_text=answer).get_by_role("button").click()
        tells(page, f"{name}.png is relabelled")
    assert changes(dirty) == {"dark0_": "cat", "wrong0_a": "dog", "wrong0_b": "dog"}


def test_history_finds_its_own_words_shows_what_holds_and_stays_in_place(page, visit, site, dirty):
    for name in ("dark0_", "dark1_"):
        say(site.session, name, "unusable")
    say(site.session, "wrong0_a", "label", "dog")
    say(site.session, "wrong0_b", "label", "cat")
    for number in range(5):
        say(site.session, f"cat{number}_", "drop")
    visit("history")
    expect(line(page, "wrong0_")).to_have_count(1)
    back = line(page, "wrong0_b").get_by_role("button", name="Take back")
    page.locator(".line").last.scroll_into_view_if_needed()
    scrolled = page.evaluate("document.querySelector('main').scrollTop")
    back.click()
    expect(line(page, "wrong0_b")).to_contain_text("No answer")
    assert page.evaluate("document.querySelector('main').scrollTop") == scrolled > 0
    assert "wrong0_a" not in changes(dirty)  # The answer that it had replaced stays replaced.
    page.locator("#history-search").press_sequentially("Too poor")
    expect(page.locator("#position")).to_have_text("1–2 of 2.")
    expect(page.locator("#history-search")).to_have_value("Too poor")
    visit("labels")
    shows(page, "wrong0_a")
