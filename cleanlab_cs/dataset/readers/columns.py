"""Which columns of a table hold the path, the label and the split."""

import os
import re
from collections.abc import Iterable
from typing import NamedTuple

import pandas as pd

from cleanlab_cs.dataset import decoding
from cleanlab_cs.dataset.manifest import split_role
from cleanlab_cs.dataset.readers.locating import Locator
from cleanlab_cs.dataset.storage.places import is_url
from cleanlab_cs.dataset.tables import column_key, whole_number
from cleanlab_cs.dataset.tags.cells import state_of
from cleanlab_cs.dataset.tags.table import NO_TAG
from cleanlab_cs.errors import InputError, count, some
from cleanlab_cs.progress import Observer

PATH_HEADERS = (
    *("path", "filepath", "imagepath", "imgpath", "file", "filename", "fname", "imagefile"),
    *("imagename", "imgname", "image", "img", "images", "paths", "filepaths", "imageurl", "url"),
    *("imageid", "id"),
)
LABEL_HEADERS = (
    *("label", "labels", "class", "classes", "classname", "classid", "classlabel", "labelname"),
    *("labelid", "category", "categoryid", "categoryname", "target", "y", "tag", "tags"),
    *("species", "breed", "diagnosis", "givenlabel", "predictedlabel", "choice"),
)
TAGS_HINT = "If an image can have several labels, give --tags to check, audit or clean."
_SPLIT_HEADERS = ("split", "subset", "set", "dataset", "partition", "usage", "phase", "mode")
_SPLIT_LIKE = re.compile(
    r"(?:data)?split\w*|\w*split|subset|set|partition|k?fold|is(?:val|t[er])\w*"
)
_NUMBERED: dict[int | None, str] = {0: "train", 1: "validation", 2: "test"}
_BITS = {"true": 1, "yes": 1, "false": 0, "no": 0, "": 0}
_UNNAMED = re.compile(r"column\d+")  # as `tables.to_frame` calls a column with no header
_SAMPLE = 50
_MOSTLY = 0.8


class Column(NamedTuple):
    """A value for each row, the table's columns that they came from, and a description."""

    values: pd.Series
    used: list[str]
    origin: str


def named(file: object, table: pd.DataFrame, name: str | None, flag: str) -> str | None:
    if name is None or name in table:
        return name
    if len(alike := spelt_like(table, name)) != 1:
        raise InputError(
            f"{flag} {name!r} is not a column that can be chosen in {file}. Give one of "
            f"{some(table, 12)}."
        )
    return str(alike[0])


def spelt_like(columns: Iterable[str], name: str) -> list[str]:
    return [column for column in columns if column_key(column) == column_key(name)]


def is_unnamed(column: str) -> bool:
    return bool(_UNNAMED.fullmatch(column))


def sample_of(table: pd.DataFrame, rows: int = _SAMPLE) -> pd.DataFrame:
    return table.iloc[:: max(1, len(table) // rows)]


def path_column(file: object, table: pd.DataFrame, locator: Locator) -> str:
    """Guess which column names the images. Paths beat ids, and ids beat row numbers."""
    rank = {key: position for position, key in enumerate(PATH_HEADERS)}
    columns = [name for name in table if column_key(name) not in LABEL_HEADERS] or list(table)
    columns.sort(key=lambda name: rank.get(column_key(name), len(rank)))
    if column_key(columns[0]) in PATH_HEADERS[:4]:
        return str(columns[0])
    sample = sample_of(table)
    paths = [name for name in columns if are_paths(sample[name])]
    ids = [name for name in columns if not are_row_numbers(table[name])]
    for group in [paths] if paths else [ids, columns]:
        for find in (locator.exact, locator.matches):
            found = {name: sum(bool(c and find(c)) for c in set(sample[name])) for name in group}
            # A few small numbers, such as a fold's, name files by chance.
            best = [n for n in group if found[n] == max(found.values()) > len(sample) / 4]
            if len(best) > 1 and column_key(best[0]) not in rank:
                raise InputError(
                    f"Columns {some(best)} of {file} all name images. Choose with --path-column."
                )
            if best and group is columns and column_key(best[0]) not in rank and len(columns) > 1:
                break  # a bare row number is no evidence of a file's name
            if best:
                return str(best[0])
    return str((paths or [n for n in columns if column_key(n) in rank] or ids or columns)[0])


def split_column(table: pd.DataFrame, observer: Observer) -> Column | None:
    readings = (read(table[name]) for read in (_as_splits, _as_split_words) for name in table)
    found = next(filter(None, readings), None)
    for name in table:
        if is_split_like(name) and not (found and name in found.used):
            observer.notice(
                f"Column {name!r} ({some(table[name].unique())}) is not read as splits"
                + ("." if found else ", so all its rows train. Write train, val or test there.")
            )
    return found


def is_split_like(name: str) -> bool:
    return bool(_SPLIT_LIKE.fullmatch(column_key(name)))


def is_label_header(name: str) -> bool:
    # The reader numbers a repeated header, which must still count as a candidate.
    return column_key(name).rstrip("0123456789") in LABEL_HEADERS


def with_label_headers(table: pd.DataFrame) -> list[str]:
    return list(filter(is_label_header, table))


def label_column(file: object, others: pd.DataFrame, observer: Observer) -> Column | None:
    """None if no column could be the label, as in a bare list of paths."""
    usual = with_label_headers(others)
    is_plain = len(usual) == 1 and (
        column_key(usual[0]) == "label" or not _is_binary(others[usual[0]])
    )
    if not is_plain and (one_hot := _one_hot(file, others, observer)):
        return one_hot
    candidates = usual or [name for name in others if not are_ids(others[name])]
    if len(candidates) < 2:
        return column(others, candidates[0]) if candidates else None
    if all(map(is_unnamed, candidates)) and _decides_the_rest(others[candidates]):
        first = candidates[0]
        return Column(others[first], [first], f"column {first!r}, which decides the later ones")
    examples = ", ".join(f"{n!r} holds {some(others[n].unique(), 3)}" for n in candidates[:4])
    of_states = [name for name in candidates if None not in map(state_of, others[name].unique())]
    raise InputError(
        f"Columns {some(candidates, 12)} of {file} could each be the label ({examples}). "
        "Choose one with --label-column." + f" {TAGS_HINT}" * (len(of_states) > 1)
    )


def column(table: pd.DataFrame, name: str) -> Column:
    return Column(table[name], [name], f"column {name!r}")


def are_paths(cells: pd.Series) -> bool:
    def is_path(cell: str) -> bool:
        has_suffix = os.path.splitext(cell)[1].lower() in decoding.SUFFIXES
        return has_suffix or is_url(cell) or bool(re.search(r"[^\W\d].*[/\\].", cell))

    return 2 * sum(map(is_path, set(cells))) > len(cells)


def are_row_numbers(cells: pd.Series) -> bool:
    numbers = pd.to_numeric(cells, errors="coerce")
    return bool(numbers.iloc[0] in (0, 1) and (numbers.diff().iloc[1:] == 1).all())


def are_ids(cells: pd.Series) -> bool:
    is_called_so = column_key(str(cells.name)) in ("id", "imageid")
    return cells.is_unique and (is_called_so or (len(cells) >= 10 and are_row_numbers(cells)))


def _decides_the_rest(table: pd.DataFrame) -> bool:
    """As a breed decides its species. A noisy label does not decide the true one beside it."""
    classes = table.iloc[:, 0].nunique()
    return len(table.drop_duplicates()) == classes <= len(table) / 2


def _as_splits(cells: pd.Series) -> Column | None:
    name, key = str(cells.name), column_key(str(cells.name))
    if key in _SPLIT_HEADERS or key.endswith("split"):
        if any(map(split_role, cells.unique())):
            return Column(cells, [name], f"column {name!r}")
        # CelebA's convention. Where 0 is not the bulk, 0, 1 and 2 are more likely folds.
        roles = {cell: _NUMBERED.get(whole_number(cell)) for cell in cells.unique() if cell}
        splits, seen = cells.map(roles | {"": ""}), set(roles.values())
        is_likely = seen == {"train", "test"} or (splits == "train").mean() > 0.5
        if key != "mode" and None not in seen and len(seen) > 1 and is_likely:
            return Column(splits, [name], f"column {name!r} (0 is train, 1 validation and 2 test)")
    role = split_role(key.removeprefix("is")) if key.startswith("is") else None
    if role and _is_binary(cells):
        other = "test" if role == "train" else "train"
        splits = (_bits(cells) == 1).map({True: role, False: other})
        return Column(splits, [name], f"column {name!r} (true is {role})")
    return None


def _as_split_words(cells: pd.Series) -> Column | None:
    """A column under any header, or none, that holds nothing but the names of splits."""
    name = str(cells.name)
    words = [word for word in cells.unique() if word.lower() not in ("", "unassigned")]
    if column_key(name) in LABEL_HEADERS or not (
        0 < len(words) < 10 and all(map(split_role, words))
    ):
        return None
    is_telling = is_unnamed(name) or len(set(map(split_role, words))) > 1
    return Column(cells, [name], f"column {name!r}") if is_telling else None


def _bits(cells: pd.Series) -> pd.Series:
    """0 or 1, or NaN for a cell that is neither."""
    values = {cell: _BITS.get(cell.lower(), whole_number(cell)) for cell in cells.unique()}
    return cells.map({cell: value for cell, value in values.items() if value in (0, 1)})


def _is_binary(cells: pd.Series) -> bool:
    return bool(_bits(cells).notna().all())


def _one_hot(file: object, others: pd.DataFrame, observer: Observer) -> Column | None:
    filled = [name for name in others if (others[name] != "").any()]
    bits = pd.DataFrame({name: _bits(others[name]) for name in filled}, others.index)
    names = [name for name in bits if bits[name].notna().all()]
    nearly = [name for name in bits if bits[name].notna().mean() >= _MOSTLY]
    ones = bits[names] == 1
    sums = ones.sum(axis=1)
    # Passing over a column with one stray cell would lose its whole class.
    if len(nearly) > 1 and (bits[nearly].sum(axis=1) == 1).mean() > max(
        (sums == 1).mean(), _MOSTLY
    ):
        name = next(name for name in nearly if name not in names)
        line = bits[name].isna().idxmax()
        raise InputError(
            f"Line {line} of {file} has {some([others[name][line]])} in the one-hot column "
            f"{name!r}. Write 0 or 1 there, or remove that line."
        )
    if len(names) < 2:
        return None
    if (sums == 1).mean() < _MOSTLY:
        if len(names) < len(filled):
            return None
        raise InputError(
            f"Columns {some(names)} of {file} are not one-hot: {int((sums != 1).sum()):,} rows "
            f"have no 1, or several. {TAGS_HINT}"
        )
    if several := int((sums > 1).sum()):
        observer.notice(
            f"Left without a label: {count(several, 'row')} with a 1 in several columns. "
            f"{TAGS_HINT}"
        )
    labels = ones.idxmax(axis=1).where(sums == 1, "").replace(NO_TAG, "")
    return Column(labels, names, f"the one-hot columns {some(names)}")
