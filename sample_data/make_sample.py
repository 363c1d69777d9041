"""Rebuild this folder from Fashion-MNIST: python make_sample.py FOLDER_OF_THE_IDX_FILES"""

import csv
import gzip
import sys
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageOps

CLASSES = {0: "t-shirt", 1: "trouser", 3: "dress", 7: "sneaker", 8: "bag"}
PER_CLASS, PLANTED = 70, 30
HERE = Path(__file__).parent
SPOILT = {
    "copy": [Image.Image.copy, Image.Image.copy, ImageOps.mirror, lambda i: i.resize((56, 56))],
    "defect": [
        lambda image: ImageEnhance.Brightness(image).enhance(0.1),
        lambda image: ImageEnhance.Brightness(image).enhance(0.15),
        lambda image: image.resize((84, 20)),
    ],
}


def junk(pictures: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
    """Of no class: shuffled pixels, in grey and in colour, a spectrum, and a page of numbers."""
    spectrum = np.log1p(np.abs(np.fft.fftshift(np.fft.fft2(pictures[0]))))
    page = Image.new("L", (168, 168), "white")
    ImageDraw.Draw(page).text(
        (2, 2), "\n".join(" ".join(map(str, row)) for row in pictures[1, 8:20, 9:19])
    )
    return [
        rng.permutation(pictures[2].ravel()).reshape(28, 28),
        rng.permutation(pictures[3:111].ravel()).reshape(168, 168, 3),
        (255 * spectrum / spectrum.max()).astype(np.uint8),
        np.asarray(page),
    ]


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

    def add(image: Image.Image, given: str, true: str) -> str:
        image.save(HERE / (path := f"images/{given}/{1000 + len(rows)}.png"))
        rows.append((path, given, true))
        return path

    sound = [row for row in rows if row[1] == row[2]]
    for pixels, given in zip(
        junk(images[rng.permutation(chosen)], rng), CLASSES.values(), strict=False
    ):
        add(Image.fromarray(pixels), given, "")
    spoilt = []
    for edit, (path, given, _) in zip(SPOILT["copy"], sound[5::61], strict=False):
        spoilt.append((add(edit(Image.open(HERE / path)), given, given), "copy", path))
    for edit, (path, *_) in zip(SPOILT["defect"], sound[9::47], strict=False):
        edit(Image.open(HERE / path)).save(HERE / path)
        spoilt.append((path, "defect", ""))
    tables = {
        "spoilt.csv": [("path", "problem", "copy_of"), *spoilt],
        "truth.csv": [("path", "label"), *((path, true) for path, _, true in rows)],
        "planted.csv": [("path", "given_label", "true_label"), *(r for r in rows if r[1] != r[2])],
    }
    for name, table in tables.items():
        with (HERE / name).open("w", newline="") as file:
            csv.writer(file, lineterminator="\n").writerows(table)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
