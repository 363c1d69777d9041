"""Each annotator's habits: P(their answer | the true class).

This is Dawid and Skene's (1979) model. Most people answer too seldom to fill a C × C table, so each
estimate is drawn towards a coarser one, and in the end towards the whole crowd's. As in
`noise_transition.py`, every estimate leaves out the answer that it is for.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import softmax

from cleanlab_cs.verdicts.labels.evidence import Votes

_STRENGTHS = (1.0, 3.0, 10.0, 30.0, 100.0, 1000.0)
_LEAST_RATE = 0.005


class Strengths(NamedTuple):
    """How many answers the coarser estimate counts for. They are chosen to fit the votes."""

    person: float = 10  # the crowd's error rate, in a person's
    person_in_class: float = 10  # that, in their rate for one class
    crowd: float = 10  # errors that fall anywhere, in the crowd's mistakes for a class
    favourite: float = 30  # those, in the wrong answers that a person favours
    mistake: float = 10  # those, in their mistakes for one class


class Habits:
    def __init__(
        self, votes: Votes, candidates: np.ndarray, classes: int, train_mask: np.ndarray
    ) -> None:
        """`candidates` and `train_mask` have a row for each image."""
        self._counts = votes.weight * train_mask[votes.row]
        self.votes, self.classes, self.strengths = votes, classes, Strengths()
        truth, person, said = candidates[votes.row], votes.annotator[:, None], votes.label[:, None]
        self.is_right = truth == said

        def numbered(keys: np.ndarray) -> np.ndarray:
            keys = np.broadcast_to(keys, truth.shape)
            return pd.factorize(keys.ravel())[0].astype(np.int32).reshape(truth.shape)

        self._truth, self._person = numbered(truth), numbered(person)
        self._confusion = numbered(truth * classes + said)
        self._in_class, self._said = (numbered(person * classes + each) for each in (truth, said))
        self._own_confusion = numbered((person * classes + truth) * classes + said)
        cells = votes.row, np.arange(len(votes.row))
        self._of_image = sparse.csr_array((votes.weight, cells), (len(candidates), len(votes.row)))
        self.likelihood = np.where(self.is_right, 0.8, 0.2 / (classes - 1))

    def log_likelihood(self) -> np.ndarray:
        """log P(all of an image's votes | each candidate)."""
        return np.asarray(self._of_image @ np.log(self.likelihood))

    def learn(self, posterior: np.ndarray, tune: bool = False) -> None:
        """`posterior` is P(each candidate | all that is known of the image)."""
        estimate = self._estimator(posterior[self.votes.row])
        if tune:
            without_own = np.log(posterior[self.votes.row].clip(1e-12))
            others = softmax(without_own - self.votes.weight[:, None] * np.log(self.likelihood), 1)

            def fit(strengths: Strengths) -> float:
                return float(self._counts @ np.log((others * estimate(strengths)).sum(1)))

            for name in Strengths._fields:
                options = (self.strengths._replace(**{name: each}) for each in _STRENGTHS)
                self.strengths = max(options, key=fit)
        self.likelihood = estimate(self.strengths)

    def _estimator(self, posterior: np.ndarray) -> Callable[[Strengths], np.ndarray]:
        every = (posterior * self._counts[:, None]).astype(np.float32)
        wrong = every * ~self.is_right

        def of_others(values: np.ndarray, keys: np.ndarray, whole_vote: bool = False) -> np.ndarray:
            own = values.sum(1, keepdims=True) if whole_vote else values
            totals = np.bincount(keys.ravel(), values.ravel()).astype(np.float32)
            return (totals[keys] - own).clip(0)

        overall = (wrong.sum() + 0.5) / (every.sum() + 1)
        in_class, wrong_in_class = (of_others(each, self._truth) for each in (every, wrong))
        answers, errors = (of_others(each, self._person, True) for each in (every, wrong))
        own_in_class, own_errors = (of_others(each, self._in_class) for each in (every, wrong))
        confused, own_confused = (
            of_others(wrong, k) for k in (self._confusion, self._own_confusion)
        )
        favoured = of_others(wrong, self._said, True)
        harder = _odds(_drawn(wrong_in_class, in_class, overall, 20)) / _odds(overall)

        def estimate(by: Strengths) -> np.ndarray:
            odds = harder * _odds(_drawn(errors, answers, overall, by.person))
            rate = _drawn(own_errors, own_in_class, odds / (1 + odds), by.person_in_class)
            rate = rate.clip(_LEAST_RATE, 1 - _LEAST_RATE)
            where = _drawn(confused, wrong_in_class, 1 / (self.classes - 1), by.crowd)
            where = _drawn(favoured, errors, where, by.favourite)
            where = _drawn(own_confused, own_errors, where, by.mistake)
            return np.where(self.is_right, 1 - rate, rate * where)

        return estimate


def _drawn(
    hits: np.ndarray, tries: np.ndarray, towards: np.ndarray | float, strength: float
) -> np.ndarray:
    return (hits + strength * towards) / (tries + strength)


def _odds(share: np.ndarray) -> np.ndarray:
    return share / (1 - share).clip(1e-6)
