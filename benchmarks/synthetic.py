"""Made-up datasets of any size. A folder that exists is reused."""

import random
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed
from PIL import Image, ImageChops

from cleanlab_cs import atomic
from cleanlab_cs.dataset.threads import in_threads


def small_images(folder: Path, classes: int, each: int) -> Path:
    """32 px PNGs: a pattern for the class under a coarse speckle.

    A tenth are misplaced, and one in a hundred is another's copy, saved as a JPEG. A name begins
    with the true class, and a copy has its original's name.
    """
    if not folder.exists():
        with atomic.writing_folder(folder) as scratch:
            for kind in range(classes):
                (scratch / str(kind)).mkdir()
            Parallel(-1)(delayed(_one_class)(scratch, k, classes, each) for k in range(classes))
    return folder


def _one_class(folder: Path, kind: int, classes: int, each: int) -> None:
    rng = np.random.default_rng(kind)
    # Only hues vary in the pattern. With the same light and shade, a class would be one scene.
    hues = rng.integers(-30, 31, (2, 2, 3))
    hues = hues - (hues @ (0.3, 0.59, 0.11))[..., None]
    pattern = rng.integers(40, 136, 3) + np.tile(hues, (4, 4, 1))
    copies = round(each / 100)
    for number in range(each - copies):
        label = kind if number % 10 else (kind + rng.integers(1, classes)) % classes
        pixels = (pattern + rng.integers(0, 80, (8, 8, 3))).clip(0, 255).astype(np.uint8)
        image = Image.fromarray(pixels).resize((32, 32), Image.Resampling.BILINEAR)
        image.save(f"{folder}/{label}/{kind}-{number}.png", compress_level=0)
        if 0 < number <= copies:
            image.save(f"{folder}/{label}/{kind}-{number}.jpg", quality=95, subsampling=0)


def mosaics(folder: Path, tiles: list[tuple[Path, str]], count: int) -> Path:
    """JPEGs of 500 × 375, each of twelve pictures of one class."""
    if not folder.exists():
        by_class: dict[str, list[Image.Image]] = {}
        for file, label in tiles:
            by_class.setdefault(label, []).append(Image.open(file).convert("RGB"))
        labels = sorted(by_class)
        with atomic.writing_folder(folder) as scratch:

            def write(number: int) -> None:
                label, sheet = labels[number % len(labels)], Image.new("RGB", (128, 96))
                chosen = random.Random(number).sample(by_class[label], 12)
                for place, tile in enumerate(chosen):
                    sheet.paste(tile, (32 * (place % 4), 32 * (place // 4)))
                (scratch / label).mkdir(exist_ok=True)
                whole = sheet.resize((500, 375), Image.Resampling.BICUBIC)
                whole.save(scratch / label / f"{number}.jpg", quality=90)

            list(in_threads(write, range(count)))
    return folder


def photographs(folder: Path, originals: list[tuple[Path, str]], size: tuple[int, int]) -> Path:
    """Real pictures at `size`, with grain so that large files weigh what a phone's do."""
    if not folder.exists():
        grain = Image.effect_noise(size, 5).convert("RGB")
        with atomic.writing_folder(folder) as scratch:

            def write(original: tuple[Path, str]) -> None:
                file, label = original
                image = Image.open(file).convert("RGB").resize(size, Image.Resampling.BILINEAR)
                (scratch / label).mkdir(exist_ok=True)
                ImageChops.add(image, grain, offset=-128).save(
                    scratch / label / f"{file.stem}.jpg", quality=90
                )

            list(in_threads(write, originals))
    return folder
