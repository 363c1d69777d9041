"""Whether one set of features tells the classes apart better than another, with no truth.

A wrong label is rarely what the picture suggests, so better features predict the given labels
better, noisy as those are, on images whose labels shaped neither set.
"""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, softmax

from cleanlab_cs.verdicts.opinions import table

CONVINCING = 2.0  # standard errors
_FEWEST, _MOST_CELLS, _MOST_TEACHERS = 30, 2_000_000, 200_000
_SHRINKAGE = 0.4


def advantage(
    new: np.ndarray, old: np.ndarray, labels: np.ndarray, teachers: np.ndarray, held: np.ndarray
) -> float:
    """How far `new` leads `old` on the `held` rows, in standard errors; 0 if those are too few."""
    if min(len(held), len(teachers)) < _FEWEST:
        return 0.0
    classes = labels.max() + 1
    held = held[:: -(-len(held) // max(_MOST_CELLS // classes, 1000))]
    teachers = teachers[:: -(-len(teachers) // _MOST_TEACHERS)]
    first, second = (
        _log_likelihoods(_scores(unit, labels, teachers, held), labels[held]) for unit in (new, old)
    )
    gains = first - second
    return float(gains.mean() / max(gains.std() / np.sqrt(len(gains)), 1e-9))


def _scores(
    unit: np.ndarray, labels: np.ndarray, teachers: np.ndarray, held: np.ndarray
) -> np.ndarray:
    """A shrunken linear discriminant's, for held rows × classes."""
    taught, classes = unit[teachers], labels[teachers]
    members = table(classes[:, None], np.ones((len(classes), 1)), labels.max() + 1)
    means = members.T @ taught / np.maximum(members.sum(0), 1)[:, None]
    within = (taught - means[classes]).T @ (taught - means[classes])
    ridge = _SHRINKAGE * max(np.trace(within), 1e-6) / len(within) * np.eye(len(within))
    weights = np.linalg.solve((1 - _SHRINKAGE) * within + ridge, means.T)
    return unit[held] @ weights - (means.T * weights).sum(0) / 2


def _log_likelihoods(scores: np.ndarray, given: np.ndarray) -> np.ndarray:
    """Of each given label, at the scale and the rate of random flips that suit the scores best."""
    scores = scores / max(scores.std(1).mean(), 1e-12)

    def each(parameters: np.ndarray) -> np.ndarray:
        chances = softmax(np.exp(parameters[0]) * scores, axis=1)[np.arange(len(given)), given]
        flips = expit(parameters[1])
        return np.log((1 - flips) * chances + flips / scores.shape[1])

    return each(minimize(lambda p: -each(p).mean(), (1, -1), bounds=[(-3, 4), (-6, 3)]).x)
