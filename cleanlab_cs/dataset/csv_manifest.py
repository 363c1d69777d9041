"""A CSV manifest, as spreadsheets, scripts and Kaggle write it."""

import os
from collections import Counter
from pathlib import Path

import pandas as pd

from cleanlab_cs.dataset import decoding, tables
from cleanlab_cs.dataset.locating import Locator
from cleanlab_cs.dataset.manifest import Manifest, split_role
from cleanlab_cs.dataset.tables import Row, column_key
from cleanlab_cs.errors import InputError, count, some
from cleanlab_cs.progress import Observer

_PATH_HEADERS = (
    *("path", "filepath", "imagepath", "imgpath", "file", "filename", "fname", "imagefile"),
    *("imagename", "imgname", "image", "img", "images", "paths", "filepaths", "imageid", "id"),
)
_LABEL_HEADERS = (
    *("label", "labels", "class", "classes", "classname", "classid", "classlabel", "labelname"),
    *("labelid", "category", "categoryid", "categoryname", "target", "y", "tag", "tags"),
    *("species", "breed", "diagnosis", "givenlabel", "predictedlabel"),
)
_SPLIT_HEADERS = ("split", "subset", "set", "dataset", "partition", "usage")
_SAMPLE = 50


def read_csv_manifest(
    file: Path,
    root: Path,
    path_column: str | None,
    label_column: str | None,
    labelled: bool,
    need_files: bool,
    observer: Observer,
) -> Manifest:
    locator = Locator(root)
    asked = [name for name in (path_column, label_column) if name]
    table = _under_header(file, tables.read_rows(file), asked, locator, observer)
    if table.empty:
        raise InputError(f"{file} has a header and no rows. Add one row for each image.")

    path_name = _named(file, table, path_column, "--path-column") or _paths(file, table, locator)
    split_name = _splits(table.drop(columns=path_name), label_column)
    others = table.drop(columns=[name for name in (path_name, split_name) if name])
    label_name = _named(file, others, label_column, "--label-column")
    if labelled and not label_name:
        label_name = _labels(file, others, path_name)

    blank = [""] * len(table)
    labels = table[label_name].tolist() if label_name else blank
    splits = table[split_name].tolist() if split_name else blank
    rows = []
    for line, cell, label, split in zip(table.index, table[path_name], labels, splits, strict=True):
        found = locator.matches(cell) if cell else []
        status = ("ok", "") if label else ("unlabeled", "the label is empty")
        if len(found) > 1:
            status = ("missing", f"{len(found)} files fit: {some(found)}; give the full path")
        elif not found:
            status = ("missing", "no such file" if cell else f"line {line} has no path")
        path = cell if found == [cell] else cell.replace("\\", "/")
        rows.append((path, found[0] if len(found) == 1 else path, label, split, *status))
    if need_files and all(row[4] == "missing" for row in rows):
        raise InputError(
            f"No image in column {path_name!r} of {file} was found. Tried {root / rows[0][0]}: "
            f"{rows[0][5]}. Pass the images' folder as --root, or name another --path-column."
        )
    extra = others.drop(columns=[label_name] if label_name else []).reset_index(drop=True)
    return Manifest.listing(file, root, rows, extra)


def _under_header(
    file: Path, rows: list[Row], asked: list[str], locator: Locator, observer: Observer
) -> pd.DataFrame:
    """Tell the title, the header and the data apart. Any of the first two may be absent."""
    top = rows[:_SAMPLE]
    known = {*_PATH_HEADERS, *_LABEL_HEADERS, *map(column_key, asked)}
    width = Counter(sum(map(bool, row.cells)) for row in top).most_common(1)[0][0]
    first_image = next((i for i, row in enumerate(top) if _names_image(row, locator)), len(top))
    hits = [sum(column_key(cell) in known for cell in row.cells) for row in top[:first_image]]
    # A title such as "Images" is a known word too, but a header has more, or is as wide as a row.
    ranked = [(n, sum(map(bool, top[i].cells)) >= width, i) for i, n in enumerate(hits) if n]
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
        observer.notice(f"{file.name}: skipped {count(start, 'line')} above the table.")
    if has_header:
        return tables.to_frame(file, rows[start].cells, rows[start + 1 :])
    usual = Counter(len(row.cells) for row in top[start:]).most_common(1)[0][0]
    return tables.to_frame(file, [""] * usual, rows[start:])


def _names_image(row: Row, locator: Locator) -> bool:
    return any(
        os.path.splitext(cell)[1].lower() in decoding.SUFFIXES or locator.exact(cell)
        for cell in row.cells
    )


def _named(file: Path, table: pd.DataFrame, name: str | None, flag: str) -> str | None:
    if name is None or name in table:
        return name
    alike = [column for column in table if column_key(column) == column_key(name)]
    if len(alike) != 1:
        raise InputError(f"{flag} {name!r} is not a column to choose in {file}: {some(table, 12)}.")
    return str(alike[0])


def _paths(file: Path, table: pd.DataFrame, locator: Locator) -> str:
    """The column whose cells lead to files; among several, the one named most like a path."""
    rank = {key: position for position, key in enumerate(_PATH_HEADERS)}
    columns = [name for name in table if column_key(name) not in _LABEL_HEADERS] or list(table)
    columns.sort(key=lambda name: rank.get(column_key(name), len(rank)))
    sample = table.iloc[:: max(1, len(table) // _SAMPLE)]
    if column_key(columns[0]) in _PATH_HEADERS[:4]:
        return str(columns[0])
    for find in (locator.exact, locator.matches):
        found = {name: sum(bool(c and find(c)) for c in set(sample[name])) for name in columns}
        best = [name for name in columns if found[name] == max(found.values()) > 0]
        if len(best) > 1 and column_key(best[0]) not in rank:
            raise InputError(
                f"Columns {some(best)} of {file} all name images. Choose one with --path-column."
            )
        if best:
            return str(best[0])
    return str(columns[0])


def _splits(table: pd.DataFrame, label_column: str | None) -> str | None:
    for name in table:
        named = column_key(name) in _SPLIT_HEADERS and name != label_column
        if named and any(map(split_role, table[name].unique())):
            return str(name)
    return None


def _labels(file: Path, others: pd.DataFrame, path_name: str) -> str:
    # The reader numbers a repeated header, which must still count as a candidate.
    named = [name for name in others if column_key(name).rstrip("0123456789") in _LABEL_HEADERS]
    candidates = named or list(others)
    if len(candidates) == 1:
        return str(candidates[0])
    if not candidates:
        raise InputError(
            f"{file} has no label column beside {path_name!r}. Expected at least two columns, "
            "such as path,label, separated by commas, semicolons, tabs or bars."
        )
    raise InputError(
        f"Columns {some(candidates, 12)} of {file} could each be the label. "
        "Choose one with --label-column."
    )
