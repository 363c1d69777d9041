"""A second opinion on each image's class, from a model too stiff to learn consistent errors.

Where a part of one class is often given another's label, the ensemble learns that part as the
other class. One Gaussian for each class cannot bend round it. Fitted again and again to its own
corrections, such a mixture settles on the clusters that the features form. That is not always
where the classes are, so `disputes.py` decides how far to believe it.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from cleanlab_cs.verdicts.features.cross_fitting import CrossFitted
from cleanlab_cs.verdicts.features.normalising import main_axes
from cleanlab_cs.verdicts.features.sparse import table
from cleanlab_cs.verdicts.labels.constants import Constants
from cleanlab_cs.verdicts.labels.ensemble import pooling_of
from cleanlab_cs.verdicts.labels.noise_transition import NoiseTransition
from cleanlab_cs.verdicts.labels.posterior import Fitted, forced

_SAMPLED = 20_000  # images, for the principal components


class Mixture(NamedTuple):
    """Arrays have a row for each training row of `Fitted`, and a column for a few candidates."""

    columns: np.ndarray  # those candidates' places among the row's own
    scores: np.ndarray  # log P(class | image), up to a constant
    likelihood: np.ndarray  # P(given label | class)


def fit_mixture(fitted: Fitted, features: np.ndarray, constants: Constants) -> Mixture:
    """`features` have a row for each duplicate group. It starts from the verdict in `fitted`."""
    rows, classes = fitted.train_rows, fitted.classes
    given, confirmed, group = fitted.given[rows], fitted.confirmed[rows], fitted.group[rows]
    candidates, joint = fitted.candidates[rows], fitted.joint()[rows]
    needed = (candidates == given[:, None]) | (candidates == confirmed[:, None])
    columns = np.argsort(np.where(needed, -np.inf, -joint))[:, : constants.mixture_candidates]
    candidates, joint = (np.take_along_axis(each, columns, 1) for each in (candidates, joint))

    # The minor axes would let a class's mean lean towards its wrong labels.
    reduced = features @ main_axes(features, constants.mixture_width, _SAMPLED)
    linear = CrossFitted(reduced, np.unique(group), group, candidates, constants.mixture_folds)
    pooling, only_confirmed = pooling_of(group, len(features)), forced(candidates, confirmed)
    transition = NoiseTransition(candidates, given, classes, constants)
    transition.pseudo_count = constants.mixture_pseudo_count
    soft = softmax(joint + only_confirmed, axis=1)
    # The sizes stay as they start, or else a large class would swallow a small one.
    sizes = np.bincount(candidates.ravel(), soft.ravel())
    prior = constants.mixture_prior * np.log1p(sizes, dtype=np.float32)[candidates]
    for _ in range(constants.mixture_rounds):
        targets = pooling @ table(candidates, soft * (soft > 1e-3), classes)
        scores = constants.mixture_factor * linear.scores(targets) + prior
        soft = transition.fit(scores + only_confirmed, rounds=1)
    return Mixture(columns, scores, transition.likelihood)
