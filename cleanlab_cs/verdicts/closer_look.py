"""`--thorough`: which pictures a larger backbone should see, and how its opinion joins in."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import logit

from cleanlab_cs.verdicts.constants import CONSTANTS
from cleanlab_cs.verdicts.label_issues import Fitted, consulting, rescaled, score
from cleanlab_cs.verdicts.pictures import pictures_of


class CloserLook(NamedTuple):
    features: np.ndarray  # of length 1, for some of the pictures
    of_row: np.ndarray  # each image's row in those, or -1


def worth_a_look(error_probability: np.ndarray, classes: int) -> np.ndarray:
    """Positions: those nearest to being flagged or cleared, and random others to teach."""
    least, most = (share * len(error_probability) for share in CONSTANTS.looked_at)
    count = round(np.clip(CONSTANTS.looked_at_a_class * classes, least, most))
    count = max(count, CONSTANTS.looked_at_least)
    doubtful = round(CONSTANTS.looked_at_in_doubt * count)
    order = np.argsort(np.abs(logit(error_probability.clip(1e-9, 1 - 1e-9))), kind="stable")
    others = np.random.default_rng(0).permutation(order[doubtful:])[: count - doubtful]
    return np.sort(np.r_[order[:doubtful], others])


def with_closer_look(fitted: Fitted, look: CloserLook, teaches: np.ndarray) -> Fitted:
    """The ensemble learns the verdict once more, on the better features. `teaches` is by row.

    After `fit`, since inside its rounds these mostly doubtful teachers lowered F1.
    """
    rows = np.unique(fitted.claim, return_index=True)[1]
    claims = np.flatnonzero(look.of_row[rows] >= 0)
    rows, candidates = rows[claims], fitted.candidates[claims]
    teachers = np.flatnonzero(teaches[rows])
    if len(teachers) <= CONSTANTS.neighbours:
        return fitted
    seen, picture = np.unique(look.of_row[rows], return_inverse=True)
    pictures = pictures_of(look.features[seen], np.arange(len(seen)))
    consult = consulting(pictures, picture, candidates, teachers, fitted.classes, CONSTANTS)
    soft = score(fitted).soft_labels[rows[teachers, None], candidates[teachers]].toarray()
    scores, weight = fitted.scores.copy(), CONSTANTS.closer_weight
    opinion = rescaled(consult(soft), scores[claims])
    scores[claims] = (1 - weight) * scores[claims] + weight * opinion
    return replace(fitted, scores=scores)
