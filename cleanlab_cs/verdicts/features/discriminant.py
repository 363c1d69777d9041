"""Shrunken linear discriminant analysis."""

from typing import NamedTuple

import numpy as np

from cleanlab_cs.verdicts.features.sparse import table

_SHRINKAGE = 0.4  # of the covariance; chosen by hand, like the numbers in `labels/constants.py`


class Discriminant(NamedTuple):
    weights: np.ndarray  # width × C
    offsets: np.ndarray

    def __call__(self, features: np.ndarray) -> np.ndarray:
        """N × C scores, higher for a likelier class."""
        return features @ self.weights - self.offsets


def from_moments(sums: np.ndarray, sizes: np.ndarray, scatter: np.ndarray) -> Discriminant:
    """From each class's sum of features and its size, and the sum of all outer products."""
    size = np.maximum(sizes, 0)[:, None] + 1e-3
    means = sums / size
    within = scatter - means.T @ (means * size)
    ridge = _SHRINKAGE * max(np.trace(within), 1e-3) / len(within) * np.eye(len(within))
    shrunk = ((1 - _SHRINKAGE) * within + ridge) / size.sum()
    weights = np.linalg.solve(shrunk, means.T).astype(np.float32)
    return Discriminant(weights, (means.T * weights).sum(0) / 2)


def from_labels(features: np.ndarray, labels: np.ndarray, classes: int) -> Discriminant:
    members = table(labels[:, None], np.ones((len(labels), 1)), classes)
    return from_moments(members.T @ features, members.sum(0), scatter(features))


def scatter(features: np.ndarray) -> np.ndarray:
    # On one array NumPy takes a symmetric routine, whose rounding would move reports' last digits.
    return (features.T @ features.copy()).astype(np.float64)
