"""Manifests as other tools write them. Each must pair every label with its own image."""

import json

import pandas as pd
import pytest
from making import picture, save, write_csv

from cleanlab_cs import InputError
from cleanlab_cs.dataset.source import read_source

ROWS = [(f"my images/{n + 1}.png", ["007", "cat", "sea lion"][n % 3]) for n in range(12)]
FRAME = pd.DataFrame(ROWS, columns=["file_name", "label"])


@pytest.fixture
def root(tmp_path):
    for number, (path, _) in enumerate(ROWS):
        save(picture(0, number, 8), tmp_path / path)
    return tmp_path


def pairs(source, **flags):
    rows = read_source(source, **flags).rows.query("status == 'ok'")
    return sorted(zip(rows["file"], rows["label"], strict=True))


def lines(file, texts):
    file.write_text("".join(f"{text}\r\n" for text in texts))


WRITERS = {
    "m.jsonl": lambda f: FRAME.to_json(f, orient="records", lines=True),
    "m.json": lambda f: FRAME.to_json(f, orient="records", indent=1),
    "map.json": lambda f: f.write_text(json.dumps(dict(ROWS))),
    "m.parquet": FRAME.to_parquet,
    "m.xlsx": lambda f: FRAME.to_excel(f, startrow=2, startcol=1, index=False),
    "m.ods": lambda f: FRAME.to_excel(f, engine="odf", startrow=2, startcol=1, index=False),
    "m.txt": lambda f: lines(f, map(" ".join, ROWS)),
    "columns.json": lambda f: f.write_text(json.dumps(FRAME.to_dict("list"))),
    "hot.csv": lambda f: (
        FRAME[["file_name"]].join(pd.get_dummies(FRAME["label"], dtype=float)).to_csv(f)
    ),
}


@pytest.mark.parametrize("name", WRITERS)
def test_each_format_reads_as_the_csv_does_and_says_how(root, name, notices):
    WRITERS[name](root / name)
    assert pairs(root / name, observer=notices) == sorted(ROWS)
    assert "'my images/1.png' is '007'" in notices


def test_a_dataframe_of_numbers_with_a_gap(root):
    frame = FRAME.assign(label=[1, 2, None] * 4, file_name=[root / path for path, _ in ROWS])
    assert read_source(frame).rows["label"].tolist() == ["1", "2", ""] * 4


@pytest.mark.parametrize(
    "spell",
    [
        lambda name: f"/data/upload/3/0a1b2c3d-{name}",
        lambda name: f"/data/local-files/?d=photos/my%20images/{name}",
        lambda name: f"C:\\Users\\x\\my images\\{name}",
        lambda name: f"gs://elsewhere/v2/my images/{name}",
    ],
)
def test_foreign_paths_resolve_by_their_tail_and_outrank_row_numbers(root, spell):
    rows = [(n, spell(p.split("/")[1]), c) for n, (p, c) in enumerate(ROWS[::-1], 1)]
    file = write_csv(root / "m.csv", [("id", "picture", "label"), *rows])
    assert pairs(file, root=root) == sorted(ROWS)


def test_paths_that_do_not_open_are_refused_though_the_ids_would(root):
    rows = [(n, f"/gone/photo-{n}.jpg", label) for n, (_, label) in enumerate(ROWS, 1)]
    with pytest.raises(InputError, match=r"column 'image'.*--root"):
        read_source(write_csv(root / "m.csv", [("id", "image", "label"), *rows]))


@pytest.mark.parametrize("before", ["", "/old/"])
def test_a_lost_file_is_not_replaced_by_a_namesake(root, before):
    save(picture(1, 0, 8), root / "other/13.png")
    rows = [(before + path, label) for path, label in [*ROWS, ("my images/13.png", "cat")]]
    assert pairs(write_csv(root / "m.csv", rows)) == sorted(ROWS)


@pytest.mark.parametrize(
    ("header", "cells", "splits"),
    [
        ("is_valid", ["False", "TRUE", "False"], ["train", "validation", "train"]),
        ("is_training_img", [1, 0, 1], ["train", "test", "train"]),
        ("subset", ["training", "val", "test"], ["training", "val", "test"]),
        ("split", [0, 0, 0, 0, 1, 2], ["train"] * 4 + ["validation", "test"]),
        ("split", [0, 0, 2], ["train", "train", "test"]),
        ("split", ["2.0", "0.0"], ["test", "train"]),
        ("group", ["Train", "Test"], ["Train", "Test"]),
        ("fold", [0, 1, 2], None),
        ("split", [1, 2, 3], None),
    ],
)
def test_a_split_column_is_read_or_named_as_ignored(root, notices, header, cells, splits):
    frame = FRAME.assign(**{header: cells * (12 // len(cells))})
    found = read_source(frame, root=root, observer=notices).rows["split"].tolist()
    assert found[: len(cells)] == (splits or [""] * 3)
    assert (f"Column {header!r}" in notices) == (splits is None)


def test_a_label_in_merged_cells_is_each_rows_label(root):
    ordered = FRAME.sort_values("label").set_index(["label", "file_name"]).assign(size=8)
    with pd.ExcelWriter(root / "m.xlsx") as writer:
        ordered.to_excel(writer, startrow=3, startcol=2, merge_cells=True)
        writer.book.active["C1"] = "Images"
        writer.book.active.merge_cells("C1:E2")
    assert pd.read_excel(root / "m.xlsx", header=3, engine="openpyxl")["label"].count() == 3
    assert pairs(root / "m.xlsx") == sorted(ROWS)


def test_a_manifest_for_each_split(root):
    FRAME[:8].to_csv(root / "train.csv", index=False)
    FRAME[8:10].to_json(root / "val.jsonl", orient="records", lines=True)
    FRAME[10:][["file_name"]].to_csv(root / "test.csv", index=False)
    for source in (root, [root / name for name in ("train.csv", "val.jsonl", "test.csv")]):
        rows = read_source(source).rows.set_index("file").loc[FRAME["file_name"]]
        assert rows["split"].tolist() == ["train"] * 8 + ["val"] * 2 + ["test"] * 2
        assert rows["label"].tolist() == [*FRAME["label"][:10], "", ""]


def test_a_folder_with_the_hubs_metadata(root):
    names = FRAME.assign(file_name=FRAME["file_name"].str.removeprefix("my images/"))
    names.to_json(root / "my images/metadata.jsonl", orient="records", lines=True)
    assert read_source(root).rows["label"].tolist() == FRAME["label"].tolist()


def test_one_stray_cell_does_not_lose_a_one_hot_class(root):
    ones = {f"c{n}": ["1E+00" if row % 6 == n else "0.0" for row in range(12)] for n in range(6)}
    table = FRAME[["file_name"]].assign(**ones)
    assert read_source(table, root=root).rows["label"].tolist() == 2 * list(ones)
    table.loc[table.index[3], "c5"] = "#N/A"
    with pytest.raises(InputError, match=r"Line 4 .* '#N/A' in the one-hot column 'c5'"):
        read_source(table, root=root)


def test_spaces_round_a_value_are_ignored_in_any_format(root):
    table = FRAME[["file_name"]].assign(label=["a", " a", "b ", "b"] * 3)
    assert set(read_source(table, root=root).rows["label"]) == {"a", "b"}


def test_rows_with_several_ones_are_not_one_hot(root):
    with pytest.raises(InputError, match="not one-hot"):
        read_source(FRAME[["file_name"]].assign(a=1, b=[0, 1] * 6), root=root)


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("m.jsonl", b'{"path": "a.png"}\n{oops', "not JSON.*line 2"),
        ("m.json", b'{"images": [1, 2], "annotations": []}', "one record for each image"),
        ("m.xlsx", b"PK\x03\x04", "not a workbook"),
        ("m.parquet", b"PAR1", "damaged"),
        ("m.zip", b"PK\x03\x04", "damaged"),
        ("m.tar.gz", b"\x1f\x8b", "damaged"),
    ],
)
def test_a_broken_file_names_its_cause(tmp_path, name, data, cause):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(InputError, match=cause):
        read_source(tmp_path / name, cache_dir=tmp_path / "cache")
