"""The rows of an Excel or OpenDocument workbook."""

from pathlib import Path
from typing import Any

from cleanlab_cs.dataset import tables
from cleanlab_cs.dataset.manifest import split_role
from cleanlab_cs.dataset.readers.headers import SAMPLE, has_image_name
from cleanlab_cs.dataset.tables import Row
from cleanlab_cs.errors import InputError, some

SUFFIXES = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")

_MOST_CELLS = 50_000_000

_Span = tuple[tuple[int, int], tuple[int, int]]  # first and last cell, each as row and column


def read_sheets(file: Path, location: str) -> dict[str, list[Row]]:
    """The one sheet that holds anything, or several if each is named for a split."""
    from python_calamine import CalamineError, CalamineWorkbook

    sheets = {}
    try:
        with file.open("rb") as stream:
            book = CalamineWorkbook.from_filelike(stream)
        for name in book.sheet_names:
            sheet, merged = _sheet(book, name)
            if sheet.height * sheet.width > _MOST_CELLS:
                raise InputError(f"{location} has over {_MOST_CELLS:,} cells. Save it as CSV.")
            if rows := _rows(sheet, merged):
                sheets[name] = rows
    except CalamineError as error:
        raise InputError(
            f"{location} is not a workbook that opens: {error}. Save it as CSV."
        ) from error
    if len(sheets) > 1:  # a sheet of notes is no table of images
        named = {k: rows for k, rows in sheets.items() if any(map(has_image_name, rows[:SAMPLE]))}
        sheets = named or sheets
    if len(sheets) == 1 or (sheets and all(map(split_role, sheets))):
        return sheets
    problem = f"has the sheets {some(sheets)}" if sheets else "is empty"
    raise InputError(f"{location} {problem}. Give it one sheet of images, or one for each split.")


def _sheet(book: Any, name: str) -> tuple[Any, list[_Span]]:
    from python_calamine import MergedCellsNotSupported

    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:  # OpenDocument
        return book.get_sheet_by_name(name, load_merged_cells=False), []
    return sheet, sheet.merged_cell_ranges


def _rows(sheet: Any, merged: list[_Span]) -> list[Row]:
    """A cell that is merged down over several rows gives its value to each of them."""
    cells = [[tables.cell_text(cell).strip() for cell in row] for row in sheet.to_python()]
    top, left = sheet.start or (0, 0)  # where `cells` start
    for (first, column), (last, _) in merged:
        if 0 <= first - top < len(cells) and 0 <= column - left < len(cells[0]):
            for row in filter(any, cells[first - top + 1 : last - top + 1]):
                row[column - left] = cells[first - top][column - left]
    return [Row(line, row) for line, row in enumerate(cells, top + 1) if any(row)]
