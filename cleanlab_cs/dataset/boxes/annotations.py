"""A detection dataset's annotations: a table of its boxes, and the files that they came from."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cleanlab_cs import atomic
from cleanlab_cs.dataset.boxes.box import Box, Edits, in_source
from cleanlab_cs.dataset.boxes.geometry import CORNERS

FORMATS = {"coco": "COCO", "yolo": "YOLO", "voc": "Pascal VOC"}


class Listed(NamedTuple):
    """An image as a format lists it. Names lead from the dataset's root."""

    path: str
    exists: bool
    split: str
    document: str  # the file that has its boxes, or would have them, if that is known
    entry: int = 0  # its position in a COCO file, or its line in a list of images
    listed_in: str = ""  # that list, or the folder above VOC's lists
    id: str = ""
    stated_width: float | None = None
    stated_height: float | None = None


class Annotated(NamedTuple):
    """A box as a format gives it."""

    row: int  # its image's
    at: int  # its position in the document
    id: str
    label: str
    x0: float
    y0: float
    x1: float
    y1: float
    known: bool = True  # whether the dataset's list of classes has its class
    ignored: bool = False  # a crowd, or difficult
    outlined: bool = False  # It has a polygon, a mask or keypoints.
    rest: int = 0  # a hash of its other fields, by which to tell a repeat


@dataclass(kw_only=True)
class Parsed:
    """What a format's reader finds."""

    format: str
    images: list[Listed] = field(default_factory=list)
    boxes: list[Annotated] = field(default_factory=list)
    documents: dict[str, bytes] = field(default_factory=dict)
    numbers: dict[str, str] = field(default_factory=dict)  # the class that each number means
    details: dict[str, Any] = field(default_factory=dict)  # whatever else its writer needs
    problems: list[tuple[str, str, str]] = field(default_factory=list)  # path, problem, detail
    elsewhere: list[str] = field(default_factory=list)  # the dataset's folders, if not in the root


@dataclass(frozen=True, kw_only=True)
class Boxes:
    """The documents are kept whole, so that what nobody changes is written back as it was.

    `table` has the fields of `Annotated`, a `key` and a `fault`. `images` has those of `Listed` and
    the upright `width` and `height`, by row of the manifest. `edits` are what `audit --decisions`
    was told or, for a cleaned dataset, all of its changes.
    """

    format: str
    names: list[str]
    table: pd.DataFrame
    images: pd.DataFrame
    documents: Mapping[str, bytes]
    numbers: Mapping[str, str]
    details: Mapping[str, Any]
    not_carried: Sequence[str] = ()  # the source's other files
    problems: Sequence[tuple[str, str, str]] = ()
    edits: Edits = field(default_factory=dict)

    @property
    def sizes(self) -> np.ndarray:
        """The upright width and height of each image."""
        return self.images[["width", "height"]].to_numpy()

    @property
    def can_be_drawn(self) -> bool:
        """YOLO gives an outline in place of a box, so there a mere box would spoil the file."""
        return not self.details.get("outlines")

    @cached_property
    def edited(self) -> pd.DataFrame:
        """The table with the `edits` made, which leaves those boxes `answered`."""
        table = self.table.assign(answered=False).set_index(["row", "key"], drop=False)
        edits = {(row, key): box for row, own in self.edits.items() for key, box in own.items()}
        if not edits:
            return table.reset_index(drop=True)
        lines = [
            Annotated(row, -1, "", box.label, *box.corners)._asdict()  # type: ignore[arg-type]
            | {"key": key, "fault": "", "answered": True}
            | (table.loc[(row, key), ["id", "ignored"]].to_dict() if in_source(key) else {})
            for (row, key), box in edits.items()
            if box
        ]
        parts = [table[~table.index.isin(edits)], *[pd.DataFrame(lines)] * bool(lines)]
        return pd.concat(parts).sort_values("row", kind="stable", ignore_index=True)

    def changes(self) -> Iterator[tuple[str, int, int | None, Box | None, Box | None]]:
        """Each edit's document, row and position there, and the box before and after it."""
        touched = self.table[self.table["row"].isin(self.edits)]
        places = touched.set_index(["row", "key"])["at"].to_dict()
        for row, own in sorted(self.edits.items()):
            for key, box in own.items():
                if (before := in_source(key)) != box:
                    yield self.images["document"].iat[row], row, places.get((row, key)), before, box

    def save(self, folder: Path) -> dict[str, Any]:
        """It returns the rest of what `load` needs, as JSON."""
        documents = pd.DataFrame(self.documents.items(), columns=["name", "content"])
        tables = {"table": self.table, "images": self.images, "documents": documents}
        tables["others"] = pd.DataFrame({"name": self.not_carried}, dtype=str)
        folder.mkdir(exist_ok=True)
        for name, table in tables.items():
            with atomic.writing(folder / f"{name}.parquet") as scratch:
                table.to_parquet(scratch, index=False)
        return {name: getattr(self, name) for name in ("format", "names", "numbers", "details")}

    @classmethod
    def load(cls, folder: Path, form: Mapping[str, Any]) -> "Boxes":
        names = ("table", "images", "documents", "others")
        table, images, documents, others = (pd.read_parquet(folder / f"{n}.parquet") for n in names)
        contents, not_carried = dict(documents.to_numpy()), others["name"].tolist()
        return cls(table=table, images=images, documents=contents, not_carried=not_carried, **form)


def boxes_in(table: pd.DataFrame) -> list[Box]:
    return list(map(Box.at, table["label"].tolist(), table[CORNERS].to_numpy().tolist()))
