"""Joins tables that describe one list of images by its ids, as CUB-200's do."""

import os
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import pandas as pd

from cleanlab_cs.dataset.manifest import split_role, words_of
from cleanlab_cs.dataset.readers import class_lists, columns
from cleanlab_cs.dataset.readers.table import Table
from cleanlab_cs.dataset.tables import column_key, id_key, names_beside
from cleanlab_cs.errors import InputError, count, some
from cleanlab_cs.progress import QUIET

LABEL_WORDS = {"label", "labels", "class", "classes", "category", "categories"}

_AS_GOOD = 0.9  # of the most rows that any pair of columns joins


class _Link(NamedTuple):
    """A column of a list and one of another table, with their cells as `id_key` spells them."""

    ids: pd.Series
    keys: pd.Series


def join_by_id(tables: list[Table]) -> tuple[list[Table], list[Table]]:
    """The lists of images, with the other tables' columns added; and the tables that fit none."""
    if len(tables) < 2 or any(table.members for table in tables):
        return tables, []
    lists = {at: table for at, table in enumerate(tables) if _is_list(table, tables)}
    others = {at: table for at, table in enumerate(tables) if at not in lists}
    for at, side in list(others.items()):
        if links := _links(lists, side):
            strays = set(next(iter(links.values())).keys).difference(
                *(k.ids for k in links.values())
            )
            lists |= {k: _joined(lists[k], side, link, strays) for k, link in links.items()}
            del others[at]
    lists |= {at: t for at, t in others.items() if _roles(t) or _image_columns(t)}
    if not lists:  # Each will be told that its images are not found.
        return tables, []
    return [lists[at] for at in sorted(lists)], [t for at, t in others.items() if at not in lists]


def adds_to_another(table: Table, tables: list[Table]) -> bool:
    """Whether another table has these images' labels, so that no column here is one."""
    labelled = [each for each in tables if columns.with_label_headers(each.cells)]
    if not labelled or table.members or table.label_column:
        return False
    if columns.with_label_headers(table.cells) or all(map(columns.is_unnamed, table.cells)):
        return False
    theirs = {c for each in labelled for name in _naming_columns(each) for c in each.cells[name]}
    return any(table.cells[name].isin(theirs).mean() > 0.5 for name in _naming_columns(table))


def _is_list(table: Table, tables: list[Table]) -> bool:
    if class_lists.has_a_row_a_class(table) and not (_roles(table) or _image_columns(table)):
        others = [each for each in tables if each is not table]
        if class_lists.names_classes_of(table, others):  # A class's name may have a slash.
            return False
    is_split = _roles(table) or columns.split_column(table.cells, QUIET)
    return bool(_path_columns(table)) and bool(is_split or not adds_to_another(table, tables))


def _links(lists: dict[int, Table], side: Table) -> dict[int, _Link]:
    """How `side` is joined to each of the lists that it describes."""
    if class_lists.names_classes_of(side, list(lists.values())):
        return {}
    links = {at: link for at, table in lists.items() if (link := _link(table, side))}
    if len(links) < 2:
        return links
    files = pd.concat(
        pd.DataFrame({"id": link.ids, "file": lists[at].cells[_path_columns(lists[at])[0]]})
        for at, link in links.items()
    )
    if files.drop_duplicates()["id"].is_unique:
        return links
    whole = {at: link for at, link in links.items() if set(link.ids) == set(link.keys)}
    if len(whole) != 1:
        raise InputError(
            f"{some([lists[at].name for at in links])} use the same ids for different images, so "
            f"{side.location} could describe either. Give it with its own list alone."
        )
    return whole


def _link(table: Table, side: Table) -> _Link | None:
    if len(side.cells.columns) < 2 or (len(_roles(side)) == 1 and _roles(side) != _roles(table)):
        return None  # `test.csv` says nothing of `train.csv`, though both number their rows.
    ours, theirs = (
        [each[name].map(id_key) for name in each if not columns.is_label_header(name)]
        for each in (table.cells, side.cells)
    )
    fits = []
    for ids, keys in product([each for each in ours if each.is_unique], theirs):
        if (share := ids.isin(keys).mean()) > 0.5 and not _are_out_of_step(table, side, ids, keys):
            fits.append((_likelihood(table, side, link := _Link(ids, keys)), share, link))
    if not fits or set(_image_columns(side)) - {link.keys.name for *_, link in fits}:
        return None
    rank, most, best = max(fits, key=lambda fit: fit[:2])
    for _, _, link in (fit for fit in fits if fit[0] == rank and fit[1] >= _AS_GOOD * most):
        if not (link.ids.equals(best.ids) and link.keys.equals(best.keys)):
            raise InputError(
                f"{side.location} could be joined to {table.name} by {_said(best)}, or by "
                f"{_said(link)}. Call the right column image_id in both."
            )
    return best


def _are_out_of_step(table: Table, side: Table, ids: pd.Series, keys: pd.Series) -> bool:
    """Numbers that start at 0 would fit those that start at 1, but for one row."""
    differing = set(ids) ^ set(keys)
    is_one_index = _is_index(table, ids) != _is_index(side, keys)
    return differing == {"0", str(len(ids))} or bool(differing and is_one_index)


def _likelihood(table: Table, side: Table, link: _Link) -> tuple[bool, ...]:
    """Any table may number its own rows, with no header or as `id`."""
    own, key = (str(each.name) for each in link)
    is_shared = column_key(own) == column_key(key) != "id" and not columns.is_unnamed(key)
    return (
        not (_is_index(table, link.ids) or _is_index(side, link.keys)),
        is_shared,
        column_key(key) == "imageid",
        columns.is_unnamed(key) and key == side.cells.columns[0],
    )


def _is_index(table: Table, cells: pd.Series) -> bool:
    """The first column that pandas writes, in a table whose other columns have headers."""
    first, *rest = table.cells
    is_blank = columns.is_unnamed(first) or column_key(first) in ("unnamed0", "index")
    return cells.name == first and is_blank and not all(map(columns.is_unnamed, rest))


def _joined(table: Table, side: Table, link: _Link, strays: set[str]) -> Table:
    own, key = (str(each.name) for each in link)
    values = side.cells.assign(**{key: link.keys})
    index = [name for name in values if name != key and _is_index(side, values[name])]
    values = values.drop(columns=index).drop_duplicates().set_index(key)
    if len(twice := values.index[values.index.duplicated()]):
        raise InputError(
            f"{side.location} has rows that differ for the id {some(twice, 1)}. Keep one row "
            "for each image."
        )
    is_bare_id = columns.is_unnamed(own) and own not in _path_columns(table)
    cells = table.cells.rename(
        columns={own: "id"} if is_bare_id and "id" not in table.cells else {}
    )
    values = values.rename(columns=_headers(side, values))
    values = values.rename(columns=names_beside(values, cells))
    added = values.reindex(link.ids).fillna("").set_axis(cells.index)
    said = f"{side.name} is joined to {table.name} by {_said(link)}."
    if strays:
        said += f" It has {count(len(strays), 'row')} that no list has: {some(sorted(strays), 3)}."
    return replace(table, cells=pd.concat([cells, added], axis=1), notices=[*table.notices, said])


def _said(link: _Link) -> str:
    own, key = (str(each.name) for each in link)
    return f"column {key!r}" + f" and the latter's {own!r}" * (own != key)


def _headers(side: Table, values: pd.DataFrame) -> dict[str, str]:
    """A column with no header is called after its file."""
    stem = os.path.splitext(side.name)[0]
    words = {word.lower() for word in words_of(stem)}
    if len(values.columns) > 1:
        return {name: f"{stem} {name}" for name in values if columns.is_unnamed(name)}
    is_binary = values.iloc[:, 0].map(id_key).isin(["0", "1"]).all()
    if _roles(side) == {"train", "test"} and is_binary:  # as in CUB-200 and NABirds
        stem = "is_train"
    elif words & LABEL_WORDS:
        stem = "label"
    elif words & {"split", "splits", "partition"}:
        stem = "split"
    return {name: stem for name in values if columns.is_unnamed(name)}


def _roles(table: Table) -> set[str]:
    return set(filter(None, map(split_role, words_of(table.name))))


def _naming_columns(table: Table) -> list[str]:
    return _path_columns(table) or _image_columns(table)


def _path_columns(table: Table) -> list[str]:
    sample = columns.sample_of(table.cells)
    return [name for name in sample if columns.are_paths(sample[name])]


def _image_columns(table: Table) -> list[str]:
    """The columns of ids that name files. The numbers of rows or classes can do so by chance."""
    sample = columns.sample_of(table.cells)
    found = [
        name
        for name in sample
        if 2 * sum(bool(c and table.locator.matches(c)) for c in set(sample[name])) > len(sample)
    ]
    sure = [name for name in found if not columns.are_row_numbers(table.cells[name])]
    return sure if sure or class_lists.has_a_row_a_class(table) else found[-1:]
