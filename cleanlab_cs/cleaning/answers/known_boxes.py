"""The boxes that answers can be about, by row."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from cleanlab_cs.cleaning.image_boxes import PROPOSED, drawn
from cleanlab_cs.dataset.boxes.annotations import Boxes
from cleanlab_cs.dataset.boxes.box import Box, change_of, in_source
from cleanlab_cs.dataset.boxes.faults import overhangs
from cleanlab_cs.dataset.boxes.geometry import iou

Line = dict[str, Any]
_SAME = 0.9  # IoU


class KnownBoxes:
    """`table` is a run's table of boxes, and `sizes` has each row's width and height."""

    @classmethod
    def before_an_audit(cls, boxes: Boxes) -> "KnownBoxes":
        table = boxes.table.assign(is_proposal=False, predicted_label=boxes.table["label"])
        table = table.assign(issue=table["fault"], **dict.fromkeys(PROPOSED, np.nan))
        sizes = boxes.sizes
        return cls(table, sizes, boxes.names, boxes.can_be_drawn)

    def __init__(
        self, table: pd.DataFrame, sizes: np.ndarray, names: Sequence[str], can_be_drawn: bool
    ) -> None:
        self.table, self.sizes, self.names, self.can_be_drawn = table, sizes, names, can_be_drawn

    def lines(self, row: int) -> Mapping[str, Line]:
        """By key."""
        return {
            line["key"]: line for line in self.table.iloc[self._at.get(row, [])].to_dict("records")
        }

    def obstacle(self, row: int, key: str, box: Box | None) -> str:
        """Why a box cannot be made so, or ""."""
        if box is None or change_of(key, box) not in ("add", "move"):
            return ""
        x0, y0, x1, y1 = box.corners
        if not (x0 < x1 and y0 < y1):
            return f"The box {box.place} has no area. Give x0 below x1, and y0 below y1."
        if overhangs(np.array([box.corners]), self.sizes[row]):
            size = "{:g} x {:g}".format(*self.sizes[row])
            return (
                f"The box {box.place} does not fit its image, which is {size}. Give pixels in it."
            )
        if not self.can_be_drawn:
            return (
                "This dataset has outlines, and a mere box can neither be added nor replace one. "
                "Draw the outline in the source."
            )
        return ""

    @cached_property
    def _at(self) -> dict[int, np.ndarray]:
        return dict(self.table.groupby("row").indices)


def fits(lines: Mapping[str, Line], key: str, box: Box | None) -> bool:
    """Whether an answer has something to say of the image with those `lines`."""
    if key in lines or in_source(key):
        return key in lines
    given = (drawn(line) for line in lines.values() if in_source(line["key"]))
    return not box or not any(iou(*np.array([each.corners, box.corners])) > _SAME for each in given)
