"""How well a set of numbers, such as CS-Isolate's style factor, predicts the label."""

from typing import NamedTuple

import numpy as np

from cleanlab_cs.verdicts.features.discriminant import from_labels

_FOLDS = 5


class StyleScore(NamedTuple):
    accuracy: float  # the mean over the classes, so that a large class cannot carry it
    chance: float
    images: int


def style_score(factors: np.ndarray, labels: np.ndarray) -> StyleScore | None:
    """A linear discriminant's, cross-validated. Classes too small for that are left out."""
    enough = np.bincount(labels)[labels] >= _FOLDS
    classes, labels = np.unique(labels[enough], return_inverse=True)
    if len(classes) < 2:
        return None
    factors = np.nan_to_num(factors[enough])
    factors = (factors - factors.mean(0)) / (factors.std(0) + 1e-6)
    fold, right = np.empty(len(labels), int), np.empty(len(labels), bool)
    fold[np.argsort(labels, kind="stable")] = np.arange(len(labels)) % _FOLDS
    for held in fold == np.arange(_FOLDS)[:, None]:
        scores = from_labels(factors[~held], labels[~held], len(classes))(factors[held])
        right[held] = scores.argmax(1) == labels[held]
    recalls = np.bincount(labels, right) / np.bincount(labels)
    return StyleScore(float(recalls.mean()), 1 / len(classes), len(labels))
