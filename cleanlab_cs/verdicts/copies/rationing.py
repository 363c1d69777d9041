"""How far down a ranked list of pairs to go: as long as comparing them finds something.

Poor features make most images look alike, and would otherwise send several pairs an image to
geometry. So do a video's frames, where every pair is a find, so relatives have an allowance too.
The allowance only bounds time. The other numbers were chosen by hand, on the sets named in
`pairs/__init__.py`.
"""

from collections.abc import Callable

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import minimum_spanning_tree

_LEAST_TRIED, _TRIED_SHARE = 300, 0.01  # pairs that are compared in any case, and for each image
_FOR_A_FIND = 200  # further pairs
_PEEK = 16
_LEAST_ALLOWED, _ALLOWED_SHARE = 50_000, 0.1  # pairs in all, and for each image


def allowance(images: int) -> int:
    """After so many pairs in one audit, only copies are worth going on for."""
    return max(_LEAST_ALLOWED, round(_ALLOWED_SHARE * images))


def joining_first(ranked: np.ndarray, images: int) -> np.ndarray:
    """If the allowance may run out, pairs that earlier ones would connect anyway go last."""
    if len(ranked) <= allowance(images):
        return ranked
    joins = joining(ranked, images)
    return np.r_[ranked[joins], ranked[~joins]]


def joining(ranked: np.ndarray, images: int) -> np.ndarray:
    """A mask of the pairs that earlier ones do not connect."""
    ends = ranked.T.astype(np.int32)
    places = coo_array((np.arange(1.0, len(ranked) + 1), tuple(ends)), (images, images))
    joins = np.zeros(len(ranked), bool)
    joins[minimum_spanning_tree(places).data.astype(int) - 1] = True
    return joins


def work_through(
    ranked: np.ndarray, finds: Callable[[np.ndarray], int], images: int, patience: float = 1
) -> None:
    """Call `finds` on ever later pairs. It compares them, and says how many are related."""
    usual = round(patience * max(_LEAST_TRIED, round(_TRIED_SHARE * images)))
    start, size = 0, usual
    # Where most pairs are related, one long stretch lets those of an image share its decoding.
    while (
        size < min(len(ranked), allowance(images) // 2)
        and finds(ranked[: 2 * size][-_PEEK:]) > _PEEK / 4
    ):
        size *= 2
    while size and start < len(ranked):
        found = finds(ranked[start : start + size])
        start, size = start + size, min(_FOR_A_FIND * found, max(usual, found))
