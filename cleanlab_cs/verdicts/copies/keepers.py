"""Which file to keep, of a group of copies."""

import numpy as np
import pandas as pd

from cleanlab_cs.dataset.manifest import split_role

_SPLIT_ORDER = {"test": 0, "validation": 1}
_WHITER, _SOFTER = 0.02, 0.97  # by hand: more than rounding and recompression can change


def copy_ranks(
    group: np.ndarray, splits: np.ndarray, error: np.ndarray, edits: list[np.ndarray]
) -> np.ndarray:
    """Each file's place in its group, from 0 for the keeper.

    Test before validation before training, then the likeliest label, then the least of `edits`.
    """
    keys = [group, split_order(splits), np.nan_to_num(error, nan=2), *edits]
    order = np.lexsort(keys[::-1])
    ranks = np.empty(len(group), int)
    ranks[order] = pd.Series(order).groupby(group[order]).cumcount()
    return ranks


def split_order(splits: np.ndarray) -> np.ndarray:
    """0 for a test split, 1 for validation, and otherwise 2."""
    order_of = {name: _SPLIT_ORDER.get(split_role(name) or "", 2) for name in set(splits)}
    return np.asarray(pd.Series(splits).map(order_of))


def signs_of_editing(
    group: np.ndarray, losses: np.ndarray, measures: np.ndarray, defects: np.ndarray
) -> list[np.ndarray]:
    """Sort keys, gravest first. `losses` are what comparing the files showed: see `pairs.Loss`."""
    white_share, sharpness = pd.Series(measures["white_share"]), pd.Series(measures["sharpness"])
    brightened = white_share > white_share.groupby(group).transform("min") + _WHITER
    # Saving a file again adds a little noise, which must not count as sharpness.
    softer = sharpness < _SOFTER * sharpness.groupby(group).transform("max")
    return [defects != "", losses, brightened.to_numpy(), softer.to_numpy()]
