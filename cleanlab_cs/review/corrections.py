"""From a run, people's answers and the flags of `apply` to the corrected dataset and its log."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd

from cleanlab_cs.cleaning.answers.answer import DROP_REASONS, Answer
from cleanlab_cs.cleaning.answers.outcome import Outcome, Placed
from cleanlab_cs.cleaning.answers.spreadsheet import MODEL_ORIGIN
from cleanlab_cs.cleaning.drift import Drift
from cleanlab_cs.dataset.manifest import Manifest
from cleanlab_cs.dataset.storage.places import stored_place
from cleanlab_cs.reports.columns import is_true
from cleanlab_cs.run import Run, in_another_class

DROPS = ("copies", "leaks", "off-topic", "defects")
_LOG_COLUMNS = [
    "path",
    "old_label",
    "new_label",
    "action",
    "origin",
    "digest",
    "reason",
    "copies_left",
]


@dataclass(frozen=True)
class Plan:
    """By row of the report."""

    labels: dict[int, Answer]
    dropped: dict[int, Answer]


def plan(
    run: Run, outcome: Outcome, drift: Drift, accept_above: float | None, drops: Collection[str]
) -> Plan:
    """A person's answer overrides the model, and nothing touches a file that has been replaced."""
    report, untouchable = run.report, {*drift.changed, *outcome.conflicts}
    dropped = dict(outcome.dropped)

    def drop(rows: Collection[int], question: str, action: str, why: str) -> None:
        for row in rows:
            if not (row in untouchable or row in dropped or outcome.is_kept(row, question)):
                dropped[row] = Answer("", action, f"{MODEL_ORIGIN}, {why}")  # type: ignore[arg-type]

    if "off-topic" in drops:
        drop(report.index[is_true(report["is_off_topic"])], "topic", "off-topic", "off topic")
    for names, rows in report.groupby("defects").groups.items() if "defects" in drops else ():
        drop(rows if names else (), "defect", "unusable", str(names))
    dropped |= {row: Answer("", "drop", f"{MODEL_ORIGIN}, the file is gone") for row in drift.gone}
    if {"copies", "leaks"} & set(drops):
        splits = report["split"].to_numpy()
        for keeper, *others in surviving_groups(run, outcome, {*dropped, *drift.changed}):
            leaks = [row for row in others if "" != splits[row] != splits[keeper] != ""]
            of = report["path"].iat[keeper]
            drop(leaks, "copy", "spare", f"a leak of {of}")
            drop(others if "copies" in drops else (), "copy", "spare", f"a copy of {of}")

    suggested = {} if accept_above is None else _suggestions(run, outcome, accept_above)
    labels = {row: a for row, a in suggested.items() if row not in untouchable} | outcome.labels
    return Plan(
        {row: a for row, a in labels.items() if row not in drift.changed and row not in dropped},
        {row: answer for row, answer in dropped.items() if row not in drift.changed},
    )


def surviving_groups(run: Run, outcome: Outcome, gone: Collection[int]) -> list[list[int]]:
    """The rows of each picture that still has several files, its keeper first."""
    rows = np.flatnonzero(run.report["duplicate_group"].notna())
    ranks, groups = run.files["copy_rank"].to_numpy(), dict[int, list[int]]()
    for row in sorted(rows.tolist(), key=lambda r: (not outcome.is_kept(r, "copy"), ranks[r], r)):
        if row not in gone:
            groups.setdefault(outcome.picture[row], []).append(row)
    return [group for group in groups.values() if len(group) > 1]


def as_log(run: Run, answers: Placed, dropped: Collection[int] = ()) -> pd.DataFrame:
    paths, before, digests = (
        x.tolist() for x in (run.report["path"], run.report["original_label"], run.files["digest"])
    )
    left, entries = Counter(digests) - Counter(digests[row] for row in dropped), []
    for row, answer in sorted(answers, key=lambda pair: pair[0]):
        old, new = before[row], answer.label
        reason = DROP_REASONS.get(answer.action, "")
        action = "drop" if reason else "relabel" if new and new != old else "keep"
        new = new or ("" if reason else old)
        entries.append(
            (paths[row], old, new, action, answer.origin, digests[row], reason, left[digests[row]])
        )
    return pd.DataFrame(entries, columns=_LOG_COLUMNS, dtype=str)


def corrected(run: Run, planned: Plan) -> tuple[Manifest, np.ndarray]:
    """The source's rows in order, less those dropped, and each one's row of the report."""
    report, names = run.report, run.source_columns
    labels = report["original_label"].tolist()
    for row, answer in planned.labels.items():
        labels[row] = answer.label
    rows = report[["path", "split", "status", "note"]].assign(file=run.files["file"], label=labels)
    rows["status"] = rows["status"].replace("dropped", "ok")
    order = run.files["source_row"].drop(list(planned.dropped)).sort_values().index
    listed = rows.loc[order, ["path", "file", "label", "split", "status", "note"]]
    extra = report.loc[order, list(names.values())].set_axis(list(names), axis=1)
    manifest = Manifest.listing(
        stored_place(run.summary["source"]),
        run.root,
        list(listed.itertuples(index=False, name=None)),
        extra.reset_index(drop=True),
        layout=run.summary["layout"],
        files=run.store.files,
        reading=run.reading,
    )
    return manifest, order.to_numpy()


def _suggestions(run: Run, outcome: Outcome, above: float) -> dict[int, Answer]:
    """For flagged pictures only: junk, an unlabelled image or a tiny class waits for a person."""
    report = run.report
    sure = in_another_class(report) & (report["predicted_probability"] > above)
    surest_last = report[sure].sort_values("predicted_probability", kind="stable")
    by_picture = {
        outcome.picture[row]: Answer(
            "", "label", f"{MODEL_ORIGIN}, probability {chance:.3f}", label
        )
        for row, label, chance in surest_last[
            ["predicted_label", "predicted_probability"]
        ].itertuples()
    }
    reached = np.isin(outcome.picture, list(by_picture)) & (report["status"] == "ok")
    return {
        row: answer
        for row in np.flatnonzero(reached).tolist()
        if (answer := by_picture[outcome.picture[row]]).label != report["given_label"].iat[row]
    }
