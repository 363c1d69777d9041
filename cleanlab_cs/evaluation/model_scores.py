"""How well the model of a cleaned dataset does on that dataset's validation and test splits."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from cleanlab_cs.errors import count


@dataclass(frozen=True)
class SplitScore:
    split: str
    images: int  # that have a label
    accuracy: float
    changed: int  # labels that are not the source's
    accuracy_on_source_labels: float | None  # None if none changed, or the source had none


@dataclass(frozen=True)
class ModelResult:
    file: Path
    learnt_from: int  # pictures: copies count once
    scores: list[SplitScore]
    measure: str = "accuracy"  # what their `accuracy` is: for tags, the mean average precision


def split_scores(rows: pd.DataFrame) -> list[SplitScore]:
    """`rows` have a `split`, a `label`, an `original_label` and the model's `answer`."""
    return [_score(str(split), own) for split, own in rows.groupby("split")]


def lines(result: ModelResult) -> list[str]:
    """The result as sentences for the terminal."""
    pictures = count(result.learnt_from, "training picture")
    said = [f"Wrote {result.file}, a classifier that learnt from {pictures}."]
    for score in result.scores:
        said.append(
            f"Its {result.measure} on {score.split} is {score.accuracy:.1%} "
            f"({count(score.images, 'image')})."
        )
        if score.accuracy_on_source_labels is not None:
            said[-1] += (
                f" Against the source's own labels, {score.changed:,} of which changed, "
                f"it is {score.accuracy_on_source_labels:.1%}."
            )
    if not result.scores:
        said.append(
            "The dataset has no labelled validation or test split, so there is no accuracy to "
            "give. Add --split val=0.2 --overwrite to make one."
        )
    return said


def _score(split: str, rows: pd.DataFrame) -> SplitScore:
    changed = int((rows["label"] != rows["original_label"]).sum())
    known = rows[rows["original_label"] != ""]
    on_source = None
    if changed and len(known):
        on_source = float((known["answer"] == known["original_label"]).mean())
    accuracy = float((rows["answer"] == rows["label"]).mean())
    return SplitScore(split, len(rows), accuracy, changed, on_source)
