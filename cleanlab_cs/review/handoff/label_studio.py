"""Label Studio: tasks that point at the images where they are, and a labeling configuration."""

import json
import os
import re
from pathlib import Path
from typing import Any
from urllib.parse import quote
from xml.etree.ElementTree import Element, SubElement

import numpy as np
import pandas as pd

from cleanlab_cs import shell
from cleanlab_cs.cleaning.answers.answer import AS_DRAWN, DROP, OFF_TOPIC, PROPOSAL
from cleanlab_cs.cleaning.answers.label_studio import (
    BOXES,
    CONTROL,
    KEY_FIELD,
    KEY_PREFIX,
    PATH_FIELD,
    STAMP_FIELD,
)
from cleanlab_cs.cleaning.answers.redrawn import Handed, handed
from cleanlab_cs.dataset.tables import write_for_people
from cleanlab_cs.errors import InputError, some
from cleanlab_cs.progress import Observer
from cleanlab_cs.review.handoff.pictures import provide
from cleanlab_cs.review.handoff.selection import questions, suggestions
from cleanlab_cs.review.handoff.shapes import box_labels, shapes
from cleanlab_cs.review.handoff.xml_text import require_xml_labels, serialised
from cleanlab_cs.run import Run

_LISTED_CLASSES = 20  # more get a search box
_VARIABLE = re.compile(r"^\$|\$[\w\[\].{}]", re.ASCII)
_RESERVED = {"image", "id", CONTROL, "annotations", "predictions", "data", "annotator", "question"}


def storage_folder(run: Run, files: dict[int, Path]) -> Path:
    """The folder to serve. Label Studio wants its document root to lie above it."""
    parents = {file.parent.resolve() for file in files.values()}
    folder = Path(os.path.commonpath(parents))
    if isinstance(run.root, Path) and run.root.is_dir() and folder.is_relative_to(run.root):
        folder = run.root
    if folder == folder.parent:
        raise InputError(
            "The images share no folder but the disk's root, which Label Studio cannot serve. "
            "Gather them under one folder, or hand off to cvat, which packs copies."
        )
    return folder


def configuration(labels: list[str], of_boxes: bool = False) -> str:
    require_xml_labels(labels)
    if variables := [label for label in labels if _VARIABLE.search(label)]:
        raise InputError(
            f"Label Studio reads $ and what follows it as a variable: {some(variables)}. "
            "Rename it, or use nlclean review."
        )
    view = Element("View")
    SubElement(view, "Text", name="question", value="$question")
    width, listed = ("1200px", BOXES) if of_boxes else ("600px", CONTROL)
    SubElement(view, "Image", name="image", value="$image", zoom="true", maxWidth=width)
    if len(labels) > _LISTED_CLASSES:
        SubElement(view, "Filter", name="filter", toName=listed, minlength="1")
    if of_boxes:
        boxes = SubElement(view, "RectangleLabels", name=BOXES, toName="image", canRotate="false")
        for label in labels:
            SubElement(boxes, "Label", value=label)
    choices = SubElement(view, "Choices", name=CONTROL, toName="image", choice="single")
    for label in [AS_DRAWN, DROP] if of_boxes else [*labels, OFF_TOPIC, DROP]:
        SubElement(choices, "Choice", value=label)
    return serialised(view)


def project(
    run: Run, rows: pd.DataFrame, files: dict[int, Path], of_boxes: bool
) -> tuple[str, list[dict[str, Any]]]:
    """Its configuration and its tasks."""
    made = tasks(run, rows, files)
    if not (of_boxes and (known := run.known_boxes)):
        return configuration(run.labels), made
    each = (
        _with_boxes(task, handed(known, row), known.sizes[row])
        for task, row in zip(made, rows.index, strict=True)
    )
    return configuration(box_labels(run), True), list(each)


def _with_boxes(task: dict[str, Any], sent: Handed, size: np.ndarray) -> dict[str, Any]:
    control: dict[str, Any] = {"to_name": "image", "from_name": CONTROL, "type": "choices"}
    results, remarks = [control | {"value": {"choices": [AS_DRAWN]}}], []
    for number, (label, corners, remark) in enumerate(shapes(sent), 1):
        x, y, right, bottom = (100 * corners).tolist()
        value = {"x": x, "y": y, "width": right - x, "height": bottom - y, "rotation": 0}
        results.append(
            control
            | {"id": f"box{number}", "from_name": BOXES, "type": "rectanglelabels"}
            | {"original_width": int(size[0]), "original_height": int(size[1])}
            | {"value": value | {"rectanglelabels": [label]}}
        )
        remarks += [f"Region {number}, {label}: {remark}."] * bool(remark)
    question = " ".join(filter(None, [*remarks, task["data"]["question"]]))
    data = task["data"] | {"question": question, STAMP_FIELD: sent.stamp}
    return {"data": data, "predictions": [{"model_version": "nlclean", "result": results}]}


def tasks(run: Run, rows: pd.DataFrame, files: dict[int, Path]) -> list[dict[str, Any]]:
    """Suggestions are predictions: an imported annotation would come back as a person's answer."""
    document_root = storage_folder(run, files).parent
    made = []
    numbers = rows.fillna({"error_probability": 0, "predicted_probability": 0})
    asked = zip(numbers.itertuples(), questions(run, rows), suggestions(rows), strict=True)
    for row, question, suggestion in asked:
        file = files[row.Index]
        served = (file.parent.resolve() / file.name).relative_to(document_root).as_posix()
        data = {
            "image": f"/data/local-files/?d={quote(served)}",
            KEY_FIELD: KEY_PREFIX + quote(row.path),
            PATH_FIELD: row.path,
            "question": question,
            "given_label": row.given_label,
            "predicted_label": row.predicted_label,
            "error_probability": round(row.error_probability, 4),
        }
        result = {"from_name": CONTROL, "to_name": "image", "type": "choices"}
        prediction = {
            "model_version": "nlclean",
            "score": round(row.predicted_probability, 4),
            "result": [result | {"value": {"choices": [suggestion]}}],
        }
        made.append({"data": data, "predictions": [prediction] * bool(suggestion)})
    return made


def write(run: Run, rows: pd.DataFrame, folder: Path, shown: Path, observer: Observer) -> list[str]:
    made, steps = _write_project(run, rows, folder, shown, False)
    ours = pd.DataFrame([task["data"] for task in made], rows.index)
    report = rows.drop(columns="decision").rename(
        columns=lambda name: (
            f"source_{name}" if name.lower() in _RESERVED or name.startswith("nl_") else name
        )
    )
    table = pd.concat([ours[["image", KEY_FIELD, PATH_FIELD, "question"]], report], axis=1)
    write_for_people(table, folder / "tasks.csv", observer)
    return [
        *steps,
        f"Import {shown / 'tasks.json'}, once; or tasks.csv, which pre-fills nothing.",
        "Label, then export as JSON, JSON-MIN or CSV.",
    ]


def write_boxes(
    run: Run, rows: pd.DataFrame, folder: Path, shown: Path, observer: Observer
) -> list[str]:
    return [
        *_write_project(run, rows, folder, shown, True)[1],
        f"Import {shown / 'tasks.json'}, once.",
        f"Move, relabel, delete or draw boxes, and submit. To take a {PROPOSAL} box, give it a "
        "class, and delete any box that it replaces. Then export as JSON, JSON-MIN or CSV.",
    ]


def _write_project(
    run: Run, rows: pd.DataFrame, folder: Path, shown: Path, of_boxes: bool
) -> tuple[list[dict[str, Any]], list[str]]:
    """It returns the tasks, and the steps before their import."""
    files = provide(run, rows, folder, shown)
    text, made = project(run, rows, files, of_boxes)
    (folder / "config.xml").write_text(text, encoding="utf-8")
    (folder / "tasks.json").write_text(json.dumps(made, indent=1), encoding="utf-8")
    storage = storage_folder(run, files)
    start = shell.line(
        ["label-studio", "start", "--internal-host", "127.0.0.1"],
        LABEL_STUDIO_LOCAL_FILES_SERVING_ENABLED="true",
        LABEL_STUDIO_LOCAL_FILES_DOCUMENT_ROOT=str(storage.parent),
    )
    return made, [
        f"Start Label Studio so that it may serve the images:\n   {start}",
        f"Create a project. Under Labeling Setup > Custom template, paste {shown / 'config.xml'}.",
        f"Under Settings > Cloud Storage, add a Local files source at {storage}. Do not sync it.",
    ]
