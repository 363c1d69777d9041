"""The table that a plan is made from. It joins a run's report to its table of files."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from cleanlab_cs.cleaning.answers.outcome import Outcome
from cleanlab_cs.cleaning.image_boxes import NO_BOXES, ImageBoxes
from cleanlab_cs.cleaning.image_tags import NO_TAGS, ImageTags
from cleanlab_cs.reports.columns import has_class_flag, is_true

_OF_FILES = [
    *("digest", "source_row", "copy_rank", "kept", "answer"),
    *("sure_label", "sure_junk", "sure_defect", "sure_copy"),
]
_OF_A_BATCH = {
    "copy_of": -1,
    "relative": -1,
    "is_leak_of_old": False,
    "established": False,
    "respelt": "",
}
_OF_REPORT = [
    *("path", "given_label", "original_label", "predicted_label", "predicted_probability"),
    *("error_probability", "off_topic_probability", "status", "note", "split", "reviewed"),
    *("duplicate_group", "similar_group", "defects"),
]


def rows_of(report: pd.DataFrame, files: pd.DataFrame) -> pd.DataFrame:
    return (
        report[_OF_REPORT]
        .join(files[_OF_FILES])
        .assign(**{name: files.get(name, usual) for name, usual in _OF_A_BATCH.items()})
        .assign(**_tag_columns(files), **_box_columns(files))
        .assign(
            repeats=report["copy_of"] if "copy_of" in files else "",
            is_label_issue=has_class_flag(report),
            is_off_topic=is_true(report["is_off_topic"]),
            # A file with no digest could not be opened, so its content may be perfectly good.
            unread=(report["status"] == "unreadable") & (files["digest"] == ""),
            no_picture=report["status"].isin(["missing", "unreadable"]),
            # `with_changed_files` fills these in, once it has read the files again.
            changed=False,
            gone=False,
        )
    )


def _tag_columns(files: pd.DataFrame) -> dict[str, object]:
    if "tags" not in files:
        return {"tags": NO_TAGS, "tags_in_question": False}
    tags = list(map(ImageTags.from_json, files["tags"]))
    return {"tags": tags, "tags_in_question": [bool(t.flagged or t.answered) for t in tags]}


def _box_columns(files: pd.DataFrame) -> dict[str, object]:
    if "boxes" not in files:
        return {"boxes": NO_BOXES, "boxes_in_question": False}
    boxes = list(map(ImageBoxes.from_json, files["boxes"]))
    return {"boxes": boxes, "boxes_in_question": [bool(b.flagged or b.answered) for b in boxes]}


def texts(column: pd.Series) -> np.ndarray:
    """A new array in which equal texts are one object, which is quick to make and to compare."""
    numbers, distinct = column.array.factorize(use_na_sentinel=False)
    return np.asarray(distinct, object)[numbers]


def mask(rows: pd.DataFrame, chosen: Collection[int]) -> np.ndarray:
    marked = np.zeros(len(rows), bool)
    marked[list(chosen)] = True
    return marked


def kept(rows: pd.DataFrame, outcome: Outcome, question: str) -> np.ndarray:
    """A mask of the rows for which a person has answered that question in the image's favour."""
    return mask(rows, [row for row, words in outcome.kept.items() if question in words])
