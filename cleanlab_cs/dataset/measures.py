"""A few numbers about a picture, taken while it is decoded anyway."""

import numpy as np
from PIL import Image

MEASURES_VERSION = 1  # part of the cache key: raise it when a number could come out differently
MEASURES = np.dtype(
    [
        (name, np.float32)
        for name in (
            "width",  # of the file, upright
            "height",
            "highlights",  # the grey level, 0..255, that all but a hundredth of it is below
            "burnt",  # the share that is all but white, of the whole or of its middle if less
            "contrast",  # the grey levels' deviation
            "sharpness",  # the finest detail against the next coarser, where it is strongest
            "frame",  # the share of its edge that is flat black or white, as padding leaves it
            "chroma",  # 0 for greyscale
        )
    ]
)
_SIDE, _TILES = 96, 3


def measure(picture: Image.Image, width: int, height: int) -> np.ndarray:
    """One record of `MEASURES`. `picture` may have been reduced from the file's size."""
    small = picture.resize((_SIDE, _SIDE), Image.Resampling.BILINEAR)
    grey = np.asarray(small.convert("L"), np.float32)
    levels = np.bincount(grey.astype(np.uint8).ravel(), minlength=256).cumsum() / grey.size
    edge = np.concatenate([grey[0], grey[-1], grey[:, 0], grey[:, -1]])
    middle = grey[_SIDE // 4 : -_SIDE // 4, _SIDE // 4 : -_SIDE // 4]  # no white backdrop fills it
    colours = np.asarray(small, np.int16)[::4, ::4]
    values = (
        *(
            width,
            height,
            np.searchsorted(levels, 0.99),
            min(1 - levels[239], (middle >= 240).mean()),
            grey.std(),
        ),
        _sharpness(grey),
        max((edge <= 4).mean(), (edge >= 251).mean()),
        np.ptp(colours, axis=2).mean(),
    )
    return np.array(values, MEASURES)


def _sharpness(grey: np.ndarray) -> float:
    """Free of contrast, and taken from the sharpest ninth, so a blurred background is no defect."""

    def energy(step: int) -> np.ndarray:
        padded, ahead = np.pad(grey, step, "reflect"), 2 * step
        around = padded[:-ahead, step:-step] + padded[ahead:, step:-step]
        around += padded[step:-step, :-ahead] + padded[step:-step, ahead:]
        tiles = np.square(around - 4 * grey).reshape(_TILES, _SIDE // _TILES, _TILES, -1)
        return tiles.mean((1, 3))

    fine, coarse = energy(1), energy(4)
    # A tile with next to nothing in it would show only its noise.
    return float(np.sqrt(fine / (coarse + 0.25 * coarse.mean() + 16)).max())
