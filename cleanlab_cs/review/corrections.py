"""From a run and an answer for some of its rows to the corrected dataset and its log."""

from pathlib import Path

import pandas as pd

from cleanlab_cs.dataset.manifest import Manifest
from cleanlab_cs.review.answers.answer import Answer
from cleanlab_cs.review.answers.spreadsheet import MODEL_ORIGIN
from cleanlab_cs.run import Run, flagged


def suggestions(run: Run, above: float) -> dict[int, Answer]:
    """For flagged labels only: an unlabelled image or a tiny class waits for a person."""
    sure = run.report[flagged(run.report) & (run.report["predicted_probability"] > above)]
    return {
        row.Index: Answer(
            row.path,
            row.predicted_label,
            f"{MODEL_ORIGIN}, probability {row.predicted_probability:.3f}",
        )
        for row in sure[["path", "predicted_label", "predicted_probability"]].itertuples()
    }


def as_log(run: Run, answers: list[tuple[int, Answer]]) -> pd.DataFrame:
    paths, before, digests = run.report["path"], run.report["original_label"], run.files["digest"]
    entries = []
    for row, answer in sorted(answers, key=lambda pair: pair[0]):
        old, new = before.iat[row], answer.label
        action = "drop" if new is None else "keep" if new == old else "relabel"
        entries.append((paths.iat[row], old, new or "", action, answer.origin, digests.iat[row]))
    columns = ["path", "old_label", "new_label", "action", "origin", "digest"]
    return pd.DataFrame(entries, columns=columns, dtype=str)


def corrected(run: Run, decided: dict[int, Answer]) -> Manifest:
    """The source's rows in their own order, relabelled, and without those dropped."""
    report, names = run.report, run.summary["source_columns"]
    labels: list[str | None] = report["original_label"].tolist()
    for row, answer in decided.items():
        labels[row] = answer.label
    rows = report[["path", "split", "status", "note"]].assign(file=run.files["file"], label=labels)
    rows["status"] = rows["status"].replace("dropped", "ok")
    order = run.files["source_row"][rows["label"].notna()].sort_values().index
    listed = rows.loc[order, ["path", "file", "label", "split", "status", "note"]]
    extra = report.loc[order, list(names.values())].set_axis(list(names), axis=1)
    return Manifest.listing(
        Path(run.summary["source"]),
        run.root,
        list(listed.itertuples(index=False, name=None)),
        extra.reset_index(drop=True),
    )
