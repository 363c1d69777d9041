"""Arithmetic on boxes. An array's last axis is x0, y0, x1, y1, and the others broadcast."""

import numpy as np

CORNERS = ["x0", "y0", "x1", "y1"]
_PAIRS = 100_000  # at a time


def sides(boxes: np.ndarray) -> np.ndarray:
    """Width and height."""
    return boxes[..., 2:] - boxes[..., :2]


def centres(boxes: np.ndarray) -> np.ndarray:
    return (boxes[..., :2] + boxes[..., 2:]) / 2


def around(centre: np.ndarray, size: np.ndarray) -> np.ndarray:
    return np.concatenate([centre - size / 2, centre + size / 2], -1)


def by_corner(size: np.ndarray) -> np.ndarray:
    """A width and a height as one number for each corner, to scale or to clip boxes with."""
    return np.concatenate([size, size], -1)


def areas(boxes: np.ndarray) -> np.ndarray:
    return sides(boxes).clip(0).prod(-1)


def iou(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Intersection over union."""
    shared = _intersection(first, second)
    return shared / np.maximum(areas(first) + areas(second) - shared, 1e-12)


def share_inside(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """How much of `first` lies in `second`."""
    return _intersection(first, second) / np.maximum(areas(first), 1e-12)


def best_iou(boxes: np.ndarray, others: np.ndarray) -> np.ndarray:
    """For each of N boxes, the highest with any of M others, or 0."""
    parts = np.array_split(boxes, 1 + len(boxes) * len(others) // _PAIRS)
    return np.concatenate([iou(part[:, None], others).max(1, initial=0) for part in parts])


def offsets(boxes: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """How far each side is from its target, as a share of the box's width or height."""
    return (targets - boxes) / by_corner(sides(boxes))


def shifted(boxes: np.ndarray, by: np.ndarray) -> np.ndarray:
    """The reverse of `offsets`."""
    return boxes + by * by_corner(sides(boxes))


def mirrored(boxes: np.ndarray, flips: np.ndarray, extent: float = 0) -> np.ndarray:
    """`flips` has a mask for x and for y. With no `extent`, it mirrors offsets."""
    return np.where(by_corner(flips), extent - boxes[..., [2, 3, 0, 1]], boxes)


def suppress(boxes: np.ndarray, scores: np.ndarray, above: float) -> np.ndarray:
    """Non-maximum suppression: the positions, best first, that no better box overlaps so much."""
    left, kept = np.argsort(-scores, kind="stable"), []
    while len(left):
        kept.append(left[0])
        left = left[1:][iou(boxes[left[1:]], boxes[left[0]]) <= above]
    return np.array(kept, int)


def _intersection(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    low = np.maximum(first[..., :2], second[..., :2])
    shared = (np.minimum(first[..., 2:], second[..., 2:]) - low).clip(0)
    return shared[..., 0] * shared[..., 1]
