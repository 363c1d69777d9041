"""Finds the members of one kind in a mixed set, given examples of that kind alone.

This is positive-unlabelled learning. A logistic regression ranks the set. Few others rank as high
as the typical example does, so the number that do tells how many members there are.
"""

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

_FEWEST, _MOST = 10, 50_000  # of either set
# The members in the mixed set flatten the regression, which takes them for counter-examples.
_SHARPNESS = 2
_HARDLY_ANY = 0.01
# The evidence counts if it ranks the examples above so much of the set, and fully from the second.
_TELLING = (0.7, 0.8)


def probabilities(
    examples: np.ndarray, mixed: np.ndarray, typical: float, most: float
) -> tuple[np.ndarray, bool]:
    """For each row of `mixed`, of which at most so many are members. Both are rows × signs.

    `typical` is the share of the examples, from the clearest on, that the set is measured by.
    The second result is whether the signs tell enough.
    """
    if min(len(examples), len(mixed)) < _FEWEST:
        return np.zeros(len(mixed)), len(mixed) < _FEWEST
    sets = [each[:: -(-len(each) // _MOST)] for each in (examples, mixed)]
    scaler = StandardScaler().fit(signs := np.concatenate(sets))
    model = LogisticRegression(class_weight="balanced", max_iter=500)
    model.fit(scaler.transform(signs), np.arange(len(signs)) < len(sets[0]))
    known, scores = (model.decision_function(scaler.transform(each)) for each in (sets[0], mixed))
    above = (scores > np.quantile(known, 1 - typical)).sum()
    auc = np.searchsorted(np.sort(scores), known).mean() / len(scores)
    members = min((above - np.sqrt(above)) / typical, most, 0.9 * len(mixed))
    members = max(members * np.interp(auc, _TELLING, (0, 1)), _HARDLY_ANY)
    scores = _SHARPNESS * scores
    limit = abs(scores).max() + 40
    shift = brentq(lambda by: expit(scores + by).sum() - members, -limit, limit)
    return expit(scores + shift), bool(auc > np.mean(_TELLING))
