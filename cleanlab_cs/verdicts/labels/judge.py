"""The probability that each given label is wrong. docs/verdicts.md explains the method."""

from cleanlab_cs.verdicts.labels import posterior
from cleanlab_cs.verdicts.labels.constants import CONSTANTS, Constants
from cleanlab_cs.verdicts.labels.evidence import Evidence
from cleanlab_cs.verdicts.labels.result import LabelVerdicts
from cleanlab_cs.verdicts.labels.thorough import with_thorough_features


def judge_labels(evidence: Evidence, constants: Constants = CONSTANTS) -> LabelVerdicts:
    """Learn class scores and the pattern of errors from the whole set, then apply Bayes' rule."""
    fitted = posterior.fit(evidence, constants)
    if evidence.thorough:
        fitted = with_thorough_features(fitted, evidence.thorough, evidence.train_mask, constants)
    return posterior.score(fitted, constants)
