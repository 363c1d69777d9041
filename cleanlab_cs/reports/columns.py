"""The report's columns. docs/reference/files.md explains them."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from cleanlab_cs.dataset.tables import names_beside

COLUMNS = {
    "path": str,
    "given_label": str,
    "predicted_label": str,
    "predicted_probability": float,
    "is_label_issue": "boolean",
    "error_probability": float,
    "decision": str,
    "clean_probability": float,
    "confident": "boolean",
    "model_label": str,
    "status": str,
    "note": str,
    "split": str,
    "embedding_row": "Int64",
    "duplicate_group": "Int64",
    "is_leak": "boolean",
    "outlier_score": float,
    "alternative_label": str,
    "reviewed": bool,
    "original_label": str,
    "suggested_action": str,
    "off_topic_probability": float,
    "is_off_topic": "boolean",
    "is_extra_copy": "boolean",
    "defects": str,
    "width": "Int64",
    "height": "Int64",
    "auto_action": str,
    "needs_review": bool,
    "similar_group": "Int64",
    "digest": str,
}
NAMED = {"given_name": "given_label", "predicted_name": "predicted_label"}  # with `--names`


def completed(table: pd.DataFrame) -> pd.DataFrame:
    """With every column in its place and type. Those that `table` lacks are empty."""
    texts = {name: "" for name, kind in COLUMNS.items() if kind is str}
    report = table.reindex(columns=list(COLUMNS)).astype(dict.fromkeys(texts, object))
    report = report.fillna(texts | {"needs_review": 0}).astype(COLUMNS)
    drop = is_true(report["is_off_topic"]) | is_true(report["is_extra_copy"])
    drop |= (report["defects"] != "") | (report["status"] == "dropped")
    cases = [drop, is_true(report["is_label_issue"]), report["embedding_row"].notna()]
    return report.assign(suggested_action=np.select(cases, ["drop", "relabel", "keep"], ""))


def source_names(columns: Iterable[str], more: Iterable[str] = ()) -> dict[str, str]:
    """The report's name for each of the source's other columns."""
    return names_beside(columns, [*COLUMNS, *more])


def is_true(column: pd.Series) -> pd.Series:
    """False where it is empty."""
    return column.fillna(False).astype(bool)


def has_class_flag(report: pd.DataFrame) -> pd.Series:
    """A flag on an image with no class is about its tags."""
    return is_true(report["is_label_issue"]) & (report["given_label"] != "")


def class_error(report: pd.DataFrame) -> pd.Series:
    return report["error_probability"].where(report["given_label"] != "")


def in_another_class(report: pd.DataFrame) -> pd.Series:
    """Rows whose label is flagged because the image seems to belong to another of the classes."""
    return has_class_flag(report) & ~is_true(report["is_off_topic"])


def other_class_probability(report: pd.DataFrame) -> np.ndarray:
    """The probability that the label is wrong if the image is on topic. NaN if it is not judged."""
    junk = report["off_topic_probability"].fillna(0).to_numpy()
    return (class_error(report).to_numpy() - junk) / np.maximum(1 - junk, 1e-9)
