"""Evidence for the verdict from a user's own features or predictions, with no network."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.special import log_softmax

from cleanlab_cs.dataset.arrays import chunks
from cleanlab_cs.verdicts import discriminant, sharpness
from cleanlab_cs.verdicts.features import normalised
from cleanlab_cs.verdicts.label_issues import Evidence, candidate_count
from cleanlab_cs.verdicts.neighbours import nearest

_LEAST_PROBABILITY = 1e-6  # forests and votes give exact zeros, which no label could outweigh


def evidence_from(
    given: np.ndarray, classes: int, features: np.ndarray | None, pred_probs: np.ndarray | None
) -> Evidence:
    """Either array stands in for the other. `pred_probs` is N × `classes`."""
    logs = None if pred_probs is None else np.log(pred_probs.clip(_LEAST_PROBABILITY), dtype="f")
    if features is None:
        assert logs is not None
        # Equal predictions need not mean equal images, so nothing counts as a duplicate.
        features, original = normalised(logs - logs.mean(1, keepdims=True)), np.arange(len(given))
    else:
        features, original = normalised(features), _first_equal_rows(features)
    if logs is None:
        candidates, scores = _by_discriminant(features, given, classes)
    else:
        candidates, scores = _likeliest(logs.__getitem__, given, classes)
    return Evidence(
        features=features,
        neighbours=nearest(features),
        original=original,
        given=given,
        confirmed=np.full(len(given), -1),
        candidates=candidates,
        model_scores=scores,
        classes=classes,
    )


def _by_discriminant(
    features: np.ndarray, given: np.ndarray, classes: int
) -> tuple[np.ndarray, np.ndarray]:
    labelled = given >= 0
    classify = discriminant.from_labels(features[labelled], given[labelled], classes)
    candidates, scores = _likeliest(lambda part: classify(features[part]), given, classes)
    scores -= scores.mean(1, keepdims=True)
    factor = sharpness.target_factor(scores[labelled], (candidates == given[:, None])[labelled])
    return candidates, log_softmax(factor * scores, axis=1)


def _likeliest(
    scores_of: Callable[[slice], np.ndarray], given: np.ndarray, classes: int
) -> tuple[np.ndarray, np.ndarray]:
    """N × K classes, the given one among them, and their scores."""
    width = min(classes, candidate_count(len(given)))
    candidates, scores = np.empty((len(given), width), int), np.empty((len(given), width), "f")
    for part in chunks(len(given), 1024):
        every = scores_of(part)
        ranked = np.where(np.arange(classes) == given[part, None], np.inf, every)
        candidates[part] = np.argpartition(-ranked, width - 1, axis=1)[:, :width]
        scores[part] = np.take_along_axis(every, candidates[part], 1)
    return candidates, scores


def _first_equal_rows(features: np.ndarray) -> np.ndarray:
    groups = pd.factorize(np.array([hash(row.tobytes()) for row in features]))[0]
    return np.unique(groups, return_index=True)[1][groups]
