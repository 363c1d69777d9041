"""One box, and the key by which an answer names it in any run of the same dataset.

A key says what the source has, as in `10 20 50 80:fish`. Ids would not do, since YOLO and VOC have
only positions, which shift when a box is removed. A box that the source lacks has no label there.
"""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

_NUMBER = r"-?\d{1,12}(?:\.\d+)?"
_CORNERS = re.compile(" ".join([f"({_NUMBER})"] * 4), re.ASCII)
_KEY = re.compile(rf"{_CORNERS.pattern}(?: \d+/\d+)?:.*", re.ASCII | re.DOTALL)


class Box(NamedTuple):
    label: str
    corners: tuple[float, ...]  # x0, y0, x1, y1, in pixels of the upright picture

    @classmethod
    def at(cls, label: str, corners: Iterable[float]) -> "Box":
        """Rounded as in a key, so that boxes can be compared."""
        return cls(label, tuple(round(float(each), 2) + 0.0 for each in corners))

    @property
    def place(self) -> str:
        return " ".join(f"{each:.2f}".rstrip("0").rstrip(".") for each in self.corners)


# By row and key: what the box is to be, or None if there is to be none.
Edits = Mapping[int, Mapping[str, Box | None]]


def key_of(box: Box, number: int = 1, alike: int = 1) -> str:
    """For one of so many `alike` boxes in an image."""
    return f"{box.place}{f' {number}/{alike}' * (alike > 1)}:{box.label}"


def new_key(corners: Iterable[float]) -> str:
    return key_of(Box.at("", corners))


def is_key(text: object) -> bool:
    return isinstance(text, str) and bool(_KEY.fullmatch(text))


def corners_in(text: str) -> tuple[float, ...]:
    """Those of a key or a `place`. Any other text has none."""
    return tuple(map(float, found.groups())) if (found := _CORNERS.match(text)) else ()


def in_source(key: str) -> Box | None:
    return Box(label, corners_in(key)) if (label := key.partition(":")[2]) else None


def change_of(key: str, box: Box | None) -> str:
    """`add`, `remove`, `move` or `relabel`, or "" if the source has it so. A move may relabel."""
    if (before := in_source(key)) == box:
        return ""
    if before is None or box is None:
        return "add" if box else "remove"
    return "relabel" if before.corners == box.corners else "move"
