"""Finds the members of one kind in a mixed set, given examples of that kind alone.

This is positive-unlabelled learning. A logistic regression ranks the set, the number of members is
estimated from its scores, and the probabilities are made to add up to that number.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

_FEWEST, _MOST = 10, 50_000  # of either set
# The members in the mixed set flatten the regression, which takes them for counter-examples.
_SHARPNESS = 2
# A firm penalty spreads the weight over all signs, and off those that the heads have memorised.
_PENALTY = 0.05
_HARDLY_ANY = 0.01
# The signs count if they rank the examples above so much of the set, and fully from the second.
_TELLING = (0.7, 0.8)
# A score stands apart if it is so many deviations above the set's median, and so far on its way
# to that of the examples.
_DEVIATIONS, _WAY = 4, 0.35


class Ranking(NamedTuple):
    """Log-odds that a row is an example, and not of the mixed set."""

    examples: np.ndarray
    mixed: np.ndarray

    @classmethod
    def of(cls, examples: np.ndarray, mixed: np.ndarray) -> "Ranking":
        """Both are rows × signs."""
        score = scorer(examples, mixed, _PENALTY)
        shrunk = score(examples)[:, None], score(mixed)[:, None]
        return cls(*map(scorer(*shrunk), shrunk))  # which undoes the penalty's shrinking

    @property
    def trust(self) -> float:
        """From 0, where the signs tell nothing, to 1."""
        if min(map(len, self)) < _FEWEST:
            return 0
        below = np.searchsorted(np.sort(self.mixed), self.examples).mean() / len(self.mixed)
        return float(np.interp(below, _TELLING, (0, 1)))

    def like_the_examples(self, least_share: float) -> float:
        """The number of members, if only they rank as high as some share of the examples does.

        The share is the one that bounds that number most tightly.
        """
        shares = np.linspace(least_share, 0.95, 9)
        above = (self.mixed[:, None] > np.quantile(self.examples, 1 - shares)).sum(0)
        best = np.argmin((above + 3 * np.sqrt(above) + 5) / shares)
        return float((above[best] - np.sqrt(above[best])) / shares[best])

    def apart(self) -> int:
        """How many stand apart from the rest, though they may fall short of the examples."""
        middle, high = np.quantile(self.mixed, [0.5, 0.75])
        gap = max(_DEVIATIONS * (high - middle) / 0.674, _WAY * (np.median(self.examples) - middle))
        return int((self.mixed > middle + gap).sum())

    def probabilities(self, members: float) -> np.ndarray:
        total = max(min(members * self.trust, 0.9 * len(self.mixed)), _HARDLY_ANY)
        scores = _SHARPNESS * self.mixed
        limit = abs(scores).max() + 40
        shift = brentq(lambda by: expit(scores + by).sum() - total, -limit, limit)
        return np.asarray(expit(scores + shift))


def scorer(
    first: np.ndarray, second: np.ndarray, penalty: float = 0
) -> Callable[[np.ndarray], np.ndarray]:
    """The log-odds that rows of signs are of the `first` kind, if both are equally common.

    `penalty` is the ridge for each row.
    """
    sets = [each[:: -(-len(each) // _MOST)] for each in (first, second)]
    model = make_pipeline(
        StandardScaler(),
        LogisticRegression(
            C=1 / (1 + penalty * sum(map(len, sets))), class_weight="balanced", max_iter=500
        ),
    )
    model.fit(np.concatenate(sets), np.repeat([True, False], list(map(len, sets))))
    return model.decision_function
