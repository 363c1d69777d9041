"""Logistic regression, as a linear function with a score for every class."""

import warnings

import numpy as np
from sklearn.linear_model import LogisticRegression

from cleanlab_cs.verdicts.features.discriminant import Discriminant
from cleanlab_cs.verdicts.features.parallel import one_thread_a_product

_MOST_CELLS = 25_000_000  # of images × classes, which the solver holds several times over
_ABSENT = 30  # how far the score of a class with no image lies below the others'


def most_rows(classes: int) -> int:
    """`fit_logistic` learns from a random sample of any more."""
    return _MOST_CELLS // classes


def fit_logistic(
    features: np.ndarray,
    rows: np.ndarray,
    labels: np.ndarray,
    classes: int,
    weights: np.ndarray | None = None,
    **options: float,
) -> Discriminant:
    """`labels` and `weights` go with `rows`. `options` are scikit-learn's."""
    kept = np.sort(np.random.default_rng(0).permutation(len(rows))[: most_rows(classes)])
    present = np.unique(labels[kept])
    slopes, offsets = np.zeros((features.shape[1], classes), "f"), np.full(classes, _ABSENT, "f")
    offsets[present] = 0
    if len(present) > 1:
        # It may warn that it stops early, which is a regulariser here. Its solver goes to and fro
        # between NumPy's threads and SciPy's, which on many cores made it seven times as slow.
        with warnings.catch_warnings(action="ignore"), one_thread_a_product():
            model = LogisticRegression(**options).fit(
                features[rows[kept]], labels[kept], None if weights is None else weights[kept]
            )
        scored = present[-len(model.coef_) :]  # of two classes, only the second has a score
        slopes[:, scored], offsets[scored] = model.coef_.T, -model.intercept_
    return Discriminant(slopes, offsets)
