"""Rebuild this folder from Fashion-MNIST: python make_sample.py FOLDER_OF_THE_IDX_FILES"""

import csv
import gzip
import sys
from pathlib import Path

import numpy as np
from PIL import Image

CLASSES = {0: "t-shirt", 1: "trouser", 3: "dress", 7: "sneaker", 8: "bag"}
PER_CLASS, PLANTED = 70, 30
HERE = Path(__file__).parent


def main(source: Path) -> None:
    def read(name: str, header: int) -> np.ndarray:
        return np.frombuffer(gzip.decompress((source / name).read_bytes())[header:], np.uint8)

    images = read("t10k-images-idx3-ubyte.gz", 16).reshape(-1, 28, 28)
    labels = read("t10k-labels-idx1-ubyte.gz", 8)
    chosen = np.concatenate([np.flatnonzero(labels == c)[:PER_CLASS] for c in CLASSES])
    rng = np.random.default_rng(0)
    planted, rows = set(rng.choice(chosen, PLANTED, replace=False)), []
    for index in sorted(chosen):
        true = given = CLASSES[labels[index]]
        if index in planted:
            given = rng.choice([name for name in CLASSES.values() if name != true])
        path = f"{given}/{index:04}.png"
        (HERE / "images" / given).mkdir(parents=True, exist_ok=True)
        Image.fromarray(images[index]).save(HERE / "images" / path)
        rows.append((f"images/{path}", given, true))
    tables = {
        "truth.csv": [("path", "label"), *((path, true) for path, _, true in rows)],
        "planted.csv": [("path", "given_label", "true_label"), *(r for r in rows if r[1] != r[2])],
    }
    for name, table in tables.items():
        with (HERE / name).open("w", newline="") as file:
            csv.writer(file, lineterminator="\n").writerows(table)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
