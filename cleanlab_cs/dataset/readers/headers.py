"""Tells a table's title, header and data apart. Either of the first two may be absent."""

import os
from collections import Counter
from collections.abc import Iterable

import pandas as pd

from cleanlab_cs.dataset import decoding, tables
from cleanlab_cs.dataset.readers.columns import LABEL_HEADERS, PATH_HEADERS
from cleanlab_cs.dataset.readers.locating import Locator
from cleanlab_cs.dataset.tables import Row, column_key, whole_number

SAMPLE = 50


def under_header(
    file: str, rows: list[Row], asked: Iterable[str], locator: Locator
) -> tuple[pd.DataFrame, int]:
    """The table, and how many rows stood above it. `asked` are columns that flags name."""
    top = rows[:SAMPLE]
    known = {*PATH_HEADERS, *LABEL_HEADERS, *map(column_key, asked)}
    width = Counter(sum(map(bool, row.cells)) for row in top).most_common(1)[0][0]
    first_image = next((i for i, row in enumerate(top) if _names_image(row, locator)), len(top))
    hits = [sum(column_key(cell) in known for cell in row.cells) for row in top[:first_image]]
    # A title such as "Images" is a known word too, but a header has more, or is as wide as a row.
    ranked = [(n, _is_wide(top[i], width), i) for i, n in enumerate(hits) if n]
    ranked = [(n, is_wide, i) for n, is_wide, i in ranked if not _is_numbered(top[i], top)]
    if ranked and (max(ranked)[0] > 1 or max(ranked)[1]):
        start, has_header = max(ranked)[2], True
    else:
        wide = next((i for i, row in enumerate(top) if sum(map(bool, row.cells)) >= width), 0)
        start = min(wide, first_image)
        if width == 1 and first_image == len(top):  # A title above bare ids is as wide as they are.
            start = next((i for i, row in enumerate(top[:5]) if _has_id(row, locator)), start)
        below = {cell for row in rows[start + 1 :] for cell in row.cells if cell}
        has_header = not (
            start == first_image
            or (
                first_image == len(top)
                and any(_is_numbered(rows[start], top, at) for at in (0, -1))
            )
            or any(cell in below for cell in rows[start].cells)
            or _has_id(rows[start], locator)
        )
    if has_header:
        return tables.to_frame(file, rows[start].cells, rows[start + 1 :]), start
    usual = Counter(len(row.cells) for row in top[start:]).most_common(1)[0][0]
    return tables.to_frame(file, [""] * usual, rows[start:]), start


def has_image_name(row: Row) -> bool:
    return any(os.path.splitext(cell)[1].lower() in decoding.SUFFIXES for cell in row.cells)


def _names_image(row: Row, locator: Locator) -> bool:
    return has_image_name(row) or any(map(locator.exact, row.cells))


def _has_id(row: Row, locator: Locator) -> bool:
    return any(cell and locator.matches(cell) for cell in row.cells)


def _is_wide(row: Row, width: int) -> bool:
    """pandas gives its index no header."""
    filled = sum(map(bool, row.cells))
    return filled >= width or (filled == width - 1 and (filled > 1 or not row.cells[0]))


def _is_numbered(row: Row, top: list[Row], at: int = 0) -> bool:
    """Whether that cell is a number, as it is in the last row. A header has a word there."""
    return all(whole_number(each.cells[at]) is not None for each in (row, top[-1]))
