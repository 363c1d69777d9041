"""Checks the labels, features and probabilities that a caller passes as arrays."""

from typing import Any

import numpy as np
import pandas as pd

from cleanlab_cs.dataset import votes
from cleanlab_cs.dataset.arrays import chunks
from cleanlab_cs.dataset.classes import MAX_CLASSES, one_spelling
from cleanlab_cs.errors import InputError, some

_ENOUGH, _BY_CHANCE = 50, 0.02  # rows, and the agreement above chance that votes must show in them
_SUM_TOLERANCE = 0.02  # half precision, and probabilities rounded for a file


def as_labels(values: Any, name: str) -> pd.Series:
    """All text, all whole numbers or all booleans, indexed from 0."""
    array = _as_array(values, name, object)
    if array.ndim != 1 or not len(array):
        raise InputError(
            f"{name} has the shape {array.shape}. Give a flat list with one class for each row."
        )
    if len(empty := np.flatnonzero(pd.isna(array))):
        raise InputError(
            f"{name} has {array[empty[0]]} in row {empty[0]}. Leave such rows out, or give labels "
            "as text with '' for none."
        )
    kind, labels = pd.api.types.infer_dtype(array), pd.Series(array, dtype=object)
    if kind == "string":
        labels = one_spelling(labels.astype(str))
    elif kind == "boolean":
        labels = labels.astype(bool)
    elif kind in ("integer", "floating", "mixed-integer-float"):
        if odd := [v for v in labels.unique() if not (abs(v) < 2**63 and v == int(v))]:
            raise InputError(f"{name} holds {some(odd)}. Give classes as whole numbers or as text.")
        labels = labels.astype(np.int64)
    else:
        types = sorted({type(value).__name__ for value in array})
        raise InputError(
            f"{name} holds values of type {some(types)}. Give all text or all numbers."
        )
    if labels.nunique() > MAX_CLASSES:
        raise InputError(
            f"{name} has {labels.nunique():,} classes, above the limit of {MAX_CLASSES:,}. "
            "Judge it in parts."
        )
    return labels


def as_votes(values: Any) -> tuple[pd.DataFrame, pd.Series] | None:
    """The votes and each row's majority, if `values` has a column for each annotator."""
    array = _as_array(values, "labels", object)
    if array.ndim != 2 or not array.size:
        return None
    answered = ~pd.isna(array)
    answered[answered] = array[answered] != ""
    if not answered.any():
        raise InputError("labels has no answer. Give each annotator's classes in a column.")
    rows, columns = np.nonzero(answered)
    labels = as_labels(array[answered], "labels")
    if answered.all() and labels.isin([0, 1]).all() and (array.sum(1) == 1).all():
        raise InputError("The rows of labels are one-hot. Take argmax(axis=1).")
    if labels.dtype.kind != "O" and not pd.api.types.is_string_dtype(labels):
        _require_numbers_that_are_answers(labels, answered)
    names = values.columns if isinstance(values, pd.DataFrame) else range(array.shape[1])
    people = np.array(list(map(str, names)), object)[columns]
    cast = votes.counted(pd.DataFrame({"row": rows, "annotator": people, "label": labels}))
    if (
        answered.all()
        and array.shape[1] > 1
        and len(array) >= _ENOUGH
        and votes.agreement(cast) < _BY_CHANCE
    ):
        raise InputError(
            "The columns of labels agree no more than chance, so they are not several people's "
            "answers. If it has a row for each answer, pivot it to a column for each person. If it "
            "holds tags, give one class for each row."
        )
    return cast, votes.majority(cast, pd.RangeIndex(len(array)))


def _require_numbers_that_are_answers(labels: pd.Series, answered: np.ndarray) -> None:
    if len(silent := np.flatnonzero(~answered.any(1))):
        raise InputError(
            f"Nobody has answered in row {silent[0]} of labels. Leave such rows out, or give the "
            "classes as text."
        )
    if answered.all() and labels.min() == -1 and labels.nunique() > 2:
        raise InputError("labels holds -1. If that means no answer, write NaN. Else renumber it.")


def as_matrix(values: Any, name: str, rows: int) -> np.ndarray:
    """float32, `rows` × width, and finite."""
    array = _as_array(values, name, None)
    if array.ndim != 2 or len(array) != rows or not array.shape[1]:
        raise InputError(
            f"{name} has the shape {array.shape}, and there are {rows:,} labels. "
            "Give a two-dimensional array with one row for each label."
        )
    kind = pd.api.types.infer_dtype(array.ravel()) if array.dtype == object else array.dtype.kind
    if kind not in ("f", "i", "u", "b", "integer", "floating", "mixed-integer-float"):
        raise InputError(f"{name} holds values of type {array.dtype}. Give real numbers only.")
    with np.errstate(over="ignore"):
        array = array.astype(np.float32, copy=False)
        for part in chunks(rows):
            if len(bad := np.flatnonzero(~np.isfinite(np.square(array[part]).sum(1)))):
                raise InputError(
                    f"{name} has NaN, infinity or a huge value in row {part.start + bad[0]}. "
                    "Compute that row again, or leave it and its label out."
                )
    return array


def as_probabilities(values: Any, rows: int) -> np.ndarray:
    array = as_matrix(values, "pred_probs", rows)
    sums = array.sum(1)
    if len(bad := np.flatnonzero((array.min(1) < 0) | (np.abs(sums - 1) > _SUM_TOLERANCE))):
        raise InputError(
            f"Row {bad[0]} of pred_probs sums to {sums[bad[0]]:.3g}, and its least value is "
            f"{array[bad[0]].min():.3g}. Give probabilities. If these are logits, take the "
            "softmax."
        )
    return array


def column_classes(pred_probs: Any, width: int, seen: pd.Index, classes: Any) -> pd.Index:
    """The class of each column of `pred_probs`. `seen` are the distinct labels."""
    if classes is not None:
        columns = pd.Index(as_labels(classes, "classes"))
        if len(columns) != width or not columns.is_unique:
            raise InputError(
                f"classes has {len(columns):,} names, {columns.nunique():,} of them distinct, and "
                f"pred_probs has {width:,} columns. Give one name for each column."
            )
        if len(absent := seen[~seen.isin(columns)]):
            raise InputError(f"Labels {some(absent)} are not in classes. Give each a column.")
        return columns
    if isinstance(pred_probs, pd.DataFrame) and pred_probs.columns.is_unique:
        headers = pred_probs.columns.astype(str)
        if (places := headers.get_indexer(seen.astype(str))).min() >= 0:
            by_place = dict(zip(places, seen, strict=True))
            return pd.Index([by_place.get(place, (place,)) for place in range(width)], object)
        if (places >= 0).any() and not isinstance(pred_probs.columns, pd.RangeIndex):
            raise InputError(
                f"Labels {some(seen[places < 0])} have no column in pred_probs ({some(headers)}). "
                "Give each a column, or name the columns with classes=."
            )
    if seen.dtype.kind == "i" and seen.min() >= 0 and seen.max() < width:
        return pd.RangeIndex(width)
    if len(seen) != width:
        raise InputError(
            f"pred_probs has {width:,} columns, and labels has {len(seen):,} classes "
            f"({some(sorted(seen))}). Name the columns with classes=."
        )
    return pd.Index(sorted(seen))


def _as_array(values: Any, name: str, dtype: Any) -> np.ndarray:
    try:
        if np.ndim(values):
            return np.asarray(values, dtype)
        problem = f"it is of type {type(values).__name__}"
    except (ValueError, TypeError, RuntimeError) as error:  # ragged rows, or a tensor on a GPU
        problem = str(error).split(". ")[0].rstrip(".")
    raise InputError(f"{name} cannot be read as an array: {problem}. Give a list or a NumPy array.")
