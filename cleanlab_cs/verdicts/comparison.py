"""Whether training a backbone can help, has helped, or has only learnt the labels by heart."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, softmax

from cleanlab_cs.verdicts import discriminant
from cleanlab_cs.verdicts.neighbours import Neighbours

CONVINCING = 2.0  # standard errors
_LITTLE_OVERLAP = 0.06
_FIRMEST, _COME_ROUND = 0.25, 0.5  # on Fashion-MNIST, `ce` comes round to 95%, and DivideMix to 9%
_FEWEST, _MOST_CELLS, _MOST_TEACHERS = 30, 2_000_000, 200_000


def well_separated(answers: np.ndarray, neighbours: Neighbours) -> bool:
    """Whether pictures nearly always get their nearest neighbour's class, whatever their labels."""
    return bool((answers != answers[neighbours.rows[:, 0]]).mean() < _LITTLE_OVERLAP)


def memorised(early_margins: np.ndarray, agrees_now: np.ndarray) -> bool:
    """Whether networks have come round to most of the labels that they firmly disputed early on.

    A margin is the given label's score less the best class's. Mild disputes do not count: many of
    those labels are right, and any good training comes round to them.
    """
    disputed = early_margins[early_margins < 0]
    if not len(disputed):
        return False
    return bool(agrees_now[early_margins <= np.quantile(disputed, _FIRMEST)].mean() > _COME_ROUND)


def advantage(
    new: np.ndarray, old: np.ndarray, labels: np.ndarray, teachers: np.ndarray, held: np.ndarray
) -> float:
    """How far `new` leads `old` on the `held` rows, in standard errors; 0 if those are too few.

    A wrong label is rarely what the picture suggests, so better features predict the given labels
    better, noisy as those are, on images whose labels shaped neither set.
    """
    if min(len(held), len(teachers)) < _FEWEST:
        return 0.0
    classes = labels.max() + 1
    held = held[:: -(-len(held) // max(_MOST_CELLS // classes, 1000))]
    teachers = teachers[:: -(-len(teachers) // _MOST_TEACHERS)]

    def log_likelihoods(features: np.ndarray) -> np.ndarray:
        classify = discriminant.from_labels(features[teachers], labels[teachers], classes)
        return _log_likelihoods(classify(features[held]).astype(float), labels[held])

    gains = log_likelihoods(new) - log_likelihoods(old)
    return float(gains.mean() / max(gains.std() / np.sqrt(len(gains)), 1e-9))


def _log_likelihoods(scores: np.ndarray, given: np.ndarray) -> np.ndarray:
    """Of each given label, at the scale and the rate of random flips that suit the scores best."""
    scores = scores / max(scores.std(1).mean(), 1e-12)

    def each(parameters: np.ndarray) -> np.ndarray:
        chances = softmax(np.exp(parameters[0]) * scores, axis=1)[np.arange(len(given)), given]
        flips = expit(parameters[1])
        return np.log((1 - flips) * chances + flips / scores.shape[1])

    return each(minimize(lambda p: -each(p).mean(), (1, -1), bounds=[(-3, 4), (-6, 3)]).x)
