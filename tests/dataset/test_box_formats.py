"""Reading COCO, YOLO and VOC as people really have them, checking them, and writing them back."""

import json
import shutil
import zipfile
from dataclasses import replace

import boxed
import pytest
import yaml
from boxed import BLUE, CLASSES, GREEN, HEIGHT, RED, WIDTH
from hypothesis import given as for_all
from hypothesis import strategies as st
from making import save
from PIL import Image

import cleanlab_cs
from cleanlab_cs import InputError
from cleanlab_cs.dataset.boxes import writing
from cleanlab_cs.dataset.boxes.annotations import boxes_in
from cleanlab_cs.dataset.boxes.box import Box, change_of, in_source, is_key, key_of, new_key
from cleanlab_cs.dataset.boxes.predictions import read_predictions
from cleanlab_cs.dataset.source import read_source
from cleanlab_cs.progress import QUIET

FEW = [0, 1, 2, boxed.BACKGROUND, boxed.HELD[1]]
EXPECTED = {n: boxed.given(n) for n in FEW}


def read(source, **flags):
    return read_source(source, boxes=True, **flags)


def contents(manifest):
    numbers = [int(path.split("/")[-1].split(".")[0]) for path in manifest.rows["path"]]
    found, table = {number: [] for number in numbers}, manifest.boxes.table
    for row, (label, corners) in zip(table["row"], boxes_in(table), strict=True):
        found[numbers[row]].append((label, tuple(map(round, corners))))
    return found


def written(manifest, folder, edits=None, gone=()):
    rows = manifest.rows.index.difference(gone)
    boxes = replace(manifest.boxes, edits=edits or {})
    folder.mkdir()
    cleaned = replace(manifest.select(rows), boxes=boxes, source_rows=list(rows))
    writing.write_folder(cleaned, folder, QUIET, link=False)
    return folder


def edit_json(file, change):
    change(value := json.loads(file.read_text()))
    file.write_text(json.dumps(value))


def problems(source):
    table = cleanlab_cs.check(source, boxes=True).problems
    return sorted(zip(table["problem"], table["path"].str.split("/").str[-1], strict=True))


def official_coco(folder):
    boxed.coco(folder, FEW[-1:], "annotations/instances_val2017.json", "val2017")
    boxed.coco(folder, FEW[:-1], "annotations/instances_train2017.json", "train2017")
    return folder


def roboflow_coco(folder):
    project = {"id": 0, "name": RED, "supercategory": "none"}
    for split, numbers in (("train", FEW[:-1]), ("valid", FEW[-1:])):
        file = boxed.coco(folder / split, numbers, "_annotations.coco.json", ".")
        edit_json(
            file,
            lambda v: v.update(
                categories=[project, *(c | {"supercategory": RED} for c in v["categories"])]
            ),
        )
    (folder / "README.dataset.txt").write_text("License: CC BY 4.0")
    return folder


def zipped(folder):
    files = boxed.files_in(roboflow_yolo(folder / "inside").parent)
    with zipfile.ZipFile(archive := folder / "export.zip", "w") as stream:
        for name, content in files.items():
            stream.writestr(name, content)
    return archive


def roboflow_yolo(folder):
    return boxed.yolo(folder, FEW, "{split}/{kind}", "../")


def moved_yolo(folder):
    file = boxed.yolo(folder, FEW)
    names = "".join(f"  {n}: {name}\n" for n, name in enumerate(CLASSES))
    file.write_text(
        f"path: /content\ntrain: images/train\nval: D:\\d\\images\\val\ntest:\nnames:\n{names}"
    )
    return file


def yolo_beside_its_data(folder):
    file = boxed.yolo(folder / "datasets/mine", FEW)
    (folder / "project").mkdir()
    (moved := folder / "project/mine.yaml").write_text(
        "path: ../datasets/mine\n" + file.read_text()
    )
    file.unlink()
    return moved


def listed_yolo(folder):
    file = boxed.yolo(folder, FEW)
    (folder / "train.txt").write_text("".join(f"data/images/train/{n}.png\r\n" for n in FEW[:-1]))
    (folder / "val.txt").write_text(f"./images/val/{FEW[-1]}.png\n\n")
    file.write_text(
        file.read_text().replace("images/train", "train.txt").replace("images/val", "val.txt")
    )
    return folder


def roboflow_voc(folder):
    boxed.voc(folder / "plain", FEW)
    for number in FEW:
        (split := folder / "data" / boxed.split_of(number)).mkdir(parents=True, exist_ok=True)
        shutil.move(folder / f"plain/JPEGImages/{number}.png", split)
        text = (folder / f"plain/Annotations/{number}.xml").read_text()
        (split / f"{number}.xml").write_text(text.replace(f"{number}.png", "stale.jpg"), "utf-16")
    return folder / "data"


LAYOUTS = [
    official_coco,
    lambda folder: sorted(official_coco(folder).glob("annotations/*")),
    roboflow_coco,
    lambda folder: boxed.yolo(folder, FEW),
    roboflow_yolo,
    zipped,
    moved_yolo,
    yolo_beside_its_data,
    listed_yolo,
    lambda folder: boxed.voc(folder, FEW),
    lambda folder: boxed.voc(folder, FEW) / "Annotations",
    roboflow_voc,
]


@pytest.mark.parametrize("make", LAYOUTS)
def test_every_layout_is_read_alike_and_its_copy_stands_alone(make, tmp_path):
    manifest = read(make(tmp_path / "source"))
    copy = written(manifest, tmp_path / "copy")
    shutil.rmtree(tmp_path / "source")
    for each in (manifest, read(copy)):
        assert contents(each) == EXPECTED
        assert sorted(each.rows["split"].str[:3]) == ["tra"] * 4 + ["val"]
        assert each.boxes.names == sorted(CLASSES)
    for file in copy.rglob("*.yaml"):
        config = yaml.load(file.read_text(), yaml.BaseLoader)
        assert "path" not in config
        assert (file.parent / config["val"].replace("../val", "val")).exists()


@pytest.mark.parametrize("kind", boxed.FORMS)
def test_with_no_change_every_file_keeps_its_bytes(kind, tmp_path):
    boxed.FORMS[kind](tmp_path / "source", FEW)
    (tmp_path / "source/LICENSE").write_text("Free")
    copy = written(read(tmp_path / "source"), tmp_path / "copy")
    assert boxed.files_in(copy) == boxed.files_in(tmp_path / "source")


@pytest.mark.parametrize("kind", boxed.FORMS)
def test_each_change_is_seen_by_an_independent_reader(kind, tmp_path):
    manifest = read(boxed.FORMS[kind](tmp_path / "source", FEW))
    row = {n: at for at, n in enumerate(contents(manifest))}
    first, second, third = manifest.boxes.table["key"][manifest.boxes.table["row"] == row[1]]
    moved, new = Box.at(GREEN, (4, 6, 44, 30)), Box.at(RED, (8, 9, 60, 63))
    edits = {row[1]: {first: None, second: in_source(second)._replace(label=BLUE), third: moved}}
    edits[row[boxed.BACKGROUND]] = {new_key(new.corners): new}
    copy = written(manifest, tmp_path / "copy", edits, [row[2]])
    expected = EXPECTED | {1: [(BLUE, EXPECTED[1][1][1]), moved], boxed.BACKGROUND: [new]}
    del expected[2]
    assert boxed.boxes_in(kind, copy) == expected == contents(read(copy))
    assert not list(copy.rglob("2.*"))
    if kind == "voc":
        assert (copy / "ImageSets/Main/train.txt").read_text().split() == ["0", "1", "102"]
        text = (copy / "Annotations/1.xml").read_text()
        assert text.startswith('<annotation verified="yes"><!-- a note -->')
        assert text.count("<pose>Left</pose><part><name>hand</name><bndbox><xmin>1<") == 2
    if kind == "coco":
        before, after = (
            json.loads((each / "instances.json").read_text())
            for each in (tmp_path / "source", copy)
        )
        old, now = ({a["id"]: a for a in each.pop("annotations")} for each in (before, after))
        assert now.pop(max(old) + 1)["area"] == 52 * 54
        old[12]["category_id"], old[13]["category_id"], old[13]["bbox"] = 21, 11, [4, 6, 40, 24]
        assert now == {key: each for key, each in old.items() if key not in (11, 21, 22, 23)}
        assert after == before | {"images": [i for i in before["images"] if i["id"] != 3]}


def test_yolo_keeps_keypoints_and_outlines(tmp_path):
    file, labels = boxed.yolo(tmp_path / "source", [0]), tmp_path / "source/labels/train/0.txt"
    labels.write_text("0 0.25 0.5 0.75 0.5 0.5 0.750\n")
    manifest = read(file)
    assert contents(manifest) == {0: [(RED, (40, 60, 120, 90))]}
    assert not manifest.boxes.can_be_drawn
    edits = {0: {manifest.boxes.table["key"][0]: Box.at(BLUE, (40, 60, 120, 90))}}
    assert (
        written(manifest, tmp_path / "a", edits) / "labels/train/0.txt"
    ).read_text() == "2 0.25 0.5 0.75 0.5 0.5 0.750\n"

    file.write_text(file.read_text() + "kpt_shape: [1, 2]\n")
    manifest, box = read(file), Box.at(RED, (0, 0, 80, 60))
    edits = {
        0: {manifest.boxes.table["key"][0]: box, new_key(box.corners): box._replace(label=BLUE)}
    }
    lines = (written(manifest, tmp_path / "b", edits) / "labels/train/0.txt").read_text()
    assert (
        lines == "0 0.250000 0.250000 0.500000 0.500000 0.5 0.750\n"
        "2 0.250000 0.250000 0.500000 0.500000 0 0\n"
    )


def test_one_folder_for_two_splits_is_not_read_twice(tmp_path, notices):
    file = boxed.yolo(tmp_path, FEW[:3])
    file.write_text(file.read_text().replace("images/val", "images/train"))
    assert read(file, observer=notices).rows["split"].tolist() == ["train"] * 3
    assert "count for the first alone" in str(notices)


def test_a_lost_image_is_not_replaced_by_another_splits(tmp_path):
    for split in ("train", "val"):
        boxed.coco(tmp_path, [0, 1, 2], f"annotations/{split}.json", split)
    (tmp_path / "train/1.png").unlink()
    rows = read(tmp_path).rows
    assert rows["path"].tolist() == [
        "train/0.png",
        "1.png",
        "train/2.png",
        "val/0.png",
        "val/1.png",
        "val/2.png",
    ]
    assert rows["status"][1] == "missing"


def test_every_file_of_annotations_is_read(tmp_path):
    for number in range(25):
        boxed.coco(tmp_path / f"coco/video{number}", [number])
    assert len(read(tmp_path / "coco").rows) == 25
    for file in sorted(boxed.voc(tmp_path / "voc", range(25)).glob("Annotations/*"))[:-1]:
        file.write_text("<annotation/>")
    assert len(read(tmp_path / "voc").boxes.table) == 3


@pytest.mark.parametrize("kind", ["coco", "yolo"])
def test_a_copy_is_read_and_not_the_original_that_it_names(kind, tmp_path):
    file = boxed.FORMS[kind](original := tmp_path / "original", FEW)
    if kind == "yolo":
        file.write_text(f"path: {original}\n{file.read_text()}")
    else:
        edit_json(
            file,
            lambda v: [
                i.update(file_name=str(original / "images" / i["file_name"])) for i in v["images"]
            ],
        )
    assert read(shutil.copytree(original, tmp_path / "copy")).root == tmp_path / "copy"


def test_nothing_from_beside_a_dataset_gets_into_it(tmp_path):
    (tmp_path / "README.txt").write_text("private")
    copy = written(read(yolo_beside_its_data(tmp_path)), tmp_path / "copy")
    assert {each.name for each in copy.iterdir()} == {"mine.yaml", "images", "labels"}
    file = roboflow_yolo(tmp_path / "roboflow")
    file.write_text(file.read_text() + "test: ../test/images\n")
    save(boxed.picture(9), tmp_path / "test/images/9.png")
    assert contents(read(file)) == EXPECTED


def test_vocs_ids_may_have_folders_and_an_image_may_have_no_file(tmp_path):
    source = boxed.voc(tmp_path / "source", FEW)
    (source / f"Annotations/{boxed.BACKGROUND}.xml").unlink()
    for name in ("Annotations", "JPEGImages"):
        shutil.move(
            (source / name).rename(source / "camera"), (source / name).mkdir() or source / name
        )
    for file in source.glob("ImageSets/Main/*"):
        file.write_text("".join(f"camera/{key}\n" for key in file.read_text().split()))
    manifest = read(source)
    assert sorted(manifest.rows["split"]) == ["train"] * 4 + ["val"]
    copy = written(manifest, tmp_path / "copy", gone=[0])
    assert set(contents(read(copy))) == set(FEW[1:])
    assert (copy / "ImageSets/Main/train.txt").read_text() == "camera/1\ncamera/2\ncamera/102\n"


def test_check_names_each_malformed_box_and_no_good_one(tmp_path):
    file = boxed.coco(tmp_path, [0, 1, 2, 3, 4, 5, 6, boxed.BACKGROUND, boxed.CROWDED])
    assert problems(file) == []

    def spoil(value):
        notes = {each["id"]: each for each in value["annotations"]}
        notes[1]["bbox"][2], notes[11]["bbox"][0], notes[21]["category_id"] = 0, WIDTH - 5, 99
        notes[41]["bbox"][3], notes[42]["bbox"] = -8, [-1, 0, WIDTH + 2, HEIGHT]
        value["annotations"][-1]["bbox"][2] = 0  # a crowd
        value["annotations"] += [notes[31] | {"id": 7}, notes[51] | {"image_id": 99}]
        value["annotations"] += [notes[52] | {"id": 8, "segmentation": []}]
        value["images"][6]["width"] = 2 * WIDTH
        value["images"].append({"id": 50, "file_name": "lost.png"})

    edit_json(file, spoil)
    save(boxed.picture(9), tmp_path / "images/stray.png")
    assert problems(file) == [
        ("empty", "0.png"),
        ("left_out", "stray.png"),
        ("missing", "lost.png"),
        ("no_image", "instances.json"),
        ("outside", "1.png"),
        ("overlaid", "5.png"),
        ("repeated", "3.png"),
        ("repeated_id", "instances.json"),
        ("reversed", "4.png"),
        ("unknown_class", "2.png"),
        ("wrong_size", "6.png"),
    ]


def test_check_pairs_yolos_and_vocs_files(tmp_path):
    boxed.yolo(tmp_path / "yolo", FEW)
    (tmp_path / "yolo/images/train/0.png").unlink()
    (tmp_path / "yolo/labels/train/1.txt").write_text("3 .5 .5 .1 .1")
    assert problems(tmp_path / "yolo") == [
        ("no_annotations", "102.png"),
        ("no_image", "0.txt"),
        ("unknown_class", "1.png"),
    ]
    boxed.voc(tmp_path / "voc", FEW)
    (tmp_path / "voc/JPEGImages/0.png").unlink()
    (tmp_path / "voc/Annotations/1.xml").unlink()
    assert problems(tmp_path / "voc") == [("missing", "0.png"), ("unlabeled", "1.png")]


def test_boxes_that_were_drawn_before_a_rotation_are_named(tmp_path):
    file, exif = boxed.coco(tmp_path, [0, 1, 2, 3]), Image.Exif()
    upright = boxed.picture(1).transpose(Image.Transpose.ROTATE_90)
    for number, image, turn in (
        (0, boxed.picture(0), 6),
        (1, upright, 6),
        (2, boxed.picture(2), 3),
        (3, boxed.picture(3), 8),
    ):
        exif[0x0112] = turn
        image.save(tmp_path / f"images/{number}.png", exif=exif)
    edit_json(file, lambda value: value["images"][3].pop("width"))  # Its boxes alone show it.
    assert problems(file) == [("rotated", "2.png"), ("unrotated", "0.png"), ("unrotated", "3.png")]


def test_identical_files_with_other_boxes_are_named(tmp_path):
    file = boxed.coco(tmp_path, [0, 1])
    shutil.copy(tmp_path / "images/0.png", tmp_path / "images/1.png")
    assert (
        cleanlab_cs.check(file, boxes=True).problems["detail"].item().endswith("the boxes differ")
    )


@pytest.mark.parametrize("kind", boxed.FORMS)
@pytest.mark.parametrize("as_folder", [False, True])
def test_without_the_flag_it_is_named(kind, as_folder, tmp_path):
    source = boxed.FORMS[kind](tmp_path, FEW)
    with pytest.raises(InputError, match="add --boxes"):
        read_source(tmp_path if as_folder else source)


def test_class_folders_beside_boxes_are_still_read(tmp_path, notices):
    boxed.voc(tmp_path, [0])
    shutil.rmtree(tmp_path / "JPEGImages")
    shutil.rmtree(tmp_path / "ImageSets")
    for number, name in enumerate(["cat", "dog"]):
        save(boxed.picture(number), tmp_path / f"{name}/{number}.png")
    assert read_source(tmp_path, observer=notices).labels() == {"cat", "dog"}
    assert "add --boxes" in str(notices)


BOMB = '<!DOCTYPE a [<!ENTITY x SYSTEM "data.yaml">]><annotation><bndbox>&x;</bndbox></annotation>'


@pytest.mark.parametrize(
    ("kind", "name", "text", "message"),
    [
        ("voc", "Annotations/0.xml", BOMB, "entities"),
        ("voc", "Annotations/0.xml", "<annotation><object>", "not valid XML"),
        (
            "voc",
            "Annotations/0.xml",
            f"<annotation>{boxed.voc_object('a', (1, 2, 'x', 4))}</annotation>",
            "object 1",
        ),
        ("yolo", "labels/train/0.txt", "0 0,5 0,5 0,1 0,1", "line 1"),
        ("yolo", "labels/train/0.txt", "\n0 nan .5 .1 .1", "line 2"),
        ("yolo", "labels/train/0.txt", "0 .5 .5", "2 numbers"),
        ("yolo", "data.yaml", "train: [", "not YAML"),
        ("yolo", "data.yaml", "train: nowhere\nnames: [a]", "--root"),
        ("yolo", "data.yaml", "train: images\nnames: !!python/name:os.system x", "names"),
        ("coco", "instances.json", '[{"bbox": [1, 2, 3, 4]}]', "--predictions"),
        ("coco", "instances.json", '{"images": [', "not JSON"),
        (
            "coco",
            "instances.json",
            '{"images": [{"id": 1, "file_name": "x"}], "categories": []}',
            "--root",
        ),
    ],
)
def test_bad_input_gets_one_clear_message(kind, name, text, message, tmp_path):
    source = boxed.FORMS[kind](tmp_path, FEW)
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=message):
        read(source)


def test_two_versions_of_the_annotations_are_not_merged(tmp_path):
    shutil.copy(boxed.coco(tmp_path, FEW), tmp_path / "older.json")
    with pytest.raises(InputError, match="annotate the same images"):
        read(tmp_path)
    boxed.yolo(tmp_path, FEW)
    with pytest.raises(InputError, match="several sets"):
        read(tmp_path)


@pytest.mark.parametrize("kind", ["coco", "yolo"])
def test_predictions_are_read_alike_from_both_forms(kind, tmp_path):
    manifest = read(boxed.FORMS[kind](tmp_path / "data", FEW))
    label, (x0, y0, x1, y1) = box = boxed.given(2)[0]
    ids = {"coco": (3, 10 * CLASSES.index(label) + 1), "yolo": (2, 1 + CLASSES.index(label))}[kind]
    result = {
        "image_id": ids[0],
        "category_id": ids[1],
        "bbox": [x0, y0, x1 - x0, y1 - y0],
        "score": 0.75,
    }
    (tmp_path / "results.json").write_text(json.dumps([result]))
    (tmp_path / "predict/labels").mkdir(parents=True)
    (lines := tmp_path / "predict/labels/2.txt").write_text(f"{boxed.yolo_line(*box)} 0.75")
    for name in ("results.json", "predict"):
        found = read_predictions(tmp_path / name, manifest.boxes, manifest.files, QUIET)
        assert boxes_in(found) == [box]
        assert (manifest.rows["path"][found["row"].item()][-6:], found["score"].item()) == (
            "/2.png",
            0.75,
        )
    lines.write_text(boxed.yolo_line(*box))
    with pytest.raises(InputError, match="save_conf"):
        read_predictions(tmp_path / "predict", manifest.boxes, manifest.files, QUIET)


@for_all(
    st.text(min_size=1), st.lists(st.floats(-1e8, 1e8), min_size=4, max_size=4), st.integers(1, 3)
)
def test_a_key_gives_back_its_box(label, corners, alike):
    key = key_of(box := Box.at(label, corners), 1, alike)
    assert is_key(key)
    assert in_source(key) == box
    assert (change_of(key, box), change_of(key, None)) == ("", "remove")
    assert change_of(new_key(corners), box) == "add"
