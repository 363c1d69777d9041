import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from making import picture, save, tree, write_csv

from cleanlab_cs import InputError
from cleanlab_cs.cleaning.answers.decided import with_decisions
from cleanlab_cs.dataset.classes import settle_classes
from cleanlab_cs.dataset.scanning import verified, with_digests
from cleanlab_cs.dataset.source import read_source

NAMES = st.text(
    st.characters(codec="utf-8", exclude_characters="/\0"), min_size=1, max_size=12
).filter(lambda name: not name.startswith("."))


def test_litter_is_never_a_class_or_an_image(tmp_path, notices):
    tree(tmp_path)
    for name in (".ipynb_checkpoints/a.png", "__MACOSX/cat/a.png", "cat/._x.png"):
        save(picture(0, 0), tmp_path / name)
    for name in (".DS_Store", "cat/Thumbs.db", "dog/notes.txt"):
        (tmp_path / name).write_text("x")
    rows = read_source(tmp_path, observer=notices).rows
    assert (len(rows), set(rows["label"])) == (12, {"cat", "dog"})
    assert notices[1:] == ["The label is the folder at level 1: 'cat/cat 0.png' is 'cat'."]
    assert "Skipped 6 entries" in notices


def test_empty_nested_and_looping_folders(tmp_path, notices):
    tree(tmp_path)
    (tmp_path / "bird").mkdir()
    save(picture(0, 9), tmp_path / "cat/indoor/2020/a.png")
    (tmp_path / "dog/again").symlink_to(tmp_path)
    rows = read_source(tmp_path, observer=notices).rows.set_index("path")
    assert len(rows) == 13
    assert rows["label"]["cat/indoor/2020/a.png"] == "cat"
    assert "No images in 'bird'" in notices
    assert "loop" in notices


@pytest.mark.parametrize("splits", [("train", "val", "test"), ("Training", "Testing")])
def test_splits_share_their_classes_by_name(tmp_path, notices, splits):
    tree(tmp_path / splits[0], ("ant", "cat", "dog"))
    for split in splits[1:]:
        tree(tmp_path / split, ("dog",))
    manifest = read_source(tmp_path, observer=notices)
    assert set(manifest.rows["split"]) == set(splits)
    assert settle_classes(manifest)[1] == ["ant", "cat", "dog"]
    assert "Splits:" in notices


def test_a_train_among_vehicles_is_a_class(tmp_path):
    tree(tmp_path, ("bus", "train"))
    rows = read_source(tmp_path).rows
    assert (set(rows["label"]), set(rows["split"])) == ({"bus", "train"}, {""})


@pytest.mark.parametrize("names", [("1", "10", "2", "007"), ("NA", "None", "null", "nan")])
def test_class_names_are_text(tmp_path, names):
    tree(tmp_path, names)
    assert settle_classes(read_source(tmp_path))[1] == sorted(names)


def test_a_tiny_class_is_not_judged(tmp_path):
    tree(tmp_path)
    tree(tmp_path, ("owl",), each=4)
    manifest, classes = settle_classes(read_source(tmp_path))
    assert classes == ["cat", "dog"]
    assert set(manifest.rows.query("label == 'owl'")["status"]) == {"too_few"}


@pytest.mark.parametrize(
    ("classes", "cause"),
    [(("cat",), "only one class"), ((), "no images"), ((".",), "no class folders")],
)
def test_a_wrong_layout_names_its_cause_and_the_right_one(tmp_path, classes, cause):
    for name in classes:
        for number in range(6):
            save(picture(0, number), tmp_path / name / f"{number}.png")
    with pytest.raises(InputError, match=f"{cause}.*one folder for each class"):
        settle_classes(read_source(tmp_path))


@given(st.sets(st.tuples(NAMES, NAMES), min_size=1, max_size=6))
def test_any_names_come_back_as_they_are_and_in_order(pairs):
    pairs = {("class " + label, name + ".png") for label, name in pairs}
    with tempfile.TemporaryDirectory() as root:
        for label, name in pairs:
            Path(root, label).mkdir(exist_ok=True)
            Path(root, label, name).touch()
        rows = read_source(root).rows
    assert list(zip(rows["label"], rows["path"], strict=True)) == [
        (label, f"{label}/{name}") for label, name in sorted(pairs)
    ]


def test_no_step_changes_the_manifest_that_it_is_given(tmp_path, notices):
    tree(tmp_path / "images")
    tree(tmp_path / "images", ("owl",), each=2)
    (tmp_path / "images/cat/gone.png").symlink_to("nowhere")
    answers = write_csv(tmp_path / "a.csv", [("path", "decision"), ("cat/cat 0.png", "dog")])
    manifest = read_source(tmp_path / "images")
    before = manifest.rows.copy()
    for result in (
        with_digests(manifest, notices),
        verified(manifest, notices)[0],
        with_decisions(manifest, answers, new_classes=False, observer=notices),
        settle_classes(manifest)[0],
    ):
        assert not result.rows.equals(before)
        assert result.rows.columns.equals(before.columns)
        assert result.rows.index.equals(before.index)
    assert manifest.rows.equals(before)


def read_tree(root, paths, **flags):
    for path in paths:
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).touch()
    rows = read_source(root, **flags).rows
    return {row.path: f"{row.split}:{row.label}" for row in rows.itertuples()}


@pytest.mark.parametrize(
    ("expected", "said"),
    [
        ({"b/bag/1.png": ":bag", "b/boot/1.png": ":boot", "d/dress/1.png": ":dress"}, "level 2"),
        ({"A/1.png": ":A", "B/1.png": ":B"}, "level 1"),
        ({"set/a/1.png": ":a", "set/b/1.png": ":b"}, "level 2"),
        ({"a/images/1.png": ":a", "a/masks/1.png": None, "b/images/1.png": ":b"}, "masks"),
        ({"a/1.png": ":a", "a/1_mask.png": None, "b/2_mask.png": ":b"}, "masks"),
        ({"mask/1.png": ":mask", "no_mask/1.png": ":no_mask"}, "level 1"),
        (
            {"a/train/1.png": "train:a", "a/val/2.png": "val:a", "b/train/1.png": "train:b"},
            "Splits",
        ),
        ({"x/a/1.png": ":x", "x/b/1.png": ":x", "y/a/1.png": ":y"}, "--label-level 2"),
        (
            {"train/a/1.png": "train:a", "train/b/1.png": "train:b", "extra/a/2.png": "extra:a"},
            "'extra' is not known as the name of a validation or test split",
        ),
        (
            {
                **{f"train/{c}/images/1.png": f"train:{c}" for c in "ab"},
                "val/images/1.png": "val:",
                "val/val_annotations.txt": None,
            },
            "If 'val/val_annotations.txt' has their labels",
        ),
    ],
)
def test_a_layout_is_read_the_evident_way_and_announced(tmp_path, notices, expected, said):
    found = read_tree(tmp_path, expected, observer=notices)
    assert found == {path: place for path, place in expected.items() if place}
    assert said in notices


def test_label_level_settles_it(tmp_path):
    found = read_tree(tmp_path, ["x/val/a/1.png", "y/train/b/1.png"], label_level=3)
    assert list(found.values()) == ["val:a", "train:b"]
