"""Duplicate groups. Copies count as one image, so they cannot outvote or vouch for each other."""

from typing import NamedTuple

import numpy as np

from cleanlab_cs.dataset.arrays import chunks
from cleanlab_cs.verdicts.features.neighbours import GONE, WITH_SPARES, Neighbours, mended, nearest
from cleanlab_cs.verdicts.features.sparse import table

_UNMOVED = 0.98  # a mean with this cosine to its first row has nearly the same neighbours


class DuplicateGroups(NamedTuple):
    """An image with no copies is a group of one."""

    first: np.ndarray  # each group's first row
    of_row: np.ndarray  # each row's group
    features: np.ndarray  # each group's mean direction, of length 1
    with_spares: Neighbours  # each group's nearest groups. Places past `neighbours` may be gone.

    @property
    def neighbours(self) -> Neighbours:
        return self.with_spares.first()


def duplicate_groups(
    features: np.ndarray, representative: np.ndarray, known: Neighbours | None = None
) -> DuplicateGroups:
    """Rows with the same `representative` form a group.

    `known` are the rows' own neighbours, with spares. They save most of a second search.
    """
    first, of_row = np.unique(representative, return_inverse=True)
    means = pooled(features, of_row)
    if known is None:
        return DuplicateGroups(first, of_row, means, nearest(means, WITH_SPARES))
    if means is features:
        return DuplicateGroups(first, of_row, means, known)

    rows, cosines = of_row.astype(np.int32)[known.rows[first]], known.cosines[first]
    gone = (rows == np.arange(len(first))[:, None]) | (cosines == GONE)
    is_pooled = np.bincount(of_row) > 1
    touched = np.flatnonzero(is_pooled | is_pooled[rows].any(1))
    for own in (touched[part] for part in chunks(len(touched), 512)):
        cosines[own] = (means[rows[own]] @ means[own, :, None])[..., 0]
        gone[own] |= np.tril(rows[own, :, None] == rows[own, None], -1).any(2)
        gone[own] |= (means[own] * features[first[own]]).sum(1, keepdims=True) < _UNMOVED
    return DuplicateGroups(first, of_row, means, mended(means, Neighbours(rows, cosines), gone))


def pooled(features: np.ndarray, of_row: np.ndarray) -> np.ndarray:
    """Each group's mean direction."""
    if np.array_equal(of_row, np.arange(len(features))):
        return features
    sums = table(of_row[:, None], np.ones((len(of_row), 1)), of_row.max() + 1).T @ features
    sums /= np.linalg.norm(sums, axis=1, keepdims=True).clip(1e-12)
    return sums
