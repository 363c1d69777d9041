"""Which parts of Parquet files and WebDataset shards are the image and the label."""

import hashlib
import json

import pandas as pd
import pytest
from packing import pack, png

import cleanlab_cs
from cleanlab_cs import InputError
from cleanlab_cs.dataset.parquet_writing import write_parquet
from cleanlab_cs.dataset.source import read_source
from cleanlab_cs.dataset.storage import parquet

IMAGES, MASKS = [png(n) for n in range(12)], [png(50 + n) for n in range(12)]
LABELS = ["cat", "dog"] * 6
DIGESTS = [hashlib.md5(image).digest() for image in IMAGES]


def pairs(source, **flags):
    manifest = read_source(source, **flags)
    return {manifest.images().content(n): label for n, label in enumerate(manifest.rows["label"])}


def table(file, /, **columns):
    pd.DataFrame(columns | {"label": LABELS}).to_parquet(file)
    return file


@pytest.mark.parametrize("spooled", [False, True])
@pytest.mark.parametrize(
    "columns",
    [
        {"mask": MASKS, "image": IMAGES},
        {"md5": DIGESTS, "jpg": IMAGES},
        {"segmentation_mask": MASKS, "pixels": IMAGES},
        {"depth": [{"bytes": m, "path": "m.png"} for m in MASKS], "img": IMAGES},
    ],
    ids="-".join,
)
def test_the_image_is_found_among_columns_of_bytes(
    tmp_path, monkeypatch, notices, columns, spooled
):
    monkeypatch.setattr(parquet, "_SMALL_GROUP", 0 if spooled else 1 << 20)
    file, (other, _) = table(tmp_path / "a.parquet", **columns), columns
    assert pairs(file, cache_dir=tmp_path) == dict(zip(IMAGES, LABELS, strict=True))
    write_parquet(read_source(file, cache_dir=tmp_path), tmp_path / "b.parquet", notices)
    assert pairs(tmp_path / "b.parquet", cache_dir=tmp_path) == dict(
        zip(IMAGES, LABELS, strict=True)
    )
    assert pd.read_parquet(tmp_path / "b.parquet")[other].tolist() == columns[other]


def test_path_column_chooses_among_images_and_paths(tmp_path):
    for number, data in enumerate(IMAGES):
        (tmp_path / f"{number}.png").write_bytes(data)
    paths = [f"{number}.png" for number in range(12)]
    file = table(tmp_path / "a.parquet", left=MASKS, right=IMAGES, file=paths)
    with pytest.raises(InputError, match=r"'left', 'right'.*--path-column"):
        read_source(file)
    for column, expected in (("left", MASKS), ("Right", IMAGES), ("file", IMAGES)):
        assert list(pairs(file, path_column=column)) == expected
    assert list(pairs(table(tmp_path / "b.parquet", md5=DIGESTS, file=paths))) == IMAGES


def test_row_numbers_are_not_taken_for_class_folders(tmp_path):
    pd.DataFrame({"image": IMAGES}).to_parquet(file := tmp_path / "a.parquet")
    with pytest.raises(InputError, match="no label column"):
        read_source(file)


def test_damaged_pages_get_a_message(tmp_path, cli):
    file = table(tmp_path / "a.parquet", image=IMAGES)
    file.write_bytes(b"PAR1" + bytes(40) + file.read_bytes()[44:])
    said = cli("check", file)
    assert (said.status, "is damaged or incomplete" in said.err) == (2, True)


def shard(file, numbers, folder=lambda n: f"site{n % 3}", field="label", **more):
    members = {}
    for n in numbers:
        members[f"{folder(n)}/{n}.png"] = IMAGES[n]
        members[f"{folder(n)}/{n}.json"] = json.dumps(
            {field: LABELS[n], "width": 8} | more
        ).encode()
    return pack(file, members)


@pytest.mark.parametrize(
    "given", ["all.tar", "shards", "shards/part-*.tar", "shards/part-{00..01}.tar"]
)
def test_keys_with_folders_take_their_labels_from_json(tmp_path, given):
    (tmp_path / "shards").mkdir()
    shard(tmp_path / "all.tar", range(12))
    shard(tmp_path / "shards/part-00.tar", range(7))
    shard(tmp_path / "shards/part-01.tar", range(7, 12))
    assert pairs(str(tmp_path / given)) == dict(zip(IMAGES, LABELS, strict=True))


@pytest.mark.parametrize("field", ["caption", "labeler"])
def test_class_folders_with_notes_beside_each_image_stay_class_folders(tmp_path, cli, field):
    file = shard(tmp_path / "a.tar", range(12), lambda n: "ab"[n < 6], field=field, category="pets")
    assert set(pairs(file).values()) == {"a", "b"}
    assert "--label-column" in cli("check", file).err
    assert pairs(file, label_column=field) == dict(zip(IMAGES, LABELS, strict=True))


def test_a_keys_folder_can_name_its_split(tmp_path):
    rows = read_source(
        shard(tmp_path / "a.tar", range(12), lambda n: "val" if n > 8 else "train")
    ).rows
    assert rows["split"].tolist() == ["train"] * 9 + ["val"] * 3


def test_a_sample_without_its_image_keeps_a_row(tmp_path):
    members = {f"{n}.cls": LABELS[n].encode() for n in range(12)}
    members |= {f"{n}.png": IMAGES[n] for n in range(1, 12)}
    problems = cleanlab_cs.check(pack(tmp_path / "a.tar", members)).problems
    assert problems[["path", "problem"]].values.tolist() == [["a.tar/0", "missing"]]


def test_a_pattern_that_fits_no_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"part-\*.tar does not exist"):
        read_source(str(tmp_path / "part-*.tar"))
