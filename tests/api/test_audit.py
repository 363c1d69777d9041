import json
import re
import shutil
import weakref

import numpy as np
import pandas as pd
import pytest
import torch
from making import (
    AWKWARD_CLASSES,
    StopAt,
    contents,
    flags,
    picture,
    read_csv,
    save,
    tree,
    write_csv,
)

import cleanlab_cs
from cleanlab_cs import InputError
from cleanlab_cs.models.backbones import random_backbone
from cleanlab_cs.pipeline import first_ranking, setup, train
from cleanlab_cs.training.learner import Learner
from cleanlab_cs.verdicts.labels import judge, thorough
from cleanlab_cs.verdicts.labels.constants import Constants

SCORES = [
    "predicted_probability",
    "is_label_issue",
    "error_probability",
    "clean_probability",
    "confident",
]


@pytest.fixture
def images(tmp_path):
    tree(tmp_path / "images", ("a", "b", "c"), each=20, wrong=2)
    return tmp_path / "images"


def test_the_misplaced_images_come_first_with_their_true_classes(audited):
    report = audited.run.report
    flagged = report.query("is_label_issue")
    assert dict(zip(flagged["path"], flagged["predicted_label"], strict=True)) == audited.misplaced
    assert flagged.index.tolist() == list(range(12))
    assert report["error_probability"].dropna().is_monotonic_decreasing
    assert not flagged["confident"].any()
    kept = report.query("status == 'ok' and not is_label_issue")
    assert (kept["predicted_label"] == kept["given_label"]).all()
    assert np.allclose(kept["predicted_probability"], 1 - kept["error_probability"])


def test_every_image_has_a_row_and_scores_that_do_not_apply_are_empty(audited):
    rows = {row["path"]: row for row in read_csv(audited.run.folder / "report.csv")}
    assert len(rows) == len(contents(audited.images))
    broken, rare, loose = (
        rows[f"train/{p}"] for p in ("a&b/page.jpg", "rare/only.png", "loose.png")
    )
    assert [row["status"] for row in (broken, rare, loose)] == [
        "unreadable",
        "too_few",
        "unlabeled",
    ]
    assert "web page" in broken["note"]
    assert {broken[name] for name in [*SCORES, "embedding_row", "outlier_score"]} == {""}
    assert ({rare[name] for name in SCORES}, rare["predicted_label"]) == ({""}, "rare")
    assert (loose["predicted_label"], loose["is_label_issue"]) == ("a&b", "")


def test_embeddings_stay_with_their_rows(audited):
    rows = audited.run.report.query("status == 'ok'")
    content = audited.run.embeddings[rows["embedding_row"].to_numpy(int)]
    centres = pd.DataFrame(content).groupby(rows["predicted_label"].to_numpy()).mean()
    nearest = np.linalg.norm(content[:, None] - centres.to_numpy(), axis=2).argmin(1)
    assert content.dtype == np.float32
    assert (centres.index[nearest] == rows["predicted_label"]).all()


def test_copies_and_leaks_are_reported(audited):
    copies = audited.run.report.dropna(subset="duplicate_group").groupby("duplicate_group")
    assert {(*sorted(group["path"]), group["is_leak"].all()) for _, group in copies} == {
        ("train/007/007 10.png", "val/007/leak.png", True),
        ("train/007/007 11.png", "train/007/=larger.jpg", False),
    }


def test_the_summary(audited):
    summary = json.loads((audited.run.folder / "summary.json").read_text(encoding="utf-8"))
    assert (summary["format_version"], summary["classes"]) == (3, sorted(AWKWARD_CLASSES))
    assert summary["estimated_noise_rate"] == pytest.approx(12 / 142, abs=0.01)
    assert {name: s["label_issues"] for name, s in summary["noise_by_split"].items()} == {
        "train": 12,
        "val": 0,
    }
    assert summary["noise_by_class"]["a&b"]["label_issues"] == 3
    assert summary["confusions"][0] == {"given_label": "007", "predicted_label": "a&b", "count": 3}
    assert summary["trained_on"] == {"images": 120, "splits": ["train"], "held_out_labels": False}


def test_the_classifier_is_scored_on_the_validation_split_less_its_leak(audited):
    quality, page = audited.run.summary["quality"], (audited.run.folder / "report.html").read_text()
    assert (quality["scored_on"], quality["images"], quality["accuracy"]) == ("validation", 20, 1)
    assert quality["low"] == pytest.approx(0.025 ** (1 / 20))
    assert "100.0% (95% interval 83.2% to 100.0%) on 20 images of val" in page
    assert "Those labels are themselves unchecked" in page


def test_with_no_split_it_is_scored_by_cross_fitting(images, tmp_path, tiny, cli):
    said = cli("audit", images, "--out", tmp_path / "run", "--method", "ce", *flags(tiny)).out
    assert "90.0% (95% interval 79.5% to 96.2%) on 60 images by cross-fitting" in said
    assert "Without the 6 that look wrong it is 100.0%" in said
    assert re.search(r"1 a +90.0% +18 +\. +2\n", said)


def test_validation_labels_never_reach_the_classifier(images, tmp_path, tiny):
    files = sorted(images.rglob("*.png"))

    def weights(name, relabel):
        rows = [
            (file, relabel(file.parent.name), "val")
            if n % 4 == 0
            else (file, file.parent.name, "train")
            for n, file in enumerate(files)
        ]
        source = write_csv(tmp_path / f"{name}.csv", [("path", "label", "split"), *rows])
        return cleanlab_cs.audit(source, out=tmp_path / name, **tiny).folder / "model.safetensors"

    assert weights("one", str).read_bytes() == weights("two", lambda _: "a").read_bytes()


def test_a_classifier_with_no_training_split_is_not_exported(tmp_path, tiny):
    tree(tmp_path / "images/test")
    run = cleanlab_cs.audit(tmp_path / "images", out=tmp_path / "run", **tiny, method="ce")
    with pytest.raises(InputError, match="no training split"):
        cleanlab_cs.export(tmp_path / "model.onnx", run=run)


def test_other_labels_and_another_method_embed_nothing(audited, tmp_path, tiny):
    rows = [
        (p, p.parent.name.upper(), "mine")
        for p in sorted(audited.images.glob("*/*/*"))
        if p.name != "page.jpg"
    ]
    rows += [(audited.images / "train/loose.png", "", ""), ("gone.png", "007", "")]
    source = write_csv(tmp_path / "m.csv", [("path", "label", "status"), *rows])
    run = cleanlab_cs.audit(source, out=tmp_path / "run", method="instancegm", **tiny)
    assert run.summary["embedding"]["computed"] == 0
    assert run.summary["counts"]["label_issues"] == 12
    assert run.summary["counts"]["missing"] == 1
    assert run.report["source_status"][0] == "mine"


def test_a_read_only_dataset_is_left_as_it_was(images, tmp_path, tiny, monkeypatch):
    for path in (images, *images.rglob("*")):
        path.chmod(0o555)
    stamps = {path: path.stat().st_mtime_ns for path in (images, *images.rglob("*"))}
    monkeypatch.chdir(images)
    with pytest.raises(InputError, match=r"inside the dataset.*--out"):
        cleanlab_cs.audit(".", **tiny)
    monkeypatch.chdir(tmp_path)
    run = cleanlab_cs.audit(images, **tiny, method="ce")
    assert cleanlab_cs.open_run().folder == run.folder
    assert {path: path.stat().st_mtime_ns for path in (images, *images.rglob("*"))} == stamps
    with pytest.raises(InputError, match="already holds a finished run"):
        cleanlab_cs.audit(images, out=run.folder, **tiny)


def test_a_test_set_gives_an_accuracy(images, tmp_path, tiny):
    tree(tmp_path / "trusted", ("a", "b", "c"), each=4, wrong=1, first=50)
    save(picture(4, 0), tmp_path / "trusted/other/a.png")
    run = cleanlab_cs.audit(images, out=tmp_path / "run", test=tmp_path / "trusted", **tiny)
    test, quality = run.summary["test"], run.summary["quality"]
    assert quality["recall_by_class"]["b"] == {"images": 4, "recall": 0.75}
    assert (test["images"], test["left_out"], test["accuracy"]) == (12, 1, 0.75)


def test_thorough_shows_the_larger_backbone_some_pictures(tmp_path, tiny, monkeypatch):
    second, looks, join = (
        random_backbone("test_resnet", 48, 1, True),
        [],
        judge.with_thorough_features,
    )
    monkeypatch.setattr(setup, "thorough_backbone", lambda *_: second)
    monkeypatch.setattr(thorough, "CONSTANTS", Constants(thorough_least=40))
    monkeypatch.setattr(judge, "with_thorough_features", lambda *a: looks.append(a[1]) or join(*a))
    misplaced = tree(images := tmp_path / "images", ("a", "b", "c"), each=20, wrong=2)
    tree(images, ("a", "b", "c"), each=1, first=50)
    shutil.copy(images / "a/a 50.png", images / "unlabelled.png")
    run = cleanlab_cs.audit(images, out=tmp_path / "run", method="ce", thorough=True, **tiny)
    assert looks[0].features.shape == (40, 2 * second.width)
    assert set(run.report.query("is_label_issue")["path"]) == set(misplaced)


def test_thorough_frees_the_larger_backbone_before_training(images, tmp_path, tiny, monkeypatch):
    alive, counts, learn = weakref.WeakSet(), [], train.train

    def load(*_):
        alive.add(larger := random_backbone("test_vit", 32, 1, True))
        counts.append(len(alive))
        return larger

    def count_and_learn(*arguments):
        counts.append(len(alive))
        return learn(*arguments)

    monkeypatch.setattr(setup, "thorough_backbone", load)
    monkeypatch.setattr(train, "train", count_and_learn)
    cleanlab_cs.audit(images, out=tmp_path / "run", method="ce", thorough=True, **tiny)
    assert counts == [1, 0]


def test_shuffled_labels_are_said_to_be_unreliable(images, tmp_path, tiny, cli):
    files = sorted(images.rglob("*.png"), key=lambda file: file.name)
    source = write_csv(
        tmp_path / "m.csv", [("path", "label"), *((f, "xy"[n % 2]) for n, f in enumerate(files))]
    )
    words = [f"--{name.replace('_', '-')}={value}" for name, value in tiny.items()]
    result = cli("audit", source, "--out", tmp_path / "run", "--method", "DivideMix", *words)
    assert "0 of 60 labels look wrong" in result.out
    assert "unreliable" in result.out
    assert "--train finetune" in result.out


def test_training_lowers_its_batch_when_memory_runs_out(
    images, tmp_path, tiny, notices, monkeypatch
):
    backward, failures = Learner.backward, [torch.OutOfMemoryError()]

    def step(learner, loss):
        if failures:
            raise failures.pop()
        backward(learner, loss)

    monkeypatch.setattr(Learner, "backward", step)
    run = cleanlab_cs.audit(images, out=tmp_path / "run", observer=notices, **tiny, method="ce")
    assert "Going on with a batch of 32" in notices
    assert run.summary["recipe"]["batch_size"] == 32


def test_a_run_of_a_later_format_is_refused(run):
    (run.folder / "summary.json").write_text(json.dumps(run.summary | {"format_version": 99}))
    with pytest.raises(InputError, match=r"format version 99.*Upgrade"):
        cleanlab_cs.Run(run.folder)


def test_moved_images_are_found_with_root(run, audited, tmp_path):
    (run.folder / "summary.json").write_text(json.dumps(run.summary | {"root": "gone"}))
    with pytest.raises(InputError, match="--root"):
        cleanlab_cs.handoff("cvat", run=run.folder, out=tmp_path / "out")
    moved = shutil.copytree(audited.images, tmp_path / "moved")
    assert (
        cleanlab_cs.handoff("cvat", run=run.folder, out=tmp_path / "out", root=moved).images == 12
    )


def test_a_first_ranking_is_there_while_it_trains(images, tmp_path, tiny, monkeypatch):
    monkeypatch.setattr(first_ranking, "_WORTH_IT", 50)
    file, seen = tmp_path / "run/first-ranking.csv", []
    observer = StopAt("Training", lambda: seen.append(read_csv(file)))
    run = cleanlab_cs.audit(images, out=tmp_path / "run", method="ce", observer=observer, **tiny)
    flagged = run.report.query("is_label_issue").set_index("path")["predicted_label"]
    assert {row["path"]: row["predicted_label"] for row in seen[0]} == flagged.to_dict()
    assert "A first look finds 6 suspects" in observer
    assert not file.exists()
