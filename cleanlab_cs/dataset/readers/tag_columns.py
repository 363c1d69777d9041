"""Which columns of a table hold the tags."""

import pandas as pd

from cleanlab_cs.dataset import classes
from cleanlab_cs.dataset.manifest import split_role
from cleanlab_cs.dataset.readers import columns
from cleanlab_cs.dataset.readers.vote_columns import names_in
from cleanlab_cs.dataset.tables import column_key
from cleanlab_cs.dataset.tags.cells import state_of
from cleanlab_cs.dataset.tags.table import NO_TAG
from cleanlab_cs.errors import InputError, some

_OF_LISTS = ("tags", "labels", "classes", "categories", "keywords", "attributes", "findinglabels")
_MOSTLY = 0.8  # of its cells, for a column to be taken for one of states with a slip in it


def find(
    file: object, table: pd.DataFrame, named: str | None, separators: str | None
) -> tuple[list[str], bool]:
    """Their names, and whether each holds one tag's states. `named` is `--label-column`."""
    asked = names_in([named or ""], table)
    chosen = [str(columns.named(file, table, name, "--label-column")) for name in asked]
    if len(chosen) == 1:
        return chosen, False
    of_states = chosen or _of_states(table)
    rest = [name for name in table if name not in (*of_states, NO_TAG)]
    plural = [name for name in rest if column_key(name) in _OF_LISTS]
    usual = [name for name in rest if columns.is_label_header(name)]
    if not chosen and (len(of_states) < 2 or plural or separators is not None):
        others = [n for n in rest if (table[n] != "").any() and not columns.is_split_like(n)]
        others = [name for name in others if not columns.are_ids(table[name])]
        return [_the_one(file, plural or usual or others)], False
    rivals = [n for n in rest if n in usual or classes.are_lists(columns.sample_of(table[n], 500))]
    if rivals and not chosen:
        raise InputError(
            f"The tags of {file} could be in column {rivals[0]!r}, or in the columns of 1 and 0 "
            f"({some(of_states)}). Name the first with --label-column, or all the others, with "
            "commas between."
        )
    for name in (name for name in of_states if _share_of_states(table[name]) < 1):
        stray = next(cell for cell in table[name] if state_of(cell) is None)
        raise InputError(
            f"Column {name!r} of {file} has {some([stray])}, where a tag's column has 1, 0, or a "
            "blank or -1 for not known. Correct it. If the column is no tag, name those that are "
            "with --label-column, with commas between."
        )
    return [name for name in of_states if name != NO_TAG], True


def not_splits(table: pd.DataFrame, named: str) -> list[str]:
    """The columns that are tags, though `set` or `is_train` would elsewhere give the splits."""
    if chosen := names_in([named], table):
        return [name for each in chosen for name in columns.spelt_like(table, each)]
    keys = {name: column_key(name) for name in _of_states(table)}
    begin_so = [name for name, key in keys.items() if key.startswith("is")]
    is_split = len(begin_so) == 1 and split_role(keys[begin_so[0]].removeprefix("is"))
    tags = [n for n, key in keys.items() if key != "split" and not (is_split and n in begin_so)]
    return tags if len(tags) > 1 else []


def with_one_spelling(table: pd.DataFrame) -> pd.DataFrame:
    """Joins a column that the files of two splits call `tags` and `Tags`."""
    first: dict[str, str] = {}
    for name in table:
        usual = first.setdefault(name.casefold(), name)
        if usual != name and not ((table[usual] != "") & (table[name] != "")).any():
            table = table.assign(**{usual: table[usual] + table[name]}).drop(columns=name)
    return table


def _the_one(file: object, candidates: list[str]) -> str:
    if not candidates:
        raise InputError(
            f"{file} has no column of tags beside its paths. Add one that lists each image's tags, "
            "or give each tag a column of 1 and 0."
        )
    if len(candidates) > 1:
        raise InputError(
            f"Columns {some(candidates, 12)} of {file} could each hold the tags. Choose one with "
            "--label-column. If they all do, join them into one list, or give each tag a line."
        )
    return candidates[0]


def _of_states(table: pd.DataFrame) -> list[str]:
    filled = (name for name in table if name != NO_TAG and (table[name] != "").any())
    return [name for name in filled if _share_of_states(table[name]) >= _MOSTLY]


def _share_of_states(cells: pd.Series) -> float:
    """Among the cells that are filled."""
    counts = cells.value_counts(sort=False).drop("", errors="ignore")
    is_state = [state_of(cell) is not None for cell in counts.index]
    return float(counts[is_state].sum() / counts.sum()) if len(counts) else 1
