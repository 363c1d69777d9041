"""`--boxes` from the audit to the cleaned dataset."""

import json
import shutil
from pathlib import Path

import boxed
import numpy as np
import pandas as pd
import pytest
from boxed import (
    BLUE,
    CLASSES,
    EMPTY,
    HELD,
    LOOSE,
    MISSING,
    REPEATED,
    SPURIOUS,
    WRONG,
    flagged,
    line,
)
from making import read_csv, write_csv

import cleanlab_cs
from cleanlab_cs import InputError
from cleanlab_cs.dataset.boxes.geometry import CORNERS, iou
from cleanlab_cs.training.boxes.recipe import BoxRecipe

KINDS = {"wrong_class": WRONG, "spurious": SPURIOUS, "loose": LOOSE, "missing": MISSING}
GIVEN = {number: boxed.given(number) for number in range(boxed.SIZE)}


@pytest.fixture
def hasty(monkeypatch, box_run):
    """For audits whose verdicts do not matter. The shared run is made first, at full length."""
    recipe = BoxRecipe(box_steps=20, centre_steps=20, box_heads=1)
    monkeypatch.setattr("cleanlab_cs.pipeline.judge_boxes.RECIPE", recipe)


def numbers_of(table):
    return table["path"].str.extract(r"(\d+)\.png")[0].astype(int)


def answer(run, changes):
    """Types into boxes.csv. `changes` pairs a line with some cells."""
    sheet = pd.read_csv(run.folder / "boxes.csv", dtype=str, keep_default_na=False)
    for each, cells in changes:
        sheet.loc[each.Index, list(cells)] = list(cells.values())
    sheet.to_csv(run.folder / "boxes.csv", index=False, sep=";")


def test_the_four_kinds_are_found_and_two_propose_the_right_box(box_run):
    table = box_run.boxes
    for issue, planted in KINDS.items():
        found = numbers_of(table[table["issue"] == issue])
        assert found.isin([*planted, HELD[0]]).mean() > 0.8
        assert len(set(found) & set(planted)) > len(planted) / 2
    for issue in ("loose", "missing"):
        own = table[(table["issue"] == issue) & numbers_of(table).isin(KINDS[issue])]
        right = np.array([boxed.truth(number)[0][1] for number in numbers_of(own)])
        assert np.median(iou(own[[f"proposed_{c}" for c in CORNERS]].to_numpy(), right)) > 0.65
    assert (table["id"][table["issue"] == "missing"] == "").all()
    assert list(read_csv(box_run.folder / "boxes.csv")[0])[:13] == [
        *("path", "id", "label", *CORNERS, "issue", "predicted_label", *KINDS)
    ]


def test_a_crowd_is_not_judged_and_hides_nothing_missing(box_runs):
    for run in map(box_runs, ("coco", "voc")):
        own = run.boxes[numbers_of(run.boxes) == boxed.CROWDED]
        assert own["wrong_class"].isna().sum() == 1
        assert not own["issue"].any()
        crowd = np.array(boxed.truth(boxed.CROWDED)[0][1])
        assert (iou(own[CORNERS][own["id"] == ""].to_numpy(), crowd) < 0.5).all()
    assert flagged(box_runs("yolo"), "missing", [boxed.CROWDED])  # YOLO has no such mark.


@pytest.mark.parametrize("kind", boxed.FORMS)
def test_unattended_it_fixes_classes_and_malformed_boxes_and_draws_nothing(
    kind, box_runs, tmp_path
):
    run = box_runs(kind)
    done = cleanlab_cs.apply(run=run, out=tmp_path / "clean", auto=True)
    after = boxed.boxes_in(kind, tmp_path / "clean")
    changed = {number for number in GIVEN if after[number] != GIVEN[number]}
    assert all(after[number] == boxed.truth(number)[:3] for number in changed)
    assert {REPEATED, EMPTY} < changed <= {REPEATED, EMPTY, *WRONG, HELD[0]}
    assert len(changed & set(WRONG)) >= 5  # In so small a set, the rest wait for a person.
    assert (
        set(numbers_of(done.changes))
        == changed
        == set(numbers_of(run.boxes.query("auto_action != 'keep'")))
    )
    assert set(numbers_of(done.needs_review)) >= set(flagged(run, "loose", LOOSE))
    assert flagged(run, "wrong_class", HELD) == [HELD[0]]
    assert (HELD[0] in changed) == (kind == "coco")  # which has no validation split here


@pytest.mark.usefixtures("hasty")
def test_a_leak_is_dropped_but_no_other_copy(tmp_path, box_flags, notices):
    source = boxed.yolo(tmp_path / "data", [*range(110, 130), HELD[1]]).parent
    for copy, original in (
        ("train/500", "val/191"),
        ("train/501", "train/110"),
        ("train/502", "train/111"),
    ):
        shutil.copy(source / f"images/{original}.png", source / f"images/{copy}.png")
        shutil.copy(source / f"labels/{original}.txt", source / f"labels/{copy}.txt")
    (source / "labels/train/502.txt").write_text("")
    before, flags = boxed.files_in(source), {"run_dir": tmp_path / "run", **box_flags}
    done = cleanlab_cs.clean(source, out=tmp_path / "clean", **flags)
    assert boxed.files_in(source) == before
    assert boxed.files_in(tmp_path / "clean") == {k: v for k, v in before.items() if "500" not in k}
    assert set(numbers_of(done.run.report.query("boxes_differ"))) == {111, 502}
    cleanlab_cs.clean(source, out=tmp_path / "clean", overwrite=True, observer=notices, **flags)
    assert "Using the finished audit" in str(notices)


@pytest.mark.usefixtures("hasty")
def test_answers_in_the_sheet_reach_the_dataset_the_log_and_a_later_audit(
    box_run, box_flags, tmp_path
):
    wrong, spurious, loose, missing = (flagged(box_run, *each) for each in KINDS.items())
    plain = box_run.boxes[
        (numbers_of(box_run.boxes) == 150) & (box_run.boxes["id"] != "")
    ].sort_values("id")
    first, second, third = plain.itertuples()
    answer(
        box_run,
        [
            (line(box_run, wrong[0], "wrong_class"), {"decision": "Keep"}),
            (line(box_run, spurious[0], "spurious"), {"decision": "accept"}),
            (better := line(box_run, loose[0], "loose"), {"decision": "take"}),
            (new := line(box_run, missing[0], "missing"), {"decision": "7"}),
            (first, {"decision": "remove"}),
            (second, {"x0": "1,0", "y0": "2"}),
            (third, {"label": (other := CLASSES[CLASSES.index(third.label) - 1])}),
        ],
    )
    done = cleanlab_cs.apply(run=box_run, out=tmp_path / "clean.json", auto=True)
    after = boxed.boxes_in("coco", tmp_path / "clean.json")
    assert after[wrong[0]] == GIVEN[wrong[0]]
    assert after[spurious[0]] == GIVEN[spurious[0]][:3]
    place = better.proposed_x0, better.proposed_y0, better.proposed_x1, better.proposed_y1
    assert after[loose[0]][0][1] == pytest.approx(place, abs=0.51)
    assert after[missing[0]][-1][0] == BLUE
    assert after[missing[0]][-1][1] == pytest.approx((new.x0, new.y0, new.x1, new.y1), abs=0.51)
    assert after[150] == [(second.label, (1, 2, second.x1, second.y1)), (other, GIVEN[150][2][1])]

    by_hand = cleanlab_cs.apply(run=box_run, out=tmp_path / "hand.json").changes
    assert len(by_hand) == 6 < len(done.changes)
    source = box_run.summary["source"]
    for name, decisions in {"run": box_run.folder, "log": tmp_path / "clean.changes.csv"}.items():
        again = cleanlab_cs.audit(source, decisions=decisions, out=tmp_path / name, **box_flags)
        assert not flagged(again, "missing", missing[:1]) + flagged(again, "loose", loose[:1])
        cleanlab_cs.apply(run=again, out=tmp_path / f"{name}.json")
        assert (tmp_path / f"{name}.json").read_bytes() == (tmp_path / "hand.json").read_bytes()


def test_an_untouched_sheet_says_nothing_however_it_is_saved(box_run, tmp_path):
    sheet = pd.read_csv(box_run.folder / "boxes.csv", dtype={"id": "Int64"})
    sheet.round(dict.fromkeys(sheet, 0) | dict.fromkeys(KINDS, 2)).rename(columns=str.upper).to_csv(
        tmp_path / "saved.csv", index=False, sep=";", decimal=","
    )
    done = cleanlab_cs.apply(tmp_path / "saved.csv", run=box_run, out=tmp_path / "same.json")
    assert done.changes.empty
    assert (tmp_path / "same.json").read_bytes() == Path(box_run.summary["source"]).read_bytes()


@pytest.mark.usefixtures("hasty")
def test_another_audits_sheet_means_what_it_shows(box_run, box_flags, tmp_path):
    sheet, source = pd.read_csv(box_run.folder / "boxes.csv", dtype=str), box_run.summary["source"]
    sheet.to_csv(file := tmp_path / "sheet.csv", index=False)
    with pytest.raises(InputError, match="holds no answer"):
        cleanlab_cs.audit(source, decisions=file, out=tmp_path / "none", **box_flags)
    decisions = np.where(sheet.index % 2, "accept", "keep")
    sheet.assign(decision=decisions)[sheet["issue"].notna()].to_csv(file, index=False)
    cleanlab_cs.apply(file, run=box_run, out=tmp_path / "direct.json")
    again = cleanlab_cs.audit(source, decisions=file, out=tmp_path / "again", **box_flags)
    sheet.to_csv(file, index=False)
    cleanlab_cs.apply(file, run=again, out=tmp_path / "carried.json")
    direct, carried = (
        boxed.boxes_in("coco", tmp_path / f"{n}.json") for n in ("direct", "carried")
    )
    assert direct == carried != GIVEN


def test_a_typed_cell_adds_to_what_is_accepted(box_run, tmp_path):
    wrong, _, loose, _ = (
        line(box_run, flagged(box_run, *each)[0], each[0]) for each in KINDS.items()
    )
    other = CLASSES[CLASSES.index(loose.label) - 1]
    answer(
        box_run,
        [
            (wrong, {"decision": "accept", "x0": "1"}),
            (loose, {"decision": "take", "label": other, "proposed_x0": "2"}),
        ],
    )
    log = cleanlab_cs.apply(run=box_run, out=tmp_path / "clean.json").changes
    said = dict(zip(log["new_box"].str.split().str[0], log["new_label"], strict=True))
    assert said == {"1": wrong.predicted_label, "2": other}


@pytest.mark.usefixtures("hasty")
def test_the_result_may_lie_beside_the_source_and_be_written_again(
    tmp_path, box_flags, monkeypatch
):
    monkeypatch.chdir(boxed.coco(tmp_path, range(110, 130)).parent)
    runs = {
        cleanlab_cs.clean("instances.json", out="clean", overwrite=True, **box_flags).run.folder
        for _ in range(2)
    }
    assert len(runs) == 1
    with pytest.raises(InputError, match="inside the dataset"):
        cleanlab_cs.clean("clean", out="clean/more.json", **box_flags)


def test_a_sheet_of_ones_own_can_name_a_box_by_id_and_add_one(box_run, tmp_path):
    header = ("path", "id", "decision", "label", *CORNERS)
    rows = [
        ("images/150.png", 1501, "remove", *[""] * 5),
        ("images/151.png", "", "", BLUE, 1, 2, 9, 8),
    ]
    cleanlab_cs.apply(
        write_csv(tmp_path / "own.csv", [header, *rows]), run=box_run, out=tmp_path / "a.json"
    )
    after = boxed.boxes_in("coco", tmp_path / "a.json")
    assert (after[150], after[151]) == (GIVEN[150][1:], [*GIVEN[151], (BLUE, (1, 2, 9, 8))])
    for cells, message in {
        (1501, "zebra", *[""] * 5): "not one of the classes",
        (7, "keep", *[""] * 5): "0 boxes with the id",
        ("", "", BLUE, 9, 2, 1, 8): "no area",
        ("", "", BLUE, 1, 2, 900, 8): "does not fit",
        (1501, "add", *[""] * 5): "not one of the classes",
        ("", "", BLUE, 1, 2, "x", 8): "four numbers",
    }.items():
        sheet = write_csv(tmp_path / "bad.csv", [header, ("images/150.png", *cells)])
        with pytest.raises(InputError, match=message):
            cleanlab_cs.apply(sheet, run=box_run, out=tmp_path / "b.json")


def test_answers_that_disagree_change_nothing(box_run, tmp_path):
    sheets = [
        write_csv(tmp_path / f"{w}.csv", [("path", "id", "decision"), ("images/150.png", 1501, w)])
        for w in ("keep", "remove")
    ]
    done = cleanlab_cs.apply(sheets, run=box_run, out=tmp_path / "clean.json")
    assert done.changes.empty
    assert sorted(done.conflicts["action"]) == ["keep-box", "remove-box"]


def test_accept_in_the_report_takes_the_images_flags(box_run, tmp_path):
    number = flagged(box_run, "spurious", SPURIOUS)[0]
    report = box_run.report.assign(
        decision=np.where(numbers_of(box_run.report) == number, "accept", "")
    )
    done = cleanlab_cs.apply(report, run=box_run, out=tmp_path / "clean.json")
    assert done.changes["action"].tolist() == ["remove-box"]


def test_a_detectors_predictions_are_further_evidence(tmp_path, box_flags):
    """The images are blank, so only the detector can tell."""
    file = boxed.coco(tmp_path, range(0, 200, 2))
    for number, image in enumerate(tmp_path.glob("images/*")):
        boxed.picture(boxed.BACKGROUND).rotate(number).save(image)
    rng = np.random.default_rng(0)
    results = [
        {
            "image_id": n + 1,
            "category_id": 10 * CLASSES.index(label) + 1,
            "score": rng.uniform(0.7, 1),
        }
        | {"bbox": (np.array([x0, y0, x1 - x0, y1 - y0]) + rng.normal(0, 1, 4)).tolist()}
        for n in range(0, 200, 2)
        for label, (x0, y0, x1, y1) in boxed.truth(n)[: 0 if n == boxed.BACKGROUND else 3]
    ]
    (tmp_path / "results.json").write_text(json.dumps(results))
    run = cleanlab_cs.audit(
        file, predictions=tmp_path / "results.json", out=tmp_path / "run", **box_flags
    )
    for issue, planted in KINDS.items():
        assert numbers_of(run.boxes.nlargest(12, issue)).isin(planted).sum() >= 10


def test_a_set_larger_than_the_sample_is_judged_whole(tmp_path, box_flags, monkeypatch):
    monkeypatch.setattr("cleanlab_cs.pipeline.judge_boxes._ALL", 100)
    monkeypatch.setattr("cleanlab_cs.pipeline.judge_boxes._SAMPLE", 100)
    run = cleanlab_cs.audit(boxed.coco(tmp_path), out=tmp_path / "run", **box_flags)
    assert run.summary["boxes"]["judged"] == run.summary["boxes"]["given"] - 3
    for issue, planted in KINDS.items():
        assert numbers_of(run.boxes.nlargest(24, issue)).isin(planted).sum() >= 16


@pytest.mark.usefixtures("hasty")
def test_one_class_whose_boxes_fill_their_images_gets_no_flag(tmp_path, box_flags):
    """No box fits on the background, and whole parts of the set have no box at all."""
    value = json.loads((file := boxed.coco(tmp_path, range(110, 170))).read_text())
    whole = {"category_id": 1, "bbox": [0, 0, boxed.WIDTH, boxed.HEIGHT]}
    value["annotations"] = [each | whole for each in value["annotations"][:60:3]]
    file.write_text(json.dumps(value))
    run = cleanlab_cs.audit(file, out=tmp_path / "run", **box_flags)
    assert run.summary["boxes"]["judged"] == 20
    assert not run.boxes["issue"].any()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--split", "val=0.2"], "splits that it has"),
        (["--model", "model.onnx"], "no detector"),
        (["--tags"], "--tags does not go"),
        (["--thorough"], "--thorough does not go"),
        (["--against", "data"], "does not go with --against"),
        (["--label-column", "x"], "--label-column does not go"),
        (["--predictions", "nowhere"], "does not exist"),
        (["--out", "clean.csv"], "Give a .json file, or a folder"),
    ],
)
def test_what_cannot_apply_is_refused_before_the_audit(flags, message, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = cli(
        "clean", boxed.coco(tmp_path / "data", range(10)), "--boxes", "--out", "clean", *flags
    )
    assert (result.status, message in result.err) == (2, True)
    assert not (tmp_path / "nlclean-runs").exists()


def test_a_run_of_boxes_has_no_classifier_and_yolo_needs_a_folder(box_runs, tmp_path):
    run = box_runs("yolo")
    with pytest.raises(InputError, match="audited with --boxes"):
        cleanlab_cs.export(tmp_path / "model.onnx", run=run)
    with pytest.raises(InputError, match="Give a folder"):
        cleanlab_cs.apply(run=run, auto=True, out=tmp_path / "clean.json")
    with pytest.raises(InputError, match="inside the dataset"):
        cleanlab_cs.apply(run=run, auto=True, out=run.root / "images/train/clean")
