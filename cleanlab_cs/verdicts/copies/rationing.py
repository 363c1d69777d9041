"""How far down a ranked list of pairs to go: as long as comparing them finds something.

Poor features make most images look alike, and would otherwise send several pairs an image to
geometry. The numbers were chosen by hand, on the sets named in `pairs/__init__.py`.
"""

from collections.abc import Callable

import numpy as np

_LEAST_TRIED, _TRIED_SHARE = 300, 0.01  # pairs that are compared in any case, and for each image
_FOR_A_FIND = 200  # further pairs
_PEEK = 16


def work_through(
    ranked: np.ndarray, finds: Callable[[np.ndarray], int], images: int, patience: int = 1
) -> None:
    """Call `finds` on ever later pairs. It compares them, and says how many are related."""
    usual = patience * max(_LEAST_TRIED, round(_TRIED_SHARE * images))
    start, size = 0, usual
    # Where most pairs are related, one long stretch lets those of an image share its decoding.
    while size < len(ranked) and finds(ranked[: 2 * size][-_PEEK:]) > _PEEK / 4:
        size *= 2
    while size and start < len(ranked):
        found = finds(ranked[start : start + size])
        start, size = start + size, min(_FOR_A_FIND * found, max(usual, found))
