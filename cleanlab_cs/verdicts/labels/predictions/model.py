"""Class scores and error rates, fitted together to the given labels."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, softmax

from cleanlab_cs.verdicts.labels.predictions.rows import Rows

_WEIGHT_SPREADS = np.array([1, 5, 0.7])  # the standard deviations of the priors on the weights
_RATE_POWER = 0.5  # the prior on the error rate is Beta(this, 1), which favours low rates
_RATE_STRENGTH = 50  # a class's error rate is drawn towards its last value as if by so many rows
_PSEUDO_COUNTS = (0.03, 0.1, 0.3, 1, 3, 10, 100)


class Model(NamedTuple):
    """How the signals give class scores, and how often each class gets a wrong label."""

    level: float  # the log-odds of the usual error rate, as a share of `highest_rate`
    weights: np.ndarray  # of the signals
    offsets: np.ndarray  # of each class's score, in units of `offset_spread`
    deviations: np.ndarray  # of each class from `level`, in units of `rate_spread`
    offset_spread: float  # the standard deviation of the prior on the offsets
    rate_spread: float  # the same for the deviations
    cost: float = np.inf  # minus the logarithm of its posterior density

    @property
    def highest_rate(self) -> float:
        """A little under the rate at which labels would say nothing of the class."""
        return 0.95 * (1 - 1 / len(self.offsets))

    @property
    def rates(self) -> np.ndarray:
        deviations = self.rate_spread * (self.deviations - self.deviations.mean())
        return self.highest_rate * expit(self.level + deviations)

    def scores(self, rows: Rows) -> np.ndarray:
        """log P(true class | row), up to a constant."""
        offsets = self.offset_spread * self.offsets[rows.candidates]
        return np.tensordot(self.weights, rows.signals, 1) + offsets


def fit(rows: Rows, start: Model, fixed_level: bool = False) -> Model:
    """The model that is likeliest, given the labels."""
    classes, signals, kept = rows.classes, len(rows.signals), rows.kept
    by_rate = np.where(kept, -1, rows.destination)
    # The optimiser needs fewer steps if all parameters have about the same curvature.
    units = np.repeat(
        [5 / np.sqrt(len(kept)), 1 / np.sqrt(1 + len(kept) / classes / 100)],
        [1 + signals, 2 * classes],
    )

    def unpacked(numbers: np.ndarray) -> Model:
        level, weights, offsets, deviations = np.split(
            numbers * units, np.cumsum([1, signals, classes])
        )
        return start._replace(
            level=level[0], weights=weights, offsets=offsets, deviations=deviations
        )

    def cost_and_gradient(numbers: np.ndarray) -> tuple[float, np.ndarray]:
        model = unpacked(numbers)
        prior, rates, share = softmax(model.scores(rows), axis=1), model.rates, expit(model.level)
        joint = prior * (kept + by_rate * rates[rows.candidates])
        chance = joint.sum(1, keepdims=True)
        normal = np.r_[model.weights / _WEIGHT_SPREADS, model.offsets, model.deviations]
        cost = normal @ normal / 2 - np.log(share**_RATE_POWER * (1 - share)) - np.log(chance).sum()
        by_score = prior - joint / chance
        by_level = (
            rows.by_class(prior * by_rate / chance) * rates * (rates / model.highest_rate - 1)
        )
        gradient = np.r_[
            by_level.sum() + share - _RATE_POWER * (1 - share),
            np.tensordot(rows.signals, by_score) + model.weights / _WEIGHT_SPREADS**2,
            model.offset_spread * rows.by_class(by_score) + model.offsets,
            model.rate_spread * (by_level - by_level.mean()) + model.deviations,
        ]
        return cost, gradient * units

    levels = np.array([start.level] * 2 if fixed_level else [-12, 5]) / units[0]
    free = (None, None)
    found = minimize(
        cost_and_gradient,
        np.r_[start.level, start.weights, start.offsets, start.deviations] / units,
        jac=True,
        bounds=[levels, free, *[(0, None)] * (signals - 1), *[free] * 2 * classes],
        options={"maxiter": 60, "ftol": 1e-6},
    )
    return unpacked(found.x)._replace(cost=found.fun)


def plausible_models(rows: Rows, start: Model) -> list[tuple[float, Model]]:
    """Models with lower and higher error rates, each with its probability.

    Where classes overlap much, many rates fit the labels equally well. The mean over them gives
    middling probabilities, where the likeliest rate alone could give extreme ones.
    """
    models = [fit(rows, start)]
    for step in (-0.6, 0.6):
        model = models[0]
        while model.cost < min(each.cost for each in models) + 3 and -9 < model.level + step < 4:
            model = fit(rows, model._replace(level=model.level + step), fixed_level=True)
            models.append(model)
    weights = softmax([-model.cost for model in models])
    weights *= weights > 0.01
    return [pair for pair in zip(weights / weights.sum(), models, strict=True) if pair[0]]


def with_destinations(rows: Rows, scores: np.ndarray, rates: np.ndarray) -> Rows:
    """Learn which wrong labels each class gets, leaving out each row's own share."""
    flipped, prior = rows.posterior(scores, rates) * ~rows.kept, softmax(scores, axis=1)
    codes = rows.candidates * rows.classes + rows.given[:, None]
    pair = np.unique(codes, return_inverse=True)[1].reshape(codes.shape)
    alike = (np.bincount(pair.ravel(), flipped.ravel())[pair] - flipped).clip(0)
    wrong = (rows.by_class(flipped)[rows.candidates] - flipped).clip(0)
    # Scattered errors need a large pseudo-count, and systematic ones a small one.
    options = (
        rows._replace(destination=(alike + count) / (wrong + count * (rows.classes - 1)))
        for count in _PSEUDO_COUNTS
    )
    return max(options, key=lambda option: np.log((prior * option.likelihood(rates)).sum(1)).sum())


def updated_rates(rows: Rows, posterior: np.ndarray, rates: np.ndarray) -> np.ndarray:
    wrong, sizes = rows.by_class(posterior * ~rows.kept), rows.by_class(posterior)
    scaled = rates * wrong.sum() / (rates @ sizes)
    return ((wrong + _RATE_STRENGTH * scaled) / (sizes + _RATE_STRENGTH)).clip(1e-9, 0.99)
