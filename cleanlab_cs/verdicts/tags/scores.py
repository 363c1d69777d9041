"""What the other images say about each image's tags, without its own tags or its copies'."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cleanlab_cs.dataset.arrays import chunks
from cleanlab_cs.verdicts.features.parallel import for_each
from cleanlab_cs.verdicts.labels.constants import CONSTANTS
from cleanlab_cs.verdicts.labels.ensemble import ridge_of

# A rare tag needs landmarks near it, so there are more than for classes.
_CONSTANTS = replace(CONSTANTS, landmarks=2500)
_SOFTNESS = 2  # standard deviations of a tag's predictions
_TELLING = 3  # standard errors


class Scores(NamedTuple):
    """score = gain · soft_logit(kernel · weights + offsets, softness) + bias, for each tag.

    It is 0 for an average image, and about 2 for an average one that has the tag.
    """

    left_out: np.ndarray  # T × N
    is_telling: np.ndarray  # for each tag, whether its images score clearly above the others
    landmarks: np.ndarray
    weights: np.ndarray
    offsets: np.ndarray
    softness: np.ndarray
    gain: np.ndarray
    bias: np.ndarray


def scores_of(
    features: np.ndarray, states: np.ndarray, train_rows: np.ndarray, twins: np.ndarray
) -> Scores:
    """One kernel ridge regression for all tags. A state that is not known teaches nothing."""
    ridge, learnt = ridge_of(features, train_rows, _CONSTANTS), states[train_rows]
    usual = (learnt == 1).sum(0) / (learnt >= 0).sum(0)
    targets = np.where(states < 0, usual.astype(np.float32), states)
    weights, offsets = ridge.fit(targets)
    scores = np.empty(states.shape[::-1], np.float32)

    def predict(part: slice) -> None:
        rows = twins[part]
        scores[:, part] = ridge.left_out(rows, weights, offsets, targets[rows]).T

    for_each(predict, chunks(len(states), 2048))
    softness, gain, bias = np.empty((3, len(scores)), np.float32)
    is_telling = np.empty(len(scores), bool)
    for tag, own in enumerate(learnt.T):
        known, has = train_rows[own >= 0], own[own >= 0] == 1
        softness[tag] = _SOFTNESS * max(scores[tag, known].std(), 1e-3)
        bent = soft_logit(scores[tag], softness[tag])
        mean, spread = bent[known].mean(), max(bent[known].std(), 1e-3)
        lead = bent[known[has]].mean() - mean
        gain[tag] = 2 / max(lead, spread)
        bias[tag] = -gain[tag] * mean
        scores[tag] = gain[tag] * bent + bias[tag]
        is_telling[tag] = lead > _TELLING * spread * np.sqrt(1 / has.sum() - 1 / len(has))
    return Scores(scores, is_telling, ridge.landmarks, weights, offsets, softness, gain, bias)


def soft_logit(predictions: np.ndarray, softness: np.ndarray) -> np.ndarray:
    """Like the logit, but defined beyond 0 and 1, where a regression's predictions also fall.

    Left straight, a rare tag's odds would rise too steeply, and its lookalikes pass for omissions.
    """
    return np.arcsinh(predictions / softness) - np.arcsinh((1 - predictions) / softness)
