"""Each image's nearest others."""

from typing import NamedTuple

import numpy as np

from cleanlab_cs.dataset.arrays import chunks
from cleanlab_cs.verdicts.features import search

NEIGHBOURS = 20  # chosen by hand, like the numbers in `labels/constants.py`
# A search for this many leaves enough over when some are ruled out, which saves a second search.
WITH_SPARES = 32
GONE = -2  # the cosine of a place in a list that holds no neighbour

_EXACT_UP_TO = 25_000  # images that each ask about as many; this only bounds time


class Neighbours(NamedTuple):
    """N × k, nearest first, never the image itself."""

    rows: np.ndarray
    cosines: np.ndarray

    def first(self, k: int = NEIGHBOURS) -> "Neighbours":
        return Neighbours(self.rows[:, :k], self.cosines[:, :k])


def nearest(
    features: np.ndarray,
    k: int = NEIGHBOURS,
    among: np.ndarray | None = None,
    asking: np.ndarray | None = None,
    most_compared: int = search.MOST_COMPARED,
) -> Neighbours:
    """`among` are the rows that may be neighbours, and `asking` those that get a list, or all."""
    searched, asked = (features if rows is None else features[rows] for rows in (among, asking))
    if len(searched) == 1:  # a lone image has only itself
        rows = np.full((len(asked), 1), 0 if among is None else among[0])
        return Neighbours(rows, asked @ searched.T)
    k = min(k, len(searched) - 1)
    if len(searched) <= _EXACT_UP_TO or len(searched) * len(asked) <= _EXACT_UP_TO**2:
        cosines, rows = search.exact(searched, asked, k + 1)
    else:
        cosines, rows = search.approximate(searched, asked, k + 1, most_compared)
    rows = rows if among is None else among.astype(rows.dtype)[rows]
    # Among exact ties an image need not come first in its own list, or be in it at all.
    own = np.arange(len(features)) if asking is None else asking
    return _without(Neighbours(rows, cosines), rows == own[:, None]).first(k)


def nearest_among(features: np.ndarray, known: Neighbours, allowed: np.ndarray) -> Neighbours:
    """The nearest of the rows in the mask `allowed`. `known` are those of all, with spares."""
    if allowed.all():
        return known.first()
    return mended(features, known, ~allowed[known.rows], np.flatnonzero(allowed)).first()


def mended(
    features: np.ndarray, known: Neighbours, gone: np.ndarray, among: np.ndarray | None = None
) -> Neighbours:
    """`known` without the places in the mask `gone`. A list that runs short is searched again."""
    width = min(known.rows.shape[1], len(features if among is None else among) - 1)
    if width < 1:
        return nearest(features, among=among)
    rows, cosines = left = _without(known, gone).first(width)
    if len(short := np.flatnonzero(left.first().cosines[:, -1] == GONE)):
        rows[short], cosines[short] = nearest(features, width, among, short)
    return left


def _without(found: Neighbours, gone: np.ndarray) -> Neighbours:
    """In order again, with the places in that mask last."""
    rows, cosines = found.rows.copy(), np.where(gone, np.float32(GONE), found.cosines)
    for part in chunks(len(rows)):
        order = np.argsort(-cosines[part], axis=1, kind="stable")
        for each in (rows, cosines):
            each[part] = np.take_along_axis(each[part], order, 1)
    return Neighbours(rows, cosines.astype(np.float32, copy=False))
