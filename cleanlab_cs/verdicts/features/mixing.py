"""One set of features from a backbone's output and its middle blocks."""

from typing import NamedTuple

import numpy as np

from cleanlab_cs.dataset.arrays import chunks
from cleanlab_cs.verdicts.features.normalising import Normaliser, normaliser_of, sample_of

_WEIGHT = 0.7  # for the middle blocks. By hand: on EuroSAT, 0.5 to 1.4 do about as well


class Mixer(NamedTuple):
    """features = (both side by side − centre) · axes, at length 1."""

    centre: np.ndarray
    axes: np.ndarray

    def __call__(self, plain: np.ndarray, middle: np.ndarray) -> np.ndarray:
        """`middle` may have further rows, which are left out."""
        result, middle = np.empty((len(plain), self.axes.shape[1]), "f"), middle[: len(plain)]
        for part in chunks(len(plain)):
            result[part] = Normaliser(*self)(np.c_[plain[part], middle[part]])
        return result


def mixer_of(plain: np.ndarray, middle: np.ndarray) -> Mixer:
    plain, middle = sample_of(plain), sample_of(middle[: len(plain)])
    both, scales = weighted(plain, middle)
    centre, axes = normaliser_of(both)
    return Mixer(centre / scales, np.diag(scales) if axes is None else scales[:, None] * axes)


def weighted(plain: np.ndarray, middle: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The two side by side at their set weights, and the factor that each column has been given."""
    spreads = np.sqrt([each.var(0, np.float32).sum() for each in (plain, middle)]).clip(1e-12)
    scales = np.repeat([1, _WEIGHT] / spreads, [plain.shape[1], middle.shape[1]]).astype("f")
    return np.c_[plain, middle] * scales, scales
