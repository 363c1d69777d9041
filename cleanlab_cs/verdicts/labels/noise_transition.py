"""How true classes turn into given labels, fitted by EM, and Bayes' rule on top of it."""

import numpy as np
from scipy.special import softmax

from cleanlab_cs.verdicts.labels.constants import CONSTANTS, Constants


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
        self.pairs, pair = np.unique(candidates * classes + given[:, None], return_inverse=True)
        self.pair = pair.reshape(candidates.shape)
        self.pseudo_count, self.overall = 1.0, 0.1
        self.likelihood = self.uniform(self.kept)

    def uniform(self, kept: np.ndarray) -> np.ndarray:
        """The likelihood if errors fell anywhere, at the overall rate."""
        return np.where(kept, 1 - self.overall, self.overall / (self.classes - 1))

    def posterior(self, scores: np.ndarray) -> np.ndarray:
        """P(true class | image, given label), from `scores` as the log of P(true class | image)."""
        return softmax(scores + np.log(self.likelihood), axis=1)

    def evidence(self, scores: np.ndarray) -> float:
        """The mean log-probability of the given labels."""
        # The given label is always a candidate, so ignoring the other classes would favour vague
        # scores. Each of those classes counts as much as an unlikely candidate does.
        odds = np.exp(scores - scores.max(1, keepdims=True))
        left_out, poor = self.classes - scores.shape[1], scores.shape[1] // 4
        rest = left_out * np.partition(odds, poor)[:, poor] if left_out else 0
        joint = (odds * self.likelihood).sum(1) + rest * self.overall / (self.classes - 1)
        return float(np.log(joint / (odds.sum(1) + rest)).mean())

    def fit(self, scores: np.ndarray, rounds: int = 6) -> np.ndarray:
        """Update the estimates from `scores`, and return the posterior."""
        prior = softmax(scores, axis=1)
        for step in range(rounds):
            joint = prior * self.likelihood
            posterior = joint / joint.sum(1, keepdims=True)
            # Scattered errors need a large pseudo-count, and systematic ones a small one.
            pseudo_counts = self.constants.pseudo_counts if step == 1 else (self.pseudo_count,)
            options = dict(
                zip(pseudo_counts, self._estimates(posterior, pseudo_counts), strict=True)
            )
            self.pseudo_count = max(
                options, key=lambda s: np.log((prior * options[s]).sum(1)).sum()
            )
            self.likelihood = options[self.pseudo_count]
        return self.posterior(scores)

    def _estimates(
        self, posterior: np.ndarray, pseudo_counts: tuple[float, ...]
    ) -> list[np.ndarray]:
        def others(groups: np.ndarray, shares: np.ndarray) -> np.ndarray:
            return (np.bincount(groups.ravel(), shares.ravel())[groups] - shares).clip(0)

        flipped = posterior * ~self.kept
        self.overall = (flipped.sum() + 0.5) / (len(posterior) + 1)
        size, wrong = others(self.candidates, posterior), others(self.candidates, flipped)
        strength = self.constants.rate_strength
        rate = (wrong + strength * self.overall) / (size + strength)
        rate = rate.clip(self.constants.least_rate)
        alike = others(self.pair, flipped)
        return [
            np.where(self.kept, 1 - rate, rate * (alike + s) / (wrong + s * (self.classes - 1)))
            for s in pseudo_counts
        ]
