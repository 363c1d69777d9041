"""The review page, the reports and the labeling tools, on a dataset with boxes."""

import json
from xml.etree import ElementTree

import boxed
import pytest
from boxed import BLUE, CLASSES, LOOSE, MISSING, SPURIOUS, WRONG, flagged
from browsing import choose, click, fates, press, serving, tells, wait
from playwright.sync_api import expect

import cleanlab_cs
from cleanlab_cs import InputError
from cleanlab_cs.cleaning.answers.answer import AS_DRAWN, DROP, PROPOSAL
from cleanlab_cs.review.server import create_app
from cleanlab_cs.review.session import ReviewSession


def changes(run, answers=None, auto=False):
    flags = {"auto": auto, "accept_above": 1, "dry_run": True}
    log = cleanlab_cs.apply(answers, run=run, out=run.folder.parent / "fixed", **flags).changes
    return sorted((int(row.path[7:-4]), row.action, row.new_label) for row in log.itertuples())


def answer(page, key):
    """It returns the number of the image that the key fell on."""
    number = int(page.locator("#path").inner_text()[7:-4])
    wait(page, '() => performance.now() - document.querySelector("#suspect img").shownAt > 130')
    press(page, key)
    return number


def test_each_way_to_answer_reaches_the_dataset_and_can_be_undone(page, box_run):
    with serving(box_run) as site:
        site.visit(page, "boxes&issue=wrong_class")
        left = int(page.locator("#to-boxes span").inner_text())
        accepted, kept = answer(page, "a"), answer(page, "k")
        expected = [(accepted, "relabel-box", boxed.truth(accepted)[0][0])]
        assert changes(box_run) == expected
        assert kept not in [each[0] for each in changes(box_run, auto=True)]

        site.visit(page, "boxes&issue=loose")
        expect(page.locator("#suspect .box.proposed")).to_be_visible()
        loose = answer(page, "t")
        site.visit(page, "boxes&issue=spurious")
        removed = answer(page, "x")
        site.visit(page, "boxes&issue=missing")
        added = answer(page, "c")
        choose(page, BLUE)
        tells(page, "007 box added")
        expected += [(loose, "move-box", boxed.truth(loose)[0][0]), (removed, "remove-box", "")]
        assert changes(box_run) == sorted([*expected, (added, "add-box", BLUE)])
        expect(page.locator("#to-boxes span")).to_have_text(str(left - 5))

        press(page, "u")
        assert changes(box_run) == sorted(expected)
        expect(page.locator("#path")).to_contain_text(f"/{added}.png")
        site.visit(page, "history&search=box moved")
        page.locator(".answers p", has_text="box moved").get_by_text("Take back").click()
        tells(page, "takes back 1 answer")
        assert len(changes(box_run)) == 2


def test_a_box_is_drawn_where_it_is_and_any_other_can_be_picked(page, box_run):
    with serving(box_run) as site:
        site.visit(page, "boxes&issue=wrong_class")
        number = int(page.locator("#path").inner_text()[7:-4])
        for section in ("#suspect", "#close-up"):
            image, box = (
                page.locator(f"{section} {each}").bounding_box() for each in ("img", ".current")
            )
            scale = boxed.WIDTH / image["width"]
            seen = [box["x"] - image["x"], box["y"] - image["y"], box["width"], box["height"]]
            x0, y0, x1, y1 = boxed.given(number)[0][1]
            assert [scale * each for each in seen] == pytest.approx(
                [x0, y0, x1 - x0, y1 - y0], abs=0.5
            )
        click(page, "#suspect .box:not(.current) >> nth=0")
        expect(page.locator("#verdict")).to_contain_text("is not flagged")
        answer(page, "x")
        assert changes(box_run) == [(number, "remove-box", "")]
        expect(page.locator("#verdict")).to_contain_text("of the wrong class")
        assert page.locator("main b:text-is('red')").count() == 0


def test_an_automatic_change_is_stopped_by_keeping_the_image(page, box_run):
    with serving(box_run) as site:
        site.visit(page, "automatic")
        number, fate = next(iter(fates(page).items()))
        assert " box " in fate
        press(page, "k", "a")
        assert int(number) not in [each[0] for each in changes(box_run, auto=True)]


def test_the_server_refuses_a_box_that_the_image_lacks(box_run):
    client = create_app(ReviewSession(box_run), None).test_client()
    key = box_run.boxes.query("row == 0 and id != ''")["key"].iat[0]
    good = {"row": 0, "action": "box", "box": key, "label": BLUE, "corners": [1, 2, 3, 4]}
    for bad in (
        {"box": "1 2 3 4:007"},
        {"box": 5},
        {"label": "zebra"},
        {"corners": [3, 2, 1, 4]},
        {"corners": None},
    ):
        assert client.post("/api/decide", json=[good | bad]).status_code == 400
    assert client.post("/api/decide", json=[good]).status_code == 200


def test_the_reports_show_each_flag_with_names_as_text(page, box_run, tmp_path):
    page.goto((box_run.folder / "report.html").as_uri())
    for issue in ("wrong_class", "spurious", "loose", "missing"):
        assert page.locator(f"#{issue} img").count() == box_run.summary["boxes"]["issues"][issue]
    expect(page.locator("#malformed")).to_contain_text("listed twice")
    expect(page.locator("#box-classes")).to_contain_text(boxed.RED)
    done = cleanlab_cs.apply(run=box_run, auto=True, out=tmp_path / "clean")
    page.goto((tmp_path / "clean.report.html").as_uri())
    assert page.locator("#relabelled img").count() == len(done.changes)
    expect(page.locator("#relabelled")).to_contain_text(boxed.RED)


def firsts(run):
    kinds = {"wrong_class": WRONG, "spurious": SPURIOUS, "loose": LOOSE, "missing": MISSING}
    return [flagged(run, *each)[0] for each in kinds.items()]


def test_a_round_trip_through_cvats_file(box_run, tmp_path):
    cleanlab_cs.handoff("cvat", run=box_run, out=tmp_path / "out")
    tree = ElementTree.parse(file := tmp_path / "out/annotations.xml")
    assert changes(box_run, file) == []
    paths = box_run.report["path"]
    images = {int(paths[int(each.get("name")[:7])][7:-4]): each for each in tree.iter("image")}
    wrong, spurious, loose, missing = firsts(box_run)
    kept = flagged(box_run, "wrong_class", WRONG)[1]
    images[wrong].find("box").set("label", right := boxed.truth(wrong)[0][0])
    images[spurious].remove(images[spurious].find("box"))
    images[loose].find("box").set("xtl", "3")
    images[missing].find(f"box[@label='{PROPOSAL}']").set("label", BLUE)
    ElementTree.SubElement(
        images[missing], "box", label=CLASSES[0], xtl="0", ytl="0", xbr="5", ybr="5"
    )
    images[kept].find("tag/attribute[@name='checked']").text = "true"
    tree.write(file)
    assert changes(box_run, file) == sorted(
        [
            (wrong, "relabel-box", right),
            (spurious, "remove-box", ""),
            (loose, "move-box", boxed.truth(loose)[0][0]),
            *((missing, "add-box", label) for label in (BLUE, CLASSES[0])),
        ]
    )
    assert kept not in [each[0] for each in changes(box_run, file, auto=True)]

    for image in images.values():  # as if annotations.xml had never been uploaded
        image[:] = []
    tree.write(file)
    assert changes(box_run, file) == []
    ElementTree.SubElement(images[wrong], "box", label=BLUE, xtl="0", ytl="0", xbr="5", ybr="5")
    tree.write(file)
    with pytest.raises(InputError, match="never have been loaded"):
        changes(box_run, file)


def test_a_round_trip_through_label_studios_export(box_run, tmp_path):
    cleanlab_cs.handoff("label-studio", run=box_run, out=tmp_path / "out")
    tasks = json.loads((tmp_path / "out/tasks.json").read_text())
    (export := tmp_path / "export.json").write_text(json.dumps(tasks))
    assert changes(box_run, export) == []
    results = {}
    for task in tasks:
        task["annotations"] = [{"result": task["predictions"][0]["result"], "completed_by": 1}]
        results[int(task["data"]["nl_path"][7:-4])] = task["annotations"][0]["result"]
    _, spurious, loose, missing = firsts(box_run)
    assert results[missing][0]["value"]["choices"] == [AS_DRAWN]
    results[spurious][0]["value"]["choices"] = [DROP]
    results[missing][-1]["value"]["rectanglelabels"] = [BLUE]
    results[loose][-1]["value"]["rectanglelabels"] = results[loose].pop(1)["value"][
        "rectanglelabels"
    ]
    export.write_text(json.dumps(tasks))
    expected = [
        (spurious, "drop", ""),
        (loose, "move-box", boxed.truth(loose)[0][0]),
        (missing, "add-box", BLUE),
    ]
    # A submitted image has been looked at, so only what the tool never showed is still automatic.
    assert changes(box_run, export, auto=True) == sorted(
        [*expected, (100, "remove-box", ""), (101, "remove-box", "")]
    )

    tasks[0]["data"]["nl_boxes"] = "boxes:other"
    export.write_text(json.dumps(tasks))
    with pytest.raises(InputError, match="not those of this dataset"):
        changes(box_run, export)
    with pytest.raises(InputError, match="cvat or label-studio"):
        cleanlab_cs.handoff("fiftyone", run=box_run, out=tmp_path / "other")
