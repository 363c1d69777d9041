"""Which shortcuts are named: planted ones, those of the sets as they are, and those of chance.

    python -m benchmarks.shortcuts DATA

It measures the files as an audit does, and judges them with no backbone, so copies stay in.
"""

import argparse
import io
from collections.abc import Callable, Iterator
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image, ImageEnhance, ImageOps

from benchmarks.cases import read_rows
from cleanlab_cs.dataset.decoding import decode
from cleanlab_cs.dataset.measures import measure
from cleanlab_cs.verdicts.shortcuts.judge import Shortcut, judge_shortcuts

Edit = Callable[[Image.Image], bytes]

SETS = {
    "Imagewoof": "imagewoof/truth.csv",
    "CIFAR-10": "cifar10n/truth-10k.csv",
    "CIFAR-100": "cifar100n/truth.csv",
    "Fashion-MNIST": "fashion/test.csv",
    "labelme": "labelme/truth.csv",
    "products": "products/truth.csv",
    "flowers": "dirt/flowers.csv",
    "satellite": "dirt/satellite.truth.csv",
}
_USUAL_QUALITY = 75  # Imagewoof's, so that saving an edit plants no second shortcut
_FIXED_SIZES = [(200, 150), (224, 168), (220, 165), (150, 200)]


def saved(image: Image.Image, kind: str = "JPEG", quality: int = _USUAL_QUALITY) -> bytes:
    image.save(file := io.BytesIO(), kind, quality=quality, compress_level=1)
    return file.getvalue()


def scaled(factor: float) -> Edit:
    return lambda image: saved(ImageOps.scale(image, factor))


def recompressed(quality: int, again: bool = False) -> Edit:
    def edit(image: Image.Image) -> bytes:
        content = saved(image, quality=quality)
        return saved(Image.open(io.BytesIO(content))) if again else content

    return edit


def exposed(factor: float) -> Edit:
    return lambda image: saved(ImageEnhance.Brightness(image).enhance(factor))


def framed(pixels: int, colour: str, grows: bool = False) -> Edit:
    return lambda image: saved(
        ImageOps.expand(image if grows else ImageOps.crop(image, pixels), pixels, colour)
    )


def of_fixed_size(image: Image.Image) -> bytes:
    return saved(image.resize(_FIXED_SIZES[sum(image.resize((1, 1)).tobytes()) % 4]))


PLANTED: dict[str, tuple[str, Edit]] = {
    "scaled by 0.3": ("size", scaled(0.3)),
    "JPEG quality 20": ("compression", recompressed(20)),
    "brightness times 0.5": ("brightness", exposed(0.5)),
    "black frame of 16 px": ("border", framed(16, "black")),
    "scaled by 0.8": ("size", scaled(0.8)),
    "four fixed sizes": ("size", of_fixed_size),
    "cropped to a square": ("shape", lambda i: saved(ImageOps.fit(i, (min(i.size),) * 2))),
    "saved as PNG": ("file_type", lambda image: saved(image, "PNG")),
    "JPEG quality 60": ("compression", recompressed(60)),
    "JPEG quality 15, then 75": ("compression", recompressed(15, again=True)),
    "brightness times 0.15": ("brightness", exposed(0.15)),
    "brightness times 0.7": ("brightness", exposed(0.7)),
    "brightness times 0.85": ("brightness", exposed(0.85)),
    "gamma of 2.2": ("brightness", lambda i: saved(i.point(lambda v: 255 * (v / 255) ** 2.2))),
    "brightness times 1.8": ("brightness", exposed(1.8)),
    "white frame of 3 px": ("border", framed(3, "white")),
    "red frame of 6 px": ("border", framed(6, "red")),
    "grey frame of 40 px, added": ("border", framed(40, "grey", grows=True)),
    "padded to a square": ("border", lambda i: saved(ImageOps.pad(i, (max(i.size),) * 2))),
}


def measured(content: bytes) -> np.ndarray:
    picture, size = decode(io.BytesIO(content), 168)
    return measure(picture, *size)


def load(manifest: Path) -> tuple[pd.DataFrame, np.ndarray]:
    rows = read_rows(manifest).head(10_000).dropna(subset="label")
    return rows, np.stack([measured(Path(path).read_bytes()) for path in rows["path"]])


def judged(measures: np.ndarray, labels: np.ndarray) -> list[Shortcut]:
    return judge_shortcuts(measures, labels, np.arange(len(labels)))


def planted(rows: pd.DataFrame, measures: np.ndarray) -> Iterator[str]:
    """Each edit goes to another class, then to half of it, and then the first four go together."""
    labels, together = pd.factorize(rows["label"], sort=True)[0], measures.copy()

    def named(edited: np.ndarray, label: int | None = None) -> str:
        found = judged(edited, labels)
        words = [
            f"{s.cue} {s.auc:.2f}" + f" of class {s.label}" * (s.label != label) for s in found
        ]
        return ", ".join(words) or "none"

    for number, (name, (cue, edit)) in enumerate(PLANTED.items()):
        label, whole, half = number % 10, measures.copy(), measures.copy()
        own = np.flatnonzero(labels == label)
        whole[own] = [measured(edit(Image.open(p).convert("RGB"))) for p in rows["path"].iloc[own]]
        half[own[::2]] = whole[own[::2]]
        if number < 4:
            together[own] = whole[own]
        yield f"{name} ({cue}): {named(whole, label)}; in half of it: {named(half, label)}"
        if name == "four fixed sizes":
            whole[own[::5]], pair = measures[own[::5]], np.isin(labels, (0, label))
            for each in judged(whole[pair], labels[pair]):
                yield f"  in four fifths of one of two classes: {each.cue} {each.auc:.2f}"
    yield f"The first four together: {named(together)}"


def natural(name: str, rows: pd.DataFrame, measures: np.ndarray) -> Iterator[str]:
    """The set as it is, each pair of its first ten classes alone, and small random classes."""
    labels, classes = pd.factorize(rows["label"], sort=True)
    found, rng = judged(measures, labels), np.random.default_rng(0)
    pairs = [np.isin(labels, pair) for pair in combinations(range(min(len(classes), 10)), 2)]
    of_pairs = sum(bool(judged(measures[pair], labels[pair])) for pair in pairs)
    shapes = [(2, 10), (2, 30), (10, 10), (10, 30), (100, 10)] * 10
    by_chance = sum(
        bool(judged(rng.permutation(measures)[: count * size], np.arange(count * size) % count))
        for count, size in shapes
    )
    yield (
        f"{name}: {len(found)} named; {of_pairs} of {len(pairs)} pairs of classes; "
        f"{by_chance} of {len(shapes)} sets with random labels"
    )
    for each in found:
        yield f"  {classes[each.label]}, {each.cue} {each.auc:.2f}: {each.description}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    for name, manifest in SETS.items():
        rows, measures = load(data / manifest)
        print(*natural(name, rows, measures), sep="\n", flush=True)
        if name == "Imagewoof":
            print(*planted(rows, measures), sep="\n", flush=True)


if __name__ == "__main__":
    main()
