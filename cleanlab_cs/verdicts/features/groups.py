"""Duplicate groups. Copies count as one image, so they cannot outvote or vouch for each other."""

from typing import NamedTuple

import numpy as np

from cleanlab_cs.verdicts.features.neighbours import Neighbours, nearest
from cleanlab_cs.verdicts.features.sparse import table


class DuplicateGroups(NamedTuple):
    """An image with no copies is a group of one."""

    first: np.ndarray  # each group's first row
    of_row: np.ndarray  # each row's group
    features: np.ndarray  # each group's mean direction, of length 1
    neighbours: Neighbours  # each group's nearest groups


def duplicate_groups(
    features: np.ndarray, representative: np.ndarray, known: Neighbours | None = None
) -> DuplicateGroups:
    """Rows with the same `representative` form a group.

    `known` are the rows' own neighbours. If there are no copies, they save a second search.
    """
    first, of_row = np.unique(representative, return_inverse=True)
    means = pooled(features, of_row)
    neighbours = known if known and means is features else nearest(means)
    return DuplicateGroups(first, of_row, means, neighbours)


def pooled(features: np.ndarray, of_row: np.ndarray) -> np.ndarray:
    """Each group's mean direction."""
    if np.array_equal(of_row, np.arange(len(features))):
        return features
    sums = table(of_row[:, None], np.ones((len(of_row), 1)), of_row.max() + 1).T @ features
    sums /= np.linalg.norm(sums, axis=1, keepdims=True).clip(1e-12)
    return sums
