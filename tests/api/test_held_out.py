"""Whatever labels the test split has, the report says the same of every other row."""

import numpy as np
import pandas as pd
import pytest
from making import ColourReader, picture, save, write_csv

import cleanlab_cs
from cleanlab_cs.models.backbones import load_backbone
from cleanlab_cs.pipeline import screen, setup
from cleanlab_cs.verdicts.labels import thorough
from cleanlab_cs.verdicts.labels.constants import Constants

CLASSES = np.array(["red", "green", "blue"], object)


@pytest.fixture(scope="module")
def rows(tmp_path_factory):
    """With wrong labels on both sides, leaks, a rare class and rows that have no label."""
    folder, numbers = tmp_path_factory.mktemp("held"), np.arange(135)
    table = pd.DataFrame(
        {
            "path": [str(save(picture(n % 3, n), folder / f"{n}.png")) for n in numbers],
            "label": CLASSES[(numbers + (numbers % 11 == 0)) % 3],
            "split": np.where(numbers % 9 < 3, "test", "train"),
        }
    )
    table.loc[[3, 4, 5], "label"] = ["", "", "rare"]
    return pd.concat([table, table.loc[[1, 2]].assign(split="train")], ignore_index=True)


def compare_audits(rows, folder, **flags):
    """The second audit's test labels are shuffled, and two are unusable. Returns the first run."""
    held, runs = rows["split"] == "test", []
    shuffled = np.random.default_rng(0).permutation(rows["label"][held].to_numpy(object))
    shuffled[-2:] = "", "unknown"
    other = rows.copy()
    other.loc[held, "label"] = shuffled
    for name, table in (("given", rows), ("shuffled", other)):
        runs.append(cleanlab_cs.audit(table, out=folder / name, **flags))
    first, second = (run.report.set_index("embedding_row").sort_index() for run in runs)
    in_training = first["split"] == "train"
    pd.testing.assert_frame_equal(first[in_training], second[in_training], check_exact=True)
    for key in ("verdict", "reliable", "inseparable_classes", "names"):
        assert runs[0].summary[key] == runs[1].summary[key]
    assert len({(run.folder / "model.safetensors").read_bytes() for run in runs}) == 1
    return runs[0]


def test_held_out_labels_are_judged_but_judge_nothing(rows, tmp_path, tiny, hurried, monkeypatch):
    larger = load_backbone("test_resnet", 32, tiny["weights"], True)  # whose graph is cached
    monkeypatch.setattr(setup, "thorough_backbone", lambda *_: larger)
    monkeypatch.setattr(thorough, "CONSTANTS", Constants(thorough_least=30))
    run = compare_audits(rows, tmp_path, thorough=True, recipe=hurried, **tiny)
    flagged = run.report["path"][run.report["is_label_issue"].fillna(False)]
    assert set(flagged) == set(rows["path"][:135:11])


def test_nor_do_they_sway_the_screening(rows, tmp_path, tiny, hurried, monkeypatch):
    """Small test files set their class's standard, and one leak has no label in training."""
    monkeypatch.setattr(screen, "TextImageModel", ColourReader)
    names = write_csv(
        tmp_path / "names.csv", [("label", "name"), ("red", "green"), ("green", "red")]
    )
    small = [str(save(picture(2, 500 + n, 12), tmp_path / f"{n}.png")) for n in range(26)]
    added = pd.DataFrame({"path": small, "label": "blue", "split": ["train"] + ["test"] * 25})
    leaks = rows.iloc[:135].query("split == 'test'")[3:9].assign(split="train", label="")
    flags = tiny | {"method": "ce", "recipe": hurried, "use_names": True, "names": names}
    run = compare_audits(pd.concat([added, rows, leaks], ignore_index=True), tmp_path, **flags)
    assert run.summary["names"]["swapped"] == {"red": "green", "green": "red"}
