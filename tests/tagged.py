"""A small dataset with tags, and every form in which one can be saved."""

import json
import shutil

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from making import read_csv, save, write_csv
from PIL import Image

RED, GREEN, BLUE = TAGS = ("<b>red</b>", "=green", "007")
RARE, SIZE = "é", 600
FORGOTTEN = {n: TAGS[n % 3] for n in range(60)}
STRAY = {n: TAGS[n % 3] for n in range(60, 90)}


def truth(number):
    tags = {
        tag
        for tag, has in zip(TAGS, np.random.default_rng(number).random(3) < 0.4, strict=True)
        if has
    }
    tags |= {FORGOTTEN[number]} if number in FORGOTTEN else set()
    return (tags - {STRAY.get(number)}) | ({RARE} if number in (100, 101) else set())


def given(number):
    return truth(number) ^ ({FORGOTTEN.get(number), STRAY.get(number)} - {None})


def picture(number):
    """Each tag brightens one channel of a speckle."""
    ground = np.random.default_rng([1, number]).integers(0, 90, (6, 6, 3))
    pixels = ground + 30 + 120 * np.array([tag in truth(number) for tag in TAGS])
    return Image.fromarray(pixels.astype(np.uint8)).resize((48, 48), Image.Resampling.BICUBIC)


def dataset(folder):
    """Image 100 has a copy that lacks a tag, and image 0 one that shares its error."""
    lists = {f"images/{n}.png": given(n) for n in range(SIZE)}
    for number, path in enumerate(lists):
        save(picture(number), folder / path)
    lists |= {"images/copy0.png": given(0), "images/copy100.png": given(100) - {RARE}}
    for number in (0, 100):
        shutil.copy(folder / f"images/{number}.png", folder / f"images/copy{number}.png")
    rows = [(path, "|".join(sorted(tags)), len(path)) for path, tags in lists.items()]
    return write_csv(folder / "data.csv", [("file", "tags", "length"), *rows])


def tags_in(file):
    return {
        row["file"].split("/")[-1][:-4]: {*row["tags"].split("|")} - {""} for row in read_csv(file)
    }


def _records(lists):
    return [
        {"id": n, "file_name": path, "tags": tags, "weight": n / 4, "seen": {"by": [n], "ok": True}}
        for n, (path, tags) in enumerate(lists.items())
    ]


def _joined(spell):
    def write(folder, lists):
        rows = [
            (f"0{n}", path, spell(tags), "a, b") for n, (path, tags) in enumerate(lists.items())
        ]
        return write_csv(folder / "data.csv", [("code", "image", "labels", "note"), *rows])

    return write


def _columns(has, lacks, name="data.csv", **dialect):
    def write(folder, lists):
        names = sorted({tag for tags in lists.values() for tag in tags})
        rows = [[p, *(has if n in tags else lacks for n in names)] for p, tags in lists.items()]
        return write_csv(folder / name, [["filename", *names], *rows], **dialect)

    return write


def _rows(folder, lists):
    rows = [
        (path, tag, f"by{at}", f"site{n}")
        for n, (path, tags) in enumerate(lists.items())
        for at, tag in enumerate(tags or [""])
    ]
    return write_csv(folder / "data.csv", [("path", "tag", "who", "site"), *rows])


def _json_lines(folder, lists):
    (file := folder / "data.jsonl").write_text("\n".join(map(json.dumps, _records(lists))))
    return file


def _parquet(folder, lists):
    pq.write_table(pa.Table.from_pylist(_records(lists)), file := folder / "data.parquet")
    return file


def _parquet_columns(folder, lists):
    table = pd.read_csv(_columns(True, False)(folder, lists), dtype={"filename": str})
    table.to_parquet(file := folder / "data.parquet")
    return file


FORMS = {
    "spaces": _joined(" ".join),
    "commas": _joined(", ".join),
    "semicolons": _joined(";".join),
    "bars": _joined("|".join),
    "json": _joined(json.dumps),
    "python": _joined(repr),
    "numpy": _joined(lambda tags: str(np.array(tags, object))),
    "columns": _columns(1, 0),
    "floats": _columns(1.0, 0.0),
    "booleans": _columns("TRUE", "FALSE"),
    "roboflow": _columns(1, 0, "_classes.csv"),
    "rows": _rows,
    "json lines": _json_lines,
    "parquet": _parquet,
    "parquet columns": _parquet_columns,
}


def contents(file):
    """As an independent reader sees it."""
    if file.suffix == ".parquet":
        return pq.read_schema(file).types, pq.read_table(file).to_pylist()
    if file.suffix == ".jsonl":
        return [list(json.loads(line).items()) for line in file.read_text("utf-8").splitlines()]
    return [list(row.items()) for row in read_csv(file)]
