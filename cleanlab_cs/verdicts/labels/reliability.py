"""Knowing when not to judge: features that cannot separate the classes, or some of them."""

import numpy as np
from scipy.special import softmax
from sklearn.metrics import roc_auc_score

from cleanlab_cs.verdicts.features.sparse import margins
from cleanlab_cs.verdicts.labels.constants import Constants


def trust(
    scores: np.ndarray, predicted: np.ndarray, given: np.ndarray, classes: int, constants: Constants
) -> float:
    """From 0, where the features say nothing of the labels, to 1.

    Both the agreement with the given labels and the accuracy that the scores expect of
    themselves must be well above chance.
    """
    ours, theirs = (np.bincount(x, minlength=classes) / len(given) for x in (predicted, given))
    agreement = _above_chance((predicted == given).mean(), float(ours @ theirs))
    skill = _above_chance(softmax(scores, axis=1).max(1).mean(), float(ours @ ours))
    return float(
        min(
            np.interp(agreement, constants.trusted_agreement, (0, 1)),
            np.interp(skill, constants.trusted_skill, (0, 1)),
        )
    )


def often_mixed_up(
    predicted: np.ndarray, given: np.ndarray, constants: Constants
) -> list[tuple[int, int]]:
    """Pairs of classes where many images with the one label look like the other."""
    crossed = np.sort(np.c_[predicted, given][predicted != given], axis=1)
    pairs, crossings = np.unique(crossed, axis=0, return_counts=True)
    sizes = np.bincount(given, minlength=predicted.max() + 1)[pairs].min(1)
    least = np.maximum(constants.least_crossings, constants.least_crossing_share * sizes)
    return [(a, b) for a, b in pairs[(crossings >= least) & (sizes > 0)].tolist()]


def inseparable(
    pairs: list[tuple[int, int]],
    candidates: np.ndarray,
    scores: np.ndarray,
    given: np.ndarray,
    constants: Constants,
) -> list[tuple[int, int]]:
    """The pairs whose two labels the held-out `scores` tell apart no better than by chance."""

    def is_separable(pair: tuple[int, int]) -> bool:
        rows = np.flatnonzero(np.isin(given, pair))
        is_first = given[rows] == pair[0]
        a, b = (np.full(len(rows), each) for each in pair)
        auc = roc_auc_score(is_first, margins(candidates, scores, rows, a, b))
        by_chance = np.sqrt((len(rows) + 1) / (12 * is_first.sum() * (~is_first).sum()))
        return bool(auc > np.clip(0.5 + 2 * by_chance, *constants.separable_auc))

    return [pair for pair in pairs if not is_separable(pair)]


def _above_chance(rate: float, chance: float) -> float:
    return (rate - chance) / max(1 - chance, 1e-9)
