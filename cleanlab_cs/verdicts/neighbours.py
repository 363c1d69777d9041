"""The backbone's features as unit vectors, and each image's nearest others."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn.decomposition import PCA
from sklearn.neighbors import NearestNeighbors

from cleanlab_cs.dataset.arrays import chunks, on_disk

_WIDEST = 512
_EXACT_UP_TO = 25_000
_WEAKER = 0.5


class Neighbours(NamedTuple):
    """N × k, nearest first, never the image itself."""

    rows: np.ndarray
    cosines: np.ndarray


def unit_features(features: np.ndarray) -> np.ndarray:
    """Centred, cut to their principal components if wide, and of length 1."""
    sample = _sample(features)
    centre, axes = sample.mean(0), None
    if features.shape[1] > _WIDEST:
        axes = PCA(min(_WIDEST, len(sample)), random_state=0).fit(sample).components_.T
    unit = np.empty((len(features), len(centre) if axes is None else axes.shape[1]), np.float32)
    for part in chunks(len(features)):
        centred = features[part] - centre if axes is None else (features[part] - centre) @ axes
        unit[part] = centred / np.linalg.norm(centred, axis=1, keepdims=True).clip(1e-12)
    return unit


def side_by_side(weaker: np.ndarray, stronger: np.ndarray, file: Path) -> np.ndarray:
    """Two backbones' features as one, on disk, weighted alike whatever their scales and widths."""
    width = weaker.shape[1]
    both = on_disk(file, np.float32, (len(weaker), width + stronger.shape[1]))
    for features, weight, out in (
        (weaker, _WEAKER, both[:, :width]),
        (stronger, 1, both[:, width:]),
    ):
        spread = np.sqrt(_sample(features).var(0).sum())
        np.multiply(features, weight / max(spread, 1e-12), out=out)
    return both


def nearest(unit: np.ndarray, k: int) -> Neighbours:
    k = min(k, len(unit) - 1)
    if len(unit) <= _EXACT_UP_TO:
        search = NearestNeighbors(n_neighbors=k + 1, algorithm="brute").fit(unit)
        distances, rows = search.kneighbors(unit)
        cosines = 1 - distances**2 / 2
    else:
        cosines, rows = _approximate(unit, k + 1)
    # Among exact ties an image need not come first in its own list, or be in it at all.
    others = np.argsort(rows == np.arange(len(unit))[:, None], axis=1, kind="stable")[:, :k]
    return Neighbours(
        np.take_along_axis(rows, others, 1),
        np.take_along_axis(cosines, others, 1).astype(np.float32),
    )


def _sample(features: np.ndarray) -> np.ndarray:
    return features[:: -(-len(features) // 10_000)]


def _approximate(unit: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    import faiss  # only here: small runs need not load a second OpenMP runtime beside torch's

    # Cells of a fixed size keep the work for each image the same as the set grows.
    cells = len(unit) // 200
    index: Any = faiss.index_factory(unit.shape[1], f"IVF{cells},Flat", faiss.METRIC_INNER_PRODUCT)
    index.cp.max_points_per_centroid = 64
    index.train(unit)
    index.add(unit)
    index.nprobe = 12
    cosines, rows = index.search(unit, k)
    return np.where(rows < 0, -1, cosines), rows.clip(0)
