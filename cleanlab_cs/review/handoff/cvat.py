"""CVAT: the labels, the images in a zip, and annotations in "CVAT for images 1.1"."""

import io
import json
import zipfile
from functools import partial
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement

import pandas as pd
from PIL import Image

from cleanlab_cs.cleaning.answers.answer import DROP, OFF_TOPIC
from cleanlab_cs.cleaning.answers.cvat import CHECKED, GIVEN, SUGGESTION, image_name
from cleanlab_cs.dataset.threads import in_threads
from cleanlab_cs.errors import InputError, some
from cleanlab_cs.progress import Observer
from cleanlab_cs.review.handoff.pictures import jpeg_of
from cleanlab_cs.review.handoff.selection import suggestions
from cleanlab_cs.review.handoff.xml_text import require_xml_labels, serialised
from cleanlab_cs.run import Run

_LONGEST_LABEL = 64
_ATTRIBUTES = [
    {"name": name, "mutable": False, "input_type": kind, "default_value": value, "values": [value]}
    for name, kind, value in (
        (GIVEN, "text", ""),
        (SUGGESTION, "text", ""),
        (CHECKED, "checkbox", "false"),
    )
]


def write(run: Run, rows: pd.DataFrame, folder: Path, shown: Path, observer: Observer) -> list[str]:
    """The tag is the given label, so an image that nobody touches changes nothing."""
    require_xml_labels(run.labels)
    if long := [label for label in run.labels if len(label) > _LONGEST_LABEL]:
        raise InputError(
            f"CVAT cuts a label at {_LONGEST_LABEL} characters, and {some(long)} has more. "
            "Shorten it, or use nlclean review."
        )
    labels = [
        {"name": name, "type": "tag", "attributes": _ATTRIBUTES}
        for name in [*run.labels, OFF_TOPIC, DROP]
    ]
    (folder / "labels.json").write_text(json.dumps(labels, indent=1), encoding="utf-8")
    root = _head([*run.labels, OFF_TOPIC, DROP], len(rows))

    with zipfile.ZipFile(folder / "images.zip", "w") as archive:
        pairs = zip(
            rows.itertuples(),
            suggestions(rows),
            in_threads(partial(jpeg_of, run), rows.index),
            strict=True,
        )
        for number, (row, suggestion, data) in enumerate(pairs):
            name = image_name(row.Index, run.files["digest"].iat[row.Index])
            archive.writestr(name, data)
            width, height = map(str, Image.open(io.BytesIO(data)).size)
            image = SubElement(root, "image", id=str(number), name=name, width=width, height=height)
            if not row.given_label:
                continue
            tag = SubElement(image, "tag", label=row.given_label, source="manual")
            values = {GIVEN: row.given_label, SUGGESTION: suggestion, CHECKED: "false"}
            for attribute, value in values.items():
                SubElement(tag, "attribute", name=attribute).text = value
    text = '<?xml version="1.0" encoding="utf-8"?>\n' + serialised(root)
    (folder / "annotations.xml").write_text(text, encoding="utf-8")
    return [
        f"Create a task. Paste {shown / 'labels.json'} under Labels > Raw, "
        f"and upload {shown / 'images.zip'}.",
        f"Under Actions > Upload annotations, choose CVAT 1.1 and {shown / 'annotations.xml'}.",
        f"Change a wrong tag (its '{SUGGESTION}' is ours), or tick '{CHECKED}' on a right one.",
        "Export as 'CVAT for images 1.1', and unpack annotations.xml.",
    ]


def _head(labels: list[str], size: int) -> Element:
    root = Element("annotations")
    SubElement(root, "version").text = "1.1"
    task = SubElement(SubElement(root, "meta"), "task")
    SubElement(task, "size").text = str(size)
    SubElement(task, "mode").text = "annotation"
    declared = SubElement(task, "labels")
    for name in labels:
        label = SubElement(declared, "label")
        SubElement(label, "name").text = name
        SubElement(label, "type").text = "tag"
        attributes = SubElement(label, "attributes")
        for fields in _ATTRIBUTES:
            attribute = SubElement(attributes, "attribute")
            for key, value in (fields | {"values": fields["default_value"]}).items():
                SubElement(attribute, key).text = str(value)
    return root
