"""Two aligned pictures: the pixels that they share, and how much each shows beyond those."""

from typing import NamedTuple

import cv2
import numpy as np

from cleanlab_cs.verdicts.copies.pairs import geometry
from cleanlab_cs.verdicts.copies.pairs.sketch import Sketch, has_colour


class Extent(NamedTuple):
    """Of one picture of a pair."""

    shared: np.ndarray  # the mask, in its sketch, of what the other picture shows too
    alone: float  # the share of its subject that the other lacks
    framed: bool  # it has a margin where the other ends, or where the other has more to show
    on_backdrop: bool  # both have the same plain ground


def extents(first: Sketch, second: Sketch, transform: np.ndarray) -> tuple[Extent, Extent]:
    back = np.linalg.inv(transform)
    shown = _shown(first, second, back), _shown(second, first, transform)
    return (
        _extent(first, second, shown[0], shown[1], back),
        _extent(second, first, shown[1], shown[0], transform),
    )


def _shown(own: Sketch, other: Sketch, to_own: np.ndarray) -> np.ndarray:
    """All of `own`, but for a margin that covers what `other` shows, as a caption's bar does."""
    everything = np.ones(own.grey.shape, bool)
    if own.margin_colour is None:
        return everything
    if other.is_cut_out and has_colour(other.colours, own.margin_colour).mean() > 0.2:
        return everything
    moved, inside = geometry.warped(other.colours, to_own, own.grey.shape)
    margin = inside & ~own.body
    is_cover = margin.any() and has_colour(moved, own.margin_colour)[margin].mean() < 0.3
    return own.body if is_cover else everything


def _extent(
    own: Sketch, other: Sketch, shown: np.ndarray, other_shown: np.ndarray, to_own: np.ndarray
) -> Extent:
    moved, inside = geometry.warped(255 * other_shown.astype(np.uint8), to_own, own.grey.shape)
    shared = shown & inside & (moved > 127)
    near = cv2.dilate(shared.astype(np.uint8), np.ones((3, 3))) > 0
    subject, margin = own.subject & shown, ~own.body
    on_backdrop = (margin & shared & ~own.subject).mean() > 0.1
    return Extent(
        shared=shared,
        alone=float((subject & ~near).sum() / max(subject.sum(), 1)),
        framed=bool((margin & ~near).mean() > 0.01 and not on_backdrop),
        on_backdrop=bool(on_backdrop),
    )
