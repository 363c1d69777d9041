"""Updates the probabilities of the images that look most like those a person has answered."""

import numpy as np

from cleanlab_cs.review.similarity import Similarity

# How many neighbours an answer reaches, the drop in cosine over which its weight fades, and the
# weight that the audit's own verdict keeps. They were chosen by hand, and `benchmarks/reranking.py`
# measures them.
_REACH, _WIDTH, _PULL = 40, 0.12, 0.5
_LATEST = 500


def reranked(
    chances: np.ndarray,
    answers: dict[int, bool],
    similarity: Similarity,
    within: np.ndarray | None = None,
    strength: float = 4,
) -> np.ndarray:
    """`chances`, updated by `answers`, which say whether each answered row had the problem.

    With `within`, an answer affects only the rows that have the same value in that array.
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
