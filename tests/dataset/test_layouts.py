"""Well-known datasets are read as they are downloaded, with their official splits."""

import csv
import io
import json
import shutil

import layouts
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from layouts import EVERY, KINDS, put
from making import advised

from cleanlab_cs import InputError
from cleanlab_cs.dataset.readers.label_patterns import labels_in
from cleanlab_cs.dataset.source import read_source
from cleanlab_cs.pipeline.read import Sources, read_beside


def as_csv(lines, **dialect):
    """As a spreadsheet saves a text file that it has opened, with an empty column to spare."""
    is_table = ".jpg," in lines[-1] or lines[0].endswith(",label")
    is_cut = is_table or "delimiter" not in dialect
    rows = [line.split(",") if is_cut else [line] for line in lines]
    csv.writer(text := io.StringIO(), **dialect).writerows([*row, ""] for row in [*rows, []])
    return text.getvalue()


SAVED = {
    "plainly": lambda lines: "".join(f"{line}\n" for line in lines).encode(),
    "by Notepad": lambda lines: "\r\n".join(lines).encode("utf-8-sig"),
    "by PowerShell": lambda lines: "".join(f"{line} \r\n" for line in lines).encode("utf-16"),
    "with backslashes": lambda lines: "\r\n".join(["", *lines, ""]).replace("/", "\\").encode(),
    "by a spreadsheet": lambda lines: as_csv(lines, delimiter=";").encode("utf-8-sig"),
    "in quotes": lambda lines: as_csv(lines, quoting=csv.QUOTE_ALL).encode(),
}
OF_JSON = ("plainly", "by Notepad", "by PowerShell")


def build(layout, folder, saved="plainly"):
    lists, truth, given = layout(folder)
    for name, lines in lists.items():
        (folder / name).parent.mkdir(exist_ok=True)
        as_it_is = name.endswith(".json") and saved not in OF_JSON
        (folder / name).write_bytes(SAVED["plainly" if as_it_is else saved](lines))
    return truth, [folder / name for name in given]


def found(source, under, **flags):
    manifest = read_source(source, **flags)
    rows, images = manifest.rows, manifest.images()
    files = [images.location(n).relative_to(under).as_posix() for n in range(len(rows))]
    assert len(set(files)) == len(files)
    return dict(zip(files, zip(rows["label"], rows["split"], strict=True), strict=True))


@pytest.mark.parametrize("layout", layouts.ALL)
def test_its_lists_give_the_same_however_they_are_saved(tmp_path, layout):
    for saved in SAVED:
        truth, lists = build(layout, tmp_path, saved)
        assert found(lists, tmp_path) == truth, saved


@pytest.mark.parametrize("layout", layouts.WHOLE_DOWNLOADS)
def test_its_folder_and_its_archive_give_the_official_splits(tmp_path, layout):
    truth, _ = build(layout, folder := tmp_path / "set")
    assert found(folder, folder) == truth
    archive = tmp_path / shutil.make_archive(tmp_path / "all", "gztar", tmp_path, "set")
    assert found(archive, archive / "set", cache_dir=tmp_path / "cache") == truth


@pytest.mark.parametrize("layout", [layouts.food_101, layouts.oxford_pets, layouts.cub_200])
def test_its_lists_with_root_or_in_workbooks(tmp_path, layout):
    truth, lists = build(layout, tmp_path)
    assert found(lists, tmp_path, root=tmp_path / "images") == truth
    for file in lists:
        column = pd.Series(file.read_text().splitlines())
        column.to_excel(file.with_suffix(".xlsx"), header=False, index=False)
    assert found([file.with_suffix(".xlsx") for file in lists], tmp_path) == truth


def test_a_trimap_never_stands_in_for_a_lost_image(tmp_path, notices):
    build(layouts.oxford_pets, tmp_path)
    (tmp_path / "images/cat_1.jpg").unlink()
    rows = read_source(tmp_path / "annotations/list.txt", observer=notices).rows
    assert rows["path"][rows["status"] != "ok"].tolist() == ["cat_1"]
    assert "skipped 2 lines" in notices


def test_class_folders_keep_their_labels_and_take_only_splits_from_lists(tmp_path):
    build(layouts.food_101, tmp_path)
    (tmp_path / "images/cat/1001.jpg").rename(tmp_path / "images/sea lion/1001.jpg")
    assert found(tmp_path, tmp_path)["images/sea lion/1001.jpg"][0] == "sea lion"
    assert set(read_source(tmp_path / "images").rows["split"]) == {""}


@pytest.mark.parametrize("layout", [layouts.food_101, layouts.cub_200])
def test_the_lists_that_a_notice_names_are_a_source(tmp_path, notices, layout):
    _, lists = build(layout, tmp_path)
    read_source(tmp_path, observer=notices)
    (said,) = (text for text in notices if text.startswith("The splits are from"))
    assert {tmp_path / name for name in said.split("'")[1::2]} == set(lists)


def test_a_list_that_fits_no_other_is_refused(tmp_path):
    _, lists = build(layouts.food_101, tmp_path)
    with pytest.raises(InputError, match=r"classes.txt names no image.*Leave it out"):
        read_source([*lists, tmp_path / "meta/classes.txt"])


def test_shelves_are_not_taken_for_classes(tmp_path):
    build(layouts.clothing_1m, tmp_path)
    with pytest.raises(InputError, match=r"no label column.*give both files"):
        read_source(tmp_path / "noisy_train_key_list.txt")


def test_two_numeric_fields_that_disagree_are_asked_about(tmp_path):
    lines = [f"{put(tmp_path, f'{n}.jpg', n)} {kind} {kind * (n > 2)}" for n, kind, _ in EVERY]
    (file := tmp_path / "list.txt").write_text("\n".join(lines))
    with pytest.raises(InputError, match=r"'column2' holds '0', '1', '2'.*--label-column"):
        read_source(file)
    assert read_source(file, label_column="column3").rows["label"].tolist()[:5] == list("00001")


def edited(tmp_path, edit):
    build(layouts.inaturalist, tmp_path)
    value = json.loads((file := tmp_path / "train2019.json").read_text())
    edit(value)
    file.write_text(json.dumps(value))
    return file


def test_coco_takes_another_field_and_keeps_namesakes_apart(tmp_path, notices):
    def edit(value):
        value["categories"][0]["name"] = "cat"
        value["annotations"] += [{"image_id": i, "category_id": 7} for i in ("0", 2, 99)]

    manifest = read_source(file := edited(tmp_path, edit), observer=notices)
    assert manifest.rows["label"].tolist()[:4] == ["", "cat (6)", "Great_Dane", "cat (5)"]
    assert "1 image of several classes" in notices
    assert (list(manifest.left_out), "location" in manifest.extra) == (["image_id 99"], True)
    assert read_source(file, label_column="genus").rows["label"].tolist()[1:4] == list("cGs")


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (
            lambda v: v["annotations"].extend({"image_id": n, "category_id": 5} for n in range(9)),
            "several classes",
        ),
        (lambda v: v["categories"].pop(), "category_id '7'"),
        (lambda v: v["images"][0].update(id=1), "several images the id '1'"),
        (lambda v: v["annotations"][0].pop("category_id"), "Give each an image_id"),
    ],
)
def test_coco_that_is_not_one_class_an_image_names_its_cause(tmp_path, edit, cause):
    with pytest.raises(InputError, match=cause):
        read_source(edited(tmp_path, edit))


@pytest.mark.parametrize(
    ("name", "classes"),
    [
        (lambda n, label, split: f"raw/{split}ing/{label}_img_{n // 3}.jpg", "012"),  # ANIMAL-10N
        (
            lambda n, label, split: (
                f"train/{label}.{n}.jpg" if split == "train" else f"test1/{n}.jpg"
            ),
            KINDS,
        ),
        (lambda n, label, split: f"{split}/{label}_{n}.jpg", KINDS),
        (lambda n, label, split: f"{split}/{n:04}-{label}.JPG", KINDS),
        (lambda n, label, split: f"{split}/{label}{n}.png", KINDS),
        (lambda n, label, split: f"{split}/{label} ({n}).png", KINDS),
    ],
)
def test_a_label_in_the_name_is_read_by_the_flag_that_is_suggested(tmp_path, cli, name, classes):
    paths = [put(tmp_path, name(n, classes[kind], split), n) for n, kind, split in EVERY]
    said = cli("check", tmp_path)
    flag = advised(said.err, "--label-pattern")
    assert (said.status, cli("check", tmp_path, *flag).status) == (2, 0)
    expected = {
        path: ("" if "test1" in path else classes[kind], path.split("/")[-2])
        for path, (_, kind, _) in zip(paths, EVERY, strict=True)
    }
    assert found(tmp_path, tmp_path, label_pattern=flag[1]) == expected


def test_a_cleaned_tree_is_not_read_by_its_old_names(tmp_path, notices):
    for n, kind, _ in EVERY:
        put(tmp_path, f"raw/{KINDS[kind]}.{n}.jpg", n)
        put(tmp_path, f"clean/{KINDS[kind * (n > 2)]}/{KINDS[kind]}.{n}.jpg", n)
    flags = Sources(source=tmp_path / "raw", label_pattern="{label}.#")
    first = read_source(flags.source, label_pattern=flags.label_pattern)
    after = read_beside(first, tmp_path / "clean", flags, notices).rows
    assert after["label"].tolist() == [path.split("/")[0] for path in after["path"]]
    read_source(tmp_path / "clean", label_pattern=flags.label_pattern, observer=notices)
    assert "than their names say: 2 images" in notices


@given(
    st.text(st.characters(codec="ascii", exclude_characters="/\\\0"), min_size=1),
    st.integers(0),
    st.sampled_from(["{label}_#", "#.{label}", "x(#)+{label}", "{label}_#.jpg", "a/{label}-#"]),
)
def test_a_pattern_gives_back_the_label_that_was_put_in(label, number, pattern):
    name = pattern.removesuffix(".jpg").replace("#", str(number)).replace("{label}", label)
    assert labels_in([f"top/{name}.jpg", "top/other.jpg"], pattern) == [label, ""]


def test_a_label_may_end_in_a_number_after_an_id_that_is_one(tmp_path):
    kinds = ["707-320", "Cessna 172", "A380"]  # as in FGVC-Aircraft
    truth = {put(tmp_path, f"images/{1000 + 7 * n}.jpg", n): (kinds[k], "") for n, k, _ in EVERY}
    lines = [f"{path[7:-4]} {label}" for path, (label, _) in truth.items()]
    (file := tmp_path / "variants.txt").write_text("\n".join(lines))
    assert found(file, tmp_path) == truth


@pytest.mark.parametrize("labelled", [range(5), range(20, 22)])
def test_most_lines_of_a_list_may_have_no_label_yet(tmp_path, labelled):
    truth = {put(tmp_path, f"{n % 2}/{n}.jpg", n): KINDS[k] * (n in labelled) for n, k, _ in EVERY}
    (file := tmp_path / "list.txt").write_text("\n".join(map(" ".join, truth.items())))
    assert found(file, tmp_path) == {path: (label, "") for path, label in truth.items()}


def test_ids_name_the_pictures_beside_their_list_before_those_above(tmp_path):
    for n, _, _ in EVERY:
        put(tmp_path, f"images/x{n}.jpg", n)
    truth = {put(tmp_path, f"labels/crops/x{n}.jpg", n): (KINDS[k], "") for n, k, _ in EVERY}
    lines = [f"x{n},{KINDS[kind]}" for n, kind, _ in EVERY]
    (file := tmp_path / "labels/list.csv").write_text("\n".join(["id,label", *lines]))
    assert found(file, tmp_path) == truth


@pytest.mark.parametrize(
    "shape",
    [
        lambda pairs: {"files": list(pairs), "labels": list(pairs.values())},
        lambda pairs: {path: {"label": label} for path, label in pairs.items()},
        lambda pairs: pd.DataFrame(pairs.items(), columns=["path", "label"]).to_dict(),
        lambda pairs: {"info": {}, "images": [{"path": p, "label": v} for p, v in pairs.items()]},
        lambda pairs: {
            "categories": [{"id": k, "name": name} for k, name in enumerate(KINDS)],
            "images": [{"id": p, "path": p, "category_id": KINDS.index(pairs[p])} for p in pairs],
        },
    ],
)
def test_json_in_the_shapes_that_scripts_write(tmp_path, shape):
    pairs = {put(tmp_path, f"{n}.jpg", n): KINDS[kind] for n, kind, _ in EVERY}
    (file := tmp_path / "all.json").write_text(json.dumps(shape(pairs)))
    assert found(file, tmp_path) == {path: (label, "") for path, label in pairs.items()}
