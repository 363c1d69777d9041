"""The cells that the noise model learns from, where there are too many to take all."""

from typing import NamedTuple

import numpy as np

_CELLS, _A_TAG = 1_000_000, 3000  # this many in all, or else for each tag


class Sample(NamedTuple):
    """Both are T × M."""

    rows: np.ndarray
    weights: np.ndarray  # how many cells each stands for, and 0 for one that is not known

    def of(self, table: np.ndarray) -> np.ndarray:
        """The sampled cells of a T × N table."""
        return np.take_along_axis(table, self.rows, 1)


def sample_of(scores: np.ndarray, states: np.ndarray, train_rows: np.ndarray) -> Sample:
    """Both tables are T × N. Most cells are plainly absent, and few of those are needed.

    This is priority sampling (Duffield, Lund and Thorup, 2007), so weighted sums are unbiased.
    """
    size = max(_A_TAG, _CELLS // len(states))
    if len(train_rows) <= size:
        rows = np.broadcast_to(train_rows, (len(states), len(train_rows)))
        return Sample(rows, (states[:, train_rows] >= 0).astype(np.float32))
    random, chosen, weights = np.random.default_rng(0), [], []
    for own_scores, own_states in zip(scores, states, strict=True):
        known, has = own_states[train_rows] >= 0, own_states[train_rows] == 1
        likely = known * ~has * (own_scores[train_rows].clip(0, 2) ** 2 + 1e-6)
        worth = known / known.sum() + has / has.sum() + likely / likely.sum()
        priority = worth / (1 - random.random(len(worth)))
        threshold, top = np.split(np.argpartition(priority, -size - 1)[-size - 1 :], [1])
        chosen.append(train_rows[top])
        weights.append(known[top] * np.maximum(1, priority[threshold] / worth[top].clip(1e-12)))
    return Sample(np.array(chosen), np.array(weights, np.float32))
