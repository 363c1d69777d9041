"""What the probabilities say of each row's candidate classes."""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from cleanlab_cs.verdicts.labels.initial_scores import likeliest

_FLOOR = 1e-9  # added to probabilities before their logarithms are taken
_FITTED_CELLS = 300_000  # this bounds the time


class Rows(NamedTuple):
    """Each row's label, and what is known of its K candidate classes."""

    classes: int
    given: np.ndarray
    candidates: np.ndarray  # N × K
    signals: np.ndarray  # M × N × K. Their weighted sum gives the candidates' scores.
    destination: np.ndarray  # N × K: the share of the candidate's errors that get the given label

    @property
    def kept(self) -> np.ndarray:
        return self.candidates == self.given[:, None]

    def take(self, rows: np.ndarray | slice) -> "Rows":
        given, candidates, signals = self.given[rows], self.candidates[rows], self.signals[:, rows]
        return Rows(self.classes, given, candidates, signals, self.destination[rows])

    def sample(self) -> "Rows":
        """As many rows as a fit needs. They must have been shuffled."""
        return self.take(slice(_FITTED_CELLS // self.candidates.shape[1]))

    def by_class(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.candidates.ravel(), values.ravel(), self.classes)

    def likelihood(self, rates: np.ndarray) -> np.ndarray:
        """P(given label | candidate), from each class's error rate."""
        rate = rates[self.candidates]
        return np.where(self.kept, 1 - rate, rate * self.destination)

    def posterior(self, scores: np.ndarray, rates: np.ndarray) -> np.ndarray:
        return softmax(scores + np.log(self.likelihood(rates)), axis=1)


def with_signals(pred_probs: np.ndarray, given: np.ndarray, vote: float) -> Rows:
    """The signals are the logarithms of class sizes and of probabilities, and one left empty."""
    classes, floor = pred_probs.shape[1], _FLOOR + 2 * min(vote, 0.1)
    candidates, _ = likeliest(pred_probs.__getitem__, given, classes)
    sizes = np.log(np.bincount(given[given >= 0]))
    signals = np.zeros((3, *candidates.shape), np.float32)
    signals[0] = (sizes - sizes.mean())[candidates]
    signals[1] = standardised(np.take_along_axis(centred_logs(pred_probs, floor), candidates, 1))
    anywhere = np.broadcast_to(1 / (classes - 1), candidates.shape)
    return Rows(classes, given, candidates, signals, anywhere)


def one_vote(pred_probs: np.ndarray) -> float:
    """The least positive probability, if these look like shares of votes, and otherwise zero."""
    least = float(pred_probs.min(where=pred_probs > 0, initial=1))
    return least if least >= 1e-3 and not pred_probs.all() else 0


def centred_logs(pred_probs: np.ndarray, floor: float = _FLOOR) -> np.ndarray:
    logs = np.add(pred_probs, floor, dtype=np.float32)
    np.log(logs, out=logs)
    logs -= logs.mean(0, np.float64)
    logs -= logs.mean(1, keepdims=True)
    logs /= max(logs.max(), 1e-6)
    return logs


def standardised(scores: np.ndarray) -> np.ndarray:
    centred = scores - scores.mean(1, keepdims=True)
    return centred / max(centred.std(), 1e-6)


def doubt_of(scores: np.ndarray) -> float:
    """The share of rows that the scores expect to put in the wrong class."""
    return 1 - softmax(scores, axis=1).max(1).mean()
