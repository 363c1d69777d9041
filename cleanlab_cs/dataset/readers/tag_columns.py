"""Which columns of a table hold the tags."""

import pandas as pd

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
    chosen = [
        str(columns.named(file, table, name, "--label-column"))
        for name in names_in([named or ""], table)
    ]
    filled = chosen or [n for n in table if (table[n] != "").any() and not columns.is_split_like(n)]
    shares = {name: _share_of_states(table[name]) for name in filled if name != NO_TAG}
    of_states = [name for name in shares if shares[name] >= _MOSTLY]
    rest = [name for name in filled if name not in of_states and name != NO_TAG]
    plural = [name for name in rest if column_key(name) in _OF_LISTS]
    if len(chosen) > 1 or (len(of_states) > 1 and not plural and separators is None):
        for name in (name for name in chosen or of_states if shares.get(name, 1) < 1):
            stray = next(cell for cell in table[name] if state_of(cell) is None)
            raise InputError(
                f"Column {name!r} of {file} has {some([stray])}, where a tag's column has 1, 0, or "
                "a blank or -1 for not known. Correct it. If the column is no tag, name those that "
                "are with --label-column, with commas between."
            )
        return [name for name in chosen or of_states if name != NO_TAG], True
    usual = [name for name in rest if columns.is_label_header(name)]
    candidates = chosen or plural or usual or [n for n in rest if not columns.are_ids(table[n])]
    if len(candidates) == 1:
        return candidates, False
    if not candidates:
        raise InputError(
            f"{file} has no column of tags beside its paths. Add one that lists each image's tags, "
            "or give each tag a column of 1 and 0."
        )
    raise InputError(
        f"Columns {some(candidates, 12)} of {file} could each hold the tags. Choose one with "
        "--label-column. If they all do, join them into one list, or give each tag a line."
    )


def _share_of_states(cells: pd.Series) -> float:
    """Among the cells that are filled."""
    counts = cells.value_counts(sort=False).drop("", errors="ignore")
    is_state = [state_of(cell) is not None for cell in counts.index]
    return float(counts[is_state].sum() / counts.sum()) if len(counts) else 1
