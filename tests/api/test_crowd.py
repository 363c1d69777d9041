"""`--annotators`, from a manifest of answers to the dataset that comes out."""

import json

import pandas as pd
import pytest
from batches import CLASSES, PEOPLE, crowd
from making import read_csv, write_csv

import cleanlab_cs


def test_the_report_has_a_row_an_image_and_the_consensus(crowd_run):
    report = crowd_run.report
    truth = report["path"].str.split("/").str[1]
    assert (len(report), crowd_run.summary["counts"]["extra_copies"]) == (60, 0)
    assert (report["given_label"] != truth).sum() == 10
    assert report["predicted_label"].tolist() == truth.tolist()
    assert report.set_index("path")["votes"]["images/blue/blue 0.png"] == (
        "red (2): <b>x</b>, =1+1; blue (1): 007"
    )


def test_each_annotator_is_listed_with_their_name_as_text(crowd_run):
    table = crowd_run.annotators
    assert table["annotator"].tolist() == PEOPLE[::-1]
    assert table["accuracy"].tolist() == pytest.approx([1 / 3, 5 / 6, 1], abs=0.02)
    assert table["usual_mistake"][1] == "blue as red"
    rows = read_csv(crowd_run.folder / "annotators.csv")
    assert list(rows[0]) == ["annotator", "answers", "accuracy", "low", "high", "usual_mistake"]
    assert [row["annotator"] for row in rows] == ["'=1+1", "<b>x</b>", "007"]
    page = (crowd_run.folder / "report.html").read_text("utf-8")
    assert "&lt;b&gt;x&lt;/b&gt;" in page
    assert "<b>x</b>" not in page


def test_the_cleaned_dataset_has_each_image_once(crowd_run, tmp_path):
    cleanlab_cs.apply(run=crowd_run, auto=True, out=tmp_path / "clean.csv")
    rows = read_csv(tmp_path / "clean.csv")
    assert [row["label"] for row in rows] == [label for label in CLASSES for _ in range(20)]
    assert list(rows[0]) == ["path", "label"]


def test_handoff_sends_the_least_sure_first_and_shows_the_votes(crowd_run, tmp_path):
    cleanlab_cs.handoff("label-studio", run=crowd_run, top=5, out=tmp_path / "h")
    tasks = [task["data"] for task in json.loads((tmp_path / "h/tasks.json").read_text("utf-8"))]
    report = crowd_run.report.set_index("path")
    sure = report["predicted_probability"] + report["off_topic_probability"]
    assert sure[[task["nl_path"] for task in tasks]].tolist() == sorted(sure)[:5]
    assert all("Votes: " in task["question"] for task in tasks)


def test_one_annotator_gives_the_ordinary_audits_result(tmp_path, tiny, hurried):
    table = pd.read_csv(crowd(tmp_path), dtype=str).query("worker == @PEOPLE[1]")
    file, flags = (
        write_csv(tmp_path / "one.csv", [list(table), *table.to_numpy()]),
        tiny | {"recipe": hurried},
    )
    plain = cleanlab_cs.audit(file, out=tmp_path / "a", **flags).report
    voted = cleanlab_cs.audit(file, annotators="worker", out=tmp_path / "b", **flags).report
    pd.testing.assert_frame_equal(voted.drop(columns="votes"), plain.drop(columns="worker"))


def test_splits_copies_lost_files_and_decisions_go_with_votes(tmp_path, tiny, hurried):
    table = pd.read_csv(crowd(tmp_path), dtype=str)
    (tmp_path / "images/twin.png").write_bytes((tmp_path / "images/blue/blue 1.png").read_bytes())
    more = [("images/twin.png", "007", "blue"), ("images/gone.png", "only", "red")]
    more += [("images/red/red 3.png", "late", "crimson")]
    table = pd.concat([table, pd.DataFrame(more, columns=list(table))])
    table["split"] = table["path"].str.contains(r" 1?[7-9]").map({True: "val", False: "train"})
    table.to_csv(file := tmp_path / "more.csv", index=False)
    answers = write_csv(
        tmp_path / "a.csv", [("path", "decision"), ("images/red/red 0.png", "green")]
    )
    flags = {"annotators": "worker", "decisions": answers, "recipe": hurried}
    run = cleanlab_cs.audit(file, out=tmp_path / "run", **flags, **tiny)
    said = run.report.set_index("path")["predicted_label"]
    assert said[["images/twin.png", "images/blue/blue 1.png", "images/red/red 0.png"]].tolist() == [
        "blue",
        "blue",
        "green",
    ]
    accuracy = run.annotators.set_index("annotator")["accuracy"]
    assert (accuracy["late"], pd.isna(accuracy["only"])) == (0, True)


def test_a_batch_from_a_crowd(week, tmp_path, tiny):
    flags = {"annotators": "worker", "against": week / "old", "run_dir": tmp_path / "run"}
    done = cleanlab_cs.clean(crowd(tmp_path, first=800), out=tmp_path / "both", **flags, **tiny)
    assert all(file.parent.name in file.name for file in tmp_path.glob("both/*/*/* *.png"))
    assert sum(done.splits.values()) == 151 + 60
    assert done.run.annotators["annotator"].tolist() == PEOPLE[::-1]


def test_a_tie_is_settled_by_the_image_in_any_split(tmp_path, tiny, hurried):
    table = pd.read_csv(crowd(tmp_path), dtype=str).query("worker != @PEOPLE[2]")
    table["split"] = table["path"].str.contains(r" 1?[7-9]").map({True: "test", False: "train"})
    table.to_csv(file := tmp_path / "ties.csv", index=False)
    flags = {"annotators": "worker", "recipe": hurried, "run_dir": tmp_path / "run"}
    done = cleanlab_cs.clean(file, out=tmp_path / "clean.csv", **flags, **tiny)
    assert all(row["label"] in row["path"] for row in read_csv(tmp_path / "clean.csv"))
    assert done.changes.empty


def test_a_vote_in_another_letter_case_counts_for_the_references_class(week, tmp_path, tiny):
    table = pd.read_csv(crowd(tmp_path, first=800), dtype=str)
    table["label"] = table["label"].mask(table["worker"] == "007", table["label"].str.upper())
    flags = {"annotators": "worker", "against": week / "old", "root": tmp_path}
    run = cleanlab_cs.audit(table, out=tmp_path / "run", **flags, **tiny)
    assert run.annotators.set_index("annotator")["accuracy"]["007"] > 0.95
