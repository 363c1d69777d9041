"""Joins tables that describe one list of images by its ids, as CUB-200's do."""

import os
from dataclasses import replace

import pandas as pd

from cleanlab_cs.dataset.manifest import split_role, words_of
from cleanlab_cs.dataset.readers import columns
from cleanlab_cs.dataset.readers.table import Table, distinct_names
from cleanlab_cs.dataset.tables import names_beside, whole_number
from cleanlab_cs.errors import InputError, some

LABEL_WORDS = {"label", "labels", "class", "classes", "category", "categories"}


def join_by_id(tables: list[Table]) -> tuple[list[Table], list[Table]]:
    """The lists of images, with the other tables' columns added; and the tables that fit none."""
    if len(tables) < 2 or any(table.members for table in tables):
        return tables, []
    lists = {at: table for at, table in enumerate(tables) if _has_paths(table)}
    others = {at: table for at, table in enumerate(tables) if at not in lists}
    for at, side in list(others.items()):
        joined = {k: both for k, table in lists.items() if (both := _joined(table, side))}
        if joined:
            lists |= joined
            del others[at]
    lists |= {at: t for at, t in others.items() if _roles(t) or _image_columns(t)}
    if not lists:  # Each will be told that its images are not found.
        return tables, []
    return [lists[at] for at in sorted(lists)], [t for at, t in others.items() if at not in lists]


def class_names(table: Table, labels: pd.Series) -> dict[str, str] | None:
    """Each label's name, if the table has lines such as `17 Cardinal` for all of them."""
    given = {label: _key(label) for label in labels.unique() if label}
    if len(table.cells.columns) != 2 or not given:
        return None
    for key, name in (table.cells.columns, table.cells.columns[::-1]):
        keys = table.cells[key].map(_key)
        if keys.is_unique and set(given.values()) <= set(keys):
            names = distinct_names(dict(zip(keys, table.cells[name], strict=True)))
            # Numbers for classes that have names already would be a step back.
            is_numbered = all(whole_number(each) is not None for each in names.values())
            return {label: label if is_numbered else names[key] for label, key in given.items()}
    return None


def _joined(table: Table, side: Table) -> Table | None:
    if len(_roles(side)) == 1 and _roles(side) != _roles(table):
        return None  # `test.csv` says nothing of `train.csv`, though both number their rows.
    ids = {name: table.cells[name].map(_key) for name in table.cells if table.cells[name].is_unique}
    for key in side.cells if len(side.cells.columns) > 1 else ():
        keys = side.cells[key].map(_key)
        own = next((name for name in ids if ids[name].isin(keys).mean() > 0.5), None)
        if own is None or set(_image_columns(side)) - {key}:
            continue
        values = side.cells.assign(**{key: keys}).drop_duplicates().set_index(key)
        if len(twice := values.index[values.index.duplicated()]):
            raise InputError(
                f"{side.location} has rows that differ for the id {some(twice, 1)}. Keep one row "
                "for each image."
            )
        cells = table.cells.rename(columns={own: "id"} if columns.is_unnamed(own) else {})
        values = values.rename(columns=_headers(side, values))
        values = values.rename(columns=names_beside(values, cells))
        added = values.reindex(ids[own]).fillna("").set_axis(cells.index)
        said = f"{side.name} is joined to {table.name} by their ids."
        return replace(
            table, cells=pd.concat([cells, added], axis=1), notices=[*table.notices, said]
        )
    return None


def _headers(side: Table, values: pd.DataFrame) -> dict[str, str]:
    """A column with no header is called after its file."""
    stem = os.path.splitext(side.name)[0]
    words = {word.lower() for word in words_of(stem)}
    if len(values.columns) > 1:
        return {name: f"{stem} {name}" for name in values if columns.is_unnamed(name)}
    is_binary = values.iloc[:, 0].map(_key).isin(["0", "1"]).all()
    if _roles(side) == {"train", "test"} and is_binary:  # as in CUB-200 and NABirds
        stem = "is_train"
    elif words & LABEL_WORDS:
        stem = "label"
    elif words & {"split", "splits", "partition"}:
        stem = "split"
    return {name: stem for name in values if columns.is_unnamed(name)}


def _roles(table: Table) -> set[str]:
    return set(filter(None, map(split_role, words_of(table.name))))


def _has_paths(table: Table) -> bool:
    return any(columns.are_paths(cells) for _, cells in columns.sample_of(table.cells).items())


def _image_columns(table: Table) -> list[str]:
    """The columns of ids that name files. Row numbers and classes can do so by chance."""
    sample = columns.sample_of(table.cells)
    return [
        name
        for name in sample
        if not columns.are_row_numbers(table.cells[name])
        and 2 * sum(bool(c and table.locator.matches(c)) for c in set(sample[name])) > len(sample)
    ]


def _key(cell: str) -> str:
    """A spreadsheet may have respelt a number."""
    return cell if (number := whole_number(cell)) is None else str(number)
