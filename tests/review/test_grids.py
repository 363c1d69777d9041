"""The review page's grids: tiles say what will happen, marks last, and keys mean one thing."""

import re

import pytest
from browsing import (
    GLANCED,
    changes,
    choose,
    click,
    fates,
    made,
    press,
    said,
    serving,
    tells,
    tile,
    wait,
)
from crafted import row_of
from playwright.sync_api import expect

import cleanlab_cs

MANY = [
    *[(f"cat/junk{n}_.png", "cat", "train") for n in range(26)],
    *[(f"cat/wrongcat{n}_.png", "cat", "train" if n else "test") for n in range(3)],
    *[(f"dog/wrongdog{n}_.png", "dog", "train") for n in range(2)],
    *[(f"owl/more{n}_.png", "owl", "train") for n in range(40)],
    *[(f"cat/cat{n}_again.png", "cat", "train") for n in range(5)],
    ("loose0_.png", "", "train"),
]


@pytest.fixture
def many(crafted_run):
    with serving(crafted_run("many", MANY)) as site:
        yield site


def promises(page, text):
    expect(page.locator("#accept")).to_have_text(f"A{text}")


def test_a_confusions_grid_holds_only_tiles_that_take_the_suggested_class(page, dirty):
    # This one is flagged, but half of the doubt is that it may be off topic.
    row, report = row_of(dirty, "wrong4_.png"), dirty.report
    report.loc[row, ["error_probability", "off_topic_probability"]] = 0.6, 0.4
    with serving(dirty) as site:
        site.visit(page, "confusions")
        names = ["wrong0_a", "wrong1_", "wrong2_", "wrong3_"]
        assert [text.split(",")[0] for text in fates(page).values()] == ["Relabel as dog"] * 4
        assert list(fates(page)) == names
        press(page, "ArrowRight", "k")
        promises(page, "Relabel 3, keep 1, change 1 copy")
        press(page, "a")
        expect(page.locator("#done")).to_contain_text("the remaining 1 flag.")
        click(page, "#onward")
        expect(page.locator("#verdict")).to_contain_text("40% likely off topic")
    assert changes(dirty) == dict.fromkeys(["wrong0_a", "wrong0_b", "wrong2_", "wrong3_"], "dog")


def test_marks_outlast_every_way_of_leaving_and_undo_takes_back_the_last_thing(
    page, visit, site, dirty
):
    def restart():
        site.restart()
        page.reload()

    def elsewhere():
        click(page, "#to-home")
        expect(page.locator("#marks")).to_contain_text("2 marks in Off topic")
        page.click("#to-off-topic")

    def filtered():
        page.click("#class")
        choose(page, "cat")
        expect(page.locator(".waiting")).to_have_text("2 marks on other pages")
        page.click("#all")

    visit("defects")
    press(page, "a")
    visit("off-topic")
    press(page, "k", "ArrowRight", "c")
    choose(page, "cat")
    marked = {"junk0_": "Keep: on topic", "junk1_": "Relabel as cat", "junk2_": "Drop as off topic"}
    for leave in (lambda: (press(page, "m"), page.go_back()), filtered, elsewhere, restart):
        leave()
        expect(page.locator(".tile.marked")).to_have_count(2)
        assert fates(page) == marked
    assert len(said(dirty)) == 2  # A mark is no answer.

    visit("history")
    press(page, "u")
    tells(page, "Undone: images/dog/junk1_.png unmarked.")
    expect(page.locator(".tile.current")).to_have_attribute("title", re.compile("junk1_"))
    assert fates(page) == marked | {"junk1_": "Drop as off topic"}
    press(page, "r", "a")
    assert changes(dirty) == {"dark0_": "", "dark1_": "", "junk1_": "cat", "junk2_": ""}
    press(page, "u")
    assert (fates(page), len(said(dirty))) == (marked, 2)


def test_a_click_selects_on_every_screen_and_a_key_marks_the_selected_tile(page, visit, dirty):
    for screen in ("off-topic", "defects", "confusions", "copies", "browse", "spot"):
        visit(screen)
        before, second = fates(page), page.locator(".tile").nth(1)
        second.click(position={"x": 20, "y": 40})
        assert (fates(page), page.locator(".tile.marked").count()) == (before, 0)
        click(page, "#keep")
        click(page, "#keep")
        expect(page.locator(".tile.marked")).to_have_class(re.compile("keep marked current"))
        press(page, "x")
        assert fates(page) == before
    visit("off-topic")
    tile(page, "junk2_").hover()
    tile(page, "junk2_").get_by_title("Zoom").click()
    press(page, "Escape", "k")
    assert [name for name, text in fates(page).items() if "Keep" in text] == ["junk2_"]
    assert said(dirty) == []


def test_keys_in_quick_succession_all_count(page, visit, dirty):
    visit("off-topic")
    wait(page, GLANCED)
    for key in ("k", "ArrowRight", "ArrowRight", "k", "a", "a", "d"):
        page.keyboard.press(key)
    expect(page.locator("#done")).to_contain_text("last flag")
    assert said(dirty) == [("junk0_", "on-topic"), ("junk1_", "off-topic"), ("junk2_", "on-topic")]


def test_the_flags_end_with_a_stop_and_each_number_is_captioned(page, many):
    many.visit(page, "off-topic")
    expect(page.locator("#position")).to_have_text("1–24 of 26.")
    expect(tile(page, "junk0_").locator("figcaption span")).to_have_text(
        ["Label: cat", "100% likely off topic"]
    )
    promises(page, "Drop 24")
    press(page, "a")
    expect(page.locator("#position")).to_have_text("25–26 of 26.")
    assert set(fates(page).values()) == {"Drop as off topic"}
    press(page, "a", "a", "a")
    expect(page.locator("#done")).to_contain_text("That was the last flag.")
    assert len(said(many.run)) == 26
    press(page, "n")
    expect(page.locator("#position")).to_contain_text("unflagged")
    assert set(fates(page).values()) == {"Keep: on topic"}


def test_only_tiles_that_have_been_in_view_are_answered(page, many):
    page.set_viewport_size({"width": 683, "height": 700})
    many.visit(page, "off-topic")
    wait(page, GLANCED)
    in_view = page.locator(".tile").evaluate_all(
        """(tiles) => tiles.filter((tile) => {
          const { top, height } = tile.querySelector("img").getBoundingClientRect();
          return top + height / 2 < document.querySelector("footer").offsetTop;
        }).length"""
    )
    assert 4 <= in_view < 24
    promises(page, f"Drop {in_view} ({24 - in_view} not seen yet)")
    press(page, "a")
    assert len(changes(many.run)) == in_view
    assert page.evaluate("document.querySelector('main').scrollTop") == 0
    page.locator(".tile").last.scroll_into_view_if_needed()
    expect(page.locator(".tile").last).to_have_class(re.compile("seen"))


def test_a_filter_says_what_it_hides_and_survives_the_change_of_layout(page, many):
    many.visit(page, "off-topic&given=1")
    expect(page.locator("#done")).to_contain_text("this filter, but the screen has 26 more.")
    many.visit(page, "unlabelled&given=2")
    expect(page.locator("#path")).to_contain_text("loose0_")
    many.visit(page, "labels&given=0&split=train")
    press(page, "g")
    assert list(fates(page)) == ["wrongcat1_", "wrongcat2_"]
    press(page, "k", "g")
    expect(page.locator(".bar button")).to_have_text(["cat ▾", "train ▾"])
    # With no filter, the grid starts where the mark is, and goes on to the next confusion.
    many.visit(page, "confusions")
    promises(page, "Relabel 2, keep 1")
    press(page, "a")
    expect(page.locator("#confusion")).to_contain_text("dog → owl")


def test_the_spot_check_is_not_upset_by_keepers_a_change_of_mind_or_a_missing_file(page, many):
    run, order = many.run, many.session.audited.spot_order
    run.image(order[1]).unlink()
    many.visit(page, "spot")
    expect(page.locator(".tile mark").nth(1)).to_have_text("Skip: it cannot be shown")
    press(page, "o", "a")
    expect(page.locator("#spot")).to_contain_text("1 of 23 were wrong, so 78.1% to 99.9%")
    press(page, "a")
    expect(page.locator("#spot")).to_contain_text("1 of 47 were wrong")
    twinned = [row for row in order[2:48] if len(many.session.audited.files(row)) > 1]
    assert twinned
    many.session.decide([{"row": int(row), "action": "spare"} for row in twinned])
    many.session.decide([{"row": int(order[2]), "action": "clear", "question": "label"}])
    many.visit(page, "spot")
    expect(page.locator("#spot")).to_contain_text("1 of 46 were wrong")


def test_an_automatic_change_can_be_taken_back(page, visit, dirty):
    before, taken_back = changes(dirty, auto=True), []
    visit("home")
    click(page, "#look")
    for kind, words in (("Relabelled", "relabelled as dog"), ("spare", "dropped as a spare copy")):
        page.click("#change")
        choose(page, kind)
        name, text = next(iter(fates(page).items()))
        assert text == f"Automatic: {words}"
        press(page, "k", "a")
        assert fates(page)[name].startswith("Saved: kept")
        taken_back.append(name)
    expect(page.locator(".tile figure").last).to_contain_text("Its copy in train")
    assert before[taken_back[0]] == "dog"
    assert changes(dirty, auto=True).keys() >= before.keys() - set(taken_back)
    assert changes(dirty, auto=True).get(taken_back[0]) is None
    assert changes(dirty, auto=True).get(taken_back[1]) != ""


def test_a_relative_is_shown_as_one_and_can_be_dropped(page, tmp_path):
    rows = [(f"cat/frame{n}_.png", "cat", "train" if n else "test") for n in range(3)]
    with serving(run := made(tmp_path, rows)) as site:
        site.visit(page, "relatives")
        expect(page.locator(".tile figure")).to_have_text(["Its relative in test"] * 2)
        press(page, "d", "a")
        expect(page.locator(".tile")).to_have_count(0)
    done = cleanlab_cs.apply(run=run, out=tmp_path / "fixed.csv", auto=True)
    assert (len(done.changes), len(done.needs_review)) == (1, 0)


def test_more_like_this_leads_to_the_rest_of_the_junk(page, visit, dirty):
    visit("off-topic")
    press(page, "m")
    expect(page.locator("#position")).to_have_text("1–24 of 24.")
    press(page, "o", "ArrowRight", "o", "ArrowRight", "o", "a")
    assert sorted(said(dirty)) == [(f"junk{n}_", "off-topic") for n in range(3)]
    press(page, "k")
    assert "Bring back as dog" in fates(page).values()
