"""How far each new image is from the reference, against how far its own images are."""

from typing import NamedTuple

import numpy as np

from cleanlab_cs.verdicts.features.neighbours import nearest

_NEAREST, _LISTED = 3, 10
_SAMPLED = 1000  # images of the reference, which show what is usual
_NINE_TENTHS = 1.28  # that quantile of a normal distribution


class Distances(NamedTuple):
    near: np.ndarray  # for each new image, the rows of its nearest known images
    of_new: np.ndarray  # from 0 to 1
    usual: np.ndarray  # the same for a sample of the reference

    @property
    def novelty(self) -> np.ndarray:
        """In standard deviations above the reference's median."""
        middle, high = np.quantile(self.usual, (0.5, 0.9))
        return np.asarray(_NINE_TENTHS * (self.of_new - middle) / max(high - middle, 1e-3))


def distances(anchored: np.ndarray, old: int, also_known: np.ndarray | None = None) -> Distances:
    """The first `old` rows are the reference's. `also_known` are new rows that count with them."""
    sample = np.random.default_rng(0).permutation(old)[:_SAMPLED]
    known = np.arange(old) if also_known is None else np.r_[np.arange(old), also_known]
    found = nearest(anchored, _LISTED, known, np.r_[sample, np.arange(old, len(anchored))])
    far = (1 - found.cosines[:, :_NEAREST].mean(1, dtype=float)).clip(0, 1)
    return Distances(found.rows[len(sample) :], far[len(sample) :], far[: len(sample)])
