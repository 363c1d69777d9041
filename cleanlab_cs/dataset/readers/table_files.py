"""A manifest in any format, as a table of text under its header."""

import json
import os
import re
from collections import Counter
from pathlib import Path
from typing import Any

import pandas as pd

from cleanlab_cs.dataset import decoding, tables
from cleanlab_cs.dataset.manifest import split_role
from cleanlab_cs.dataset.readers.columns import LABEL_HEADERS, PATH_HEADERS
from cleanlab_cs.dataset.readers.locating import Locator
from cleanlab_cs.dataset.storage.places import has_suffix, name_of
from cleanlab_cs.dataset.tables import Row, column_key
from cleanlab_cs.errors import InputError, count, some
from cleanlab_cs.progress import Observer

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")
SUFFIXES = (".csv", ".tsv", ".txt", ".lst", ".json", ".jsonl", ".ndjson", ".parquet", *WORKBOOKS)

_SAMPLE = 50
_AFTER_PATH = re.compile(rf"(.*?(?:{'|'.join(map(re.escape, decoding.SUFFIXES))}))\s+(.+)", re.I)
_MOST_CELLS = 50_000_000


def read_table(
    location: str, asked: list[str], locator: Locator, observer: Observer
) -> pd.DataFrame:
    """`asked` are columns that flags name. Parquet has a reader of its own."""
    file = locator.files.whole(location)
    if has_suffix(location, WORKBOOKS):
        sheets = _sheets(file, location)
        frames = {
            k: _under_header(location, v, asked, locator, observer) for k, v in sheets.items()
        }
        if len(frames) > 1:
            return pd.concat([frame.assign(split=name) for name, frame in frames.items()]).fillna(
                ""
            )
        return next(iter(frames.values()))
    if has_suffix(location, (".json", ".jsonl", ".ndjson")):
        text = tables.read_text(file, "UTF-8", one_line_allowed=True, name=location)
        return _from_json(location, text)
    rows = tables.read_rows(file, location)
    if 2 * sum(len(row.cells) == 1 for row in rows) > len(rows):
        text = tables.read_text(file, "UTF-8", one_line_allowed=True, name=location)
        rows = _cut_at_spaces(text, locator) or rows
    return _under_header(location, rows, asked, locator, observer)


def _sheets(file: Path, location: str) -> dict[str, list[Row]]:
    """The one sheet that holds anything, or several if each is named for a split."""
    from python_calamine import CalamineError, CalamineWorkbook

    sheets = {}
    try:
        with file.open("rb") as stream:
            book = CalamineWorkbook.from_filelike(stream)
        for name in book.sheet_names:
            sheet = book.get_sheet_by_name(name)
            if sheet.height * sheet.width > _MOST_CELLS:
                raise InputError(f"{location} has over {_MOST_CELLS:,} cells. Save it as CSV.")
            cells = ([tables.cell_text(c).strip() for c in row] for row in sheet.to_python())
            if rows := [Row(line, row) for line, row in enumerate(cells, 1) if any(row)]:
                sheets[name] = rows
    except CalamineError as error:
        raise InputError(
            f"{location} is not a workbook that opens: {error}. Save it as CSV."
        ) from error
    if len(sheets) > 1:  # a sheet of notes is no table of images
        named = {k: rows for k, rows in sheets.items() if any(map(_has_image_name, rows[:_SAMPLE]))}
        sheets = named or sheets
    if len(sheets) == 1 or (sheets and all(map(split_role, sheets))):
        return sheets
    problem = f"has the sheets {some(sheets)}" if sheets else "is empty"
    raise InputError(f"{location} {problem}. Give it one sheet of images, or one for each split.")


def _from_json(location: str, text: str) -> pd.DataFrame:
    """One record a line, a list of records, or one object from each path to its label."""
    values, at, decoder = list[Any](), 0, json.JSONDecoder()
    try:
        while start := re.compile(r"\S").search(text, at):
            value, at = decoder.raw_decode(text, start.start())
            values.append(value)
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{location} is not JSON or JSON Lines: {error}. Correct the file at that place."
        ) from error
    if len(values) == 1 and isinstance(values[0], list):
        values = values[0]
    elif len(values) == 1 and isinstance(values[0], dict):
        pairs = [Row(0, [key]) for key in values[0]]
        if pairs and all(map(_has_image_name, pairs)):
            values = [{"path": path, "label": label} for path, label in values[0].items()]
        elif any(isinstance(part, list) and len(part) > 1 for part in values[0].values()):
            values = []
    if not values or not all(isinstance(value, dict) for value in values):
        raise InputError(
            f"{location} does not hold one record for each image. Write lines such as "
            '{"file_name": "1.jpg", "label": "cat"}.'
        )
    return tables.as_text(pd.DataFrame(values, dtype=object))


def _cut_at_spaces(text: str, locator: Locator) -> list[Row] | None:
    """`path label` lines, where either may hold spaces. None if the lines are paths alone."""
    lines = [(n, line.strip()) for n, line in enumerate(re.split(r"\r\n?|\n", text), 1)]
    rows = []
    for number, line in filter(lambda pair: pair[1], lines):
        if found := _AFTER_PATH.fullmatch(line):
            rest = found[2].split()
            all_numbers = all(re.fullmatch(r"[-+.\d]+", word) for word in rest)
            rows.append(Row(number, [found[1].strip('"'), *(rest if all_numbers else [found[2]])]))
        elif _has_image_name(Row(number, [line])):
            rows.append(Row(number, [line] if locator.exact(line) else line.split(None, 1)))
        else:
            rows.append(Row(number, [cell.strip('"') for cell in line.rsplit(None, 1)]))
    return rows if 2 * sum(len(row.cells) > 1 for row in rows) > len(rows) else None


def _under_header(
    file: str, rows: list[Row], asked: list[str], locator: Locator, observer: Observer
) -> pd.DataFrame:
    """Tell the title, the header and the data apart. Any of the first two may be absent."""
    top = rows[:_SAMPLE]
    known = {*PATH_HEADERS, *LABEL_HEADERS, *map(column_key, asked)}
    width = Counter(sum(map(bool, row.cells)) for row in top).most_common(1)[0][0]
    first_image = next((i for i, row in enumerate(top) if _names_image(row, locator)), len(top))
    hits = [sum(column_key(cell) in known for cell in row.cells) for row in top[:first_image]]
    # A title such as "Images" is a known word too, but a header has more, or is as wide as a row.
    least = max(width - 1, min(width, 2))  # pandas gives its index no header
    ranked = [(n, sum(map(bool, top[i].cells)) >= least, i) for i, n in enumerate(hits) if n]
    if ranked and (max(ranked)[0] > 1 or max(ranked)[1]):
        start, has_header = max(ranked)[2], True
    else:
        wide = next((i for i, row in enumerate(top) if sum(map(bool, row.cells)) >= width), 0)
        start = min(wide, first_image)
        below = {cell for row in rows[start + 1 :] for cell in row.cells if cell}
        has_header = start != first_image and not any(
            cell in below or (cell and locator.matches(cell)) for cell in rows[start].cells
        )
    if start:
        observer.notice(f"{name_of(file)}: skipped {count(start, 'line')} above the table.")
    if has_header:
        return tables.to_frame(file, rows[start].cells, rows[start + 1 :])
    usual = Counter(len(row.cells) for row in top[start:]).most_common(1)[0][0]
    return tables.to_frame(file, [""] * usual, rows[start:])


def _names_image(row: Row, locator: Locator) -> bool:
    return _has_image_name(row) or any(map(locator.exact, row.cells))


def _has_image_name(row: Row) -> bool:
    return any(os.path.splitext(cell)[1].lower() in decoding.SUFFIXES for cell in row.cells)
