"""P(true class | image, given label). `rounds.py` learns two factors, and `score` multiplies them.

Copies that share a label get one verdict, so the arrays here have a row for each distinct
(duplicate group, label) pair.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, logsumexp, softmax

from cleanlab_cs.verdicts.features.sparse import at, table
from cleanlab_cs.verdicts.labels.constants import CONSTANTS, Constants
from cleanlab_cs.verdicts.labels.result import LabelVerdicts


@dataclass(frozen=True, kw_only=True)
class Fitted:
    """Arrays have a row for each pair, except for `pair_of_row`."""

    pair_of_row: np.ndarray  # for each row of the evidence
    group: np.ndarray
    train_rows: np.ndarray  # the pairs that are learnt from
    given: np.ndarray
    confirmed: np.ndarray
    candidates: np.ndarray
    classes: int
    scores: np.ndarray  # log P(class | image), up to a constant, at a temperature of 1
    log_likelihood: np.ndarray  # log P(given label | class)
    inverse_temperature: float
    overlap: float  # the share of images that get another class than their nearest neighbour
    calibration: float  # the final log-odds are divided by this
    trust: float
    inseparable: list[tuple[int, int]]

    def joint(self) -> np.ndarray:
        """log P(class | image, given label), up to a constant, before answers and calibration."""
        return self.inverse_temperature * self.scores + self.log_likelihood

    def likeliest(self) -> np.ndarray:
        return at(self.candidates, self.joint().argmax(1))

    def is_inseparable(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Whether the features cannot tell each class in `first` from that in `second`."""
        codes = [a * self.classes + b for pair in self.inseparable for a, b in (pair, pair[::-1])]
        return np.isin(first * self.classes + second, codes)

    def log_odds(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """The calibrated log-odds of the candidate in each row's column, against its label."""
        joint = self.joint()[rows]
        of_given = joint[self.candidates[rows] == self.given[rows, None]]
        return (at(joint, columns) - of_given) / self.calibration

    def with_log_odds(self, rows: np.ndarray, columns: np.ndarray, wanted: np.ndarray) -> "Fitted":
        """The likelihoods of those cells are changed, so that they have the `wanted` log-odds."""
        log_likelihood = self.log_likelihood.copy()
        log_likelihood[rows, columns] += self.calibration * (wanted - self.log_odds(rows, columns))
        return replace(self, log_likelihood=log_likelihood)


def score(fitted: Fitted, constants: Constants = CONSTANTS) -> LabelVerdicts:
    given, candidates, classes = fitted.given, fitted.candidates, fitted.classes
    labelled, muted, factor = (
        np.flatnonzero(given >= 0),
        constants.muted,
        fitted.inverse_temperature,
    )
    only_confirmed = forced(candidates[labelled], fitted.confirmed[labelled])
    joint = fitted.joint()[labelled] + only_confirmed
    is_current = candidates == np.where(fitted.confirmed >= 0, fitted.confirmed, given)[:, None]
    # Part of the factor is there to outweigh the given label. As a rule of thumb, an unlabelled
    # image gets its square root.
    others = softmax(np.sqrt(factor) * fitted.scores.astype(float), axis=1)
    others[labelled] = other_classes(joint, is_current[labelled], fitted.calibration)
    others[labelled] *= muted + (1 - muted) * fitted.trust
    others[fitted.is_inseparable(given[:, None], candidates)] *= muted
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


def forced(candidates: np.ndarray, confirmed: np.ndarray) -> np.ndarray:
    """Added to scores, this leaves a confirmed image only the class that the person chose."""
    allowed = (confirmed[:, None] < 0) | (candidates == confirmed[:, None])
    return np.where(allowed, 0, np.float32(-1e4))


def other_classes(joint: np.ndarray, kept: np.ndarray, calibration: float) -> np.ndarray:
    """The probability of each class but the `kept` one. `calibration` never changes a flag."""
    others = np.where(kept, -np.inf, joint)
    error = expit((logsumexp(others, axis=1) - joint[kept]) / calibration)
    return error[:, None] * softmax(others / np.sqrt(calibration), axis=1)
