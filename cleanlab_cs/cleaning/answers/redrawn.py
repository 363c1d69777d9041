"""What a labeling tool is given of an image's boxes, and the answers in what it gives back.

Boxes are matched by where they are, since the tools copy and renumber ids as a person draws.
"""

import hashlib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from cleanlab_cs.cleaning.answers.answer import PROPOSAL, Answer
from cleanlab_cs.cleaning.answers.known_boxes import KnownBoxes, Line
from cleanlab_cs.cleaning.answers.matching import Matcher
from cleanlab_cs.cleaning.image_boxes import drawn, proposed
from cleanlab_cs.dataset.boxes.box import Box, new_key
from cleanlab_cs.dataset.boxes.geometry import areas, best_iou, by_corner, iou
from cleanlab_cs.errors import InputError

_SAME_OBJECT = 0.2  # IoU
_UNMOVED = 1e-3  # of the image's side. Tools round corners, and work on a reduced picture.


class Handed(NamedTuple):
    """Corners are shares of the image's width and height."""

    lines: list[Line]
    boxes: np.ndarray
    proposals: list[Line]  # the flagged lines that propose a box
    proposed: np.ndarray

    @property
    def stamp(self) -> str:
        """It comes back with the boxes, and shows that they were drawn over these."""
        state = sorted(drawn(line) for line in self.lines)
        return "boxes:" + hashlib.blake2b(ascii(state).encode(), digest_size=6).hexdigest()


def handed(known: KnownBoxes, row: int) -> Handed:
    """Crowds, repeats and boxes that cannot be drawn stay behind, and so stay as they are."""
    every, size = list(known.lines(row).values()), by_corner(known.sizes[row])

    def shares(boxes: Sequence[Box | None]) -> np.ndarray:
        return (np.reshape([box.corners for box in boxes if box], (-1, 4)) / size).clip(0, 1)

    lines = [e for e in every if not (e["is_proposal"] or e["ignored"] or e["issue"] == "repeated")]
    boxes = shares(list(map(drawn, lines)))
    lines = [line for line, area in zip(lines, areas(boxes), strict=True) if area]
    proposals = [line for line in every if line["issue"] in ("loose", "missing")]
    return Handed(lines, boxes[areas(boxes) > 0], proposals, shares(list(map(proposed, proposals))))


def answers_in(
    shapes: Sequence[Box], stamp: str, is_checked: bool, asked: Answer, matcher: Matcher
) -> Iterator[Answer]:
    """`shapes` are in shares. `is_checked` says that a flag which was left alone is refused."""
    if not (known := matcher.boxes):
        raise InputError(f"{asked.origin} has boxes, and this dataset was read without --boxes.")
    rows = [asked.row] if asked.row is not None else matcher.rows(asked.path, asked.digest)
    if not rows:
        yield asked.about_box(new_key([0] * 4), None)  # for `Matcher.place` to report
        return
    sent = {row: each for row in rows if (each := handed(known, row)).stamp == stamp}
    if not sent:
        raise InputError(
            f"{asked.origin}: the boxes that were handed off are not those of this dataset. Give "
            "the run that they came from, or put the file into that run's folder."
        )
    for row, each in sent.items():
        changes = _changes(each, shapes, is_checked, by_corner(known.sizes[row]))
        yield from (asked._replace(row=row).about_box(key, box) for key, box in changes)


def _changes(
    sent: Handed, shapes: Sequence[Box], is_checked: bool, size: np.ndarray
) -> Iterator[tuple[str, Box | None]]:
    labels = np.array([each.label for each in shapes], object)
    every = np.reshape([each.corners for each in shapes], (-1, 4)).clip(0, 1)
    labels, boxes = labels[labels != PROPOSAL], every[labels != PROPOSAL]
    is_unmoved = abs(sent.boxes[:, None] - boxes).max(2, initial=0) <= _UNMOVED
    same_class = np.array([line["label"] for line in sent.lines], object)[:, None] == labels
    overlap = iou(sent.boxes[:, None], boxes)
    likeness = np.where(is_unmoved, 4, overlap * (overlap > _SAME_OBJECT)) * (1 + same_class / 8)
    pairs = {a: b for a, b in zip(*linear_sum_assignment(-likeness), strict=True) if likeness[a, b]}
    for at, line in enumerate(sent.lines):
        if (now := pairs.get(at)) is None:
            yield line["key"], None
            continue
        box = Box.at(labels[now], drawn(line).corners if is_unmoved[at, now] else boxes[now] * size)
        if box != drawn(line) or (is_checked and line["issue"]):
            yield line["key"], box

    missing = [at for at, line in enumerate(sent.proposals) if line["is_proposal"]]
    for now in sorted({*range(len(boxes))} - {*pairs.values()}):
        box, overlaps = (
            Box.at(labels[now], boxes[now] * size),
            iou(sent.proposed[missing], boxes[now]),
        )
        if overlaps.max(initial=0) > _SAME_OBJECT:
            line = sent.proposals[at := missing.pop(overlaps.argmax())]
            is_as_proposed = abs(sent.proposed[at] - boxes[now]).max() <= _UNMOVED
            yield line["key"], box._replace(corners=drawn(line).corners) if is_as_proposed else box
        else:
            yield new_key(box.corners), box
    left = best_iou(sent.proposed[missing], every) > 0.9
    for at, is_left in zip(missing, left, strict=True):
        if is_checked or not is_left:
            yield sent.proposals[at]["key"], None
