"""Reads one file of any format into a `Table`, and finds the folder that its paths start from."""

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pandas as pd

from cleanlab_cs.dataset import tables
from cleanlab_cs.dataset.manifest import split_in_name
from cleanlab_cs.dataset.readers import (
    columns,
    json_tables,
    shards,
    spaced_lists,
    vote_columns,
    workbooks,
)
from cleanlab_cs.dataset.readers.asked import Asked
from cleanlab_cs.dataset.readers.headers import under_header
from cleanlab_cs.dataset.readers.layout import is_named_like_masks
from cleanlab_cs.dataset.readers.locating import Locator
from cleanlab_cs.dataset.readers.table import Table
from cleanlab_cs.dataset.storage.files import Files
from cleanlab_cs.dataset.storage.places import (
    ARCHIVES,
    PARQUET,
    Place,
    as_place,
    has_suffix,
    is_url,
    joined,
    name_of,
    parent,
)
from cleanlab_cs.dataset.tables import Row
from cleanlab_cs.errors import InputError, count

SUFFIXES = (".csv", ".tsv", ".txt", ".lst", *json_tables.SUFFIXES, PARQUET, *workbooks.SUFFIXES)

_OF_LISTS = re.compile(r"annotations?|labels|lists?|meta(?:data)?|splits?|image_?sets", re.I)
_OF_IMAGES = re.compile(r"imag|img|jpe?g|photo", re.I)


class TableReader:
    """Reads the files of one source, which lie under `folder`."""

    def __init__(self, folder: Place, asked: Asked, files: Files) -> None:
        self.folder, self.asked, self.files = folder, asked, files
        self._locators: dict[Place, Locator] = {}

    def read(self, name: str) -> Table:
        """Paths start from `--root`, the file's folder, or above a folder such as `meta`."""
        location = joined(self.folder, name)
        beside = parent(as_place(location))
        if self.asked.root or not self._lies_beside_images(beside):
            return self._read(name, self._locator(self.asked.root or beside))
        table, near = self._read(name, self._locator(parent(beside))), self._locator(beside)
        return replace(table, locator=near) if _names_pictures(table, near) else table

    def _read(self, name: str, locator: Locator) -> Table:
        location = joined(self.folder, name)
        if has_suffix(location, PARQUET):
            from cleanlab_cs.dataset.readers.parquet_tables import read_parquet

            return read_parquet(name, self._locator(self.folder), locator, self.asked.path_column)
        file = self.files.whole(location)
        if has_suffix(location, ARCHIVES):
            return shards.read_shard(name, self._locator(self.folder))
        if has_suffix(location, json_tables.SUFFIXES):
            text = tables.read_text(file, "UTF-8", one_line_allowed=True, name=location)
            return json_tables.read_json(location, text, self.asked.label_column, locator)
        if has_suffix(location, workbooks.SUFFIXES):
            sheets = workbooks.read_sheets(file, location)
        else:
            sheets = {"": tables.read_rows(file, location)}
        asked = [each for each in (self.asked.path_column, self.asked.label_column) if each]
        asked += vote_columns.names_in(self.asked.annotators)
        frames, notices = {}, []
        for sheet, rows in sheets.items():
            if spaced_lists.has_commas_in_paths(rows, locator):
                rows = [Row(line, [",".join(filter(None, cells))]) for line, cells in rows]
            if spaced_lists.is_one_column(rows):
                lines = _lines(rows, None if sheet else file)
                rows = spaced_lists.cut_at_spaces(lines, locator) or rows
            frames[sheet], above = under_header(location, rows, asked, locator)
            if above:
                notices.append(
                    f"{name_of(location)}: skipped {count(above, 'line')} above the table."
                )
        cells = next(iter(frames.values()))
        if len(frames) > 1:
            cells = pd.concat([each.assign(split=k) for k, each in frames.items()]).fillna("")
        return Table(location=location, cells=cells, locator=locator, notices=notices)

    def _locator(self, root: Place) -> Locator:
        mirrors = root == self.asked.root
        return self._locators.setdefault(root, Locator(root, self.files, mirrors))

    def _lies_beside_images(self, folder: Place) -> bool:
        """As `annotations` or `meta` does, beside `images` or `train`."""
        if not _OF_LISTS.fullmatch(name_of(folder)):
            return False
        with suppress(InputError, OSError):  # The folder above may be closed to us.
            if (names := self.files.names(above := parent(folder))) is None:
                on_disk = above.iterdir() if isinstance(above, Path) else ()
                names = (f"{each.name}/" for each in on_disk if each.is_dir())
            beside = {name.partition("/")[0] for name in names if "/" in name} - {name_of(folder)}
            return any(_OF_IMAGES.search(name) or split_in_name(name) for name in beside)
        return False


def _names_pictures(table: Table, locator: Locator) -> bool:
    """Whether the table's images are there. Masks may be, under the same ids."""

    def names_picture(cell: str) -> bool:
        found = locator.matches(cell) if cell and not is_url(cell) else []
        return any(not any(map(is_named_like_masks, file.split("/")[:-1])) for file in found)

    if table.members:
        return False
    sample = columns.sample_of(table.cells)
    return bool(sample.map(locator.exact).any(axis=None)) or any(
        2 * sum(map(names_picture, set(cells))) > len(cells) for _, cells in sample.items()
    )


def _lines(rows: list[Row], text_file: Path | None) -> list[Row]:
    """Each row as one cell. In a text file, a few lines may have been cut at a comma of theirs."""
    text = tables.read_text(text_file, "UTF-8", one_line_allowed=True) if text_file else ""
    raw = dict(enumerate(re.split(r"\r\n?|\n", text), 1)) if text else {}
    lines = []
    for number, cells in rows:
        filled = list(filter(None, cells))
        whole = raw[number].strip() if len(filled) > 1 and raw else " ".join(filled)
        lines.append(Row(number, [whole]))
    return lines
