"""P(true class | image, given label). `fit` learns its two factors, and `score` multiplies them.

Copies that share a label get one verdict, so the arrays here have a row for each distinct
(duplicate group, label) pair.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logsumexp, softmax

from cleanlab_cs.verdicts.features.sparse import at, table
from cleanlab_cs.verdicts.labels import reliability, temperature
from cleanlab_cs.verdicts.labels.constants import CONSTANTS, Constants
from cleanlab_cs.verdicts.labels.ensemble import predictor
from cleanlab_cs.verdicts.labels.evidence import Evidence
from cleanlab_cs.verdicts.labels.initial_scores import initial_scores
from cleanlab_cs.verdicts.labels.noise_transition import NoiseTransition
from cleanlab_cs.verdicts.labels.result import LabelVerdicts


@dataclass(frozen=True, kw_only=True)
class Fitted:
    """Arrays have a row for each pair, except for `pair_of_row`."""

    pair_of_row: np.ndarray  # for each row of the evidence
    given: np.ndarray
    confirmed: np.ndarray
    candidates: np.ndarray
    classes: int
    scores: np.ndarray  # log P(class | image), up to a constant, at a temperature of 1
    log_likelihood: np.ndarray  # log P(given label | class)
    inverse_temperature: float
    calibration: float  # the final log-odds are divided by this
    trust: float
    inseparable: list[tuple[int, int]]


def fit(evidence: Evidence, constants: Constants = CONSTANTS) -> Fitted:
    groups, classes = evidence.groups, evidence.classes
    pairs = np.stack([groups.of_row, evidence.given, evidence.confirmed, evidence.train_mask], 1)
    pairs, rows, pair_of_row = np.unique(pairs, axis=0, return_index=True, return_inverse=True)
    group, given, confirmed, train_mask = pairs.T
    train_rows = np.flatnonzero(train_mask)
    candidates, initial = (each[rows] for each in initial_scores(evidence, constants))
    transition = NoiseTransition(candidates[train_rows], given[train_rows], classes, constants)
    only_confirmed = _only_confirmed(candidates[train_rows], confirmed[train_rows])
    predict = predictor(groups, group, candidates, train_rows, classes, constants)

    def soft_labels(scores: np.ndarray) -> np.ndarray:
        """Fit the noise transition again, and correct the labels with it."""
        return transition.fit(scores[train_rows] + only_confirmed, constants.em_rounds)

    # Each round trains the ensemble on the labels as the round before corrected them. A correction
    # survives only if the given labels bear it out, so the first scores' own biases fade.
    scores = constants.initial_factor * initial
    for _ in range(constants.rounds):
        scores = predict(soft_labels(scores))
        scores *= temperature.label_factor(scores[train_rows], transition)

    predicted = at(candidates, scores.argmax(1))
    predicted_and_given = predicted[train_rows], given[train_rows]
    trust = reliability.trust(scores[train_rows], *predicted_and_given, classes, constants)
    first_pair = np.unique(group, return_index=True)[1]
    neighbour = first_pair[groups.neighbours.rows[group, 0]]
    distances = 1 - groups.neighbours.cosines[group, 0]
    disagrees = (predicted != predicted[neighbour])[train_rows]
    factor = temperature.inverse_temperature(
        temperature.excess_doubt(scores[train_rows], disagrees, distances[train_rows], constants),
        temperature.lookalike_share(
            scores[train_rows], transition.candidates, transition.kept, constants
        ),
        constants,
    )
    factor **= trust

    # One more round at that temperature. The initial scores keep a small share of the result.
    last_round = temperature.rescaled(predict(soft_labels(factor * scores)), scores)
    initial, weight = temperature.rescaled(initial, scores), constants.initial_weight
    scores = (1 - weight) * (scores + last_round) / 2 + weight * initial
    soft_labels(factor * scores)
    likelihood = transition.uniform(candidates == given[:, None])
    likelihood[train_rows] = transition.likelihood
    return Fitted(
        pair_of_row=pair_of_row.ravel(),
        given=given,
        confirmed=confirmed,
        candidates=candidates,
        classes=classes,
        scores=scores,
        log_likelihood=np.log(likelihood),
        inverse_temperature=factor,
        calibration=temperature.calibration(factor, disagrees.mean(), constants),
        trust=trust,
        inseparable=reliability.inseparable_pairs(*predicted_and_given, constants) if trust else [],
    )


def score(fitted: Fitted, constants: Constants = CONSTANTS) -> LabelVerdicts:
    given, candidates, classes = fitted.given, fitted.candidates, fitted.classes
    labelled, muted, factor = (
        np.flatnonzero(given >= 0),
        constants.muted,
        fitted.inverse_temperature,
    )
    only_confirmed = _only_confirmed(candidates[labelled], fitted.confirmed[labelled])
    joint = factor * fitted.scores[labelled] + only_confirmed + fitted.log_likelihood[labelled]
    is_current = candidates == np.where(fitted.confirmed >= 0, fitted.confirmed, given)[:, None]
    # Part of the factor is there to outweigh the given label. As a rule of thumb, an unlabelled
    # image gets its square root.
    others = softmax(np.sqrt(factor) * fitted.scores.astype(float), axis=1)
    others[labelled] = _other_classes(joint, is_current[labelled], fitted.calibration)
    others[labelled] *= muted + (1 - muted) * fitted.trust
    codes = [a * classes + b for pair in fitted.inseparable for a, b in (pair, pair[::-1])]
    others[np.isin(given[:, None] * classes + candidates, codes)] *= muted
    best, rows = np.where(is_current, -1, others).argmax(1), fitted.pair_of_row
    soft = np.where(is_current, 1 - others.sum(1, keepdims=True), others)
    return LabelVerdicts(
        error_probability=np.where(given >= 0, others.sum(1).clip(0, 1), np.nan)[rows],
        alternative=at(candidates, best)[rows],
        alternative_probability=at(others, best).clip(0, 1)[rows],
        soft_labels=table(candidates, soft * (soft > 1e-3), classes)[rows],
        inverse_temperature=factor,
        trust=fitted.trust,
        inseparable=fitted.inseparable,
    )


def _only_confirmed(candidates: np.ndarray, confirmed: np.ndarray) -> np.ndarray:
    """Added to scores, this leaves a confirmed image only the class that the person chose."""
    allowed = (confirmed[:, None] < 0) | (candidates == confirmed[:, None])
    return np.where(allowed, 0, np.float32(-1e4))


def _other_classes(joint: np.ndarray, kept: np.ndarray, calibration: float) -> np.ndarray:
    """The probability of each class but the `kept` one. `calibration` never changes a flag."""
    others = np.where(kept, -np.inf, joint)
    error = expit((logsumexp(others, axis=1) - joint[kept]) / calibration)
    return error[:, None] * softmax(others / np.sqrt(calibration), axis=1)
