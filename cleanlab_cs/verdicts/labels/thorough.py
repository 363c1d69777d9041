"""`--thorough`: which images a larger backbone should embed, and how its features are used."""

from dataclasses import replace

import numpy as np
from scipy.special import logit

from cleanlab_cs.verdicts.features.groups import duplicate_groups
from cleanlab_cs.verdicts.features.neighbours import NEIGHBOURS
from cleanlab_cs.verdicts.labels.constants import CONSTANTS, Constants
from cleanlab_cs.verdicts.labels.ensemble import predictor
from cleanlab_cs.verdicts.labels.evidence import ThoroughFeatures
from cleanlab_cs.verdicts.labels.posterior import Fitted, score
from cleanlab_cs.verdicts.labels.temperature import rescaled


def rows_to_embed(error_probability: np.ndarray, classes: int) -> np.ndarray:
    """The rows whose verdict is closest to even odds, and some random others to learn from."""
    least, most = (share * len(error_probability) for share in CONSTANTS.thorough_share)
    count = round(np.clip(CONSTANTS.thorough_per_class * classes, least, most))
    count = max(count, CONSTANTS.thorough_least)
    doubtful = round(CONSTANTS.thorough_doubtful * count)
    order = np.argsort(np.abs(logit(error_probability.clip(1e-9, 1 - 1e-9))), kind="stable")
    others = np.random.default_rng(0).permutation(order[doubtful:])[: count - doubtful]
    return np.sort(np.r_[order[:doubtful], others])


def with_thorough_features(
    fitted: Fitted,
    thorough: ThoroughFeatures,
    train_mask: np.ndarray,
    constants: Constants = CONSTANTS,
) -> Fitted:
    """Train the ensemble on the finished verdict once more, now with the better features.

    This comes after the rounds of `rounds.py`. Most of these images are doubtful ones, and
    learning from them inside the rounds lowers F1.
    """
    rows = np.unique(fitted.pair_of_row, return_index=True)[1]
    pairs = np.flatnonzero(thorough.of_row[rows] >= 0)
    rows, candidates = rows[pairs], fitted.candidates[pairs]
    train_rows = np.flatnonzero(train_mask[rows])
    if len(train_rows) <= NEIGHBOURS:
        return fitted
    embedded, group = np.unique(thorough.of_row[rows], return_inverse=True)
    groups = duplicate_groups(thorough.features[embedded], np.arange(len(embedded)))
    predict = predictor(groups, group, candidates, train_rows, fitted.classes, constants)
    soft = (
        score(fitted, constants)
        .soft_labels[rows[train_rows, None], candidates[train_rows]]
        .toarray()
    )
    scores, weight = fitted.scores.copy(), constants.thorough_weight
    scores[pairs] = (1 - weight) * scores[pairs] + weight * rescaled(predict(soft), scores[pairs])
    return replace(fitted, scores=scores)
