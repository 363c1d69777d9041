"""Measures of a file and its pixels, taken while the image is being decoded anyway.

Most come from a 96 px copy, so they cannot see the fine detail of a large file. The thresholds were
chosen by hand, on the sets that `verdicts/defects/judge.py` and `benchmarks/shortcuts.py` name.
"""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from cleanlab_cs.dataset.decoding import Encoding

MEASURES_VERSION = 3  # part of the cache key: raise it when a number could come out differently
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
            "quality",  # of a JPEG, on libjpeg's scale of 1 to 100; 101 for any other file
            "blockiness",  # the steps on JPEG's grid against those off it; 0 if it cannot be seen
            "inner_shadows",  # the 2nd percentile of the middle's brightness, which no frame covers
            "inner_mean",
            "inner_highlights",  # the 98th percentile
            "plain_border",  # 1 if two opposite sides are of one flat colour, and the middle is not
        )
    ]
    + [
        ("border", np.uint8, (3,)),  # the median colour of those two sides, or else of all four
        ("inner", np.uint8, (3,)),  # the mean colour of the middle
        ("file_type", "S10"),
    ]
)
_SIDE, _TILES = 96, 3
_MARGIN = 16  # around the middle
_TABLE_AT_50 = 3688  # the sum of the JPEG standard's quantisation table for brightness


def measure(picture: Image.Image, width: int, height: int) -> np.ndarray:
    """One record of `MEASURES`. `picture` may have been reduced from the file's size."""
    small = picture.resize((_SIDE, _SIDE), Image.Resampling.BILINEAR)
    grey = np.asarray(small.convert("L"), np.float32)
    channels = np.ascontiguousarray(np.asarray(small.convert("RGB")).transpose(2, 0, 1))
    levels = np.bincount(channels.max(0).ravel(), minlength=256).cumsum() / grey.size
    white = grey >= 240
    middle = white[_SIDE // 4 : -_SIDE // 4, _SIDE // 4 : -_SIDE // 4]
    encoding = picture.info.get("encoding", Encoding())
    inner = np.s_[..., _MARGIN:-_MARGIN, _MARGIN:-_MARGIN]
    inner_levels = np.bincount(grey[inner].astype(int).ravel()).cumsum() / grey[inner].size
    shadows, highlights = np.searchsorted(inner_levels, (0.02, 0.98))
    values = (
        width,
        height,
        np.searchsorted(levels, 0.99),
        min(white.mean(), middle.mean()),
        _looks_overexposed(channels, grey),
        channels.std((1, 2), dtype=np.float32).max(),
        np.ptp(channels, axis=(1, 2)).max(),
        _sharpness(grey),
        _quality(encoding.quantisation),
        _blockiness(picture, width),
        shadows,
        grey[inner].mean(),
        highlights,
        *_border(picture, channels[inner]),
        channels[inner].mean((1, 2)),
        encoding.file_type,
    )
    return np.array(values, MEASURES)


def _quality(table: Sequence[int]) -> int:
    """The setting at which libjpeg would quantise as coarsely. It undoes libjpeg's own formula."""
    if not table:
        return 101
    scale = max(sum(table) / _TABLE_AT_50, 0.01)
    return round(50 / scale if scale > 1 else 100 - 50 * scale)


def _blockiness(picture: Image.Image, width: int) -> float:
    """Heavy compression leaves an 8 px grid, which stays when the file is saved again."""
    period = round(8 * picture.width / width)
    if period not in (4, 8) or min(picture.size) <= 8 * period:
        return 0
    side = (min(*picture.size, 24 * period) - 1) // period * period + 1
    left, top = (picture.width - side) // 2, (picture.height - side) // 2
    grey = np.asarray(picture.crop((left, top, left + side, top + side)).convert("L"), np.int16)
    ratios = []
    for lines in (grey, grey.T):
        steps = np.abs(np.diff(lines)).clip(max=16).mean(0).reshape(-1, period).mean(0) + 0.5
        ratios.append(steps.max() / np.sort(steps)[:-1].mean())
    return float(min(ratios))


def _border(picture: Image.Image, inner: np.ndarray) -> tuple[bool, np.ndarray]:
    """Whether the border is plain, as a frame, bars or a backdrop are, and its colour."""
    w, h = picture.size  # The small copy would blend a thin frame with what it holds.
    boxes = (0, 0, w, 1), (0, h - 1, w, h), (0, 0, 1, h), (w - 1, 0, w, h)
    shapes = (_SIDE, 1), (_SIDE, 1), (1, _SIDE), (1, _SIDE)
    sides = [
        picture.resize(shape, Image.Resampling.NEAREST, box).convert("RGB").tobytes()
        for shape, box in zip(shapes, boxes, strict=True)
    ]
    edges = np.frombuffer(b"".join(sides), np.uint8).reshape(2, -1, 3).transpose(0, 2, 1)
    pairs = np.sort(edges, axis=2).astype(int)
    count = pairs.shape[2]
    spreads = (pairs[..., -count // 10] - pairs[..., count // 10]).max(1)
    # A dark or faint picture is flat all over, which does not make its border plain.
    if spreads.min() < min(20, np.ptp(inner, axis=(1, 2)).max() / 8):
        return True, pairs[spreads.argmin(), :, count // 2]
    return False, np.sort(np.hstack([*pairs]), axis=1)[:, count]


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
