"""Which file of a picture to keep."""

import numpy as np
import pandas as pd

from cleanlab_cs.dataset.manifest import split_role

_SPLIT_ORDER = {"test": 0, "validation": 1}
_FRAMED, _SMALLER, _GREY = 0.1, 0.9, 2  # differences that rounding and recompression cannot make


def copy_ranks(
    group: np.ndarray, splits: np.ndarray, error: np.ndarray, edits: list[np.ndarray]
) -> np.ndarray:
    """Each file's place in its group, from 0 for the keeper.

    Test before validation before training, then the likeliest label, then the least of `edits`.
    """
    order_of = {name: _SPLIT_ORDER.get(split_role(name) or "", 2) for name in set(splits)}
    keys = [group, pd.Series(splits).map(order_of), np.nan_to_num(error, nan=2), *edits]
    order = np.lexsort(keys[::-1])
    ranks = np.empty(len(group), int)
    ranks[order] = pd.Series(order).groupby(group[order]).cumcount()
    return ranks


def signs_of_editing(
    group: np.ndarray, measures: np.ndarray, defects: np.ndarray
) -> list[np.ndarray]:
    """Gravest first. A padded or captioned copy may be the largest, so size comes late."""
    table = pd.DataFrame(measures).assign(area=measures["width"] * measures["height"])
    least, most = (table.groupby(group).transform(how) for how in ("min", "max"))
    signs = [
        defects != "",
        table["frame"] > least["frame"] + _FRAMED,
        (table["chroma"] < _GREY) & (most["chroma"] >= 2 * _GREY),
        table["area"] < _SMALLER * most["area"],
        table["burnt"] > least["burnt"] + 0.02,
        -table["sharpness"],
    ]
    return list(map(np.asarray, signs))
