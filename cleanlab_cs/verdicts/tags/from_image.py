"""The first judgement, of each tag from the image alone. It also finds the rates of error."""

from typing import NamedTuple

import numpy as np

from cleanlab_cs.verdicts.tags import noise_model
from cleanlab_cs.verdicts.tags.noise_model import Cells, NoiseModel, Part, Term, log_odds_of
from cleanlab_cs.verdicts.tags.sampling import Sample, sample_of
from cleanlab_cs.verdicts.tags.scores import Scores, scores_of

OFFSET, SLOPE, FORGETTING, STRAYING = range(4)  # the places of the model's terms

# A fit starts from the first of these rates, and is compared with one at the second. The rate of
# stray tags is also multiplied by the share of the images that have the tag.
_START, _RARE = 0.05, 0.002
# The log-likelihood that it takes to believe in forgotten tags, in stray ones, and in a tag's own
# rates. Chosen by hand, just above what chance gives on the clean sets of `benchmarks/tags.py`.
_EVIDENCE, _FOR_OWN_RATES = {FORGETTING: 6, STRAYING: 4}, 8
_UNPROVEN = 0.2  # With less, a rate is cut to this share, which still ranks the suspects well.
_ACROSS_THE_GAP = 16  # the rise in log-odds from one clump of images to the other


class FromImage(NamedTuple):
    scores: Scores
    sample: Sample
    truth: list[Term]  # the terms `OFFSET` and `SLOPE`
    model: NoiseModel
    forgets: bool  # whether the data clearly show that tags are forgotten


def from_image(
    features: np.ndarray, states: np.ndarray, train_rows: np.ndarray, twins: np.ndarray
) -> FromImage:
    scores = scores_of(features, states, train_rows, twins)
    sample = sample_of(scores.left_out, states.T, train_rows)
    cells = Cells(inputs_of(sample.of(scores.left_out)), sample.of(states.T) == 1, sample.weights)
    share = (cells.given * cells.weights).sum(1) / cells.weights.sum(1)
    truth = [
        Term(Part.TRUE, log_odds_of(Part.TRUE, share), own=10),
        Term(Part.TRUE, 1.5, shared=2, own=2),
    ]
    model, forgets = _with_shared_rates(truth, float(np.median(share)), cells)
    forgetting, straying = _rates(2 * _START, share)
    own = noise_model.fit([*truth, forgetting._replace(own=2), straying._replace(own=2)], cells)
    differs = own.log_likelihoods(cells) - model.log_likelihoods(cells) > _FOR_OWN_RATES
    weights = np.where(differs[:, None], own.weights, model.weights)
    for tag, (inputs, given, stands_for) in enumerate(zip(*cells, strict=True)):
        weights[tag] = _by_counting(inputs[:, SLOPE], given, stands_for) or weights[tag]
    return FromImage(scores, sample, truth, model._replace(weights=weights), forgets)


def _with_shared_rates(truth: list[Term], share: float, cells: Cells) -> tuple[NoiseModel, bool]:
    """With whether tags are clearly forgotten.

    Where images are hard to tell, any rate fits about as well, so a rate has to earn its place.
    """
    forgetting, straying = _rates(_START, share)
    terms = [
        *truth,
        # From the image alone, a tag with a lookalike seems often forgotten, so these stay close.
        forgetting._replace(shared=4, own=0.3),
        straying._replace(shared=4, own=0.5, learns_spread=True),
    ]
    model, unproven = noise_model.fit(terms, cells), dict[int, np.ndarray]()
    for (place, needed), rare in zip(_EVIDENCE.items(), _rates(_RARE, share), strict=True):
        fewer = [*terms[:place], rare, *terms[place + 1 :]]
        simpler = noise_model.fit(fewer, cells)
        if (model.log_likelihoods(cells) - simpler.log_likelihoods(cells)).sum() < needed:
            unproven[place] = np.maximum(rare.usual, model.weights[:, place] + np.log(_UNPROVEN))
            terms, model = fewer, simpler
    for place, lowered in unproven.items():
        model.weights[:, place] = lowered
    return model, FORGETTING not in unproven


def _by_counting(scores: np.ndarray, given: np.ndarray, weights: np.ndarray) -> list[float]:
    """A tag's weights if its images form two clumps, with more misplaced than lie between them.

    The likelihood cannot tell errors from a gentle curve there, but only errors explain the gap.
    """
    low, high = (
        np.quantile(scores, 0.5, weights=weights * side, method="inverted_cdf")
        for side in (~given, given)
    )
    below, above = scores < (3 * low + high) / 4, scores > (low + 3 * high) / 4
    forgotten, stray = weights @ (above & ~given), weights @ (below & given)
    smaller = min(weights @ above, weights @ below)
    if not weights @ (~below & ~above) + 2 < forgotten + stray < smaller / 2:
        return []
    slope = _ACROSS_THE_GAP / (high - low)
    return [
        -slope * (low + high) / 2,
        slope,
        float(log_odds_of(Part.FORGOTTEN, (forgotten + 0.1) / (weights @ above))),
        float(log_odds_of(Part.STRAY, min((stray + 0.1) / (weights @ below), 0.19))),
    ]


def _rates(rate: float, share: np.ndarray | float) -> tuple[Term, Term]:
    """Terms that hold both rates of error there."""
    return (
        Term(Part.FORGOTTEN, log_odds_of(Part.FORGOTTEN, rate)),
        Term(Part.STRAY, log_odds_of(Part.STRAY, rate * share)),
    )


def inputs_of(scores: np.ndarray) -> np.ndarray:
    inputs = np.ones((*scores.shape, 4), np.float32)
    inputs[..., SLOPE] = scores
    return inputs
