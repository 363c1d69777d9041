"""The review page on a batch beside its reference, and on a crowd's votes."""

from browsing import fates, press, serving, tile
from playwright.sync_api import expect

import cleanlab_cs
from cleanlab_cs.review import views
from cleanlab_cs.review.session import ReviewSession


def test_a_copy_of_an_old_image_is_shown_beside_it_and_dropped(page, batch_run, tmp_path):
    with serving(batch_run) as site:
        site.visit(page, "repeats")
        assert list(fates(page).values()) == ["Drop as a spare copy"] * 3
        beside = tile(page, "smaller").locator("figcaption figure")
        expect(beside).to_have_text("Its old copy in test")
        expect(beside.locator("img")).to_have_js_property("naturalWidth", 200)
        tile(page, "repeat").click()
        press(page, "k", "a")
    changes = cleanlab_cs.apply(run=batch_run, auto=True, out=tmp_path / "both").changes
    copies = changes[changes["path"].str.contains("smaller|leak|repeat")]
    assert set(copies["path"]) == {"red/smaller.jpg", "green/leak.png"}
    assert not copies["origin"].str.contains("reference").any()  # a person decided
    assert (tmp_path / "both/train/red/repeat.png").is_file()


def test_the_examples_of_a_class_are_the_references(batch_run):
    row = int((batch_run.report["path"] == "green/red 100.png").idxmax())
    related, old = views.related(ReviewSession(batch_run).now, row), batch_run.reference.rows
    for side, label in (("given", "green"), ("suggested", "red")):
        shown = old["label"][[each - len(batch_run.report) for each in related[side]]]
        assert shown.tolist() == [label] * 4


def test_the_votes_are_shown_as_text(page, crowd_run):
    with serving(crowd_run) as site:
        for screen in ("labels", "confusions"):
            site.visit(page, screen)
            votes = page.locator(".votes").first
            expect(votes).to_have_text("Votes: red (2): <b>x</b>, =1+1; blue (1): 007")
