"""Reads Label Studio's three kinds of export. Predictions, drafts and skips are not answers."""

import json
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pandas as pd

from cleanlab_cs.cleaning.answers.answer import Answer, chosen
from cleanlab_cs.dataset.tables import column_key
from cleanlab_cs.errors import InputError

# Percent-encoded after a prefix: a CSV import would turn the path 007 into 7, and NA into nothing.
KEY_FIELD, KEY_PREFIX = "nl_key", "file:"
PATH_FIELD, CONTROL = "nl_path", "choice"


def from_json(file: Path, text: str) -> list[Answer]:
    """The answers in a JSON or a JSON-MIN export."""
    try:
        tasks = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{file} is not valid JSON ({error}). Export it again.") from error
    try:
        return [
            answer
            for task in ([tasks] if isinstance(tasks, dict) else tasks)
            for answer in (_full(file, task) if "data" in task else _flat(file, task))
        ]
    except (KeyError, TypeError, AttributeError) as error:
        raise InputError(
            f"{file} is not a Label Studio export of tasks from nlclean handoff (each has "
            f"{PATH_FIELD}). Export that project as JSON, JSON-MIN or CSV."
        ) from error


def from_table(file: Path, table: pd.DataFrame) -> list[Answer]:
    """The answers in a CSV export, which has no column for the choice until somebody answers."""
    ours = {column_key(name): name for name in (KEY_FIELD, PATH_FIELD)}
    keys = [column_key(name) for name in table.columns]
    rows = table.set_axis([ours.get(key, key) for key in keys], axis=1).to_dict("records")
    return [a._replace(retyped=True) for row in rows for a in _flat(file, {PATH_FIELD: ""} | row)]


def _full(file: Path, task: dict[str, Any]) -> list[Answer]:
    path, was = _path(task["data"]), task["data"].get("given_label")
    return [
        chosen(path, str(choice), _origin(file, task, annotation.get("completed_by")), was=was)
        for annotation in task.get("annotations") or []
        if not annotation.get("was_cancelled")
        for result in annotation.get("result") or []
        if result.get("from_name", CONTROL) == CONTROL
        for choice in result["value"].get("choices", [])
    ]


def _flat(file: Path, row: dict[str, Any]) -> list[Answer]:
    path, choice = _path(row), row.get(CONTROL)
    if isinstance(choice, str) and choice.startswith('{"choices"'):
        try:
            choice = json.loads(choice)
        except ValueError as error:
            raise InputError(
                f"{file}: the choice {choice!r} is cut short. Export again."
            ) from error
    choices = choice["choices"] if isinstance(choice, dict) else [choice]
    origin = _origin(file, row, row.get("annotator"))
    was = row.get("given_label", row.get("givenlabel"))
    return [chosen(path, str(one), origin, was=was) for one in choices if one not in (None, "")]


def _path(data: dict[str, Any]) -> str:
    key = data.get(KEY_FIELD)
    return unquote(key.removeprefix(KEY_PREFIX)) if key else str(data[PATH_FIELD])


def _origin(file: Path, task: dict[str, Any], user: object) -> str:
    user = user.get("email") or user.get("id") if isinstance(user, dict) else user
    return f"{file.name}, Label Studio task {task.get('id', '?')}, user {user}"
