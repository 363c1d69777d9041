"""Makes boxes that are known to be wrong, to compare the given ones with."""

import numpy as np

from cleanlab_cs.dataset.boxes.geometry import (
    best_iou,
    by_corner,
    iou,
    share_inside,
    shifted,
    sides,
)

# A box is loose if its IoU with the right one is in this range. Nearer ones pass for people's.
_LOOSE, _NOISE, _TRIES = (0.25, 0.62), 0.25, 60
_CLEAR = 0.1  # the most IoU that a box on the background has with any object


def loosened(boxes: np.ndarray, limits: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each box with its sides moved at random, within its image's width and height."""
    result, left = boxes.copy(), np.arange(len(boxes))
    for _ in range(_TRIES):
        moved = shifted(boxes[left], rng.normal(0, _NOISE, (len(left), 4)))
        moved = moved.clip(0, by_corner(limits[left]))
        overlap = iou(moved, boxes[left])
        fits = (overlap > _LOOSE[0]) & (overlap < _LOOSE[1])
        result[left[fits]], left = moved[fits], left[~fits]
    return result


def on_background(
    like: np.ndarray,
    boxes: np.ndarray,
    ignored: np.ndarray,
    size: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """Boxes of the sizes of `like`, at random places in one image. Those on an object are lost."""
    corners = rng.random((len(like), 2)) * (size - sides(like))
    placed = np.c_[corners, corners + sides(like)]
    in_a_crowd = share_inside(placed[:, None], ignored).max(1, initial=0) > _CLEAR
    return placed[(best_iou(placed, boxes) < _CLEAR) & ~in_a_crowd]
