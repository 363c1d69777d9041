"""Real audits of sets with more wrong than their labels."""

import json
import shutil

import numpy as np
import pytest
from making import ColourReader, flags, picture, read_csv, save, scene, tree, write_csv
from PIL import Image, ImageEnhance
from torchvision.datasets import ImageFolder

import cleanlab_cs
from cleanlab_cs import InputError
from cleanlab_cs.dataset import decoding
from cleanlab_cs.pipeline import screen
from cleanlab_cs.verdicts.off_topic.judge import TopicVerdicts


@pytest.fixture
def quick(tiny, hurried):
    return tiny | {"method": "ce", "recipe": hurried}


def test_a_large_picture_with_only_fine_detail_is_marked_and_not_dropped(tmp_path, tiny):
    for number in range(12):
        save(scene(number), tmp_path / f"photos/{number}.png")
    stars, crack = Image.new("RGB", (3000, 2000)), Image.new("RGB", (3000, 2000), "grey")
    save(Image.new("RGB", (3000, 2000), "green"), tmp_path / "photos/blank.jpg")
    for x, y in np.random.default_rng(0).integers(2000, size=(100, 2)).tolist():
        stars.putpixel((x, y), (255, 255, 255))
    crack.paste("black", (1500, 0, 1501, 2000))
    save(stars, tmp_path / "photos/stars.png")
    save(crack, tmp_path / "photos/crack.png")
    run = cleanlab_cs.audit(tmp_path / "photos", no_labels=True, out=tmp_path / "run", **tiny)
    assert run.report.query("auto_action == 'drop'")["path"].tolist() == ["blank.jpg"]
    assert set(run.report.query("needs_review")["path"]) == {"stars.png", "crack.png"}


def test_a_plain_folder_is_cleaned_with_no_labels(tmp_path, tiny, cli):
    for number in range(24):
        save(scene(number), tmp_path / f"photos/{'trip/' * (number % 2)}{number}.png")
    save(scene(0).reduce(2), tmp_path / "photos/small.jpg", quality=90)
    save(ImageEnhance.Brightness(scene(50)).enhance(0.1), tmp_path / "photos/night.png")
    (turned := Image.Exif())[0x0112] = 6
    save(scene(51), tmp_path / "photos/turned.jpg", exif=turned)
    said = cli(
        "audit", tmp_path / "photos", "--no-labels", "--out", tmp_path / "run", *flags(tiny)
    ).out
    assert "apply --auto" in said
    run = cleanlab_cs.Run(tmp_path / "run")
    report = run.report.set_index("path")
    assert set(report.query("suggested_action == 'drop'").index) == {"small.jpg", "night.png"}
    assert report.loc["turned.jpg", ["width", "height"]].tolist() == [150, 200]
    cleanlab_cs.apply(run=run, out=tmp_path / "clean", drop="copies,defects")
    kept = {
        path.relative_to(tmp_path / "clean").as_posix() for path in tmp_path.glob("clean/**/*.*")
    }
    assert kept == set(report.index) - {"small.jpg", "night.png"}
    with pytest.raises(InputError, match="--no-labels, so it has no classifier"):
        cleanlab_cs.export(tmp_path / "m.onnx", run=run)


def test_a_split_tree_loads_and_keeps_each_patient_together(tmp_path, quick):
    tree(tmp_path / "images", ("a", "b"), each=30)
    shutil.copy(tmp_path / "images/a/a 0.png", tmp_path / "images/a/again 0.png")
    rows = [(f, f.parent.name, int(f.stem.split()[1]) // 3) for f in tmp_path.glob("images/*/*")]
    source = write_csv(tmp_path / "m.csv", [("path", "label", "Patient"), *rows])
    run = cleanlab_cs.audit(source, out=tmp_path / "run", **quick)
    asked = {"drop": "copies", "split": "val=0.2,test=0.1", "group_column": "patient"}
    cleanlab_cs.apply(run=run, out=tmp_path / "clean", **asked)
    parts = [ImageFolder(tmp_path / "clean" / name) for name in ("train", "val", "test")]
    assert [(len(part), part.classes) for part in parts] == [(n, ["a", "b"]) for n in (42, 12, 6)]
    patients = [{int(path.split()[-1][:-4]) // 3 for path, _ in part.samples} for part in parts]
    assert sum(map(len, patients)) == 10


def test_planted_junk_is_not_learnt_and_is_scored(tmp_path, quick, cli, monkeypatch):
    tree(tmp_path / "images", ("a", "b", "c"), each=30)
    for number in range(12):
        save(picture(4, number), tmp_path / f"other/{number}.png")
    words = [
        "--noise",
        "junk",
        "--junk",
        tmp_path / "other",
        "--rate",
        0.1,
        "--out",
        tmp_path / "m.csv",
    ]
    assert "10 of 100 labels" in cli("corrupt", tmp_path / "images", *words).out

    def last_ten(groups, *_):  # these features are random, so the verdict is given
        return TopicVerdicts(np.where(groups.first >= 90, 5.0, -9), groups.first * 0)

    monkeypatch.setattr(screen, "judge_topics", last_ten)
    run = cleanlab_cs.audit(tmp_path / "m.csv", out=tmp_path / "run", **quick)
    assert run.summary["trained_on"]["images"] == 90
    words = ["score", tmp_path / "m.truth.csv", "--run", run.folder, "--json"]
    scores = json.loads(cli(*words, "--junk", "--ignore-label", "a").out)
    assert (scores["images"], scores["off_topic"], scores["off_topic_f1"]) == (70, 10, 1)
    assert json.loads(cli(*words).out)["images"] == 90


def test_names_find_two_swapped_folders(tmp_path, quick, monkeypatch):
    monkeypatch.setattr(screen, "TextImageModel", ColourReader)
    tree(tmp_path / "images", ("n1", "n2", "n3"), each=20)
    names = write_csv(
        tmp_path / "names.csv", [("label", "name"), ("n1", "green"), ("n2", "red"), ("n3", "blue")]
    )
    for name, more in {
        "plain": {},
        "ids": {"use_names": True},
        "named": {"use_names": True, "names": names},
    }.items():
        run = cleanlab_cs.audit(tmp_path / "images", out=tmp_path / name, **quick, **more)
    assert read_csv(tmp_path / "ids/report.csv") == read_csv(tmp_path / "plain/report.csv")
    assert "swapped: 'n1' holds 'n2', 'n2' holds 'n1'" in run.summary["warnings"][0]
    flagged = run.report.query("is_label_issue").value_counts(["given_label", "predicted_label"])
    assert flagged.to_dict() == {("n1", "n2"): 20, ("n2", "n1"): 20}


def test_a_set_saved_with_its_augmentations_is_warned_of(tmp_path, quick):
    """Its one validation image is too few to score the classifier on."""
    for number in range(12):
        folder = tmp_path / "set/train" / "ab"[number % 2]
        save(scene(number), folder / f"{number}.png")
        save(scene(number), folder / f"{number}.jpg", quality=90)
    save(scene(12), tmp_path / "set/val/a/12.png")
    summary = cleanlab_cs.audit(tmp_path / "set", out=tmp_path / "run", **quick).summary
    assert summary["warnings"][-1].startswith("48% of the files are extra copies")
    assert summary["quality"]["scored_on"] == "cross-fitting"


def test_a_large_photograph_is_decoded_again_only_if_it_has_a_copy(tmp_path, tiny, monkeypatch):
    for number in range(8):
        save(scene(number).resize((1800, 1350)), tmp_path / f"photos/{number}.jpg")
    save(scene(0).crop((6, 4, 196, 146)).resize((1700, 1270)), tmp_path / "photos/crop.jpg")
    decodes, decode = [], decoding.decode
    monkeypatch.setattr(decoding, "decode", lambda *given: decodes.append(1) or decode(*given))
    asked = tiny | {"no_labels": True, "image_size": 96}
    run = cleanlab_cs.audit(tmp_path / "photos", out=tmp_path / "run", **asked)
    assert set(run.report.dropna(subset="duplicate_group")["path"]) == {"0.jpg", "crop.jpg"}
    assert len(decodes) == 9 + 2  # the pair is inspected
    assert (tmp_path / "run/report.html").read_text().count("data:image/jpeg") >= 2
