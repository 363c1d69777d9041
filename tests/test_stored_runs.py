"""Runs that released versions wrote. Never regenerate one: add a folder for each new format."""

import shutil
from pathlib import Path

import crafted
import pandas as pd
import pytest
from making import contents, read_csv, write_csv

import cleanlab_cs
from cleanlab_cs.review import views
from cleanlab_cs.review.session import ReviewSession


@pytest.fixture
def stored(tmp_path):
    shutil.copytree(Path(__file__).parent / "fixtures/format-1", tmp_path / "stored")
    return cleanlab_cs.open_run(tmp_path / "stored/run")


def test_format_1_opens_whole(stored):
    report = stored.report
    assert report["path"].tolist() == [
        row["path"] for row in read_csv(stored.folder / "report.csv")
    ]
    assert set(report.query("is_label_issue")["path"]) == {"a/c 0.png", "b/a 0.png", "c/b 0.png"}
    assert stored.embeddings.shape == (45, 32)
    assert len(views.related(ReviewSession(stored).now, 0)["given"]) == 4


def test_format_1_keeps_its_decisions(stored, tmp_path):
    changes = cleanlab_cs.apply(run=stored, out=tmp_path / "fixed").changes
    assert changes.set_index("path")["new_label"].to_dict() == {"a/c 0.png": "c", "b/a 0.png": ""}


def test_format_1_exports_what_it_reported(stored, tmp_path):
    predicted = cleanlab_cs.predict(
        cleanlab_cs.export(tmp_path / "m.onnx", run=stored), stored.root
    )
    both = stored.report.merge(predicted, on="path")
    assert both["label"].tolist() == stored.report["model_label"].tolist()


def test_format_1_gains_todays_columns_and_loses_nothing(stored):
    on_disk = pd.read_parquet(stored.folder / "report.parquet")
    pd.testing.assert_frame_equal(stored.report[list(on_disk)], on_disk, check_dtype=False)
    assert stored.report["suggested_action"].value_counts().to_dict() == {"keep": 42, "relabel": 3}


def test_a_format_1_source_column_gives_way_to_a_new_one_and_still_reaches_apply(stored, tmp_path):
    file = stored.folder / "report.parquet"
    pd.read_parquet(file).assign(width="mine").to_parquet(file)
    stored.summary["source_columns"] = {"width": "width"}
    assert set(stored.report["source_width"]) == {"mine"}
    cleanlab_cs.apply(run=stored, out=tmp_path / "fixed.csv")
    assert {row["width"] for row in read_csv(tmp_path / "fixed.csv")} == {"mine"}


def test_format_1_serves_every_other_command(stored, tmp_path, tiny, notices):
    before = contents(stored.folder)
    flags = {"run": stored, "observer": notices}
    done = cleanlab_cs.apply(out=tmp_path / "a", drop="copies,off-topic", split="val=0.2", **flags)
    assert done.splits == {"train": 35, "val": 9}
    assert "has no verdict on topics or defects" in notices
    assert cleanlab_cs.handoff("label-studio", out=tmp_path / "b", **flags).images == 3
    assert len(cleanlab_cs.explain("a/c 0.png", out=tmp_path / "c", **flags)) == 1
    assert cleanlab_cs.score(stored.root, **flags).flagged == 3
    again = cleanlab_cs.audit(stored.root, decisions=stored.folder, out=tmp_path / "d", **tiny)
    assert again.summary["counts"]["dropped"] == 1
    assert contents(stored.folder) == before


def test_format_2_keeps_its_decisions(tmp_path):
    shutil.copytree(Path(__file__).parent / "fixtures/format-2", tmp_path / "stored")
    changes = cleanlab_cs.apply(run=tmp_path / "stored/run", out=tmp_path / "fixed").changes
    assert (changes["new_label"] + changes["reason"]).set_axis(changes["path"]).to_dict() == {
        "b/a 0.png": "a",
        "a/a 5.png": "off-topic",
        "a/copy.png": "off-topic",
        "b/copy.png": "copy",
    }


def test_format_3_keeps_its_decisions_and_what_it_was_sure_of(tmp_path):
    shutil.copytree(Path(__file__).parent / "fixtures/format-3", tmp_path / "stored")
    changes = cleanlab_cs.apply(run=tmp_path / "stored/run", out=tmp_path / "f", auto=True).changes
    assert (changes["new_label"] + changes["reason"]).set_axis(changes["path"]).to_dict() == {
        "b/a 0.png": "a",
        "a/b 0.png": "b",
        "b/blank.png": "defect",
        "b/b 7.png": "dropped",
        "a/copy.png": "copy",
    }


def test_format_2_gains_todays_columns_and_loses_nothing():
    run = cleanlab_cs.Run(Path(__file__).parent / "fixtures/format-2/run")
    on_disk = pd.read_parquet(run.folder / "report.parquet")
    pd.testing.assert_frame_equal(run.report[list(on_disk)], on_disk, check_dtype=False)
    assert run.report["similar_group"].equals(run.report["duplicate_group"])
    assert run.report["auto_action"].value_counts().to_dict() == {
        "keep": 22,
        "relabel": 2,
        "drop": 2,
    }


@pytest.mark.parametrize("recorded_in", ["the note", "a column"])
def test_the_answers_that_a_run_was_audited_with_outlive_it(tmp_path, recorded_in):
    """Earlier runs have only the note's sentence. Today's must not depend on its wording."""
    rows = [(f"cat/{name}_.png", "cat", "train") for name in ("stray", "unwanted", "puppy")]
    source = crafted.dataset(tmp_path, rows)
    answers = {"stray": "off-topic", "unwanted": "drop", "puppy": "dog"}
    lines = [(f"images/cat/{name}_.png", answer) for name, answer in answers.items()]
    decisions = write_csv(tmp_path / "answers.csv", [("path", "decision"), *lines])
    folder = crafted.audit(source, tmp_path / "run", decisions).folder
    if recorded_in == "the note":
        file = folder / "files.parquet"
        pd.read_parquet(file).drop(columns="answer").to_parquet(file)
    else:
        file = folder / "report.parquet"
        pd.read_parquet(file).assign(note="in other words").to_parquet(file)

    changes = cleanlab_cs.apply(run=folder, out=tmp_path / "fixed.csv").changes
    assert (changes["new_label"] + changes["reason"]).set_axis(changes["path"]).to_dict() == {
        "images/cat/stray_.png": "off-topic",
        "images/cat/unwanted_.png": "dropped",
        "images/cat/puppy_.png": "dog",
    }


def test_format_1_has_no_shortcuts(stored):
    assert (stored.summary["shortcuts"], stored.summary["style_factor"]) == ([], None)
