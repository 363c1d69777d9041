"""report.html, in Chromium."""

import shlex
from pathlib import Path

from browsing import made, serving
from making import picture
from playwright.sync_api import expect

from cleanlab_cs.commands.summary import print_summary
from cleanlab_cs.reports.html_report import Extras, write_html_report

ALL_LOADED = "[...document.images].filter(i => i.checkVisibility()).every(i => i.naturalWidth)"
FITS = "document.documentElement.scrollWidth <= innerWidth"


def test_the_report_opens_offline_and_shows_names_as_text(page, audited):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((audited.run.folder / "report.html").as_uri())
    assert {url for url in requests if not url.startswith("data:")} <= {page.url}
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


def test_it_opens_with_the_worst_classes_and_commands_that_work_from_any_folder(
    page, tutorial, cli, tmp_path, monkeypatch
):
    page.goto((tutorial.run.folder / "report.html").as_uri())
    expect(page.locator("#worst")).to_be_in_viewport(ratio=1)
    expect(page.locator("#next")).to_be_in_viewport(ratio=1)
    noise = tutorial.run.summary["noise_by_class"]
    worst = max(noise, key=lambda name: noise[name]["estimated_noise_rate"])
    expect(page.locator("#worst tbody th").first).to_have_text(worst)
    review, fix = map(shlex.split, page.locator("#next code").all_inner_texts())
    assert Path(review[-1]) == tutorial.run.folder.resolve()
    monkeypatch.chdir(tutorial.run.root)  # where a relative --out would be refused
    assert cli(*fix[1:], "--dry-run").status == 0


def test_the_summary_the_report_and_the_overview_account_for_every_outlier(
    page, run, tmp_path, capsys
):
    names = ["junkodd0", "junkodd1", "odd0", *(f"more{n}" for n in range(30))]
    odd = made(tmp_path, [(f"cat/{name}_.png", "cat", "train") for name in names])
    counts = {name: odd.summary["counts"][name] for name in ("outliers", "outliers_off_topic")}
    assert counts == {"outliers": 3, "outliers_off_topic": 2}
    sentence = "Of the 3 outliers, 2 are flagged as off topic."
    with serving(odd) as site:
        site.visit(page, "home")
        expect(page.locator("#card-outliers")).to_contain_text(sentence)
        expect(page.locator("#card-outliers b")).to_have_text("1")

    summary = run.summary | {"counts": run.summary["counts"] | counts}
    print_summary(summary)
    assert "3 outliers (2 of them counted as off topic)" in capsys.readouterr().out
    file = tmp_path / "report.html"
    write_html_report(file, summary, run.report, lambda _: picture(0, 0), Extras(run.embeddings))
    page.goto(file.as_uri())
    expect(page.locator("#outliers")).to_contain_text(sentence)
