"""A manifest in JSON or JSON Lines, in any of the shapes in which people keep one."""

import json
import re
from typing import Any

import pandas as pd

from cleanlab_cs.dataset import tables
from cleanlab_cs.dataset.manifest import split_role
from cleanlab_cs.dataset.readers import coco
from cleanlab_cs.dataset.readers.columns import PATH_HEADERS
from cleanlab_cs.dataset.readers.headers import has_image_name
from cleanlab_cs.dataset.readers.locating import Locator
from cleanlab_cs.dataset.readers.table import Table
from cleanlab_cs.errors import InputError

SUFFIXES = (".json", ".jsonl", ".ndjson")

_NOT_SPACE = re.compile(r"\S")


def read_json(location: str, text: str, label_column: str | None, locator: Locator) -> Table:
    values, at, decoder = list[Any](), 0, json.JSONDecoder()
    try:
        while start := _NOT_SPACE.search(text, at):
            value, at = decoder.raw_decode(text, start.start())
            values.append(value)
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{location} is not JSON or JSON Lines: {error}. Correct the file at that place."
        ) from error
    if len(values) == 1 and isinstance(values[0], list):
        values = values[0]
    elif len(values) == 1 and isinstance(values[0], dict):
        if coco.is_coco(values[0]):
            return coco.read_coco(location, values[0], label_column, locator)
        values = _records(values[0])
    if not values or not all(isinstance(value, dict) for value in values):
        raise InputError(
            f"{location} does not hold one record for each image. Write lines such as "
            '{"file_name": "1.jpg", "label": "cat"}.'
        )
    cells = tables.as_text(pd.DataFrame(values, dtype=object))
    return Table(location=location, cells=cells, locator=locator)


def _records(whole: dict[str, Any]) -> list[dict[str, Any]]:
    """One object: from paths to labels, from headers to columns, or from classes to their files."""
    if whole and all(has_image_name(tables.Row(0, [key])) for key in whole):
        return [{"path": path, "label": label} for path, label in whole.items()]
    if not any(isinstance(part, list) and len(part) > 1 for part in whole.values()):
        return [whole]
    if not all(isinstance(part, list) for part in whole.values()):
        return []
    if any(tables.column_key(key) in PATH_HEADERS for key in whole):
        is_even = len(set(map(len, whole.values()))) == 1
        rows = zip(*whole.values(), strict=True) if is_even else ()
        return [dict(zip(whole, row, strict=True)) for row in rows]
    column = "split" if all(map(split_role, whole)) else "label"
    records = [{"path": path, column: key} for key, paths in whole.items() for path in paths]
    return records if all(isinstance(record["path"], str) for record in records) else []
