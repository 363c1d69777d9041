"""What can be asked of a cleaned detection dataset, and what to know before it is written."""

from collections.abc import Iterator
from pathlib import Path

from cleanlab_cs.cleaning.destination import Destination
from cleanlab_cs.dataset.boxes import writing
from cleanlab_cs.dataset.boxes.annotations import FORMATS, Boxes
from cleanlab_cs.dataset.boxes.box import change_of
from cleanlab_cs.dataset.manifest import Manifest
from cleanlab_cs.dataset.storage.places import JSON, has_suffix
from cleanlab_cs.errors import InputError, count, some

_IN_PLACE = "a detection dataset is written back in its own layout"
_REASONS = {
    "--split": f"{_IN_PLACE}, with the splits that it has",
    "--group-column": f"{_IN_PLACE}, with the splits that it has",
    "--convert": f"{_IN_PLACE}, and its annotations name each file",
    "--model": "nlclean trains no detector to export",
}


def refuse_flags(split: object, group_column: object, convert: object, model: object) -> None:
    for flag, value in zip(_REASONS, (split, group_column, convert, model), strict=True):
        if value:
            raise InputError(
                f"{flag} does not go with --boxes, since {_REASONS[flag]}. Leave it out."
            )


def require_writable(dataset: Manifest, destination: Destination) -> None:
    # Anything new in these folders would become a part of the source.
    folders = [dataset.source] if isinstance(dataset.source, Path) else []
    if dataset.layout == "yolo" and isinstance(dataset.root, Path):
        folders += {(dataset.root / file).parent for file in dataset.rows["file"]}
    for folder in (f for f in folders if destination.path.resolve().is_relative_to(f.resolve())):
        raise InputError(
            f"--out {destination.path} is inside the dataset {folder}. Give a place outside it."
        )
    if destination.is_tree or (has_suffix(destination.path, JSON) and writing.is_one_file(dataset)):
        return
    kind = "several files" if dataset.layout == "coco" else f"{FORMATS[dataset.layout]} files"
    raise InputError(
        f"--out {destination.path} cannot hold this dataset, which is written back as "
        + (
            "COCO. Give a .json file, or a folder."
            if writing.is_one_file(dataset)
            else f"{kind}. Give a folder."
        )
    )


def notices(dataset: Manifest, destination: Destination) -> Iterator[str]:
    boxes = dataset.boxes
    assert boxes is not None
    writing.documents_of(dataset)  # for its errors
    if not destination.is_tree:
        yield (
            f"{destination.path.name} names the images as the source does, and they stay in "
            f"{dataset.root}. To audit it from elsewhere, give that as --root."
        )
    elif boxes.not_carried:
        files = f"{count(len(boxes.not_carried), 'file')} ({some(boxes.not_carried, 3)})"
        yield f"Not carried over, since the annotations do not name them: {files}."
    if size := _drawn_beside_outlines(boxes):
        yield (
            f"{count(size, 'box was', 'boxes were')} added or moved where others have outlines or "
            "keypoints. Those were neither made nor moved."
        )


def _drawn_beside_outlines(boxes: Boxes) -> int:
    changes = (change_of(*each) for own in boxes.edits.values() for each in own.items())
    return int(boxes.table["outlined"].any()) * sum(each in ("add", "move") for each in changes)
