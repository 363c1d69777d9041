"""Tells which files hold a detection dataset's annotations, and in which format."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from cleanlab_cs.dataset.boxes.annotations import FORMATS
from cleanlab_cs.dataset.storage import archives
from cleanlab_cs.dataset.storage.files import Files
from cleanlab_cs.dataset.storage.places import Place, has_suffix, name_of
from cleanlab_cs.errors import InputError, some

SUFFIXES = {"yolo": (".yaml", ".yml"), "coco": (".json",), "voc": (".xml",)}
_SIGNS = {
    "yolo": [
        rb"(?:^|[\r\n])\W{0,3}(?:names|nc)\s*:",
        rb"(?i)(?:^|[\r\n])\W{0,3}(?:train|val|test)\w*\s*:",
    ],
    "coco": [rb'"images"\s*:\s*\[', rb'"categories"\s*:\s*\['],
    "voc": [rb"<annotation[\s>]"],
}
# A COCO file for a test split, or a background's XML, has no box, but some file must.
_BOXES = {"yolo": b"", "coco": b'"bbox"', "voc": b"<bndbox"}
A_GLANCE = 20  # files of each suffix. A tool may have left a JSON file beside every image.


def documents_among(
    locations: Sequence[Place], files: Files, most: int | None = None
) -> dict[str, list[Place]]:
    """Those of each format that is there, among the `most` that lie highest."""
    found: dict[str, list[Place]] = {}
    for kind, suffixes in SUFFIXES.items():
        own = [each for each in locations if has_suffix(each, suffixes)]
        fitting, has_boxes = [], False
        for each in sorted(own, key=lambda each: Path(each).as_posix().count("/"))[:most]:
            content = _content(each, files)
            if all(re.search(sign, content) for sign in _SIGNS[kind]):
                fitting.append(each)
                has_boxes |= _BOXES[kind] in content
            if has_boxes and kind == "voc":  # Its reader passes over any other XML.
                fitting = own
                break
        found |= {kind: fitting} if has_boxes else {}
    return found


def the_format(source: Place, found: dict[str, list[Place]]) -> tuple[str, list[Place]]:
    if not found:
        raise InputError(
            f"{source} has no boxes that nlclean can read. --boxes takes a COCO .json file, a "
            "YOLO data.yaml that gives train, val and names, or Pascal VOC's .xml files."
        )
    yamls = found.get("yolo", [])
    yamls = [each for each in yamls if name_of(each).lower() == "data.yaml"] or yamls
    if len(found) > 1 or len(yamls) > 1:
        firsts = [*yamls, *(own[0] for kind, own in found.items() if kind != "yolo")]
        raise InputError(
            f"{source} has several sets of annotations: {some(map(name_of, firsts))}. Give as the "
            "source the file that you mean, or VOC's folder of .xml files."
        )
    ((kind, documents),) = found.items()
    return kind, yamls or documents


def hint(source: Place, found: dict[str, list[Place]]) -> str:
    """For a user who has not given the flag."""
    kinds = " and ".join(FORMATS[kind] for kind in found)
    return kinds and f"{source} has boxes in the {kinds} format. To audit those, add --boxes."


def _content(location: Place, files: Files) -> bytes:
    with suppress(OSError, *archives.DAMAGE), files.open(str(location)) as stream:
        return stream.read().replace(b"\0", b"")  # which lets the signs show in UTF-16 too
    return b""
