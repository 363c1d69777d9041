"""Reads Label Studio's three kinds of export. Predictions, drafts and skips are not answers."""

import json
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pandas as pd

from cleanlab_cs.cleaning.answers import redrawn
from cleanlab_cs.cleaning.answers.answer import AS_DRAWN, CHOICES, Answer, chosen
from cleanlab_cs.cleaning.answers.matching import Matcher
from cleanlab_cs.dataset.boxes.box import Box
from cleanlab_cs.dataset.tables import column_key
from cleanlab_cs.errors import InputError, some

# Percent-encoded after a prefix: a CSV import would turn the path 007 into 7, and NA into nothing.
KEY_FIELD, KEY_PREFIX = "nl_key", "file:"
PATH_FIELD, CONTROL = "nl_path", "choice"
STAMP_FIELD, BOXES = "nl_boxes", "boxes"


def from_json(file: Path, text: str, matcher: Matcher) -> list[Answer]:
    """The answers in a JSON or a JSON-MIN export."""
    try:
        tasks = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{file} is not valid JSON ({error}). Export it again.") from error
    try:
        return [
            answer
            for task in ([tasks] if isinstance(tasks, dict) else tasks)
            for answer in (_full if "data" in task else _flat)(file, task, matcher)
        ]
    except (KeyError, TypeError, AttributeError) as error:
        raise InputError(
            f"{file} is not a Label Studio export of tasks from nlclean handoff (each has "
            f"{PATH_FIELD}). Export that project as JSON, JSON-MIN or CSV."
        ) from error


def from_table(file: Path, table: pd.DataFrame, matcher: Matcher) -> list[Answer]:
    """The answers in a CSV export, which has no column for the choice until somebody answers."""
    ours = {column_key(name): name for name in (KEY_FIELD, PATH_FIELD, STAMP_FIELD)}
    keys = [column_key(name) for name in table.columns]
    rows = table.set_axis([ours.get(key, key) for key in keys], axis=1).to_dict("records")
    return [
        a._replace(retyped=True)
        for row in rows
        for a in _flat(file, {PATH_FIELD: ""} | row, matcher)
    ]


def _full(file: Path, task: dict[str, Any], matcher: Matcher) -> list[Answer]:
    answers, path = [], _path(task["data"])
    for annotation in (a for a in task.get("annotations") or [] if not a.get("was_cancelled")):
        results = annotation.get("result") or []
        choices = [
            choice
            for result in results
            if result.get("from_name", CONTROL) == CONTROL
            for choice in result["value"].get("choices", [])
        ]
        regions = [result["value"] for result in results if result.get("from_name") == BOXES]
        origin = _origin(file, task, annotation.get("completed_by"))
        answers += _answers(path, task["data"], choices, regions, origin, matcher)
    return answers


def _flat(file: Path, row: dict[str, Any], matcher: Matcher) -> list[Answer]:
    choice, regions = row.get(CONTROL), row.get(STAMP_FIELD) and row.get(BOXES)
    if isinstance(choice, str) and choice.startswith('{"choices"'):
        choice = _parsed(file, choice)
    choices = choice["choices"] if isinstance(choice, dict) else [choice]
    regions = _parsed(file, regions) if regions and isinstance(regions, str) else regions
    return _answers(
        _path(row), row, choices, regions or [], _origin(file, row, row.get("annotator")), matcher
    )


def _parsed(file: Path, cell: str) -> Any:
    try:
        return json.loads(cell)
    except ValueError as error:
        raise InputError(f"{file}: {some([cell])} is cut short. Export again.") from error


def _answers(
    path: str,
    data: dict[str, Any],
    choices: list[Any],
    regions: list[Any],
    origin: str,
    matcher: Matcher,
) -> list[Answer]:
    was = data.get("given_label", data.get("givenlabel"))
    others = [str(choice) for choice in choices if choice not in (None, "", AS_DRAWN)]
    answers = [chosen(path, choice, origin, was=was) for choice in others]
    if AS_DRAWN in choices:
        shapes, asked = [_shape(each, origin) for each in regions], Answer(path, "box", origin)
        answers += redrawn.answers_in(shapes, data[STAMP_FIELD], True, asked, matcher)
    elif regions and CHOICES.keys().isdisjoint(others):
        raise InputError(
            f"{origin} has boxes, but not the choice {AS_DRAWN!r}, so those of the dataset may "
            "never have been loaded. If they all show, tick it, and export again."
        )
    return answers


def _shape(region: dict[str, Any], origin: str) -> Box:
    try:
        x, y, width, height = (float(region[key]) / 100 for key in ("x", "y", "width", "height"))
        (label,) = region["rectanglelabels"]
        if float(region.get("rotation") or 0) % 360:
            raise ValueError("not upright")
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"{origin} has a region that is not an upright rectangle with one class. Correct it."
        ) from error
    return Box(str(label), (x, y, x + width, y + height))


def _path(data: dict[str, Any]) -> str:
    key = data.get(KEY_FIELD)
    return unquote(key.removeprefix(KEY_PREFIX)) if key else str(data[PATH_FIELD])


def _origin(file: Path, task: dict[str, Any], user: object) -> str:
    user = user.get("email") or user.get("id") if isinstance(user, dict) else user
    return f"{file.name}, Label Studio task {task.get('id', '?')}, user {user}"
