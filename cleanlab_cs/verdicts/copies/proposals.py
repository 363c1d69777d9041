"""Which pairs of images are worth comparing pixel by pixel. A proposal settles nothing.

Each function gives an array of pairs of rows, with the likeliest first.
The thresholds were chosen by hand, on the sets named in `pairs/__init__.py`.
"""

import numpy as np
import pandas as pd
from scipy.fft import dct
from scipy.ndimage import uniform_filter1d
from sklearn.preprocessing import normalize

from cleanlab_cs.dataset.arrays import chunks, release
from cleanlab_cs.verdicts.features.neighbours import Neighbours, nearest
from cleanlab_cs.verdicts.features.parallel import for_each

Pair = tuple[int, int]

_PROPOSED = 5  # neighbours of each image, at most
_OF_FARTHEST, _SURELY_NEAR = 0.6, 0.9  # a copy is this much nearer than the rest, or this near
_IF_MUTUAL = 0.75  # the first of those, for two that are each other's nearest
_FEW = 200  # so few images that comparing all that look alike costs little
_FREQUENCIES = 16  # along each side of a layout
_NEIGHBOURHOOD, _BY_LAYOUT = 10, 3  # an image's nearest layouts: those sought, and those proposed
_ALIKE, _SURELY_ALIKE = 0.6, 0.8  # their cosines
_MOST_COMPARED = 3200  # layouts for each image of a large set: a close match is in a near cell
_AT_ONCE = 1024


def by_features(neighbours: Neighbours, rows: np.ndarray) -> np.ndarray:
    """Keypoints cost as much as embedding, so only neighbours far nearer than the rest get them."""
    others, shares = neighbours.rows[:, :_PROPOSED], _shares_of_farthest(neighbours, _PROPOSED)
    near = (shares < _OF_FARTHEST) | (neighbours.cosines[:, :_PROPOSED] > _SURELY_NEAR)
    mutual = others[others[:, 0], 0] == np.arange(len(near))
    near[:, 0] |= mutual & (shares[:, 0] < _IF_MUTUAL)
    return _ranked(rows, others[rows], near[rows], shares[rows])


def by_bars(neighbours: Neighbours, pixels: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Padding and quarter turns leave bars, and move the features too far for `by_features`."""
    barred = np.empty(len(pixels), bool)

    def look(part: slice) -> None:
        barred[part] = _has_bars(pixels[part])
        release(pixels)

    for_each(look, chunks(len(pixels), _AT_ONCE))
    if barred.sum() > max(_FEW, len(barred) // 20):  # the whole dataset is letterboxed
        return np.empty((0, 2), int)
    others, shares = (
        neighbours.rows[rows, : 2 * _PROPOSED],
        _shares_of_farthest(neighbours, 2 * _PROPOSED),
    )
    return _ranked(rows, others, barred[rows, None] | barred[others], shares[rows])


def by_layout(pixels: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Among `rows`. It finds what features set apart, such as one scene with another animal."""
    others, cosines = nearest(_layouts(pixels, rows), _NEIGHBOURHOOD, most_compared=_MOST_COMPARED)
    stands_out = (1 - cosines < _OF_FARTHEST * (1 - cosines[:, -1:])) | (len(rows) <= _FEW)
    near = (cosines > _SURELY_ALIKE) | ((cosines > _ALIKE) & stands_out)
    near[:, _BY_LAYOUT:] = False
    return _ranked(rows, rows[others], near, -cosines)


def alike_in_layout(pixels: np.ndarray, old: int) -> np.ndarray:
    """Those of the first `old` rows that `by_layout` might pair with a later one."""
    rows = np.arange(len(pixels))
    others, cosines = nearest(_layouts(pixels, rows), _BY_LAYOUT, rows[:old], rows[old:])
    return np.unique(others[cosines > _ALIKE])


def _shares_of_farthest(neighbours: Neighbours, count: int) -> np.ndarray:
    """The distance to the first few, as a share of that from either end to its last neighbour."""
    last = 1 - neighbours.cosines[:, -1]
    farthest = np.maximum(last[:, None], last[neighbours.rows[:, :count]])
    return (1 - neighbours.cosines[:, :count]) / farthest.clip(1e-9)


def _layouts(pixels: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Where each 32 px copy has its edges, as a vector of length 1, whatever its tones."""
    result = np.empty((len(rows), _FREQUENCIES**2), np.float32)
    identity = np.eye(pixels.shape[-1], dtype=np.float32)
    blur, waves = uniform_filter1d(identity, 5), dct(identity, norm="ortho")[:, :_FREQUENCIES]

    def fill(part: slice) -> None:
        grey = pixels[rows[part]].mean(1, dtype=np.float32)
        edges = grey - blur.T @ grey @ blur
        # Faint edges count nearly as much as bold ones, so a subject does not outweigh its scene.
        faint = 1 + 0.5 * np.abs(edges).mean((1, 2), keepdims=True)
        spectrum = waves.T @ (edges / np.sqrt(edges**2 + faint**2)) @ waves
        spectrum[:, 0, 0] = 0.1  # so that blank pictures are like each other
        result[part] = normalize(spectrum.reshape(len(grey), -1))
        release(pixels)

    for_each(fill, chunks(len(rows), _AT_ONCE))
    return result


def _has_bars(pixels: np.ndarray) -> np.ndarray:
    """Whether two opposite sides are black or white up to a straight edge, not far in."""
    found = np.zeros(len(pixels), bool)
    for plain in (pixels.max(1) <= 8, pixels.min(1) >= 247):
        for lines in (plain.mean(1), plain.mean(2)):
            ends = np.minimum(lines[:, 0], lines[:, -1]) > 0.95
            found |= ends & ((lines[:, :8] - lines[:, 2:10]).max(1) > 0.7)
    return found


def _ranked(
    rows: np.ndarray, others: np.ndarray, chosen: np.ndarray, doubt: np.ndarray
) -> np.ndarray:
    """The `chosen` pairs, once each, with the least `doubt` first and the lower row on the left."""
    ends = np.sort([rows[chosen.nonzero()[0]], others[chosen]], axis=0)
    low, high = ends = ends[:, np.argsort(doubt[chosen], kind="stable")]
    is_first = ~pd.Index(low.astype(np.int64) << 32 | high).duplicated()
    return ends.T[is_first & (low != high)]
