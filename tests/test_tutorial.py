"""The commands of docs/tutorial.md, read from that page and run in order, with real weights."""

import re
from pathlib import Path

import onnx
from making import CHECKOUT, contents, read_csv

# On another CPU one more image may be flagged, which the tutorial's answers do not cover.
MAY_BE_ABSENT = {"Nothing is left for you to review."}


def forms(text):
    """Each line without what depends on the machine: figures, lists of counts, and the device."""
    lines = [re.sub(r": \d.*", ":", line) for line in text.splitlines()]
    return {re.sub(r"\d[\d.,]*|cpu|cuda|mps", "#", line) for line in lines}


def files_in(folder):
    return {file.relative_to(folder): data for file, data in contents(folder).items()}


def test_the_tutorial_ends_in_a_clean_dataset_and_a_model(tutorial):
    folder, printed = tutorial.folder, {step["name"]: step["printed"] for step in tutorial.steps}
    sample = folder / "sample_data"
    for step in tutorial.steps:
        assert forms(step["quoted"]) - MAY_BE_ABSENT <= forms(step["printed"])
    assert list(printed) == ["check", "clean", "review", "apply", "predict"]
    assert f"Reviewing at {tutorial.opened[0]}" in printed["review"]
    assert files_in(sample) == files_in(CHECKOUT / "sample_data")
    assert {entry.name for entry in folder.iterdir()} == {"sample_data", "tutorial", "cache"}

    # The sample's file names are unique, so a name follows an image into the cleaned dataset.
    truth = {Path(row["path"]).name: row["label"] for row in read_csv(sample / "truth.csv")}
    labels = {file.name: file.parent.name for file in folder.glob("tutorial/clean/*/*/*")}
    assert 345 <= len(labels) <= 348
    assert all(truth[name] for name in labels)  # junk has no true label
    assert sum(label != truth[name] for name, label in labels.items()) <= 3
    assert labels["0125.png"] == "t-shirt"
    changes = {row["path"]: row for row in read_csv(folder / "tutorial/clean.changes.csv")}
    assert changes["dress/0125.png"]["origin"] == "answers.csv, line 2"

    model = onnx.load(folder / "tutorial/model.onnx")
    assert [output.name for output in model.graph.output] == ["logits", "probabilities", "content"]
    predictions = read_csv(folder / "tutorial/predictions.csv")
    assert len(predictions) == len(list(folder.glob("tutorial/clean/test/*/*"))) >= 68
    assert f"learnt from 0 of the {len(predictions)} images" in printed["predict"]
    right = [row["label"] == truth[Path(row["path"]).name] for row in predictions]
    assert sum(right) >= 0.9 * len(right)
