"""The classes as clusters of predictions.

This lets one class's probability speak for another, which mends a classifier that has learnt some
of the errors, or is too strongly regularised.
"""

import numpy as np

from cleanlab_cs.verdicts.features import discriminant
from cleanlab_cs.verdicts.features.cross_fitting import CrossFitted
from cleanlab_cs.verdicts.features.sparse import table
from cleanlab_cs.verdicts.labels.predictions.rows import Rows

_FOLDS = 4
_RIDGE = 0.01  # whitening adds this share of the mean variance to each direction


class Clusters:
    """A cross-fitted linear discriminant on `logs`, which has a row for each of `rows`."""

    def __init__(self, logs: np.ndarray, rows: Rows) -> None:
        every = np.arange(len(logs))
        # `CrossFitted` deals out rows in turn, so this order makes each fold a run of rows.
        dealt = np.argsort(every % -(-len(logs) // _FOLDS), kind="stable")
        self.rows = rows
        self.discriminant = CrossFitted(logs, dealt, every, rows.candidates, _FOLDS)

    def scores(self, soft: np.ndarray) -> np.ndarray:
        """N × K scores, from N × K soft labels."""
        targets = table(self.rows.candidates, soft * (soft > 1e-4), self.rows.classes)
        return self.discriminant.scores(targets).astype(float)

    def scores_with_sizes(self, soft: np.ndarray) -> np.ndarray:
        """The same, with larger classes likelier."""
        return self.scores(soft) + np.log(self.rows.by_class(soft) + 1e-3)[self.rows.candidates]


def whitened(logs: np.ndarray) -> np.ndarray:
    """Errors between two classes squeeze their predictions together, and this undoes that."""
    variances, directions = np.linalg.eigh(discriminant.scatter(logs) / len(logs))
    spreads = np.sqrt(variances + _RIDGE * variances.mean() + 1e-9)
    return logs @ (directions / spreads).astype(np.float32)
