"""Made-up datasets of any size. A folder that exists is reused."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageChops

from cleanlab_cs import atomic
from cleanlab_cs.dataset.threads import in_threads


def small_images(folder: Path, classes: int, each: int) -> Path:
    """32 px PNGs: a pattern for the class under a coarse speckle. A tenth are misplaced."""
    if not folder.exists():
        rng = np.random.default_rng(0)
        with atomic.writing_folder(folder) as scratch:
            for kind in range(classes):
                (scratch / str(kind)).mkdir()
            for kind in range(classes):
                pattern = rng.integers(0, 176, 3) // 2 + np.tile(
                    rng.integers(0, 88, (2, 2, 3)), (4, 4, 1)
                )
                for number in range(each):
                    label = kind if number % 10 else (kind + rng.integers(1, classes)) % classes
                    pixels = (pattern + rng.integers(0, 80, (8, 8, 3))).astype(np.uint8)
                    image = Image.fromarray(pixels).resize((32, 32), Image.Resampling.BILINEAR)
                    image.save(scratch / f"{label}/{kind}-{number}.png", compress_level=1)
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
