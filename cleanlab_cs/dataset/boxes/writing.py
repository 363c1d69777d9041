"""Writes a detection dataset back in its own format and layout."""

from pathlib import Path

from cleanlab_cs import atomic
from cleanlab_cs.dataset.boxes import coco, voc, yolo
from cleanlab_cs.dataset.manifest import Manifest
from cleanlab_cs.progress import Observer, tracked

_WRITERS = {"coco": coco.write, "yolo": yolo.write, "voc": voc.write}


def is_one_file(dataset: Manifest) -> bool:
    """Whether all of its annotations fit in one COCO file."""
    return dataset.layout == "coco" and len(dataset.reading.tables) == 1


def documents_of(dataset: Manifest) -> dict[str, bytes]:
    """A cleaned dataset's files of annotations. One that nothing has changed keeps its bytes."""
    boxes = dataset.boxes
    assert boxes is not None
    gone = boxes.images.index.difference(dataset.source_rows)
    documents = dict(boxes.documents) | dict(_WRITERS[boxes.format](boxes, gone))
    owners = boxes.images["document"]
    orphans = set(owners[gone]) - set(owners.drop(gone)) if boxes.format != "coco" else ()
    return {name: content for name, content in documents.items() if name not in orphans}


def write_file(dataset: Manifest, file: Path) -> None:
    assert dataset.boxes is not None
    with atomic.writing(file) as scratch:
        scratch.write_bytes(documents_of(dataset)[dataset.boxes.images["document"].iat[0]])


def write_folder(dataset: Manifest, folder: Path, observer: Observer, link: bool) -> None:
    """Fill a new `folder`, with each file where the source has it."""
    documents, images = documents_of(dataset), dataset.images()
    places = {name: at for at, name in enumerate(images.members)}
    for parent in {(folder / name).parent for name in (*documents, *places)}:
        parent.mkdir(parents=True, exist_ok=True)
    for name, content in documents.items():
        (folder / name).write_bytes(content)
    for name, at in tracked(places.items(), len(places), "Copying", observer):
        (images.link if link else images.copy)(at, folder / name)
