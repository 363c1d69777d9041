"""An image's flagged boxes, as a plan reads them. Without `--boxes` an image has none."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from cleanlab_cs.dataset.boxes.box import Box, in_source
from cleanlab_cs.dataset.boxes.geometry import CORNERS

VERDICTS = ("wrong_class", "spurious", "loose", "missing")
ISSUES = {
    "wrong_class": "of the wrong class",
    "spurious": "around nothing",
    "loose": "loose",
    "missing": "missing",
    "repeated": "listed twice",
    "empty": "empty",
    "reversed": "inside out",
    "outside": "outside the image",
    "unknown_class": "of an unknown class",
    "overlaid": "exactly on another",
}
PROPOSED = [f"proposed_{corner}" for corner in CORNERS]


class BoxFlag(NamedTuple):
    issue: str
    probability: float
    suggested: Box | None
    sure: bool  # whether `clean` acts on it


@dataclass(frozen=True, slots=True)
class ImageBoxes:
    flagged: Mapping[str, BoxFlag] = field(default_factory=dict)  # by key
    answered: Mapping[str, Box | None] = field(default_factory=dict)  # in `audit --decisions`
    differ: bool = False  # from those of a copy

    def as_json(self) -> str:
        return json.dumps([self.flagged, self.answered, self.differ])

    @classmethod
    def from_json(cls, text: str) -> "ImageBoxes":
        flagged, answered, differ = json.loads(text)
        flags = {k: BoxFlag(a, b, box_from(box), c) for k, (a, b, box, c) in flagged.items()}
        return cls(flags, {key: box_from(box) for key, box in answered.items()}, differ)


NO_BOXES = ImageBoxes()


def box_from(stored: Any) -> Box | None:
    return Box.at(*stored) if stored else None


def line_of(key: str, box: Box) -> dict[str, Any]:
    """A line as of a run's table, for a box that the audit knew nothing of."""
    places = dict(zip([*CORNERS, *PROPOSED], box.corners * 2, strict=True))
    names = {"key": key, "label": box.label, "predicted_label": box.label, "issue": ""}
    return names | places | {"is_proposal": not in_source(key), "ignored": False}


# Each of these takes a line of a run's table of boxes.
def drawn(line: Mapping[str, Any]) -> Box:
    return Box.at(line["label"], map(line.__getitem__, CORNERS))


def audited(line: Mapping[str, Any]) -> Box | None:
    """The box as the audit was given it. A proposal is none."""
    return None if line["is_proposal"] else drawn(line)


def proposed(line: Mapping[str, Any]) -> Box | None:
    """The box at the place that the audit proposes, if it proposes one."""
    has_one = line[PROPOSED[0]] == line[PROPOSED[0]]  # which NaN is not
    return Box.at(line["label"], map(line.__getitem__, PROPOSED)) if has_one else None


def suggested(line: Mapping[str, Any]) -> Box | None:
    """What accepting the line makes of the box."""
    if line["is_proposal"] or line["issue"] in ("loose", "outside", "reversed"):
        box = proposed(line)
    else:
        box = (
            None if line["issue"] in ("spurious", "repeated", "empty", "overlaid") else drawn(line)
        )
    return box and box._replace(label=line["predicted_label"])
