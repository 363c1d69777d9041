"""`outlier_score`: a plain ranking of unusual images, which needs no fitted weights."""

import numpy as np

from cleanlab_cs.dataset.arrays import chunks
from cleanlab_cs.verdicts.features.groups import DuplicateGroups
from cleanlab_cs.verdicts.features.sparse import table

_DEVIATIONS, _MOST = 3.0, 0.05  # rules of thumb


def outlier_scores(groups: DuplicateGroups, predicted: np.ndarray) -> np.ndarray:
    """For each row, from 0 to 1: how far it is from its class's centre and from its neighbours.

    Outliers are often each other's neighbours, and a class may have several looks, so neither
    distance would do alone. An image's own copies count for neither.
    """
    features, predicted = groups.features, predicted[groups.first].clip(0)
    sums = table(predicted[:, None], np.ones((len(features), 1)), predicted.max() + 1).T @ features
    to_centre = np.empty(len(features))
    for part in chunks(len(features)):
        own, others = features[part], sums[predicted[part]] - features[part]
        to_centre[part] = (own * others).sum(1) / np.linalg.norm(others, axis=1).clip(1e-6)
    return (1 - (to_centre + groups.neighbours.cosines.mean(1)) / 2).clip(0, 1)[groups.of_row]


def isolation_scores(groups: DuplicateGroups) -> np.ndarray:
    """The same with no classes: how far each row is from its neighbours alone."""
    return (1 - groups.neighbours.cosines.mean(1)).clip(0, 1)[groups.of_row].astype(float)


def outlier_threshold(scores: np.ndarray) -> float:
    """Scores above this are worth a look: far out for this dataset, and in its top twentieth."""
    middle = np.median(scores)
    deviation = 1.4826 * np.median(np.abs(scores - middle))
    far_out = min(middle + _DEVIATIONS * deviation, (middle + 3) / 4)
    return float(max(far_out, np.quantile(scores, 1 - _MOST)))
