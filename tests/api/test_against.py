"""`--against`, on real files. The small backbone tells the classes apart by their colours."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from batches import CLASSES, old_set
from making import contents, picture, read_csv, save, tree, write_csv
from PIL import ImageOps

import cleanlab_cs
from cleanlab_cs import InputError


def listing(dataset):
    """Each file's content, with its label and its split."""
    images = cleanlab_cs.check(dataset).images
    return dict(
        zip(images["digest"], zip(images["label"], images["split"], strict=True), strict=True)
    )


def test_the_report_has_the_new_rows_alone_and_each_fault(batch_run):
    report = batch_run.report.set_index("path")
    assert len(report) == 57
    assert report["copy_of"][report["copy_of"] != ""].to_dict() == {
        "red/repeat.png": "train/red/red 0.png",
        "green/leak.png": "val/blue/blue 30.png",
        "red/smaller.jpg": "test/red/scene.png",
    }
    assert set(report.query("is_leak").index) == {"green/leak.png", "red/smaller.jpg"}
    assert report["is_extra_copy"][["blue/twin.png", "blue/blue 110.png"]].sum() == 1
    assert report["defects"]["blue/black.png"] == "blank"
    assert report.query("auto_action == 'relabel'")["predicted_label"].to_dict() == {
        "green/red 100.png": "red",
        "blue/green 100.png": "green",
        "red/blue 100.png": "blue",
        "gren/slip.png": "green",
    }
    assert not report.query("given_label == 'yellow'")["is_label_issue"].any()


def test_a_new_class_and_a_misspelt_one_are_named(batch_run):
    found = batch_run.summary["batch"]["new_classes"]
    assert [list(each.values()) for each in found] == [
        ["yellow", 6, "", False],
        ["gren", 1, "green", True],
    ]
    page = (batch_run.folder / "report.html").read_text("utf-8")
    assert "seems to be a misspelling" in page
    assert "test/red/scene.png" in page


@pytest.mark.parametrize("name", ["both", "both.csv", "both.parquet"])
def test_the_two_are_written_together_and_no_old_row_changes(week, batch_run, tmp_path, name):
    before = contents(week)
    done = cleanlab_cs.apply(run=batch_run, auto=True, out=tmp_path / name)
    old, both = listing(week / "old"), listing(tmp_path / name)
    assert {digest: both[digest] for digest in old} == old
    assert sum(done.splits.values()) == len(both) == 151 + 57 - 5
    added = pd.DataFrame([both[digest] for digest in both if digest not in old])
    assert added[1].value_counts(normalize=True).to_dict() == pytest.approx(
        {"train": 0.6, "val": 0.2, "test": 0.2}, abs=0.03
    )
    assert set(added[added[0] == "yellow"][1]) == {"train", "val", "test"}
    assert contents(week) == before


def test_a_copy_that_a_person_keeps_joins_the_old_images_split(batch_run, tmp_path):
    rows = [("path", "decision"), ("red/smaller.jpg", "keep"), ("gren/slip.png", "blue")]
    answers = write_csv(tmp_path / "answers.csv", rows)
    cleanlab_cs.apply(answers, run=batch_run, out=tmp_path / "both")
    assert (tmp_path / "both/test/red/smaller.jpg").is_file()
    assert (tmp_path / "both/val/green/leak.png").is_file()
    assert len(list(tmp_path.glob("both/*/blue/slip.png"))) == 1


@pytest.mark.parametrize(
    ("drop", "gone"),
    [("leaks", {"leak.png", "smaller.jpg"}), ("copies", {"leak.png", "smaller.jpg", "repeat.png"})],
)
def test_drop_takes_the_new_copy_and_never_the_old(batch_run, tmp_path, drop, gone):
    changes = cleanlab_cs.apply(run=batch_run, drop=drop, out=tmp_path / "both.csv").changes
    of_old = changes[changes["origin"].str.contains("the reference's")]
    assert {path.split("/")[1] for path in of_old["path"]} == gone


def test_three_batches_in_a_row_never_change_an_earlier_row(tmp_path, tiny):
    so_far = old_set(tmp_path / "old")
    for number, out in enumerate(("v1", "v2.csv", "v3"), 1):
        new, before = tmp_path / f"week{number}", listing(so_far)
        tree(new / "test" if number == 2 else new, CLASSES, each=5, wrong=1, first=100 * number)
        # Earlier images come again, under another label, and new ones take old names.
        shutil.copy(tmp_path / "old/test/red/red 40.png", next(new.rglob("blue")) / "again.png")
        save(picture(0, 900 + number), next(new.rglob("red")) / "red 0.png")
        run_dir = tmp_path / f"run{number}"
        cleanlab_cs.clean(new, against=so_far, out=tmp_path / out, run_dir=run_dir, **tiny)
        after = listing(so_far := tmp_path / out)
        assert {digest: after[digest] for digest in before} == before
        assert len(after) == len(before) + 16


@pytest.mark.parametrize(
    ("folder", "label"), [("red", "red"), ("blue", "red"), ("other", "other"), ("", "")]
)
def test_a_batch_of_one_image(week, tmp_path, tiny, cli, folder, label):
    save(picture(0, 300), tmp_path / "new" / folder / "one.png")
    flags = {"against": week / "old", "run_dir": tmp_path / "run"}
    done = cleanlab_cs.clean(tmp_path / "new", out=tmp_path / "both.csv", **flags, **tiny)
    assert len(rows := read_csv(tmp_path / "both.csv")) == 152
    assert done.run.report["predicted_label"][0] == (label or "red")
    assert rows[-1]["label"] in (label, folder)
    assert "NaN" not in (tmp_path / "run/summary.json").read_text()


def test_groups_and_other_columns_follow_the_reference(week, tmp_path, tiny):
    old = cleanlab_cs.check(week / "old").images[["path", "label", "split"]]
    old = old.assign(patient=old["split"] + old["label"], site="a")
    old.assign(split=old["split"].replace("val", "Validation")).to_csv(
        tmp_path / "old.csv", index=False
    )
    shutil.copytree(week / "old", tmp_path, dirs_exist_ok=True)
    cases = [("testred", "train"), ("", "val"), ("new", "val"), ("new", "")]
    rows = [
        (save(picture(0, 400 + n), tmp_path / f"new/{n}.png").name, "red", *c)
        for n, c in enumerate(cases)
    ]
    new = write_csv(tmp_path / "new/new.csv", [("path", "label", "patient", "split"), *rows])
    flags = {
        "against": tmp_path / "old.csv",
        "group_column": "patient",
        "run_dir": tmp_path / "run",
    }
    cleanlab_cs.clean(new, out=tmp_path / "both.csv", **flags, **tiny)
    written = read_csv(tmp_path / "both.csv")
    assert [row["split"] for row in written[-4:]] == ["test", *["Validation"] * 3]
    assert (written[0]["site"], written[-1]["site"], written[-1]["path"]) == ("a", "", "new/3.png")


def test_decisions_are_trusted_and_may_name_a_class_that_only_the_reference_has(
    week, tmp_path, tiny
):
    tree(tmp_path / "new", CLASSES[:1], each=3, first=500)
    answers = write_csv(tmp_path / "a.csv", [("path", "decision"), ("red/red 500.png", "blue")])
    flags = {"against": week / "old", "decisions": answers, "run_dir": tmp_path / "run"}
    done = cleanlab_cs.clean(tmp_path / "new", out=tmp_path / "both", **flags, **tiny)
    assert done.changes[["path", "new_label"]].to_numpy().tolist() == [["red/red 500.png", "blue"]]
    assert done.needs_review.empty


def test_the_model_learns_from_the_old_and_the_new(batch_run, tmp_path):
    done = cleanlab_cs.apply(
        run=batch_run, auto=True, out=tmp_path / "both", model=tmp_path / "m.onnx"
    )
    predicted = cleanlab_cs.predict(tmp_path / "m.onnx", tmp_path / "both/val")
    assert (predicted["label"] == predicted["path"].str.split("/").str[0]).mean() > 0.9
    assert "yellow" in set(predicted["label"])
    assert done.splits["train"] > 90
    with pytest.raises(InputError, match="--model"):
        cleanlab_cs.export(tmp_path / "m.onnx", run=batch_run)


def test_a_whole_batch_that_was_processed_in_another_way_is_unlike(week, tmp_path, tiny, batch_run):
    for number in range(30):
        save(
            ImageOps.solarize(picture(number % 3, 600 + number), 200),
            tmp_path / f"new/{CLASSES[number % 3]}/{number}.png",
        )
    run = cleanlab_cs.audit(tmp_path / "new", against=week / "old", out=tmp_path / "r", **tiny)
    assert "as a whole looks unlike" in run.summary["warnings"][-1]
    assert not (run.report["auto_action"] == "drop").any()
    assert not batch_run.summary["batch"]["is_unlike"]


def test_handoff_sends_the_copies_of_old_images(batch_run, tmp_path):
    assert (
        cleanlab_cs.handoff("label-studio", run=batch_run, kind="leaks", out=tmp_path / "h").images
        == 2
    )
    assert "A copy of the reference's test/red/scene.png" in json.dumps(
        json.loads((tmp_path / "h/tasks.json").read_text("utf-8"))
    )


@pytest.mark.parametrize("name", ["old", "old.csv"])
def test_a_reference_that_has_changed_is_not_written_as_it_was(tmp_path, tiny, name):
    tree(tmp_path / "old")
    rows = [
        ("path", "label"),
        *((f"old/{c}/{c} {n}.png", c) for c in ("cat", "dog") for n in range(6)),
    ]
    write_csv(tmp_path / "old.csv", rows)
    tree(tmp_path / "new", each=1, first=50)
    run = cleanlab_cs.audit(tmp_path / "new", against=tmp_path / name, out=tmp_path / "run", **tiny)
    write_csv(
        tmp_path / "old.csv", [*rows, (save(picture(0, 99), tmp_path / "old/cat/late.png"), "cat")]
    )
    with pytest.raises(InputError, match="has moved or changed since the audit"):
        cleanlab_cs.apply(run=run, auto=True, out=tmp_path / "both")


def test_many_classes_in_a_small_batch_are_not_taken_for_ids(tmp_path, tiny):
    def manifest(name, numbers):
        rows = [
            (save(picture(n % 5, n), tmp_path / name / f"{n}.png").name, f"c{n % 12}")
            for n in numbers
        ]
        return write_csv(tmp_path / name / "list.csv", [("path", "label"), *rows])

    old, new = manifest("old", range(60)), manifest("new", range(60, 72))
    run = cleanlab_cs.audit(new, against=old, out=tmp_path / "run", **tiny)
    assert np.isfinite(run.report["error_probability"]).all()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"split": "val=0.2"}, "--split does not go with --against"),
        ({"thorough": True}, "--thorough does not go with --against"),
        ({"train": "finetune"}, "--train finetune does not go"),
        ({"against": "nowhere"}, "--against: .*nowhere"),
        ({"against": "new"}, "is part of --against"),
        ({"out": "old"}, "is inside the dataset"),
    ],
)
def test_what_cannot_be_done_is_refused_before_the_audit(week, tmp_path, tiny, flags, message):
    places = {name: week / flags[name] for name in ("against", "out") if name in flags}
    usual = {"against": week / "old", "out": tmp_path / "both", "run_dir": tmp_path / "run"}
    with pytest.raises(InputError, match=message):
        cleanlab_cs.clean(week / "new", **tiny | usual | flags | places)
    assert not list(tmp_path.iterdir())


def test_a_linked_result_may_replace_the_tree_that_its_reference_links_to(week, tmp_path, tiny):
    so_far = week / "old"
    for number, out in enumerate(("even", "odd", "even")):
        tree(new := tmp_path / f"week{number}", CLASSES, each=1, first=100 + number)
        flags = {"link": True, "overwrite": True, "run_dir": tmp_path / f"run{number}"}
        cleanlab_cs.clean(new, against=so_far, out=(so_far := tmp_path / out), **flags, **tiny)
    assert [len(listing(tmp_path / name)) for name in ("odd", "even")] == [157, 160]


def test_a_misspelt_label_never_becomes_a_class(week, tmp_path, tiny):
    for path, kind in (
        ("test/RED/a", 0),
        ("test/RED/b", 2),
        ("train/RED/c", 0),
        ("train/Blue/d", 2),
    ):
        save(picture(kind, 300 + ord(path[-1])), tmp_path / f"new/{path}.png")
    flags = {"against": week / "old", "run_dir": tmp_path / "run"}
    done = cleanlab_cs.clean(tmp_path / "new", out=tmp_path / "both", **flags, **tiny)
    assert {folder.name for folder in tmp_path.glob("both/*/*")} == set(CLASSES)
    assert done.needs_review["path"].tolist() == ["test/RED/b.png"]


def test_a_class_folder_is_a_batch_of_that_class(week, tmp_path, tiny):
    tree(tmp_path, CLASSES[:1], each=2, first=500)
    run = cleanlab_cs.audit(tmp_path / "red", against=week / "old", out=tmp_path / "run", **tiny)
    assert run.report["given_label"].tolist() == ["red", "red"]


def test_a_leak_that_a_person_keeps_passes_the_gate(week, tmp_path, tiny):
    save(picture(0, 40), tmp_path / "new/red/again.png")
    flags = tiny | {"against": week / "old", "fail_on": "leaks,copies"}
    first = cleanlab_cs.audit(tmp_path / "new", out=tmp_path / "a", **flags)
    answers = write_csv(first.folder / "a.csv", [("path", "decision"), ("red/again.png", "keep")])
    second = cleanlab_cs.audit(tmp_path / "new", out=tmp_path / "b", decisions=answers, **flags)
    assert (first.gate["passed"], second.gate["passed"]) == (False, True)


def test_clean_reuses_a_run_only_against_the_same_reference(tmp_path, tiny):
    old, new = old_set(tmp_path / "old"), tmp_path / "new"
    tree(new, CLASSES, each=2, first=100)
    flags = tiny | {"against": old, "run_dir": tmp_path / "run", "dry_run": True}
    for _ in range(2):
        cleanlab_cs.clean(new, out=tmp_path / "both", **flags)
    (old / "train/red/red 0.png").unlink()
    with pytest.raises(InputError, match="a finished run of other images"):
        cleanlab_cs.clean(new, out=tmp_path / "both", **flags)
