"""Is each given label wrong? docs/verdicts.md describes the steps."""

from dataclasses import replace

import numpy as np

from cleanlab_cs.verdicts.features.sparse import at
from cleanlab_cs.verdicts.labels import posterior
from cleanlab_cs.verdicts.labels.annotators.consensus import Consensus
from cleanlab_cs.verdicts.labels.answers import after_answers
from cleanlab_cs.verdicts.labels.constants import CONSTANTS, QUICK, Constants
from cleanlab_cs.verdicts.labels.disputes import find_disputes, with_disputes_settled
from cleanlab_cs.verdicts.labels.evidence import Evidence
from cleanlab_cs.verdicts.labels.mixture import fit_mixture
from cleanlab_cs.verdicts.labels.posterior import Fitted
from cleanlab_cs.verdicts.labels.reference import fit_beside_reference
from cleanlab_cs.verdicts.labels.result import LabelVerdicts
from cleanlab_cs.verdicts.labels.rounds import Rounds
from cleanlab_cs.verdicts.labels.thorough import with_thorough_features


def judge_labels(evidence: Evidence, constants: Constants = CONSTANTS) -> LabelVerdicts:
    """Learn class scores and the pattern of errors from the whole set, then apply Bayes' rule."""
    if not (votes := evidence.votes and evidence.votes.worth_weighing()):
        return posterior.score(_fit(evidence, constants), constants)
    evidence = replace(evidence, votes=votes)
    consensus = Consensus(_fit(evidence, QUICK), evidence, constants)
    for _ in range(constants.crowd_rounds):
        fitted = _fit(replace(evidence, given=consensus.crowd_labels()), constants)
        consensus = Consensus(fitted, evidence, constants)
    return consensus.verdicts()


def _fit(evidence: Evidence, constants: Constants) -> Fitted:
    if evidence.reference:
        return _with_answers(fit_beside_reference(evidence, constants))
    rounds, groups = Rounds(evidence, constants), evidence.groups
    fitted, mixture = rounds.first(), None
    if constants.mixture_rounds and fitted.trust:
        mixture = fit_mixture(fitted, groups.features, constants)

    def with_consistent_errors(fitted: Fitted) -> Fitted:
        """As the mixture and people's answers show them."""
        if mixture:
            disputes = find_disputes(fitted, mixture, groups.neighbours)
            fitted = with_disputes_settled(fitted, disputes, constants)
        return _with_answers(fitted)

    # Errors that were found stop vouching for their like, so another round may find more.
    corrected = with_consistent_errors(fitted)
    for _ in range(constants.further_rounds):
        if not _differ_much(fitted, corrected, constants):
            break
        fitted = rounds.again(corrected)
        corrected = with_consistent_errors(fitted)
    if thorough := evidence.thorough:
        better = with_thorough_features(corrected, thorough, evidence.train_mask, constants)
        corrected = with_consistent_errors(replace(fitted, scores=better.scores))
    return corrected


def _with_answers(fitted: Fitted) -> Fitted:
    """Each image's likeliest other class, or the answered one, shifts with its confusion."""
    rows = fitted.train_rows
    given, candidates = fitted.given[rows], fitted.candidates[rows]
    confirmed = fitted.confirmed[rows]
    answered = np.flatnonzero(confirmed >= 0)
    if not len(answered):
        return fitted
    joint = np.where(candidates == confirmed[:, None], np.inf, fitted.joint()[rows])
    other = np.where(candidates == given[:, None], -np.inf, joint).argmax(1)
    confusion = given * fitted.classes + at(candidates, other)
    wrong = (confirmed != given)[answered]
    doubts = after_answers(fitted.log_odds(rows, other), confusion, answered, wrong)
    return fitted.with_log_odds(rows, other, doubts.log_odds)


def _differ_much(before: Fitted, after: Fitted, constants: Constants) -> bool:
    rows = before.train_rows
    old, new = before.likeliest()[rows], after.likeliest()[rows]
    least = constants.least_changed_share * (old != before.given[rows]).sum()
    return bool((old != new).sum() >= max(constants.least_changes, least))
