"""Images that belong to no class."""

import numpy as np

from cleanlab_cs.dataset.arrays import chunks
from cleanlab_cs.verdicts.neighbours import Neighbours
from cleanlab_cs.verdicts.sparse import table

_DEVIATIONS, _MOST = 3.0, 0.05


def outlier_scores(
    features: np.ndarray, neighbours: Neighbours, original: np.ndarray, predicted: np.ndarray
) -> np.ndarray:
    """From 0 to 1, higher for a stranger: far from its class's centre and from its neighbours.

    Strangers are often each other's neighbours, and a class may have several looks, so neither
    distance would do alone. An image's own copies count for neither.
    """
    counted = original == np.arange(len(features))
    sums = table(predicted[:, None], counted[:, None], predicted.max() + 1).T @ features
    to_centre = np.empty(len(features))
    for part in chunks(len(features)):
        own, others = (
            features[original[part]],
            sums[predicted[original[part]]] - features[original[part]],
        )
        to_centre[part] = (own * others).sum(1) / np.linalg.norm(others, axis=1).clip(1e-6)
    apart = original[neighbours.rows] != original[:, None]
    to_neighbours = (neighbours.cosines * apart).sum(1) / apart.sum(1).clip(1)
    to_neighbours = np.where(apart.any(1), to_neighbours, to_centre)
    return (1 - (to_centre + to_neighbours) / 2).clip(0, 1)


def outlier_threshold(scores: np.ndarray) -> float:
    """Scores above this are worth a look: far out for this dataset, and in its top twentieth."""
    middle = np.median(scores)
    deviation = 1.4826 * np.median(np.abs(scores - middle))
    far_out = min(middle + _DEVIATIONS * deviation, (middle + 3) / 4)
    return float(max(far_out, np.quantile(scores, 1 - _MOST)))
