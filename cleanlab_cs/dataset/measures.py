"""Measures of a file and its pixels, taken while the image is being decoded anyway.

Most come from a 96 px copy, so they cannot see the fine detail of a large file. The thresholds were
chosen by hand, on the sets that `verdicts/defects/judge.py` and `benchmarks/shortcuts.py` name.
"""

from collections.abc import Iterable, Sequence
from functools import reduce

import cv2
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
_TILE_MEANS = np.eye(_TILES, dtype=np.float32).repeat(_SIDE // _TILES, 1) / (_SIDE // _TILES)
_MARGIN = 16  # around the middle
_TABLE_AT_50 = 3688  # the sum of the JPEG standard's quantisation table for brightness


def measure(picture: Image.Image, width: int, height: int) -> np.ndarray:
    """One record of `MEASURES`. `picture` may have been reduced from the file's size."""
    # On so few pixels, OpenCV's calls cost a fraction of NumPy's.
    small = picture.resize((_SIDE, _SIDE), Image.Resampling.BILINEAR)
    grey, colours = _pixels(small, "L")[..., 0], _pixels(small, "RGB")
    channels = cv2.split(colours)
    highest, of_grey = reduce(cv2.max, channels), _histogram(grey)
    centre = grey[_SIDE // 4 : -_SIDE // 4, _SIDE // 4 : -_SIDE // 4]
    encoding = picture.info.get("encoding", Encoding())
    inner = np.s_[_MARGIN:-_MARGIN, _MARGIN:-_MARGIN]
    shadows, highlights = _percentiles(grey[inner], 0.02, 0.98)
    is_clipped = of_grey[252:].sum() >= 0.4 * of_grey[225:].sum()  # paper and snow are shaded
    values = (
        width,
        height,
        _percentiles(highest, 0.99)[0],
        min(of_grey[240:].sum() / grey.size, np.count_nonzero(centre >= 240) / centre.size),
        is_clipped and _looks_overexposed(reduce(cv2.min, channels), highest, grey),
        cv2.meanStdDev(colours)[1].max(),
        _span(channels),
        _sharpness(grey.astype(np.float32)),
        _quality(encoding.quantisation),
        _blockiness(picture, width),
        shadows,
        cv2.mean(grey[inner])[0],
        highlights,
        *_border(picture, _span(channel[inner] for channel in channels)),
        [cv2.sumElems(channel[inner])[0] / grey[inner].size for channel in channels],
        encoding.file_type,
    )
    return np.array(values, MEASURES)


def _pixels(picture: Image.Image, mode: str) -> np.ndarray:
    content = (picture if picture.mode == mode else picture.convert(mode)).tobytes()
    return np.frombuffer(content, np.uint8).reshape(picture.height, picture.width, -1)


def _histogram(levels: np.ndarray) -> np.ndarray:
    return cv2.calcHist([levels], [0], None, [256], [0, 256]).ravel().astype(float)


def _percentiles(levels: np.ndarray, *shares: float) -> np.ndarray:
    return (_histogram(levels).cumsum() / levels.size).searchsorted(shares)


def _span(channels: Iterable[np.ndarray]) -> float:
    return max(high - low for low, high, _, _ in map(cv2.minMaxLoc, channels))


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


def _border(picture: Image.Image, inner_span: float) -> tuple[bool, np.ndarray]:
    """Whether the border is plain, as a frame, bars or a backdrop are, and its colour."""
    w, h = picture.size  # The small copy would blend a thin frame with what it holds.
    boxes = (0, 0, w, 1), (0, h - 1, w, h), (0, 0, 1, h), (w - 1, 0, w, h)
    shapes = (_SIDE, 1), (_SIDE, 1), (1, _SIDE), (1, _SIDE)
    sides = [
        _pixels(picture.resize(shape, Image.Resampling.NEAREST, box), "RGB").reshape(-1, 3)
        for shape, box in zip(shapes, boxes, strict=True)
    ]
    edges = np.concatenate(sides, dtype=np.int32).reshape(2, -1, 3)
    pairs, count = np.sort(edges, axis=1), 2 * _SIDE
    spreads = (pairs[:, -count // 10] - pairs[:, count // 10]).max(1)
    # A dark or faint picture is flat all over, which does not make its border plain.
    if spreads.min() < min(20, inner_span / 8):
        return True, pairs[spreads.argmin(), count // 2]
    return False, np.sort(pairs.reshape(-1, 3), axis=0)[count]


def _looks_overexposed(lowest: np.ndarray, highest: np.ndarray, grey: np.ndarray) -> bool:
    """Whether the white parts look overexposed, as opposed to being a white backdrop.

    A backdrop surrounds a whole object. Overexposure leaves coloured fringes and scraps of a scene.
    `lowest` and `highest` are each pixel's darkest and brightest channel.
    """
    rest, count = lowest < 235, np.count_nonzero
    share = count(rest) / rest.size
    fringes = count(rest & (highest >= 250)) / (count(rest) or 1)  # one channel clipped first
    if share >= 0.35 and fringes <= 0.06:
        return False
    sides = [rest[:4].any(0), rest[-4:].any(0), rest[:, :4].any(1), rest[:, -4:].any(1)]
    reached = sum(count(side) > 0.05 * _SIDE for side in sides)
    is_faint = share < 0.08 and grey.min() > 140
    is_scattered = reached >= 3 and share < 0.35
    return bool(fringes > (0.06 if reached else 0.12) or is_scattered or is_faint)


def _sharpness(grey: np.ndarray) -> float:
    """Fine detail relative to coarse detail, so that contrast does not affect it.

    It is taken from the sharpest of nine tiles, so a blurred background is not a defect.
    """
    padded, own = cv2.copyMakeBorder(grey, 4, 4, 4, 4, cv2.BORDER_REFLECT_101), slice(4, -4)

    def energy(step: int) -> np.ndarray:
        before, after = (slice(4 + by, 4 + by + _SIDE) for by in (-step, step))
        around = cv2.add(padded[before, own], padded[after, own])
        around = cv2.add(around, cv2.add(padded[own, before], padded[own, after])) - 4 * grey
        return _TILE_MEANS @ (around * around) @ _TILE_MEANS.T

    fine, coarse = energy(1), energy(4)
    # A tile with next to nothing in it would show only its noise.
    return float((fine / (coarse + (0.25 * coarse.sum() / coarse.size + 16))).max() ** 0.5)
