"""How a given tag comes about, and the fit of that model to the given tags.

A tag is true with probability p. A true one is forgotten at the rate α, and a false one strays in
at the rate β, so it is given with probability (1 − α) p + β (1 − p). Each of p, α and β is a
logistic function of some terms. Each tag has its own weights, drawn towards what all tags share.
"""

from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from cleanlab_cs.dataset.arrays import chunks
from cleanlab_cs.verdicts.features.parallel import on_all_cores

# The most that p, α and β can be. Were α + β above 1, a tag would mean its opposite.
_CEILINGS = np.array([1, 0.8, 0.2], np.float32)
_LEARNT_SPREADS = 0.2, 2.0  # the least and the most
_LONGEST_STEP, _SETTLED, _MOST_STEPS = 1.0, 0.02, 30
_CELLS_AT_ONCE = 100_000


class Part(IntEnum):
    TRUE = 0
    FORGOTTEN = 1
    STRAY = 2


class Term(NamedTuple):
    """One input to the log-odds of a `Part`, and the prior on its weights.

    A tag's weight is `usual`, plus a shift that all tags share, plus one of its own. `shared` and
    `own` are the standard deviations of those two shifts.
    """

    part: Part
    usual: np.ndarray | float = 0  # for each tag, or for all
    shared: float = 1e-3
    own: float = 1e-2
    learns_spread: bool = False  # whether the data may change `own`


class Cells(NamedTuple):
    """The cells to learn from: M for each tag."""

    inputs: np.ndarray  # T × M × terms
    given: np.ndarray  # T × M, boolean
    weights: np.ndarray  # T × M: how many cells each stands for


class NoiseModel(NamedTuple):
    parts: np.ndarray  # of each term
    weights: np.ndarray  # T × terms

    def chances(self, inputs: np.ndarray, tags: slice = slice(None)) -> np.ndarray:
        """p, α and β, as 3 × T × M, from inputs of T × M × terms."""
        by_part = self.weights[tags, None] * (np.arange(3)[:, None] == self.parts)
        log_odds = by_part.astype(np.float32) @ inputs.transpose(0, 2, 1)
        return _CEILINGS[:, None, None] * expit(log_odds.transpose(1, 0, 2).clip(-25, 15))

    def log_likelihoods(self, cells: Cells) -> np.ndarray:
        """For each tag."""
        expected = _given_with(self.chances(cells.inputs))
        logs = np.log(np.where(cells.given, expected, 1 - expected))
        return (logs * cells.weights).sum(1, dtype=float)


def log_odds_of(part: Part, chance: np.ndarray | float) -> np.ndarray:
    return logit(chance / _CEILINGS[part])


def posterior(chances: np.ndarray, states: np.ndarray) -> np.ndarray:
    """The probability that each tag is true, once its given state is seen."""
    true, forgotten, stray = chances
    for_it = true * np.where(states == 1, 1 - forgotten, forgotten)
    against = (1 - true) * np.where(states == 1, stray, 1 - stray)
    return np.where(states < 0, true, for_it / (for_it + against))


def fit(terms: Sequence[Term], cells: Cells) -> NoiseModel:
    """The likeliest weights, by Fisher scoring on the tags' and the shared ones together."""
    tags, size = cells.given.shape
    usual = np.stack([np.broadcast_to(term.usual, tags) for term in terms], 1).astype(float)
    parts, _, shared, own, learns = (np.array(each, object) for each in zip(*terms, strict=True))
    model, shift = NoiseModel(parts.astype(int), usual.copy()), np.zeros(len(terms))
    pull_of_shift, spread = shared.astype(float) ** -2, own.astype(float)
    blocks = chunks(tags, max(1, _CELLS_AT_ONCE // size))
    for _ in range(_MOST_STEPS):
        found = on_all_cores(lambda block: _derivatives(model, cells, block), blocks)
        slopes, curvatures = map(np.concatenate, zip(*found, strict=True))
        pull, apart = spread**-2, model.weights - usual - shift
        covariance = np.linalg.inv(curvatures + np.diag(pull))
        alone = np.einsum("tij,tj->ti", covariance, slopes - pull * apart)
        # The shared shift moves by as much as it would once every tag had followed it.
        stiffness = np.diag(tags * pull + pull_of_shift) - np.outer(pull, pull) * covariance.sum(0)
        force = pull * (apart + alone).sum(0) - pull_of_shift * shift
        together = _shortened(np.linalg.solve(stiffness, force))
        steps = together + _shortened(alone + covariance @ (pull * together) - together)
        model.weights[...] += steps
        shift += together
        # MacKay's rule: the spread of the tags' weights, over the share that the data decide.
        decided = (1 - pull * np.diagonal(covariance, 0, 1, 2)).sum(0).clip(1e-9)
        seen = np.sqrt(np.square(model.weights - usual - shift).sum(0) / decided)
        spread = np.where(learns.astype(bool), seen.clip(*_LEARNT_SPREADS), spread)
        if np.abs(steps).max() < _SETTLED:
            break
    return model


def _derivatives(model: NoiseModel, cells: Cells, tags: slice) -> tuple[np.ndarray, np.ndarray]:
    """The log-likelihood's gradient and its Fisher information, for each of these tags."""
    inputs, given, weights = (each[tags] for each in cells)
    true, forgotten, stray = chances = model.chances(inputs, tags)
    expected = _given_with(chances)
    effects = np.stack([1 - forgotten - stray, -true, 1 - true])
    effects *= chances * (1 - chances / _CEILINGS[:, None, None])
    jacobian = inputs * np.moveaxis(effects, 0, -1)[..., model.parts]
    weighted = (jacobian * (weights / (expected * (1 - expected)))[..., None]).transpose(0, 2, 1)
    return (weighted @ (given - expected)[..., None])[..., 0], weighted @ jacobian


def _given_with(chances: np.ndarray) -> np.ndarray:
    true, forgotten, stray = chances
    return (stray + (1 - forgotten - stray) * true).clip(1e-7, 1 - 1e-6)


def _shortened(steps: np.ndarray) -> np.ndarray:
    return steps / np.maximum(1, np.abs(steps).max(-1, keepdims=True) / _LONGEST_STEP)
