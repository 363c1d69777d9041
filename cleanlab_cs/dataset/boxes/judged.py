"""Which boxes and classes an audit can judge."""

import pandas as pd

from cleanlab_cs.dataset.boxes.geometry import CORNERS, by_corner, sides
from cleanlab_cs.dataset.classes import MIN_CLASS_SIZE
from cleanlab_cs.dataset.manifest import Manifest, held_out
from cleanlab_cs.errors import InputError, count

FEWEST_BOXES = 20
_THINNEST = 1 / 400  # of the image's side. Less than that shows nothing, once it is reduced.


def judged_boxes(manifest: Manifest) -> tuple[pd.DataFrame, list[str]]:
    """Lines of `Boxes.edited`, clipped to their images, and the classes that have enough boxes."""
    boxes = manifest.boxes
    assert boxes is not None
    rows, table = manifest.rows, boxes.edited.copy()
    size = boxes.sizes[table["row"]]
    table[CORNERS] = table[CORNERS].to_numpy().clip(0, by_corner(size))
    is_visible = (sides(table[CORNERS].to_numpy()) > _THINNEST * size).all(1)
    is_usable = table["row"].isin(rows.index[rows["status"] == "ok"])
    table = table[is_visible & is_usable & ~table["ignored"] & (table["fault"] != "repeated")]
    sizes = table["label"][
        table["known"] & table["row"].isin(training_rows(manifest))
    ].value_counts()
    if len(table) < FEWEST_BOXES or sizes.max() < MIN_CLASS_SIZE or sizes.empty:
        raise InputError(
            f"{manifest.source} has {count(len(table), 'box', 'boxes')} that can be judged, of "
            f"{len(boxes.table):,}. At least {FEWEST_BOXES} are needed, and {MIN_CLASS_SIZE} of "
            f"one class in the training split. {_cause(boxes.edited, is_usable)}"
        )
    return table, sorted(sizes.index[sizes >= MIN_CLASS_SIZE])


def training_rows(manifest: Manifest) -> pd.Index:
    """Those of the training split, or all if there is none."""
    held = held_out(manifest.rows["split"])
    return manifest.rows.index[~held | held.all()]


def _cause(table: pd.DataFrame, is_usable: pd.Series) -> str:
    if is_usable.mean() < 0.5:
        return "Most images do not fit their boxes, as nlclean check --boxes shows."
    if (table["fault"] == "outside").mean() > 0.5:
        return "Most lie outside their images. YOLO takes shares of the image's size, not pixels."
    if (table[CORNERS].max(axis=1) <= 2).mean() > 0.5:
        return "Most are smaller than a pixel. COCO and VOC take pixels, not shares of the size."
    return "Add more boxes."
