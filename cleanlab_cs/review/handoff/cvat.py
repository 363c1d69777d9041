"""CVAT: the labels, the images in a zip, and annotations in "CVAT for images 1.1"."""

import io
import json
import zipfile
from functools import partial
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, SubElement

import pandas as pd
from PIL import Image

from cleanlab_cs.cleaning.answers.answer import AS_DRAWN, DROP, OFF_TOPIC, PROPOSAL
from cleanlab_cs.cleaning.answers.cvat import CHECKED, GIVEN, SIDES, STAMP, SUGGESTION, image_name
from cleanlab_cs.cleaning.answers.redrawn import handed
from cleanlab_cs.dataset.threads import in_threads
from cleanlab_cs.errors import InputError, some
from cleanlab_cs.progress import Observer
from cleanlab_cs.review.handoff.pictures import jpeg_of
from cleanlab_cs.review.handoff.selection import suggestions
from cleanlab_cs.review.handoff.shapes import box_labels, shapes
from cleanlab_cs.review.handoff.xml_text import require_xml_labels, serialised
from cleanlab_cs.run import Run

_LONGEST_LABEL = 64
Labels = list[tuple[str, str, tuple[str, ...]]]  # each one's name, type and attributes


def write(run: Run, rows: pd.DataFrame, folder: Path, shown: Path, observer: Observer) -> list[str]:
    """The tag is the given label, so an image that nobody touches changes nothing."""
    names = [*run.labels, OFF_TOPIC, DROP]
    labels: Labels = [(name, "tag", (GIVEN, SUGGESTION, CHECKED)) for name in names]
    root, images = _task(run, rows, labels, folder)
    for image, label, suggestion in zip(
        images, rows["given_label"], suggestions(rows), strict=True
    ):
        if label:
            _add(image, "tag", label, {GIVEN: label, SUGGESTION: suggestion, CHECKED: "false"})
    work = f"Change a wrong tag (its '{SUGGESTION}' is ours), or tick '{CHECKED}' on a right one."
    return _finish(root, folder, shown, work)


def write_boxes(
    run: Run, rows: pd.DataFrame, folder: Path, shown: Path, observer: Observer
) -> list[str]:
    """A proposal has a label of its own, so here too an untouched image changes nothing."""
    assert run.known_boxes is not None
    labels: Labels = [(name, "rectangle", (SUGGESTION,)) for name in box_labels(run)]
    labels += [(AS_DRAWN, "tag", (CHECKED, STAMP)), (DROP, "tag", ())]
    root, images = _task(run, rows, labels, folder)
    for image, row in zip(images, rows.index, strict=True):
        sent, size = (
            handed(run.known_boxes, row),
            [float(image.attrib[s]) for s in ("width", "height")],
        )
        for label, corners, remark in shapes(sent):
            place = {side: f"{n:.2f}" for side, n in zip(SIDES, corners * (size * 2), strict=True)}
            _add(image, "box", label, {SUGGESTION: remark}, occluded="0", z_order="0", **place)
        _add(image, "tag", AS_DRAWN, {CHECKED: "false", STAMP: sent.stamp})
    work = (
        f"Move, relabel, delete or draw boxes. A flagged one has our '{SUGGESTION}'. To take a "
        f"{PROPOSAL} box, give it a class, and delete any box that it replaces. To refuse the "
        f"flags that you leave alone, tick '{CHECKED}' on the tag {AS_DRAWN}."
    )
    return _finish(root, folder, shown, work)


def _task(
    run: Run, rows: pd.DataFrame, labels: Labels, folder: Path
) -> tuple[Element, list[Element]]:
    """It writes the labels and the pictures, and returns the XML with an element for each row."""
    names = [name for name, *_ in labels]
    require_xml_labels(names)
    if long := [name for name in names if len(name) > _LONGEST_LABEL]:
        raise InputError(
            f"CVAT cuts a label at {_LONGEST_LABEL} characters, and {some(long)} has more. "
            "Shorten it, or use nlclean review."
        )
    declared = [
        {"name": name, "type": kind, "attributes": list(map(_attribute, attributes))}
        for name, kind, attributes in labels
    ]
    (folder / "labels.json").write_text(json.dumps(declared, indent=1), encoding="utf-8")
    root, images = _head(labels, len(rows)), list[Element]()
    with zipfile.ZipFile(folder / "images.zip", "w") as archive:
        for row, data in zip(
            rows.index, in_threads(partial(jpeg_of, run), rows.index), strict=True
        ):
            name = image_name(row, run.files["digest"].iat[row])
            archive.writestr(name, data)
            width, height = map(str, Image.open(io.BytesIO(data)).size)
            number = str(len(images))
            images.append(
                SubElement(root, "image", id=number, name=name, width=width, height=height)
            )
    return root, images


def _attribute(name: str) -> dict[str, Any]:
    kind, value = ("checkbox", "false") if name == CHECKED else ("text", "")
    return {
        "name": name,
        "mutable": False,
        "input_type": kind,
        "default_value": value,
        "values": [value],
    }


def _add(image: Element, kind: str, label: str, attributes: dict[str, str], **more: str) -> None:
    shape = SubElement(image, kind, {"label": label, "source": "manual", **more})
    for name, value in attributes.items():
        SubElement(shape, "attribute", name=name).text = value


def _finish(root: Element, folder: Path, shown: Path, work: str) -> list[str]:
    text = '<?xml version="1.0" encoding="utf-8"?>\n' + serialised(root)
    (folder / "annotations.xml").write_text(text, encoding="utf-8")
    return [
        f"Create a task. Paste {shown / 'labels.json'} under Labels > Raw, "
        f"and upload {shown / 'images.zip'}.",
        f"Under Actions > Upload annotations, choose CVAT 1.1 and {shown / 'annotations.xml'}.",
        work,
        "Export as 'CVAT for images 1.1', and unpack annotations.xml.",
    ]


def _head(labels: Labels, size: int) -> Element:
    root = Element("annotations")
    SubElement(root, "version").text = "1.1"
    task = SubElement(SubElement(root, "meta"), "task")
    SubElement(task, "size").text = str(size)
    SubElement(task, "mode").text = "annotation"
    declared = SubElement(task, "labels")
    for name, kind, names in labels:
        label = SubElement(declared, "label")
        SubElement(label, "name").text = name
        SubElement(label, "type").text = kind
        attributes = SubElement(label, "attributes")
        for fields in map(_attribute, names):
            attribute = SubElement(attributes, "attribute")
            for key, value in (fields | {"values": fields["default_value"]}).items():
                SubElement(attribute, key).text = str(value)
    return root
