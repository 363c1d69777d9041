"""Measures of exposure, contrast and sharpness, taken while an image is being decoded anyway.

They come from a 96 px copy, so they cannot see the fine detail of a large file. The thresholds
were chosen by hand, on the sets that `verdicts/defects/judge.py` names.
"""

import numpy as np
from PIL import Image

MEASURES_VERSION = 2  # part of the cache key: raise it when a number could come out differently
MEASURES = np.dtype(
    [
        (name, np.float32)
        for name in (
            "width",  # of the file, upright
            "height",
            "highlights",  # the 99th percentile of its brightest channel, from 0 to 255
            "white_share",  # the share that is nearly white: in all of it, or in its middle if less
            "overexposed",  # 1 if its white looks overexposed, and 0 if it looks like a backdrop
            "contrast",  # the deviation of the channel that varies most
            "span",  # the widest range of levels in any channel
            "sharpness",  # the finest detail against the next coarser, where it is strongest
        )
    ]
)
_SIDE, _TILES = 96, 3


def measure(picture: Image.Image, width: int, height: int) -> np.ndarray:
    """One record of `MEASURES`. `picture` may have been reduced from the file's size."""
    small = picture.resize((_SIDE, _SIDE), Image.Resampling.BILINEAR)
    grey = np.asarray(small.convert("L"), np.float32)
    channels = np.ascontiguousarray(np.asarray(small.convert("RGB")).transpose(2, 0, 1))
    levels = np.bincount(channels.max(0).ravel(), minlength=256).cumsum() / grey.size
    white = grey >= 240
    middle = white[_SIDE // 4 : -_SIDE // 4, _SIDE // 4 : -_SIDE // 4]
    values = (
        width,
        height,
        np.searchsorted(levels, 0.99),
        min(white.mean(), middle.mean()),
        _looks_overexposed(channels, grey),
        channels.std((1, 2), dtype=np.float32).max(),
        np.ptp(channels, axis=(1, 2)).max(),
        _sharpness(grey),
    )
    return np.array(values, MEASURES)


def _looks_overexposed(channels: np.ndarray, grey: np.ndarray) -> bool:
    """Whether the white parts look overexposed, as opposed to being a white backdrop.

    A backdrop surrounds a whole object. Overexposure leaves coloured fringes and scraps of a scene.
    """
    lowest, highest = channels.min(0), channels.max(0)
    rest = lowest < 235
    if (grey >= 252).sum() < 0.4 * (grey >= 225).sum():  # paper and snow are shaded, not clipped
        return False
    fringes = (rest & (highest >= 250)).sum() / max(rest.sum(), 1)  # one channel clipped first
    sides = [rest[:4].any(0), rest[-4:].any(0), rest[:, :4].any(1), rest[:, -4:].any(1)]
    reached = sum(side.mean() > 0.05 for side in sides)
    is_faint = rest.mean() < 0.08 and grey.min() > 140
    is_scattered = reached >= 3 and rest.mean() < 0.35
    return bool(fringes > (0.06 if reached else 0.12) or is_scattered or is_faint)


def _sharpness(grey: np.ndarray) -> float:
    """Fine detail relative to coarse detail, so that contrast does not affect it.

    It is taken from the sharpest of nine tiles, so a blurred background is not a defect.
    """

    def energy(step: int) -> np.ndarray:
        padded, ahead = np.pad(grey, step, "reflect"), 2 * step
        around = padded[:-ahead, step:-step] + padded[ahead:, step:-step]
        around += padded[step:-step, :-ahead] + padded[step:-step, ahead:]
        tiles = np.square(around - 4 * grey).reshape(_TILES, _SIDE // _TILES, _TILES, -1)
        return tiles.mean((1, 3))

    fine, coarse = energy(1), energy(4)
    # A tile with next to nothing in it would show only its noise.
    return float(np.sqrt(fine / (coarse + 0.25 * coarse.mean() + 16)).max())
