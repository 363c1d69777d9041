"""Two tabs on one run, and a server that is not there as it should be."""

import json
import os
import signal
import sys

import pytest
from browsing import (
    changes,
    choose,
    click,
    fates,
    made,
    press,
    said,
    shows,
    tells,
    tile,
    wait,
)
from making import reviewing
from playwright.sync_api import expect

posix_only = pytest.mark.skipif(sys.platform != "linux", reason="uses signals and resource limits")


def test_an_open_chooser_does_not_overwrite_the_other_tabs_answer(page, new_tab, visit, dirty):
    visit("labels")
    visit("labels", other := new_tab())
    press(other, "c")
    press(page, "a")
    tells(other, "In another tab: images/cat/wrong0_a.png is relabelled as dog.")
    choose(other, "cat")
    tells(other, "Not saved: images/cat/wrong0_a.png has changed since it was shown")
    shows(other, "wrong0_a")
    expect(other.locator("#suspect")).to_contain_text("Saved: relabelled as dog")
    press(other, "u")
    tells(other, "Nothing to undo")
    press(other, "k")
    expect(other.locator("#confirm")).to_contain_text("from another tab, 1 answer: “relabelled as")
    assert said(dirty) == [("wrong0_a", "dog")]
    click(other, "#yes")
    tells(page, "It replaces 1 answer: “relabelled as dog”")
    shows(page, "wrong1_")


def test_marks_and_tiles_stay_when_the_other_tab_answers_them(page, new_tab, visit, dirty):
    visit("off-topic")
    visit("browse", other := new_tab())
    press(page, "k")
    for name in ("junk0_", "junk1_"):
        tile(other, name).locator("mark").click()
        press(other, "o")
    press(other, "a")
    tells(page, "In another tab: 2 dropped.")
    expect(page.locator(".tile .news")).to_have_count(2)
    assert fates(page) == {
        "junk0_": "Bring back as dog",
        "junk1_": "Saved: dropped as off topic",
        "junk2_": "Drop as off topic",
    }
    press(page, "a")
    expect(page.locator("#confirm")).to_contain_text("“off topic” on images/dog/junk0_.png")
    click(page, "#yes")
    assert changes(dirty) == {"junk1_": "", "junk2_": ""}


def test_a_duplicated_tab_has_its_own_undo_and_a_reopened_one_gets_it_back(new_tab, visit, dirty):
    visit("labels", first := new_tab())
    press(first, "a")
    twin, name = new_tab(), first.evaluate("sessionStorage.tab")
    twin.add_init_script(f"if (location.port) sessionStorage.tab = {json.dumps(name)}")
    visit("labels", twin)
    press(twin, "u")
    tells(twin, "Nothing to undo")
    first.close()
    visit("labels", again := new_tab())
    press(again, "u")
    assert said(dirty) == []


def test_another_run_on_the_same_port_is_named(page, visit, site, tmp_path):
    visit("labels")
    site.restart(other := made(tmp_path / "other", [("cat/wrong_.png", "cat", "train")]))
    press(page, "a")
    tells(page, "This address now serves another run")
    assert "reconnect" not in page.inner_text("#status")
    assert said(other) == []


@posix_only
def test_a_suspended_server_and_a_full_disk_are_reported_and_lose_nothing(page, dirty):
    import resource

    journal = dirty.folder / "decisions.jsonl"
    with reviewing(dirty.folder) as (server, url):
        page.goto(f"{url}#screen=labels")
        press(page, "a")
        page.wait_for_timeout(200)
        os.kill(server.pid, signal.SIGSTOP)
        page.keyboard.press("k")
        tells(page, "The server does not answer")
        os.kill(server.pid, signal.SIGCONT)
        tells(page, "Saved: images/cat/wrong1_.png is kept as cat")
        wait(page)

        # There is room for a part of the next line.
        before, limits = journal.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.prlimit(server.pid, resource.RLIMIT_FSIZE, (len(before) + 40, limits[1]))
        press(page, "d")
        tells(page, "Make room on the disk, and answer again.")
        shows(page, "wrong2_")
        assert journal.read_bytes() == before
        resource.prlimit(server.pid, resource.RLIMIT_FSIZE, limits)
        press(page, "a")
    assert said(dirty) == [("wrong0_a", "dog"), ("wrong1_", "cat"), ("wrong2_", "dog")]
