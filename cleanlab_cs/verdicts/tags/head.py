"""The head of the exported classifier: the first judgement, as a function of a new image."""

from typing import NamedTuple

import numpy as np

from cleanlab_cs.verdicts.features.normalising import normaliser_of
from cleanlab_cs.verdicts.labels.final_head import FinalHead
from cleanlab_cs.verdicts.tags.from_image import OFFSET, SLOPE, from_image
from cleanlab_cs.verdicts.tags.scores import soft_logit


class TagScale(NamedTuple):
    """It turns a head's output into the log-odds of each tag."""

    softness: np.ndarray
    gain: np.ndarray
    bias: np.ndarray

    def __call__(self, output: np.ndarray) -> np.ndarray:
        return self.gain * soft_logit(output, self.softness) + self.bias


def fit_tag_head(features: np.ndarray, states: np.ndarray) -> tuple[FinalHead, TagScale]:
    """The log-odds are of the true tag, so they allow for the errors that are left in `states`."""
    normaliser = normaliser_of(features)
    x, rows = normaliser(features), np.arange(len(features))
    first = from_image(x, states, rows, rows)
    scores, model = first.scores, first.model
    offset, slope = model.weights[:, [OFFSET, SLOPE]].T.astype(np.float32)
    no_line = np.zeros((x.shape[1], states.shape[1]), np.float32)
    head = FinalHead(normaliser, scores.landmarks, scores.weights, no_line, scores.offsets)
    return head, TagScale(scores.softness, slope * scores.gain, slope * scores.bias + offset)
