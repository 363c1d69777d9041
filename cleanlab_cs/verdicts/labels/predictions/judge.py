"""The verdict on labels from a classifier's out-of-sample probabilities, with no features.

The probabilities blend two things: how much a row looks like each class, and how often labels are
wrong. Fitting both to the given labels tells them apart, because only wrong labels go on
disagreeing with the classifier where it is surest. docs/verdicts.md explains the method.
"""

from dataclasses import replace

import numpy as np

from cleanlab_cs.verdicts.features.sparse import at
from cleanlab_cs.verdicts.labels import posterior, reliability
from cleanlab_cs.verdicts.labels.constants import CONSTANTS
from cleanlab_cs.verdicts.labels.predictions import search
from cleanlab_cs.verdicts.labels.predictions.clusters import Clusters
from cleanlab_cs.verdicts.labels.predictions.model import (
    Model,
    plausible_models,
    updated_rates,
    with_destinations,
)
from cleanlab_cs.verdicts.labels.predictions.overlap import inverse_temperature, overlap_of
from cleanlab_cs.verdicts.labels.predictions.rows import (
    Rows,
    centred_logs,
    doubt_of,
    one_vote,
    with_signals,
)
from cleanlab_cs.verdicts.labels.result import LabelVerdicts

_STRAY_VOTES = 0.15  # how often a vote is surely wrong by chance, for each unit of doubt
# What each unit of inverse temperature adds to the divisor of the final log-odds.
_CALIBRATION_SLOPE = 0.3
# The highest probability falls from 1 to 0.8 over this range of overlap, divided by log2(classes).
_HEAVY_OVERLAP = (0.11, 0.14)


def judge_predictions(pred_probs: np.ndarray, given: np.ndarray) -> LabelVerdicts:
    """`pred_probs` is N × C. `given` is -1 where there is no label, and names every class."""
    classes, vote = pred_probs.shape[1], one_vote(pred_probs)
    every_row = with_signals(pred_probs, given, vote)
    # Once shuffled, any slice of the rows is a fair sample.
    labelled = np.random.default_rng(0).permutation(np.flatnonzero(given >= 0))
    rows, logs = every_row.take(labelled), centred_logs(pred_probs[labelled])
    first, clusters = search.first_model(rows), Clusters(logs, rows)
    rows, model, fitted_clusters = search.best_fit(rows, first, logs, clusters)

    scores = model.scores(rows)
    overlap = overlap_of(rows, scores, model.rates, clusters)
    # Votes bunch at zero and one whatever the classes are like, so their clusters prove nothing.
    factor = 1 if vote else inverse_temperature(scores, overlap, classes)
    if fitted_clusters is not clusters:
        overlap = overlap_of(rows, scores, model.rates, fitted_clusters)
    rows = with_destinations(rows, factor * scores, model.rates)
    others = np.zeros(scores.shape)
    for weight, each in plausible_models(rows.sample(), model):
        others += weight * _other_classes(rows, each, factor)
    others = _with_caution(others, doubt_of(scores) if vote else 0, overlap / np.log2(classes))

    joint = first.scores(every_row)  # unlabelled rows keep these
    chances = np.where(rows.kept, 1 - others.sum(1, keepdims=True), others)
    joint[labelled] = np.log(chances.clip(1e-300))
    trust, pairs = _trust_and_inseparable(rows, scores)
    # `joint` already holds the likelihood, the inverse temperature and the calibration.
    fitted = posterior.Fitted(
        pair_of_row=np.arange(len(given)),
        group=np.arange(len(given)),
        train_rows=labelled,
        given=given,
        confirmed=np.full(len(given), -1),
        candidates=every_row.candidates,
        classes=classes,
        scores=joint,
        log_likelihood=np.broadcast_to(0.0, joint.shape),
        inverse_temperature=1,
        overlap=overlap,
        calibration=1,
        trust=trust,
        inseparable=pairs,
    )
    return replace(posterior.score(fitted), inverse_temperature=factor)


def _other_classes(rows: Rows, model: Model, factor: float) -> np.ndarray:
    """N × K probabilities of the true class, with zero for the given one."""
    scores, rates = factor * model.scores(rows), model.rates
    for _ in range(5 if factor > 1 else 0):
        rates = updated_rates(rows, rows.posterior(scores, rates), rates)
    joint = scores + np.log(rows.likelihood(rates))
    # The inverse temperature moves the boundary, but is no new evidence of how sure a verdict is.
    return posterior.other_classes(joint, rows.kept, 1 + _CALIBRATION_SLOPE * (factor - 1))


def _with_caution(others: np.ndarray, doubt_of_votes: float, overlap: float) -> np.ndarray:
    """Lower the probabilities where a wrong label is hard to prove. Their order stays."""
    error = others.sum(1, keepdims=True).clip(1e-300)
    # Where classes overlap, a vote is now and then unanimous and wrong by chance, which looks just
    # like a wrong label.
    lowered = error * (1 - np.tanh(_STRAY_VOTES * doubt_of_votes / error.mean()))
    highest = np.interp(overlap, _HEAVY_OVERLAP, (1, 0.8))
    return others / error * np.interp(lowered, (0, 0.7, 1), (0, 0.7, highest))


def _trust_and_inseparable(rows: Rows, scores: np.ndarray) -> tuple[float, list[tuple[int, int]]]:
    """The fit allows for overlap, so it gives up only where agreement is about that of chance."""
    by_chance = 1 / np.sqrt(len(scores) * (rows.classes - 1))
    limits = replace(
        CONSTANTS,
        trusted_agreement=(0.02 + by_chance, 0.04 + 3 * by_chance),
        trusted_skill=(0.15, 0.35),
    )
    predicted = at(rows.candidates, scores.argmax(1))
    trust = reliability.trust(scores, predicted, rows.given, rows.classes, limits)
    pairs = reliability.often_mixed_up(predicted, rows.given, limits) if trust else []
    return trust, reliability.inseparable(
        pairs, rows.candidates, rows.signals[1], rows.given, limits
    )
