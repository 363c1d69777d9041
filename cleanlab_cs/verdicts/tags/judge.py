"""The verdict on tags. docs/verdicts.md explains it."""

from typing import NamedTuple

import numpy as np

from cleanlab_cs.verdicts.tags.co_occurrence import with_other_tags
from cleanlab_cs.verdicts.tags.from_image import from_image


class TagVerdicts(NamedTuple):
    error_probability: np.ndarray  # N × T, and NaN where the state is not known
    is_telling: np.ndarray  # for each tag, whether the features show it. If not, none is flagged.


def judge_tags(
    features: np.ndarray,
    states: np.ndarray,
    train_rows: np.ndarray,
    twins: np.ndarray | None = None,
) -> TagVerdicts:
    """`features` have length 1. Some of `train_rows` must have each tag, and some lack it.

    No two of those rows are copies. `twins` gives for each row the one among them that it is a
    copy of, or else itself, so that a copy cannot vouch for its tags.
    """
    twins = np.arange(len(states)) if twins is None else twins
    first = from_image(features, states, train_rows, twins)
    error = with_other_tags(first, states, train_rows)
    np.subtract(1, error, out=error, where=states == 1)
    np.minimum(error, 0.5, out=error, where=~first.scores.is_telling)
    error[states < 0] = np.nan
    return TagVerdicts(error, first.scores.is_telling)
