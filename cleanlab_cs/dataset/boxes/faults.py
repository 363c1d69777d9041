"""What is wrong with boxes and their images, as far as it shows with no model."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from cleanlab_cs.dataset.boxes.annotations import Boxes, boxes_in
from cleanlab_cs.dataset.boxes.geometry import CORNERS, by_corner, sides

FAULTS = {
    "repeated": "is listed twice",
    "empty": "has no area",
    "reversed": "has its corners the wrong way round",
    "outside": "lies outside the image, wholly or in part",
    "unknown_class": "has a class that the dataset does not list",
    "overlaid": "lies exactly on another box, with another class or other fields",
}
_SLACK = 1.001  # pixels, which rounding and VOC's counting from 1 account for


def box_faults(table: pd.DataFrame, images: pd.DataFrame) -> np.ndarray:
    """The first of `FAULTS` that each box has, or ""."""
    corners = table[CORNERS].to_numpy()
    size, limits = sides(corners), images[["width", "height"]].to_numpy()[table["row"]]
    cases = [
        table.duplicated(["row", "label", *CORNERS, "rest"]),
        (size == 0).any(1),
        (size < 0).any(1),
        overhangs(corners, limits),
        ~table["known"],
        table.duplicated(["row", *CORNERS]),
    ]
    faults = np.select([np.asarray(case) for case in cases], list(FAULTS), "")
    return np.where(table["ignored"], "", faults)


def image_faults(table: pd.DataFrame, images: pd.DataFrame) -> Iterator[tuple[int, str, str]]:
    """Each image whose boxes may not fit its pixels: its row, the problem, and a sentence."""
    corners, size = table[CORNERS].to_numpy(), images[["width", "height"]].to_numpy()
    fit_upright, fit_stored = (
        ~images.index.isin(table["row"][overhangs(corners, limits[table["row"]])])
        for limits in (size, size[:, ::-1])
    )
    for row, image in images.dropna(subset="width").iterrows():
        actual, stated = (image.width, image.height), (image.stated_width, image.stated_height)
        is_stated = all(side > 0 for side in stated)
        is_sideways = image.orientation > 4 and image.width != image.height
        shown = "{:g} x {:g}".format(*actual)
        if is_sideways and (stated == actual[::-1] or (fit_stored[row] and not fit_upright[row])):
            why = f"its boxes were drawn before its EXIF tag turned it to {shown}"
            yield row, "unrotated", f"{why}; remove the tag, or turn the boxes"
        elif is_stated and stated != actual:
            why = "it is {}, but its annotations say {:g} x {:g}".format(shown, *stated)
            yield row, "wrong_size", f"{why}; restore the image, or scale the boxes"
        elif image.orientation > 1 and not (is_sideways and is_stated):
            why = "an EXIF tag turns it, and nothing shows if its boxes were drawn before that"
            yield row, "rotated", f"{why}; they are taken to be on the upright picture"
        elif 0 in stated:
            yield row, "no_size", f"it is {shown}, but its annotations give a size of 0"


def in_words(boxes: Boxes) -> Iterator[tuple[str, str, str, str]]:
    """Every problem's path, label, name and sentence."""
    faulty = boxes.table[boxes.table["fault"] != ""]
    paths = boxes.images["path"].to_numpy()[faulty["row"]]
    for path, key, fault, box in zip(
        paths, faulty["id"], faulty["fault"], boxes_in(faulty), strict=True
    ):
        yield path, box.label, fault, f"box {key} ({box.label} at {box.place}) {FAULTS[fault]}"
    yield from ((path, "", problem, detail) for path, problem, detail in boxes.problems)


def overhangs(corners: np.ndarray, size: np.ndarray) -> np.ndarray:
    clipped = corners.clip(0, by_corner(size))
    return (abs(clipped - corners) > _SLACK).any(1) | (sides(clipped) <= 0).any(1)
