"""COCO JSON, with one file for the whole dataset or one for each split."""

import json
import math
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from cleanlab_cs.dataset.boxes.annotations import Annotated, Boxes, Listed, Parsed
from cleanlab_cs.dataset.boxes.box import Box
from cleanlab_cs.dataset.boxes.tree import Tree
from cleanlab_cs.dataset.manifest import split_in_name
from cleanlab_cs.dataset.readers.coco import PATHS, ids_in, records_in
from cleanlab_cs.dataset.readers.table import distinct_names
from cleanlab_cs.dataset.storage.places import Place, name_of, parent
from cleanlab_cs.dataset.tables import cell_text
from cleanlab_cs.errors import InputError, count, some

Record = dict[str, Any]
_OUTLINES, _NOT_JUDGED = ("segmentation", "keypoints"), ("iscrowd", "ignore", "difficult")


def parse(location: Place, text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{location} is not JSON: {error}. Correct it at that place.") from error


def read(locations: Sequence[Place], tree: Tree) -> Parsed:
    found = Parsed(format="coco")
    for location in locations:
        text, name = tree.text(location), tree.document_name(location)
        value = parse(location, text)
        if not (isinstance(value, dict) and {"images", "categories"} <= value.keys()):
            raise InputError(
                f"{location} is not a COCO dataset, which has images, annotations and categories. "
                "If it holds a detector's results, give it as --predictions."
            )
        if name in found.documents:
            raise InputError(f"Two files are called {name}. Leave out --root, or rename one.")
        found.documents[name] = text.encode()
        rows = _read_images(location, value, tree, found)
        _read_boxes(location, name, value, rows, found)
    _refuse_rivals(found.images)
    return found


def corners_of(location: Place, record: Record) -> tuple[float, float, float, float]:
    try:
        x, y, width, height = numbers = list(map(float, record["bbox"]))
        if not isinstance(record["bbox"], list) or not all(abs(each) < 1e9 for each in numbers):
            raise ValueError(numbers)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(
            f"{location} has the bbox {some([record['bbox']])} for the image "
            f"{some([record.get('image_id')])}. Give four numbers: x, y, width and height."
        ) from error
    return x, y, x + width, y + height


def stated(value: object) -> float | None:
    """A width or a height, as COCO or VOC states it."""
    try:
        return number if math.isfinite(number := float(str(value))) else None
    except ValueError:
        return None


def _read_images(location: Place, value: Record, tree: Tree, found: Parsed) -> dict[str, int]:
    """It returns the row of each id."""
    records, name = records_in(str(location), value, "images"), tree.document_name(location)
    ids = list(ids_in(str(location), value, "images", "image_id"))
    if twice := [key for key, size in Counter(ids).items() if size > 1]:
        raise InputError(f"{location} gives several images the id {twice[0]!r}. Give each its own.")
    cells = [cell_text(next(filter(None, map(each.get, PATHS)), "")) for each in records]
    if "" in cells:
        raise InputError(
            f"The image {ids[cells.index('')]!r} in {location} has no file_name. Add it."
        )
    split = split_in_name(name_of(location)) or split_in_name(name_of(parent(location)))
    first, files = len(found.images), tree.locate(cells, location, split)
    for at, (record, file) in enumerate(zip(records, files, strict=True)):
        size = stated(record.get("width")), stated(record.get("height"))
        image = file or cells[at], bool(file), split, name, at, "", ids[at]
        found.images.append(Listed(*image, *size))
    return {key: first + at for at, key in enumerate(ids)}


def _read_boxes(
    location: Place, name: str, value: Record, rows: dict[str, int], found: Parsed
) -> None:
    records, classes = records_in(str(location), value, "annotations"), _classes(location, value)
    found.numbers = classes | found.numbers
    for at, record in enumerate(records):
        key, image, number = (cell_text(record.get(f)) for f in ("id", "image_id", "category_id"))
        if image not in rows:
            detail = f"annotation {key} is of the image {image!r}, which the file does not list"
            found.problems.append((name, "no_image", detail))
        elif record.get("bbox"):
            rest = {k: v for k, v in record.items() if k not in ("id", "bbox", "category_id")}
            found.boxes.append(
                Annotated(
                    rows[image],
                    at,
                    key,
                    classes.get(number, f"({number or 'none'})"),
                    *corners_of(location, record),
                    known=number in classes,
                    ignored=any(record.get(flag) in (1, "1") for flag in _NOT_JUDGED),
                    outlined=any(map(record.get, _OUTLINES)),
                    rest=hash(json.dumps(rest, sort_keys=True)),
                )
            )
        else:
            detail = f"annotation {key} has no bbox, and is left as it is"
            found.problems.append((found.images[rows[image]].path, "no_box", detail))
    for key, size in Counter(cell_text(record.get("id")) for record in records).items():
        if size > 1:
            detail = f"{count(size, 'annotation')} have the id {key!r}, and loaders see only one"
            found.problems.append((name, "repeated_id", detail))


def _classes(location: Place, value: Record) -> dict[str, str]:
    """Roboflow lists the project as a category too, at times under a class's name."""
    records = records_in(str(location), value, "categories")
    ids = ids_in(str(location), value, "categories", "category_id")
    names = {
        key: cell_text(each.get("name")) or key for key, each in zip(ids, records, strict=True)
    }
    parents = {cell_text(each.get("supercategory")) for each in records}
    used = {cell_text(each.get("category_id")) for each in value.get("annotations") or ()}
    first = records[0] if records else {}
    if first.get("supercategory") == "none" and cell_text(first.get("name")) in parents:
        project = next(iter(names))
        names = {k: name for k, name in names.items() if k != project or k in used}
    return distinct_names(names)


def _refuse_rivals(images: list[Listed]) -> None:
    """Two files may share a few images, which are leaks, but not be versions of each other."""
    owners, shared = dict[str, str](), Counter[tuple[str, str]]()
    sizes, splits = Counter(each.document for each in images), {e.document: e.split for e in images}
    for image in (each for each in images if each.exists):
        if (first := owners.setdefault(image.path, image.document)) != image.document:
            shared[first, image.document] += 1
    for (first, second), size in shared.items():
        if splits[first] == splits[second] or 2 * size > min(sizes[first], sizes[second]):
            raise InputError(
                f"{some([first, second])} annotate the same images. Give as the source the file "
                "that you mean, or one for each split."
            )


def write(boxes: Boxes, gone: Collection[int]) -> Iterator[tuple[str, bytes]]:
    """The documents that change, without the images of the rows that are `gone`."""
    lost, changes = boxes.images.iloc[list(gone)], list(boxes.changes())
    for name in {*lost["document"], *(change[0] for change in changes)}:
        value, own = json.loads(boxes.documents[name]), lost[lost["document"] == name]
        records = value.get("annotations") or []
        ids = ids_in(name, value, "categories", "category_id")
        by_id = dict(zip(ids, value["categories"], strict=True))
        categories = {label: by_id[key] for key, label in _classes(name, value).items()}
        last = max((each["id"] for each in records if type(each.get("id")) is int), default=0)
        blank: Record = (
            {"segmentation": []} if any("segmentation" in each for each in records) else {}
        )
        for _, row, at, before, box in (change for change in changes if change[0] == name):
            if box is None:
                assert at is not None
                records[at] = None
                continue
            is_new_class = before is None or before.label != box.label
            if not (category := categories.get(box.label, {})) and is_new_class:
                raise InputError(
                    f"{name} lacks the category {box.label!r}. Add it, and audit again."
                )
            if at is None:
                image, last = value["images"][boxes.images["entry"].iat[row]], last + 1
                points = [0] * 3 * len(category.get("keypoints") or ())
                at, key = len(records), image.get("id", image.get("image_id"))
                records.append({"id": last, "image_id": key, **blank, "iscrowd": 0})
                records[at] |= {"keypoints": points, "num_keypoints": 0} if points else {}
            if is_new_class:
                records[at]["category_id"] = category.get("id", category.get("category_id"))
            if before is None or before.corners != box.corners:
                _place(records[at], box)
        entries, keys = set(own["entry"]), set(own["id"])
        value["images"] = [each for at, each in enumerate(value["images"]) if at not in entries]
        if records:
            left = (each for each in records if each is not None)
            value["annotations"] = [e for e in left if cell_text(e.get("image_id")) not in keys]
        yield name, json.dumps(value).encode()


def _place(record: Record, box: Box) -> None:
    x0, y0, x1, y1 = box.corners
    record["bbox"] = [x0, y0, round(x1 - x0, 2), round(y1 - y0, 2)]
    if not record.get("segmentation"):  # or else the area is the outline's
        record["area"] = round((x1 - x0) * (y1 - y0), 2)
