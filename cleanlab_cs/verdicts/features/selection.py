"""Choosing between features: whether others can help, have helped, or only memorised the labels.

The thresholds were chosen by hand, on the sets named beside them and on those of
`benchmarks/depths.py`.
"""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, softmax

from cleanlab_cs.verdicts.features import discriminant
from cleanlab_cs.verdicts.features.neighbours import Neighbours, nearest

CONVINCING = 2.0  # standard errors
_WORTHWHILE = 0.02  # nats a label. Middle blocks give 0.003 on CIFAR-10N, and 0.07 on EuroSAT
# A share of ten neighbours. Middle blocks give 0.018 on LabelMe's crowd labels and 0.04 on EuroSAT.
# On CIFAR-N, Imagewoof and the flowers, where they do harm, they lose as much.
_NEIGHBOURS, _WORTHWHILE_AGREEMENT = 10, 0.005
_LITTLE_OVERLAP = 0.06
# On Fashion-MNIST, `ce` accepts 40% of the labels that it firmly disputed after 60 epochs, and 95%
# after 120. DivideMix accepts 9%.
_FIRMEST, _MOST_ACCEPTED = 0.25, 0.25
_FEWEST, _MOST_CELLS, _MOST_TRAIN_ROWS = 30, 2_000_000, 200_000


def well_separated(answers: np.ndarray, neighbours: Neighbours) -> bool:
    """Whether an image is nearly always predicted to be of its nearest neighbour's class."""
    return bool((answers != answers[neighbours.rows[:, 0]]).mean() < _LITTLE_OVERLAP)


def memorised(early_margins: np.ndarray, agrees_now: np.ndarray) -> bool:
    """Whether networks now accept many of the labels that they firmly disputed early on.

    A margin is the given label's score less the best class's. Mild disputes do not count: many of
    those labels are right, and any good training accepts them in the end.
    """
    disputed = early_margins[early_margins < 0]
    if not len(disputed):
        return False
    return bool(
        agrees_now[early_margins <= np.quantile(disputed, _FIRMEST)].mean() > _MOST_ACCEPTED
    )


def advantage(
    new: np.ndarray, old: np.ndarray, labels: np.ndarray, train_rows: np.ndarray, held: np.ndarray
) -> float:
    """How far `new` leads `old` on the `held` rows, in standard errors; 0 if those are too few.

    A wrong label is rarely what the image suggests, so better features predict the given labels
    better, noisy as those are, on images whose labels shaped neither set.
    """
    gain, error = _mean_and_error(_gains(new, old, labels, train_rows, held))
    return gain / error


def clearly_better(
    new: np.ndarray, old: np.ndarray, labels: np.ndarray, first: np.ndarray, second: np.ndarray
) -> bool:
    """Whether `new` leads by a margin that matters, trained on each set and scored on the other.

    A small lead is not enough. People's mistakes follow an image's looks, so features that capture
    looks predict those mistakes a little better, and then find fewer of them. But many wrong labels
    hide a true lead, so `new` also wins if it is no worse and its neighbours share more labels.
    """
    both = [_gains(new, old, labels, *sides) for sides in ((first, second), (second, first))]
    gain, error = _mean_and_error(np.concatenate(both))
    if gain - CONVINCING * error > _WORTHWHILE:
        return True
    if gain + CONVINCING * error <= 0:
        return False
    agreement = [
        (labels[nearest(x, _NEIGHBOURS).rows] == labels[:, None]).mean(1) for x in (new, old)
    ]
    gain, error = _mean_and_error(agreement[0] - agreement[1])
    return gain - CONVINCING * error > _WORTHWHILE_AGREEMENT


def _mean_and_error(gains: np.ndarray) -> tuple[float, float]:
    return float(gains.mean()), max(float(gains.std() / np.sqrt(len(gains))), 1e-9)


def _gains(
    new: np.ndarray, old: np.ndarray, labels: np.ndarray, train_rows: np.ndarray, held: np.ndarray
) -> np.ndarray:
    """How much higher the log-likelihood of each held-out label is with `new` than with `old`."""
    if min(len(held), len(train_rows)) < _FEWEST:
        return np.zeros(1)
    classes = labels.max() + 1
    held = held[:: -(-len(held) // max(_MOST_CELLS // classes, 1000))]
    train_rows = train_rows[:: -(-len(train_rows) // _MOST_TRAIN_ROWS)]

    def log_likelihoods(features: np.ndarray) -> np.ndarray:
        classify = discriminant.from_labels(features[train_rows], labels[train_rows], classes)
        return _log_likelihoods(classify(features[held]).astype(float), labels[held])

    return log_likelihoods(new) - log_likelihoods(old)


def _log_likelihoods(scores: np.ndarray, given: np.ndarray) -> np.ndarray:
    """Of each given label, at the scale and the rate of random flips that suit the scores best."""
    scores = scores / max(scores.std(1).mean(), 1e-12)

    def each(parameters: np.ndarray) -> np.ndarray:
        chances = softmax(np.exp(parameters[0]) * scores, axis=1)[np.arange(len(given)), given]
        flips = expit(parameters[1])
        return np.log((1 - flips) * chances + flips / scores.shape[1])

    return each(minimize(lambda p: -each(p).mean(), (1, -1), bounds=[(-3, 4), (-6, 3)]).x)
