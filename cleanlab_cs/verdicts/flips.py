"""How true classes turn into given labels, fitted by EM, and Bayes' rule on top of it."""

import numpy as np
from scipy.special import softmax

_RATE_STRENGTH = 20.0  # images' worth of pull from a class's error rate to the overall one
_LEAST_RATE = 0.005  # the cleanest public image sets have about this many errors
_SPREADS = (0.03, 0.1, 0.3, 1.0, 3.0, 10.0)  # pseudo-counts for each wrong label of a class


class Flips:
    """P(given label | true class) for each image's candidates, without a C × C table.

    Every estimate leaves the image's own share out, so no image can vouch for a rare flip.
    """

    def __init__(self, candidates: np.ndarray, given: np.ndarray, classes: int) -> None:
        self.candidates, self.classes = candidates, classes
        self.kept = candidates == given[:, None]
        self.pairs, pair = np.unique(candidates * classes + given[:, None], return_inverse=True)
        self.pair = pair.reshape(candidates.shape)
        self.spread, self.overall = 1.0, 0.1
        self.likelihood = np.where(self.kept, 1 - self.overall, self.overall / (classes - 1))

    def posterior(self, scores: np.ndarray) -> np.ndarray:
        """P(true class | image, given label), from `scores` as the log of P(true class | image)."""
        return softmax(scores + np.log(self.likelihood), axis=1)

    def evidence(self, scores: np.ndarray) -> float:
        """The mean log-probability of the given labels."""
        # The given label is always a candidate, so leaving out the classes that are not would
        # flatter vague scores. Each counts as a poor candidate does.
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
            # Scattered errors need much smoothing, and systematic ones little.
            spreads = _SPREADS if step == 1 else (self.spread,)
            options = dict(zip(spreads, self._estimates(posterior, spreads), strict=True))
            self.spread = max(options, key=lambda s: np.log((prior * options[s]).sum(1)).sum())
            self.likelihood = options[self.spread]
        return self.posterior(scores)

    def _estimates(self, posterior: np.ndarray, spreads: tuple[float, ...]) -> list[np.ndarray]:
        def others(groups: np.ndarray, shares: np.ndarray) -> np.ndarray:
            return (np.bincount(groups.ravel(), shares.ravel())[groups] - shares).clip(0)

        flipped = posterior * ~self.kept
        self.overall = (flipped.sum() + 0.5) / (len(posterior) + 1)
        size, wrong = others(self.candidates, posterior), others(self.candidates, flipped)
        rate = (wrong + _RATE_STRENGTH * self.overall) / (size + _RATE_STRENGTH)
        rate = rate.clip(_LEAST_RATE)
        alike = others(self.pair, flipped)
        return [
            np.where(self.kept, 1 - rate, rate * (alike + s) / (wrong + s * (self.classes - 1)))
            for s in spreads
        ]
