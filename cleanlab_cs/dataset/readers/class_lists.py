"""Tables with a row for each class, such as `17 Cardinal`, which give numbered classes names."""

import pandas as pd

from cleanlab_cs.dataset.readers import columns
from cleanlab_cs.dataset.readers.table import Table, distinct_names
from cleanlab_cs.dataset.tables import column_key, id_key


def class_names(table: Table, labels: pd.Series) -> dict[str, str] | None:
    """Each label's name, if the table has a row for all of them."""
    given = {label: id_key(label) for label in labels.unique() if label}
    for key in table.cells if given else ():
        keys, name = table.cells[key].map(id_key), _names_beside(table.cells, key)
        if name and keys.is_unique and set(given.values()) <= set(keys):
            if not _are_numbers(table.cells[name]):
                names = distinct_names(dict(zip(keys, table.cells[name], strict=True)))
                return {label: names[key] for label, key in given.items()}
            if not _are_numbers(keys):  # Numbers for classes that have names would be a step back.
                return {label: label for label in given}
    return None


def has_a_row_a_class(table: Table) -> bool:
    """Whether no label in it is used twice, as some would be in a list of images."""
    unique = {name for name, cells in table.cells.items() if cells.is_unique}
    return len(unique) > 1 and unique.issuperset(columns.with_label_headers(table.cells))


def names_classes_of(table: Table, lists: list[Table]) -> bool:
    """The numbers of classes may look like those of the first rows."""
    labels = pd.concat([pd.Series(dtype=str), *map(_labels, lists)])
    return len(table.cells) < 2 * labels.nunique() and class_names(table, labels) is not None


def _labels(table: Table) -> pd.Series:
    names = list(table.cells)
    is_bare = all(map(columns.is_unnamed, names))
    has_path_first = is_bare and columns.are_paths(columns.sample_of(table.cells)[names[0]])
    found = names[1:] if has_path_first else columns.with_label_headers(table.cells)
    return table.cells[found[0]] if found else pd.Series(dtype=str)


def _names_beside(cells: pd.DataFrame, key: str) -> str | None:
    others = [name for name in cells if name != key]
    others = others if len(others) == 1 else [n for n in others if column_key(n).endswith("name")]
    is_one = len(others) == 1 and 2 * cells[others[0]].nunique() > len(cells)
    return others[0] if is_one else None


def _are_numbers(cells: pd.Series) -> bool:
    return bool(pd.to_numeric(cells, errors="coerce").notna().all())
