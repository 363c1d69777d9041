"""Tells which files hold a detection dataset's annotations, and in which format."""

import posixpath
import re
from collections.abc import Sequence
from contextlib import suppress

from cleanlab_cs.dataset.boxes.annotations import FORMATS
from cleanlab_cs.dataset.storage import archives
from cleanlab_cs.dataset.storage.files import Files
from cleanlab_cs.dataset.storage.places import Place, has_suffix, name_of
from cleanlab_cs.errors import InputError, some

SUFFIXES = {"yolo": (".yaml", ".yml"), "coco": (".json",), "voc": (".xml",)}
_SIGNS = {
    "yolo": [rb"(?m)^\W{0,3}(?:names|nc)\s*:", rb"(?m)^\W{0,3}(?:train|val|test)\s*:"],
    "coco": [rb'"images"\s*:\s*\[', rb'"categories"\s*:\s*\['],
    "voc": [rb"<annotation[\s>]"],
}
_MOST_LOOKED_AT = 20  # of each suffix. A tool may have left a JSON file beside every image.


def documents_among(locations: Sequence[Place], files: Files) -> dict[str, list[Place]]:
    """Those of each format that is there. A set of XML files is judged by a few of them."""
    found = {}
    for kind, suffixes in SUFFIXES.items():
        own = [each for each in locations if has_suffix(each, suffixes)]
        own.sort(key=lambda each: posixpath.normpath(str(each)).count("/"))
        heads = {each: _content(each, files) for each in own[:_MOST_LOOKED_AT]}
        fitting = [e for e in heads if all(re.search(sign, heads[e]) for sign in _SIGNS[kind])]
        # A COCO file for a test split may have no boxes, but some file must.
        sign = {"coco": b'"bbox"', "voc": b"<bndbox"}.get(kind, b"")
        if any(sign in heads[each] for each in fitting):
            found[kind] = own if kind == "voc" else fitting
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
