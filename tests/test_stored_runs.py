"""Runs that released versions wrote. Never regenerate one: add a folder for each new format."""

import shutil
from pathlib import Path

import pytest
from making import read_csv

import cleanlab_cs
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
    assert len(ReviewSession(stored).related(0)["given"]) == 4


def test_format_1_keeps_its_decisions(stored, tmp_path):
    changes = cleanlab_cs.apply(run=stored, out=tmp_path / "fixed").changes
    assert changes.set_index("path")["new_label"].to_dict() == {"a/c 0.png": "c", "b/a 0.png": ""}


def test_format_1_exports_what_it_reported(stored, tmp_path):
    predicted = cleanlab_cs.predict(
        cleanlab_cs.export(tmp_path / "m.onnx", run=stored), stored.root
    )
    both = stored.report.merge(predicted, on="path")
    assert both["label"].tolist() == stored.report["model_label"].tolist()
