"""COCO-style JSON with one class for each image, as iNaturalist and iWildCam have it."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from cleanlab_cs.dataset import tables
from cleanlab_cs.dataset.readers.columns import spelt_like, with_label_headers
from cleanlab_cs.dataset.readers.locating import Locator
from cleanlab_cs.dataset.readers.table import Table, distinct_names
from cleanlab_cs.dataset.tables import cell_text
from cleanlab_cs.errors import InputError, count, some

_LABEL = "category"
PATHS = ("file_name", "filename", "file_path", "path", "coco_url", "url")
_MOST_WITH_SEVERAL = 0.2  # of the images; a camera trap now and then catches two species


def is_coco(value: dict[str, Any]) -> bool:
    images = value.get("images")
    return isinstance(images, list) and bool(images) and all(isinstance(i, dict) for i in images)


def read_coco(location: str, value: dict[str, Any], asked: str | None, locator: Locator) -> Table:
    """`asked` is `--label-column`, which may name a field of the categories, such as `genus`."""
    cells = tables.as_text(pd.DataFrame(value["images"], dtype=object))
    path = next(filter(cells.__contains__, PATHS), None)
    notes = records_in(location, value, "annotations")
    if not notes and "category_id" in cells and value.get("categories"):  # each image has its own
        pairs = zip(
            ids_in(location, value, "images", "image_id"), cells.pop("category_id"), strict=True
        )
        notes = [{"image_id": key, "category_id": number} for key, number in pairs if number]
    has_own = not notes and (with_label_headers(cells) or spelt_like(cells, asked or ""))
    if has_own or not value.keys() & {"annotations", "categories", "info"}:
        return Table(location=location, cells=cells, locator=locator, path_column=path)
    ids = pd.Series(list(ids_in(location, value, "images", "image_id")), cells.index)
    if len(twice := ids[ids.duplicated()]):
        raise InputError(
            f"{location} gives several images the id {some(twice, 1)}. Give each its own."
        )
    fields = {name for each in records_in(location, value, "categories") for name in each}
    field = next(iter(spelt_like(sorted(fields), asked)), None) if asked else None
    names = _class_names(location, value, field)
    classes: dict[str, set[str]] = {}
    for note in notes:
        if "image_id" not in note or "category_id" not in note:
            raise InputError(
                f"An annotation in {location} has only {some(note)}. Give each an image_id and a "
                "category_id."
            )
        if (number := cell_text(note["category_id"])) not in names and names:
            raise InputError(
                f"{location} uses the category_id {number!r}, which its categories lack. Add it."
            )
        classes.setdefault(cell_text(note["image_id"]), set()).add(names.get(number, number))
    several = [key for key in ids if len(classes.get(key, ())) > 1]
    if len(several) > _MOST_WITH_SEVERAL * len(ids):
        raise InputError(
            f"{len(several):,} of the {len(ids):,} images in {location} have several classes, such "
            f"as {some(sorted(classes[several[0]]))}. nlclean needs one class for each image."
        )
    labels = [min(each) if len(each := classes.get(key, {""})) == 1 else "" for key in ids]
    label = field or _LABEL
    cells = cells.rename(columns=tables.names_beside(cells, [label])).assign(**{label: labels})
    notices = []
    if several:
        notices.append(f"Left without a label: {count(len(several), 'image')} of several classes.")
    strays = sorted(classes.keys() - set(ids))
    return Table(
        location=location,
        cells=cells,
        locator=locator,
        path_column=path,
        label_column=label,
        notices=notices,
        left_out={f"image_id {key}": f"annotated in {location}, but not listed" for key in strays},
    )


def _class_names(location: str, value: dict[str, Any], field: str | None) -> dict[str, str]:
    records = records_in(location, value, "categories")
    ids = ids_in(location, value, "categories", "category_id")
    names = {k: cell_text(r.get(field or "name")) for k, r in zip(ids, records, strict=True)}
    return names if field else distinct_names(names)


def records_in(location: str, value: dict[str, Any], key: str) -> list[dict[str, Any]]:
    records = value.get(key) or []
    if not isinstance(records, list) or not all(isinstance(each, dict) for each in records):
        raise InputError(f"{key!r} in {location} is not a list of records, as COCO's is. Mend it.")
    return records


def ids_in(location: str, value: dict[str, Any], key: str, other_name: str) -> Iterator[str]:
    for record in records_in(location, value, key):
        if not (text := cell_text(record.get("id", record.get(other_name)))):
            raise InputError(f"One of the {key} in {location} has no id. Give each an id.")
        yield text
