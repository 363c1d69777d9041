"""What a few answers say of a whole confusion, and which answers would say the most.

A *confusion* is a given label together with the likeliest other class. The verdict's errors within
one are alike: if it is too lenient with one of its images, it is so with the rest. So each has an
unknown shift of its log-odds, which corrects that entry of the noise transition. The shift has a
normal prior, and answers give its posterior. The arrays here have one row for each image.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, log_expit, softmax

# The prior's standard deviation. By hand: in `benchmarks/consistent.py`, 1.5 to 3 do about as well.
_SPREAD = 2.0
_SHIFTS = _SPREAD * np.linspace(-4, 4, 65)


class Doubts(NamedTuple):
    log_odds: np.ndarray  # that the label is wrong
    variance: np.ndarray  # of its confusion's shift


def after_answers(
    log_odds: np.ndarray, confusion: np.ndarray, answered: np.ndarray, wrong: np.ndarray
) -> Doubts:
    """`wrong` says for each of the `answered` rows whether its label was wrong.

    The `log_odds` of those rows must not know their own answers.
    """
    # The log-odds as they would be if the shift were known to be zero.
    certain = log_odds * _blur(np.float64(_SPREAD**2))
    ids, of_answer = np.unique(confusion[answered], return_inverse=True)
    sign = np.where(wrong, 1, -1)[:, None]
    logs = np.tile(-((_SHIFTS / _SPREAD) ** 2) / 2, (len(ids) + 1, 1))  # the last has no answers
    np.add.at(logs, of_answer, log_expit(sign * (certain[answered, None] + _SHIFTS)))
    posterior = softmax(logs, axis=1)
    mean = posterior @ _SHIFTS
    variance = np.r_[(posterior @ _SHIFTS**2 - mean**2)[:-1], _SPREAD**2]
    of_row = pd.Index(ids).get_indexer(confusion)
    shifted = (certain + mean[of_row]) / _blur(variance[of_row])
    return Doubts(np.where(of_row < 0, log_odds, shifted), variance[of_row])


def worth_of_answers(doubts: Doubts, confusion: np.ndarray) -> np.ndarray:
    """Roughly how many labels each answer would put right, if they are asked for in that order.

    An answer settles its own image, and narrows the shift for the rest of its confusion. The more
    of a confusion's images have been asked about, the less the next one adds.
    """
    order = np.argsort(np.abs(doubts.log_odds), kind="stable")
    chance, variance = expit(doubts.log_odds[order]), doubts.variance[order]
    doubt = chance * (1 - chance)
    by_confusion = pd.Series(doubt).groupby(confusion[order])
    asked, total = by_confusion.cumsum().to_numpy(), by_confusion.transform("sum").to_numpy()
    # In a linear approximation, an answer adds its `doubt` to the precision of the shift.
    before, after = (1 / (1 / variance + known) for known in (asked - doubt, asked))
    worth = np.empty(len(order))
    worth[order] = np.minimum(chance, 1 - chance) + (total - asked) * (before - after) / 8
    return worth


def _blur(variance: np.ndarray | np.float64) -> np.ndarray:
    """Averaging a logistic over a normal shift divides its log-odds by this (MacKay, 1992)."""
    return np.asarray(np.sqrt(1 + np.pi * variance / 8))
