"""The first judgement, of each tag from the image alone. It also finds the rates of error."""

from typing import NamedTuple

import numpy as np

from cleanlab_cs.verdicts.tags import noise_model
from cleanlab_cs.verdicts.tags.noise_model import Cells, NoiseModel, Part, Term, log_odds_of
from cleanlab_cs.verdicts.tags.sampling import Sample, sample_of
from cleanlab_cs.verdicts.tags.scores import Scores, scores_of

# The fit starts from these: the rate of forgetting, and the strays' share of a typical tag.
_FORGOTTEN, _STRAY = 0.05, 0.05
OFFSET, SLOPE, FORGETTING, STRAYING = range(4)  # the places of the model's terms


class FromImage(NamedTuple):
    scores: Scores
    sample: Sample
    terms: list[Term]
    model: NoiseModel


def from_image(
    features: np.ndarray, states: np.ndarray, train_rows: np.ndarray, twins: np.ndarray
) -> FromImage:
    scores = scores_of(features, states, train_rows, twins)
    sample = sample_of(scores.left_out, states.T, train_rows)
    given = sample.of(states.T) == 1
    share = (given * sample.weights).sum(1) / sample.weights.sum(1)
    terms = [
        Term(Part.TRUE, log_odds_of(Part.TRUE, share), own=10),
        Term(Part.TRUE, 1.5, shared=2, own=2),
        # From the image alone, a tag with a lookalike seems often forgotten, so these stay close.
        Term(Part.FORGOTTEN, log_odds_of(Part.FORGOTTEN, _FORGOTTEN), shared=4, own=0.3),
        Term(
            Part.STRAY,
            log_odds_of(Part.STRAY, _STRAY * np.median(share)),
            shared=4,
            own=0.5,
            learns_spread=True,
        ),
    ]
    cells = Cells(inputs_of(sample.of(scores.left_out)), given, sample.weights)
    return FromImage(scores, sample, terms, noise_model.fit(terms, cells))


def inputs_of(scores: np.ndarray) -> np.ndarray:
    inputs = np.ones((*scores.shape, 4), np.float32)
    inputs[..., SLOPE] = scores
    return inputs
