"""Which pairs of images are worth comparing pixel by pixel. A proposal settles nothing.

The thresholds were chosen by hand, on the sets named in `pairs/__init__.py`.
"""

import numpy as np
from scipy.fft import dctn
from scipy.ndimage import uniform_filter
from sklearn.preprocessing import normalize

from cleanlab_cs.dataset.arrays import chunks
from cleanlab_cs.verdicts.features.neighbours import Neighbours, nearest

Pair = tuple[int, int]

_PROPOSED = 5  # neighbours of each image, at most
_OF_FARTHEST, _SURELY_NEAR = 0.6, 0.9  # a copy is this much nearer than the rest, or this near
_IF_MUTUAL = 0.75  # the first of those, for two that are each other's nearest
_FEW = 200  # so few images that comparing all that look alike costs little
_FREQUENCIES = 16  # along each side of a layout
_NEIGHBOURHOOD, _BY_LAYOUT = 10, 3  # an image's nearest layouts: those sought, and those proposed
_ALIKE, _SURELY_ALIKE = 0.6, 0.8  # their cosines


def by_features(neighbours: Neighbours, rows: np.ndarray) -> set[Pair]:
    """Keypoints cost as much as embedding, so only neighbours far nearer than the rest get them."""
    distances = 1 - neighbours.cosines
    farthest = np.maximum(distances[:, -1:], distances[neighbours.rows, -1])
    near = (distances < _OF_FARTHEST * farthest) | (neighbours.cosines > _SURELY_NEAR)
    near[:, _PROPOSED:] = False
    mutual = neighbours.rows[neighbours.rows[:, 0], 0] == np.arange(len(near))
    near[:, 0] |= mutual & (distances < _IF_MUTUAL * farthest)[:, 0]
    return _pairs(rows, neighbours.rows[rows], near[rows])


def by_bars(neighbours: Neighbours, pixels: np.ndarray, rows: np.ndarray) -> set[Pair]:
    """Padding and quarter turns leave bars, and move the features too far for `by_features`."""
    barred = np.concatenate([_has_bars(pixels[part]) for part in chunks(len(pixels))])
    if barred.sum() > max(_FEW, len(barred) // 20):  # the whole dataset is letterboxed
        return set()
    others = neighbours.rows[rows, : 2 * _PROPOSED]
    return _pairs(rows, others, barred[rows, None] | barred[others])


def layouts(pixels: np.ndarray) -> np.ndarray:
    """Where each 32 px copy has its edges, as a vector of length 1, whatever its tones."""
    result = np.empty((len(pixels), _FREQUENCIES**2), np.float32)
    for part in chunks(len(pixels)):
        grey = pixels[part].mean(1, dtype=np.float32)
        edges = grey - uniform_filter(grey, (1, 5, 5))
        # Faint edges count nearly as much as bold ones, so a subject does not outweigh its scene.
        edges /= np.hypot(edges, 1 + 0.5 * np.abs(edges).mean((1, 2), keepdims=True))
        spectrum = dctn(edges, axes=(1, 2), norm="ortho")[:, :_FREQUENCIES, :_FREQUENCIES]
        spectrum[:, 0, 0] = 0.1  # so that blank pictures are like each other
        result[part] = normalize(spectrum.reshape(len(grey), -1))
    return result


def by_layout(layout: np.ndarray, rows: np.ndarray) -> set[Pair]:
    """Among `rows`. It finds what features set apart, such as one scene with another animal."""
    others, cosines = nearest(layout[rows], _NEIGHBOURHOOD)
    stands_out = (1 - cosines < _OF_FARTHEST * (1 - cosines[:, -1:])) | (len(rows) <= _FEW)
    near = (cosines > _SURELY_ALIKE) | ((cosines > _ALIKE) & stands_out)
    near[:, _BY_LAYOUT:] = False
    return _pairs(rows, rows[others], near)


def _has_bars(pixels: np.ndarray) -> np.ndarray:
    """Whether two opposite sides are black or white up to a straight edge, not far in."""
    found = np.zeros(len(pixels), bool)
    for plain in (pixels.max(1) <= 8, pixels.min(1) >= 247):
        for lines in (plain.mean(1), plain.mean(2)):
            ends = np.minimum(lines[:, 0], lines[:, -1]) > 0.95
            found |= ends & ((lines[:, :8] - lines[:, 2:10]).max(1) > 0.7)
    return found


def _pairs(rows: np.ndarray, others: np.ndarray, chosen: np.ndarray) -> set[Pair]:
    ends = np.sort([rows[chosen.nonzero()[0]], others[chosen]], axis=0)
    return {(a, b) for a, b in ends.T.tolist() if a != b}
