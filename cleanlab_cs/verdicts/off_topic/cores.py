"""Each class's core: the images that surely are of it, and how near any image is to them."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from cleanlab_cs.dataset.arrays import chunks
from cleanlab_cs.verdicts.features.parallel import for_each
from cleanlab_cs.verdicts.features.sparse import at

Cores = dict[int, np.ndarray]  # rows, by class

# These were chosen by hand, on the off-topic sets that docs/results.md names.
_BODY_SHARE, _FEWEST, _MOST = 0.7, 4, 1000
_NEAREST, _CLASSES_TRIED = 10, 3
_SPARSE = 0.25  # this share of a class, the images in its sparsest places, is left out of its core
_RELATED = 0.3  # a cluster with less than this share of the usual cosine to a main body is left out


class ToCore(NamedTuple):
    label: np.ndarray  # the class whose core is nearest
    nearest: np.ndarray  # the mean cosine to its nearest members
    mean: np.ndarray  # and to all of them


def main_bodies(
    features: np.ndarray, given: np.ndarray, train_mask: np.ndarray, agreed: np.ndarray
) -> Cores:
    """The seven tenths of each class nearest its centre, which a cluster of junk cannot move."""
    bodies = {}
    for label, rows in _by_class(given, train_mask).items():
        body = rows = _thinned(rows[agreed[rows]] if agreed[rows].sum() >= _FEWEST else rows)
        for _ in range(3):
            nearness = features[rows] @ features[body].mean(0)
            body = rows[np.argsort(-nearness)[: max(_FEWEST, round(_BODY_SHARE * len(rows)))]]
        bodies[label] = body
    return bodies


def cores_of(
    anchored: np.ndarray,
    bodies: Cores,
    neighbours: np.ndarray,
    density: np.ndarray,
    given: np.ndarray,
    agreed: np.ndarray,
) -> Cores:
    """Wider than the bodies: a class's other looks count, if they are dense and not foreign."""
    to_body = to_cores(anchored, bodies).nearest
    related = to_body[neighbours].mean(1) > _RELATED * np.median(
        to_body[agreed if agreed.any() else ...]
    )
    dense = pd.Series(density).groupby(given).rank(pct=True).to_numpy() > _SPARSE
    members = _by_class(given, agreed & related & dense)
    return {
        label: np.union1d(body[:_FEWEST], _thinned(members.get(label, body)))
        for label, body in bodies.items()
    }


def to_cores(features: np.ndarray, cores: Cores) -> ToCore:
    """An image is never compared with itself."""
    centres = np.stack([features[core].mean(0) for core in cores.values()])
    centres /= np.linalg.norm(centres, axis=1, keepdims=True).clip(1e-9)
    width = min(_CLASSES_TRIED, len(cores))
    tried = np.empty((len(features), width), int)

    def choose(part: slice) -> None:
        tried[part] = np.argpartition(-features[part] @ centres.T, width - 1)[:, :width]

    for_each(choose, chunks(len(features), 1024))
    nearest, means = np.zeros(tried.shape), np.zeros(tried.shape)
    cells = _by_class(tried.ravel(), np.ones(tried.size, bool))
    members = list(cores.values())

    def compare(place: int) -> None:
        core = members[place]
        rows, columns = np.divmod(cells.get(place, np.zeros(0, int)), width)
        k = int(np.clip(len(core) // 4, 1, _NEAREST))
        for part in chunks(len(rows), 1024):
            every, itself = features[rows[part]] @ features[core].T, rows[part, None] == core
            cell = rows[part], columns[part]
            means[cell] = np.where(itself, 0, every).sum(1) / (len(core) - itself.sum(1)).clip(1)
            nearest[cell] = -np.partition(np.where(itself, 1, -every), k - 1)[:, :k].mean(1)

    for_each(compare, range(len(cores)))
    best = nearest.argmax(1)
    return ToCore(np.array(list(cores))[at(tried, best)], at(nearest, best), at(means, best))


def _by_class(given: np.ndarray, chosen: np.ndarray) -> Cores:
    rows = np.flatnonzero(chosen)
    return {int(k): rows[v] for k, v in pd.Series(rows).groupby(given[rows]).indices.items()}


def _thinned(rows: np.ndarray) -> np.ndarray:
    return rows[:: -(-len(rows) // _MOST)]
