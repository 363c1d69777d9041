"""Each image's nearest others."""

import warnings
from typing import NamedTuple

import numpy as np
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import normalize

from cleanlab_cs.dataset.arrays import chunks

NEIGHBOURS = 20  # chosen by hand, like the numbers in `labels/constants.py`
_EXACT_UP_TO = 25_000  # this and the numbers below only bound time and memory
_GROUP = 16
_CELL_SIZE, _PROBED = 200, 16
_AT_ONCE = 4_000_000  # cosines


class Neighbours(NamedTuple):
    """N × k, nearest first, never the image itself."""

    rows: np.ndarray
    cosines: np.ndarray


def nearest(
    features: np.ndarray, k: int = NEIGHBOURS, among: np.ndarray | None = None
) -> Neighbours:
    """`among` are the rows that may be neighbours. By default, all."""
    searched = features if among is None else features[among]
    if len(searched) == 1:  # a lone image has only itself
        rows = np.full((len(features), 1), 0 if among is None else among[0])
        return Neighbours(rows, features @ searched.T)
    k = min(k, len(searched) - 1)
    search = _exact if len(searched) <= _EXACT_UP_TO else _approximate
    cosines, rows = search(searched, features, k + 1)
    rows = rows if among is None else among[rows]
    # Among exact ties an image need not come first in its own list, or be in it at all.
    others = np.argsort(rows == np.arange(len(features))[:, None], axis=1, kind="stable")[:, :k]
    return Neighbours(
        np.take_along_axis(rows, others, 1),
        np.take_along_axis(cosines, others, 1).astype(np.float32),
    )


def nearest_among(features: np.ndarray, known: Neighbours, allowed: np.ndarray) -> Neighbours:
    """`known`, unless the mask `allowed` rules some rows out."""
    return known if allowed.all() else nearest(features, among=np.flatnonzero(allowed))


def _exact(features: np.ndarray, asking: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """The k best lie in the k groups with the best maxima, so only those are ranked."""
    size = max(1, min(_GROUP, len(features) // k))
    padded = np.pad(features, ((0, -len(features) % size), (0, 0))).T
    groups = padded.shape[1] // size
    cosines, rows = np.empty((len(asking), k), np.float32), np.empty((len(asking), k), int)
    for part in chunks(len(asking), 1 + _AT_ONCE // len(features)):
        every = asking[part] @ padded
        every[:, len(features) :] = -np.inf
        best = np.argpartition(every.reshape(-1, size, groups).max(1), -k)[:, -k:]
        members = (best[:, :, None] + groups * np.arange(size)).reshape(len(best), -1)
        values = np.take_along_axis(every, members, 1)
        order = np.argsort(-values)[:, :k]
        cosines[part], rows[part] = (np.take_along_axis(a, order, 1) for a in (values, members))
    return cosines, rows


def _approximate(features: np.ndarray, asking: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """An inverted-file search, as faiss has. Its OpenMP crashes beside torch's on macOS."""
    centres = _centres(features)
    homes, probed = (
        _nearest_cells(each, centres, n) for each, n in ((features, 1), (asking, _PROBED))
    )
    cosines, rows = np.full((len(asking), k), -1, np.float32), np.zeros((len(asking), k), int)
    for members, visitors in zip(_by_cell(homes, centres), _by_cell(probed, centres), strict=True):
        held = features[members].T
        for part in chunks(
            len(visitors) if len(members) else 0, 1 + _AT_ONCE // (len(members) + k)
        ):
            asked = visitors[part]
            both = np.hstack([cosines[asked], asking[asked] @ held])
            best = np.argpartition(both, -k, axis=1)[:, -k:]
            earlier = np.take_along_axis(rows[asked], best.clip(max=k - 1), 1)
            rows[asked] = np.where(best < k, earlier, members[(best - k).clip(0)])
            cosines[asked] = np.take_along_axis(both, best, 1)
    order = np.argsort(-cosines, axis=1, kind="stable")
    return np.take_along_axis(cosines, order, 1), np.take_along_axis(rows, order, 1)


def _centres(features: np.ndarray) -> np.ndarray:
    """Cells of a fixed size keep the work for each image the same as the set grows."""
    sample = np.random.default_rng(0).permutation(len(features))[: len(features) // 3]
    means = KMeans(
        len(features) // _CELL_SIZE, init="random", n_init=1, max_iter=10, random_state=0
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # of equal rows
        return normalize(means.fit(features[np.sort(sample)]).cluster_centers_)


def _nearest_cells(features: np.ndarray, centres: np.ndarray, most: int) -> np.ndarray:
    most, parts = min(most, len(centres)), chunks(len(features), 1 + _AT_ONCE // len(centres))
    return np.concatenate(
        [np.argpartition(features[part] @ centres.T, -most)[:, -most:].copy() for part in parts]
    )


def _by_cell(cells: np.ndarray, centres: np.ndarray) -> list[np.ndarray]:
    """For each cell, the rows of `cells` that name it."""
    ends = np.bincount(cells.ravel(), minlength=len(centres)).cumsum()
    return np.split(np.argsort(cells, axis=None, kind="stable") // cells.shape[1], ends[:-1])
