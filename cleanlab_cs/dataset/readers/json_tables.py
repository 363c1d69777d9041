"""A manifest in JSON or JSON Lines, in any of the shapes in which people keep one."""

import json
import re
from typing import Any

import pandas as pd

from cleanlab_cs.dataset import tables
from cleanlab_cs.dataset.manifest import split_role
from cleanlab_cs.dataset.readers import coco, label_studio
from cleanlab_cs.dataset.readers.columns import PATH_HEADERS, are_paths
from cleanlab_cs.dataset.readers.headers import SAMPLE, has_image_name
from cleanlab_cs.dataset.readers.locating import Locator
from cleanlab_cs.dataset.readers.table import Table
from cleanlab_cs.errors import InputError

SUFFIXES = (".json", ".jsonl", ".ndjson")

_NOT_SPACE = re.compile(r"\S")


def values_in(location: str, text: str) -> list[Any]:
    """The values of JSON Lines, or of a JSON file's list."""
    values, at, decoder = list[Any](), 0, json.JSONDecoder()
    try:
        while start := _NOT_SPACE.search(text, at):
            value, at = decoder.raw_decode(text, start.start())
            values.append(value)
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{location} is not JSON or JSON Lines: {error}. Correct the file at that place."
        ) from error
    return values[0] if len(values) == 1 and isinstance(values[0], list) else values


def read_json(location: str, text: str, label_column: str | None, locator: Locator) -> Table:
    values = values_in(location, text)
    if len(values) == 1 and text.lstrip().startswith("{"):
        if coco.is_coco(values[0]):
            return coco.read_coco(location, values[0], label_column, locator)
        values = _records(values[0])
    if not values or not all(isinstance(value, dict) for value in values):
        raise InputError(
            f"{location} does not hold one record for each image. Write lines such as "
            '{"file_name": "1.jpg", "label": "cat"}.'
        )
    questions = list[str]()
    if label_studio.is_export(values):
        values, questions = label_studio.records_of(location, values)
    cells = tables.as_text(pd.DataFrame(values, dtype=object))
    question = questions[0] if len(questions) == 1 else None
    return Table(location=location, cells=cells, locator=locator, label_column=question)


def _records(whole: dict[str, Any]) -> list[dict[str, Any]]:
    """One object: from paths to labels, from headers to columns, or from classes to their files."""
    if whole and all(has_image_name(tables.Row(0, [key])) for key in whole):
        fields = (each if isinstance(each, dict) else {"label": each} for each in whole.values())
        return [each | {"path": path} for path, each in zip(whole, fields, strict=True)]
    if whole and all(isinstance(part, dict) for part in whole.values()):  # pandas' default
        rows = dict.fromkeys(row for part in whole.values() for row in part)
        return [{header: part.get(row) for header, part in whole.items()} for row in rows]
    if not any(isinstance(part, list) and len(part) > 1 for part in whole.values()):
        return [whole]
    if not all(isinstance(part, list) for part in whole.values()):
        return []
    have_paths = {are_paths(pd.Series(map(str, part[:SAMPLE]))) for part in whole.values() if part}
    if len(have_paths) > 1 or any(tables.column_key(key) in PATH_HEADERS for key in whole):
        is_even = len(set(map(len, whole.values()))) == 1
        cells = zip(*whole.values(), strict=True) if is_even else ()
        return [dict(zip(whole, row, strict=True)) for row in cells]
    column = "split" if all(map(split_role, whole)) else "label"
    records = [{"path": path, column: key} for key, paths in whole.items() for path in paths]
    return records if all(isinstance(record["path"], str) for record in records) else []
