"""The class scores that the verdict on labels starts from."""

from collections.abc import Callable

import numpy as np

from cleanlab_cs.dataset.arrays import chunks
from cleanlab_cs.verdicts.features import discriminant
from cleanlab_cs.verdicts.features.parallel import for_each
from cleanlab_cs.verdicts.labels import temperature
from cleanlab_cs.verdicts.labels.constants import CONSTANTS, Constants
from cleanlab_cs.verdicts.labels.evidence import Evidence

ScoresOf = Callable[[slice], np.ndarray]  # from rows to their scores for every class


def initial_scores(evidence: Evidence, constants: Constants) -> tuple[np.ndarray, np.ndarray]:
    """N × K candidate classes, and their scores. A higher score means a likelier class."""
    model, given, train_mask = evidence.model, evidence.given, evidence.train_mask
    if model and model.in_sample_predictions is None:
        return model.candidates, model.log_probabilities
    candidates, linear = by_discriminant(
        evidence.features, given, train_mask, evidence.classes, model and model.candidates
    )
    if model is None:
        return candidates, linear
    # Many wrong labels mislead the discriminant, while the networks learn to set them aside. Where
    # few are wrong, the networks set aside hard classes instead. So their weight grows with the
    # share of labels that they reject.
    rejected = np.mean(model.in_sample_predictions != given, where=train_mask)
    weight = float(np.interp(rejected, constants.rejected_share, constants.network_weight))
    networks = temperature.rescaled(model.log_probabilities, linear)
    return candidates, (1 - weight) * linear + weight * networks


def by_discriminant(
    features: np.ndarray,
    given: np.ndarray,
    train_mask: np.ndarray,
    classes: int,
    candidates: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Candidates, and a linear discriminant's scores for them, scaled to fit the labels."""
    classify = discriminant.from_labels(features[train_mask], given[train_mask], classes)
    candidates, scores = likeliest(
        lambda part: classify(features[part]), given, classes, candidates
    )
    scores -= scores.mean(1, keepdims=True)
    is_given = candidates == given[:, None]
    return candidates, temperature.target_factor(scores[train_mask], is_given[train_mask]) * scores


def likeliest(
    scores_of: ScoresOf, given: np.ndarray, classes: int, known: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Each image's K likeliest classes, the given one among them, and their scores.

    If candidates are `known` already, those are scored instead.
    """
    width = min(classes, candidate_count(len(given)))
    candidates = np.empty((len(given), width), int) if known is None else known
    scores = np.empty(candidates.shape, np.float32)

    def score(part: slice) -> None:
        every = scores_of(part)
        if known is None:
            ranked = np.where(np.arange(classes) == given[part, None], np.inf, every)
            candidates[part] = np.argpartition(-ranked, width - 1, axis=1)[:, :width]
        scores[part] = np.take_along_axis(every, candidates[part], 1)

    for_each(score, chunks(len(given), 1024))
    return candidates, scores


def candidate_count(images: int) -> int:
    """K. The more classes each image is judged between, the better, as far as memory allows."""
    return int(np.clip(CONSTANTS.candidate_cells // images, *CONSTANTS.candidates))
