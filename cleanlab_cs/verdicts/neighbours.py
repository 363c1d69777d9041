"""Each image's nearest others."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.neighbors import NearestNeighbors

from cleanlab_cs.verdicts.constants import CONSTANTS

_EXACT_UP_TO = 25_000


class Neighbours(NamedTuple):
    """N × k, nearest first, never the image itself."""

    rows: np.ndarray
    cosines: np.ndarray


def nearest(
    features: np.ndarray, k: int = CONSTANTS.neighbours, among: np.ndarray | None = None
) -> Neighbours:
    """`among` are the rows that may be neighbours. By default, all."""
    searched = features if among is None else features[among]
    if len(searched) == 1:  # a lone picture has only itself
        rows = np.full((len(features), 1), 0 if among is None else among[0])
        return Neighbours(rows, features @ searched.T)
    k = min(k, len(searched) - 1)
    if len(searched) <= _EXACT_UP_TO:
        search = NearestNeighbors(n_neighbors=k + 1, algorithm="brute").fit(searched)
        distances, rows = search.kneighbors(features)
        cosines = 1 - distances**2 / 2
    else:
        cosines, rows = _approximate(searched, features, k + 1)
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


def _approximate(features: np.ndarray, asking: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    import faiss  # only here: small runs need not load a second OpenMP runtime beside torch's

    # Cells of a fixed size keep the work for each image the same as the set grows.
    cells = len(features) // 200
    index: Any = faiss.index_factory(
        features.shape[1], f"IVF{cells},Flat", faiss.METRIC_INNER_PRODUCT
    )
    index.cp.max_points_per_centroid = 64
    index.train(features)
    index.add(features)
    index.nprobe = 12
    cosines, rows = index.search(asking, k)
    return np.where(rows < 0, -1, cosines), rows.clip(0)
