"""How true classes turn into given labels, fitted by EM, and Bayes' rule on top of it."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import softmax

from cleanlab_cs.dataset.arrays import chunks
from cleanlab_cs.verdicts.features.parallel import for_each, on_all_cores
from cleanlab_cs.verdicts.labels.constants import CONSTANTS, Constants

_AT_ONCE, _SUMMED_AT_ONCE = 100_000, 4_000_000  # cells; the first fit in a core's own cache
_Estimate = Callable[[slice, tuple[float, ...]], list[np.ndarray]]


class NoiseTransition:
    """P(given label | true class) for each image's candidates, without a C × C table.

    Every estimate leaves the image's own share out, so no image can vouch for a rare flip.
    """

    def __init__(
        self,
        candidates: np.ndarray,
        given: np.ndarray,
        classes: int,
        constants: Constants = CONSTANTS,
    ) -> None:
        self.candidates, self.classes, self.constants = candidates, classes, constants
        self.kept = candidates == given[:, None]
        pair, pairs = pd.factorize((candidates * classes + given[:, None]).ravel())
        self.pair = pair.astype(np.int32).reshape(candidates.shape)
        self.true_class, label = np.divmod(pairs, classes)  # of each pair
        self.is_flip = self.true_class != label
        self.pseudo_count, self.overall = 1.0, 0.1
        self.likelihood = self.uniform(self.kept)

    def uniform(self, kept: np.ndarray) -> np.ndarray:
        """The likelihood if errors fell anywhere, at the overall rate."""
        flip = self.overall / (self.classes - 1)
        return np.where(kept, np.float32(1 - self.overall), np.float32(flip))

    def evidence(self, scores: np.ndarray, factor: float) -> float:
        """The mean log-probability of the given labels, or of a large set's every nth."""
        every = -(-scores.size // self.constants.sampled_cells)
        scores, likelihood = scores[::every], self.likelihood[::every]
        # The given label is always a candidate, so ignoring the other classes would favour vague
        # scores. Each of those classes counts as much as an unlikely candidate does.
        left_out, poor = self.classes - scores.shape[1], scores.shape[1] // 4

        def total(part: slice) -> float:
            odds = np.exp(factor * (scores[part] - scores[part].max(1, keepdims=True)))
            rest = left_out * np.partition(odds, poor)[:, poor] if left_out else 0
            joint = (odds * likelihood[part]).sum(1) + rest * self.overall / (self.classes - 1)
            return float(np.log(joint / (odds.sum(1) + rest)).sum(dtype=float))

        return sum(on_all_cores(total, _parts(scores, _AT_ONCE))) / len(scores)

    def fit(self, scores: np.ndarray, rounds: int = 6) -> np.ndarray:
        """Update the estimates, and return P(true class | image, given label).

        `scores` are the log of P(true class | image).
        """
        prior, posterior = (np.empty(scores.shape, np.float32) for _ in range(2))
        parts = _parts(scores, _AT_ONCE)

        def by_bayes(part: slice) -> None:
            joint = prior[part] * self.likelihood[part]
            posterior[part] = joint / joint.sum(1, keepdims=True)

        def begin(part: slice) -> None:
            prior[part] = softmax(scores[part], axis=1)
            by_bayes(part)

        def fits(estimate: _Estimate, part: slice) -> list[float]:
            options = estimate(part, self.constants.pseudo_counts)
            return [np.log((prior[part] * each).sum(1)).sum(dtype=float) for each in options]

        def update(estimate: _Estimate, part: slice) -> None:
            (self.likelihood[part],) = estimate(part, (self.pseudo_count,))
            by_bayes(part)

        for_each(begin, parts)
        for step in range(rounds):
            estimate = self._estimator(posterior)
            if step == 1:  # scattered errors need a large pseudo-count, and systematic ones a small
                best = np.sum(list(on_all_cores(partial(fits, estimate), parts)), axis=0).argmax()
                self.pseudo_count = self.constants.pseudo_counts[best]
            for_each(partial(update, estimate), parts)
        return posterior

    def _estimator(self, posterior: np.ndarray) -> _Estimate:
        """From some rows and pseudo-counts to the rows' likelihoods under each of those."""

        def counted(part: slice) -> np.ndarray:
            return np.bincount(self.pair[part].ravel(), posterior[part].ravel(), len(self.is_flip))

        counts = np.sum(list(on_all_cores(counted, _parts(posterior, _SUMMED_AT_ONCE))), axis=0)
        flips = counts * self.is_flip
        self.overall = float(flips.sum() + 0.5) / (len(posterior) + 1)
        sizes, errors = (np.bincount(self.true_class, each).astype("f") for each in (counts, flips))
        flips, strength = flips.astype("f"), self.constants.rate_strength

        def estimate(part: slice, pseudo_counts: tuple[float, ...]) -> list[np.ndarray]:
            own, kept, candidates = posterior[part], self.kept[part], self.candidates[part]
            flipped = own * ~kept
            size, wrong = (sizes[candidates] - own).clip(0), (errors[candidates] - flipped).clip(0)
            alike = (flips.take(self.pair[part]) - flipped).clip(0)
            rate = (wrong + strength * self.overall) / (size + strength)
            rate = rate.clip(self.constants.least_rate)
            return [
                np.where(kept, 1 - rate, rate * (alike + s) / (wrong + s * (self.classes - 1)))
                for s in pseudo_counts
            ]

        return estimate


def _parts(table: np.ndarray, cells: int) -> list[slice]:
    return chunks(len(table), 1 + cells // table.shape[1])
