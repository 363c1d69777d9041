"""A backbone's output, made into the features that verdicts work on."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.decomposition import PCA

from cleanlab_cs.dataset.arrays import chunks, on_disk

_WIDEST, _SAMPLED = 512, 10_000
# Mean cosines between two images: that of DINOv2's features of photographs, and one so low that
# the features must have been centred already.
_SHARED, _CENTRED = 0.15, 0.03


class Normaliser(NamedTuple):
    """Centres features, cuts wide ones to their principal components, and gives them length 1."""

    centre: np.ndarray
    axes: np.ndarray | None

    def __call__(self, features: np.ndarray) -> np.ndarray:
        centre, axes = self
        width = len(centre) if axes is None else axes.shape[1]
        result = np.empty((len(features), width), np.float32)
        for part in chunks(len(features)):
            centred = features[part] - centre if axes is None else (features[part] - centre) @ axes
            result[part] = centred / np.linalg.norm(centred, axis=1, keepdims=True).clip(1e-12)
        return result


def normaliser_of(features: np.ndarray) -> Normaliser:
    sample, axes = sample_of(features), None
    if features.shape[1] > _WIDEST:
        axes = PCA(min(_WIDEST, len(sample)), random_state=0).fit(sample).components_.T
    return Normaliser(sample.mean(0), axes)


def normalised(features: np.ndarray) -> np.ndarray:
    return normaliser_of(features)(features)


def anchored(features: np.ndarray, measured: int | None = None) -> np.ndarray:
    """Of length 1, and centred only as far as DINOv2's features of photographs are by nature.

    Full centring hides what all the images share, which is the very thing that junk lacks. With
    none, some backbones and subjects would give every two images a cosine near 1. The centre is
    that of the first `measured` rows, or else of all.
    """
    sample = sample_of(features[:measured])
    centre = sample.mean(0)
    shared, spread = float(centre @ centre), float(sample.var(0).sum())
    wanted = _SHARED / (1 - _SHARED) * spread
    kept = min(1, np.sqrt(wanted / max(shared, 1e-12)))
    result = features - np.float32(1 - kept) * centre
    if shared < _CENTRED * spread:  # nothing is left in common, so add a constant feature
        result = np.c_[result, np.full(len(result), np.sqrt(wanted), np.float32)]
    for part in chunks(len(result)):
        result[part] /= np.linalg.norm(result[part], axis=1, keepdims=True).clip(1e-12)
    return result


def side_by_side(
    main: np.ndarray, added: np.ndarray, weight: float, file: Path, measured: int | None = None
) -> np.ndarray:
    """Two kinds of features as one, on disk. `weight` holds whatever their scales and widths.

    The scales are those of the first `measured` rows, or else of all.
    """
    width = main.shape[1]
    both = on_disk(file, np.float32, (len(main), width + added.shape[1]))
    for features, share, out in ((main, 1, both[:, :width]), (added, weight, both[:, width:])):
        spread = np.sqrt(sample_of(features[:measured]).var(0, np.float32).sum())
        np.multiply(features, share / max(spread, 1e-12), out=out, dtype=np.float32)
    return both


def main_axes(features: np.ndarray, count: int, sampled: int = _SAMPLED) -> np.ndarray:
    """width × `count` at most: the principal axes of centred features, the most important last."""
    sample = sample_of(features, sampled)
    return np.linalg.eigh(sample.T @ sample)[1][:, -count:]


def sample_of(features: np.ndarray, most: int = _SAMPLED) -> np.ndarray:
    return features[:: -(-len(features) // most)]
