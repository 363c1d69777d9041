"""The table of annotators, and what the votes add to the report and the summary."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from cleanlab_cs.verdicts.labels.annotators.accuracy import accuracy_of
from cleanlab_cs.verdicts.labels.evidence import Votes
from cleanlab_cs.verdicts.labels.result import LabelVerdicts


def annotator_table(
    cast: pd.DataFrame, votes: Votes, verdicts: LabelVerdicts, classes: Sequence[Any]
) -> pd.DataFrame:
    """The surely poorest come first. `votes` are those of `cast` on readable images."""
    # Nobody could have been right about junk, or about a class too small to judge.
    is_judged = ~np.isnan(verdicts.error_probability)
    if verdicts.off_topic_probability is not None:
        is_judged &= ~(verdicts.off_topic_probability > 0.5)
    answers = cast.groupby("annotator", sort=False)["weight"].sum().round().astype(int)
    judged = votes.among(is_judged[votes.row])
    found = accuracy_of(judged, verdicts.soft_labels, len(answers))
    mistakes = [f"{classes[a]} as {classes[b]}" if a >= 0 else "" for a, b in found.mistake]
    table = answers.rename("answers").reset_index()
    table = table.assign(
        accuracy=found.share, low=found.low, high=found.high, usual_mistake=mistakes
    )
    return table.sort_values(["high", "annotator"], ignore_index=True)


def described(table: pd.DataFrame, cast: pd.DataFrame) -> dict[str, Any]:
    judged = table.dropna(subset="accuracy")
    return {
        "annotators": len(table),
        "answers": int(table["answers"].sum()),
        "images": int(cast["row"].nunique()),
        "accuracy": float(np.average(judged["accuracy"], weights=judged["answers"]))
        if len(judged)
        else None,
        "poorest": judged.head(3).to_dict("records"),
    }


def with_ties_settled(table: pd.DataFrame, cast: pd.DataFrame) -> pd.DataFrame:
    """Where the consensus has as many votes as the given label, it is the majority's label too.

    `table` has the report's columns for labels, by row of `cast`.
    """
    sums = cast.groupby(["row", "label"])["weight"].sum()
    given, suggested = (
        sums.reindex(pd.MultiIndex.from_arrays([table.index, table[name]])).to_numpy()
        for name in ("given_label", "predicted_label")
    )
    is_tied = np.isclose(given, suggested) & (table["given_label"] != table["predicted_label"])
    is_tied &= table["predicted_probability"] > 0.5
    settled = {
        "given_label": table["predicted_label"],
        "original_label": table["predicted_label"],
        "alternative_label": table["given_label"],
        "error_probability": 1 - table["predicted_probability"],
        "is_label_issue": False,
    }
    return table.assign(**{k: table[k].mask(is_tied, v) for k, v in settled.items() if k in table})
