"""Judging a batch by a trusted reference, which teaches the classes and is never judged itself."""

from dataclasses import replace

import numpy as np
from scipy.special import log_softmax

from cleanlab_cs.verdicts.features.groups import DuplicateGroups
from cleanlab_cs.verdicts.features.sparse import at
from cleanlab_cs.verdicts.labels import reliability, temperature
from cleanlab_cs.verdicts.labels.constants import CONSTANTS, Constants
from cleanlab_cs.verdicts.labels.ensemble import predictor
from cleanlab_cs.verdicts.labels.evidence import Evidence, ReferenceScores
from cleanlab_cs.verdicts.labels.initial_scores import by_discriminant
from cleanlab_cs.verdicts.labels.noise_transition import NoiseTransition
from cleanlab_cs.verdicts.labels.posterior import Fitted, forced


def reference_scores(
    features: np.ndarray,
    groups: DuplicateGroups,
    given: np.ndarray,
    train_mask: np.ndarray,
    classes: int,
    constants: Constants = CONSTANTS,
) -> ReferenceScores:
    """The ensemble's scores for every row, learnt from the labels in the mask as they stand."""
    candidates = by_discriminant(features, given, train_mask, classes)[0]
    train = np.flatnonzero(train_mask)
    predict = predictor(groups, groups.of_row, candidates, train, classes, constants)
    transition = NoiseTransition(candidates[train], given[train], classes, constants)
    scores = predict(transition.kept.astype(np.float32))
    # Even a trusted set has a few wrong labels, which must not make the scores vague.
    scores *= temperature.label_factor(scores[train], transition)
    predicted = at(candidates, scores.argmax(1))[train]
    trust = reliability.trust(scores[train], predicted, given[train], classes, constants)
    return ReferenceScores(candidates, log_softmax(scores, axis=1), trust)


def fit_beside_reference(evidence: Evidence, constants: Constants) -> Fitted:
    """Only the pattern of errors is learnt from the batch, since the reference has none to show."""
    assert evidence.reference is not None
    (candidates, scores, trust, inseparable), classes = evidence.reference, evidence.classes
    pairs = evidence.pairs()
    candidates, scores, train = candidates[pairs.first], scores[pairs.first], pairs.train
    constants = replace(
        constants,
        rate_strength=constants.batch_rate_strength,
        least_rate=constants.batch_least_rate,
    )
    transition = NoiseTransition(candidates[train], pairs.given[train], classes, constants)
    transition.overall = constants.batch_rate
    if is_learnt := len(train) >= constants.batch_least:
        known = forced(candidates[train], pairs.confirmed[train])
        transition.fit(scores[train] + known, constants.em_rounds)
    likelihood = transition.uniform(candidates == pairs.given[:, None])
    if is_learnt:
        likelihood[train] = transition.likelihood
    factor = np.interp(
        transition.overall, constants.batch_rates, constants.batch_inverse_temperature
    )
    return Fitted(
        pair_of_row=pairs.of_row,
        group=pairs.group,
        train_rows=train,
        given=pairs.given,
        confirmed=pairs.confirmed,
        candidates=candidates,
        classes=classes,
        scores=scores,
        log_likelihood=np.log(likelihood),
        inverse_temperature=float(factor**trust),
        overlap=0,
        calibration=1,
        trust=trust,
        inseparable=list(inseparable),
    )
