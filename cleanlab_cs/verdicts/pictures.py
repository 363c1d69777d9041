"""From files to pictures. Copies count once, so they can neither outvote nor judge each other."""

from typing import NamedTuple

import numpy as np

from cleanlab_cs.verdicts.neighbours import Neighbours, nearest
from cleanlab_cs.verdicts.sparse import table


class Pictures(NamedTuple):
    first: np.ndarray  # each picture's first row
    of_row: np.ndarray  # each row's picture
    features: np.ndarray  # of length 1
    neighbours: Neighbours


def pictures_of(
    features: np.ndarray, original: np.ndarray, known: Neighbours | None = None
) -> Pictures:
    """`known` are the rows' own neighbours, which serve if there are no copies."""
    first, of_row = np.unique(original, return_inverse=True)
    merged = pooled(features, of_row)
    return Pictures(
        first, of_row, merged, known if known and merged is features else nearest(merged)
    )


def pooled(features: np.ndarray, of_row: np.ndarray) -> np.ndarray:
    """Each picture's mean direction."""
    if of_row.max() + 1 == len(features):
        return features
    sums = table(of_row[:, None], np.ones((len(of_row), 1)), of_row.max() + 1).T @ features
    sums /= np.linalg.norm(sums, axis=1, keepdims=True).clip(1e-12)
    return sums
