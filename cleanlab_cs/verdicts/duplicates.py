"""Copies of one picture: the same bytes, or resized or recompressed.

The backbone's nearest neighbours propose pairs, and the pixels confirm them.
"""

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from cleanlab_cs.dataset.arrays import chunks
from cleanlab_cs.verdicts.neighbours import Neighbours

_LEAST_COSINE = 0.5
_SAME = 0.5  # grey levels of difference that only rounding explains
_OF_CONTRAST = 0.12  # a copy differs by at most this share of the picture's own contrast
_OF_NEIGHBOURS = 0.15  # and by far less than the picture's other neighbours do


def find_originals(digests: np.ndarray, neighbours: Neighbours, pixels: np.ndarray) -> np.ndarray:
    """For each image, the first row that shows the same picture. `pixels` are 32 px copies."""
    count = len(digests)
    coarse = np.concatenate([_pooled(pixels[part], 4) for part in chunks(count)])
    firsts = np.unique(pd.factorize(digests)[0], return_index=True)[1]
    edges = [(np.arange(count), firsts[pd.factorize(digests)[0]])]
    for part in chunks(count, 1024):
        others = neighbours.rows[part]
        distances = _rms(coarse[others] - coarse[part, None])
        # Scans, digits and product shots are all alike, so the limit follows the neighbourhood.
        limit = np.maximum(_OF_NEIGHBOURS * np.quantile(distances, 0.75, axis=1), _SAME)
        near = (distances <= limit[:, None]) & (neighbours.cosines[part] >= _LEAST_COSINE)
        first, second = near.nonzero()[0] + part.start, others[near]
        ours, theirs = _pooled(pixels[first], 2), _pooled(pixels[second], 2)
        alike = _rms(ours - theirs) <= _OF_CONTRAST * _contrast(ours)
        edges.append((first[alike], second[alike]))
    starts, ends = map(np.concatenate, zip(*edges, strict=True))
    graph = sparse.coo_array((np.ones(len(starts), bool), (starts, ends)), (count, count))
    groups = connected_components(graph, directed=False)[1]
    return np.unique(groups, return_index=True)[1][groups]


def group_numbers(original: np.ndarray) -> pd.Series:
    """1, 2, ... shared by the copies of a picture, and empty for a picture with none."""
    copied = np.bincount(original)[original] > 1
    return pd.Series(original).where(copied).rank(method="dense").astype("Int64")


def leaks(original: np.ndarray, splits: np.ndarray) -> np.ndarray:
    """Whether a copy of each image lies in another split."""
    named = pd.Series(splits).where(splits != "")
    return (named.groupby(original).transform("nunique") > 1).to_numpy()


def one_of_each(original: np.ndarray, labels: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Of `rows`, those to train on: one copy a picture, and none where the labels disagree."""
    table = pd.DataFrame({"picture": original[rows], "label": labels[rows]})
    agreed = table.groupby("picture")["label"].transform("nunique") == 1
    # A class made only of disputed copies must still be learnt.
    needed = ~table["label"].isin(table["label"][agreed].unique())
    return rows[((agreed | needed) & ~table.duplicated()).to_numpy()]


def _pooled(pixels: np.ndarray, by: int) -> np.ndarray:
    shifts = [(y, x) for y in range(by) for x in range(by)]
    total = np.sum([pixels[:, :, y::by, x::by] for y, x in shifts], axis=0, dtype=np.float32)
    return total.reshape(len(pixels), np.prod(total.shape[1:])) / by**2


def _contrast(pooled: np.ndarray) -> np.ndarray:
    return pooled.reshape(len(pooled), 3, pooled.shape[1] // 3).std(2).mean(1)


def _rms(differences: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("...i,...i", differences, differences) / differences.shape[-1])
