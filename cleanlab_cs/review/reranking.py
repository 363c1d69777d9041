"""Answers pass their news on to the images nearest them."""

import numpy as np

from cleanlab_cs.review.similarity import Similarity

_REACH, _WIDTH, _PULL = 40, 0.12, 0.5  # neighbours; cosine; the weight of the audit's own verdict
_LATEST = 500


def reranked(
    chances: np.ndarray,
    answers: dict[int, bool],
    similarity: Similarity,
    within: np.ndarray | None = None,
    strength: float = 4,
) -> np.ndarray:
    """`chances` after the answers, which say whether each of those rows had the problem.

    With `within`, news reaches only rows that share the answered row's value of it.
    """
    rows = list(answers)[-_LATEST:]
    news, weight = np.zeros(len(chances)), np.zeros(len(chances))
    for row, (near, cosines) in zip(rows, similarity.nearest(rows), strict=True):
        near, cosines = near[1 : 1 + _REACH], cosines[1 : 1 + _REACH]
        weights = np.exp((cosines - cosines[:1]) / _WIDTH) * cosines.clip(0)
        if within is not None:
            weights = weights * (within[near] == within[row])
        news[near] += weights * (answers[row] - chances[near])
        weight[near] += weights
    told, result = np.flatnonzero(weight), chances.copy()
    odds = chances[told] * np.exp(strength * news[told] / (weight[told] + _PULL))
    result[told] = odds / (odds + 1 - chances[told])
    return result
