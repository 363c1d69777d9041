"""Whether two files of one picture have the same boxes."""

from itertools import product

import numpy as np
import pandas as pd

from cleanlab_cs.dataset.boxes.annotations import Boxes
from cleanlab_cs.dataset.boxes.geometry import CORNERS, areas, by_corner, iou, mirrored

_SAME = 0.7  # IoU


def differing(boxes: Boxes, groups: pd.Series) -> pd.Series:
    """For each row of `groups`, whether its group's files differ, even if mirrored or turned."""
    copies = groups[groups.duplicated(keep=False) & groups.notna()]
    table = boxes.edited[boxes.edited["row"].isin(copies.index)]
    size = by_corner(boxes.sizes[table["row"]])
    shares, labels = table[CORNERS].to_numpy() / size, table["label"].to_numpy(object)
    lines = pd.Series(np.arange(len(table)))[areas(shares) > 0].groupby(
        table["row"].to_numpy()[areas(shares) > 0]
    )
    of_row = {row: own.to_numpy() for row, own in lines}

    def agree(first: int, second: int) -> bool:
        ours, theirs = (of_row.get(row, np.zeros(0, int)) for row in (first, second))
        same_class = labels[ours, None] == labels[theirs]
        for turned, *flips in product([False, True], repeat=3):
            other = mirrored(
                shares[theirs][:, [1, 0, 3, 2]] if turned else shares[theirs], np.array(flips), 1
            )
            same = same_class & (iou(shares[ours, None], other) > _SAME)
            if same.any(0).all() and same.any(1).all():
                return True
        return False

    firsts = copies.index.to_series().groupby(copies).transform("first")
    odd = [row for row, first in firsts.items() if row != first and not agree(first, row)]
    return groups.isin(copies[odd])
