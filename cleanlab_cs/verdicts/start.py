"""The scores that the verdict starts from."""

from collections.abc import Callable

import numpy as np

from cleanlab_cs.dataset.arrays import chunks
from cleanlab_cs.verdicts import discriminant, sharpness
from cleanlab_cs.verdicts.constants import CONSTANTS
from cleanlab_cs.verdicts.label_issues import candidate_count, rescaled

ScoresOf = Callable[[slice], np.ndarray]  # from rows to their scores for every class


def by_discriminant(
    features: np.ndarray,
    given: np.ndarray,
    teaches: np.ndarray,
    classes: int,
    candidates: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Candidates, and a linear discriminant's scores for them, scaled to fit the labels."""
    classify = discriminant.from_labels(features[teaches], given[teaches], classes)
    candidates, scores = likeliest(
        lambda part: classify(features[part]), given, classes, candidates
    )
    scores -= scores.mean(1, keepdims=True)
    factor = sharpness.target_factor(scores[teaches], (candidates == given[:, None])[teaches])
    return candidates, factor * scores


def tempered(networks: np.ndarray, linear: np.ndarray, disputed: float) -> np.ndarray:
    """`disputed` is the share of labels that the networks disagree with.

    Many wrong labels mislead the discriminant, and selection gets past them. Where they are few,
    selection only rejects hard classes, which the discriminant never does.
    """
    share = float(np.interp(disputed, CONSTANTS.disputed, CONSTANTS.network_share))
    return (1 - share) * linear + share * rescaled(networks, linear)


def likeliest(
    scores_of: ScoresOf, given: np.ndarray, classes: int, known: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """N × K classes, the given one among them, or else those `known`, and their scores."""
    width = min(classes, candidate_count(len(given)))
    candidates = np.empty((len(given), width), int) if known is None else known
    scores = np.empty(candidates.shape, np.float32)
    for part in chunks(len(given), 1024):
        every = scores_of(part)
        if known is None:
            ranked = np.where(np.arange(classes) == given[part, None], np.inf, every)
            candidates[part] = np.argpartition(-ranked, width - 1, axis=1)[:, :width]
        scores[part] = np.take_along_axis(every, candidates[part], 1)
    return candidates, scores
