"""Turns a plan into the corrected dataset and the log of its changes."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd

from cleanlab_cs.cleaning.answers.answer import ABOUT_A_TAG, DROP_REASONS, HAS_TAG, MODEL_ORIGIN
from cleanlab_cs.cleaning.answers.outcome import Outcome
from cleanlab_cs.cleaning.plan import Plan
from cleanlab_cs.cleaning.reboxing import BoxChange
from cleanlab_cs.cleaning.retagging import TagChange
from cleanlab_cs.dataset.boxes.annotations import Boxes
from cleanlab_cs.dataset.boxes.box import Box, change_of, in_source
from cleanlab_cs.dataset.manifest import Manifest
from cleanlab_cs.dataset.storage.places import stored_place
from cleanlab_cs.dataset.tags.table import Tags
from cleanlab_cs.run import Run

_LOG = [
    "path",
    "old_label",
    "new_label",
    "action",
    "origin",
    "digest",
    "reason",
    "copies_left",
    "keeper",
]


def dataset_of(run: Run, plan: Plan) -> tuple[Manifest, np.ndarray]:
    """The rows that stay, in the source's order, and each one's row number in the report."""
    order = run.files["source_row"][plan.stays].sort_values().index
    report = run.report.loc[order]
    rows = report[["path", "status", "note", "original_label"]].assign(
        file=run.files["file"],
        label=plan.rows["label"].astype(str),
        split=plan.rows["split"].astype(str),
        status=report["status"].replace("dropped", "ok"),
        digest=run.files["digest"],
        reviewed=False,
        kept="",
    )
    dataset = Manifest(
        source=stored_place(run.summary["source"]),
        root=run.root,
        rows=rows.loc[order].reset_index(drop=True),
        extra=run.source_columns.loc[order].reset_index(drop=True),
        layout=run.summary["layout"],
        files=run.store.files,
        reading=run.reading,
        source_rows=run.files["source_row"][order].tolist(),
        tags=run.source_tags and _tags_of(run.source_tags, run, plan, order),
        boxes=run.source_boxes and _boxes_of(run.source_boxes, run, plan),
    )
    return dataset, order.to_numpy()


def _tags_of(source: Tags, run: Run, plan: Plan, order: pd.Index) -> Tags:
    source_row = run.files["source_row"].to_numpy()
    changes = {
        int(source_row[row]): {tag: change.adds for tag, change in own.items()}
        for row, own in plan.retagged.items()
    }
    return source.changed(changes).take(source_row[order])


def _boxes_of(source: Boxes, run: Run, plan: Plan) -> Boxes:
    source_row = run.files["source_row"].to_numpy()
    edits = {
        int(source_row[row]): {key: change.box for key, change in own.items()}
        for row, own in plan.reboxed.items()
    }
    return replace(source, edits=edits)


def changes_of(run: Run, plan: Plan) -> pd.DataFrame:
    """The log of changes: a line for each row that is relabelled or dropped, or each tag or box."""
    rows = plan.rows.join(run.rows[["path", "original_label", "digest", "duplicate_group"]])
    left = rows["digest"][plan.stays & (rows["digest"] != "")].value_counts()
    log = rows[rows["action"] != "keep"].drop([*plan.retagged, *plan.reboxed])
    # The log names a keeper only if it is a true copy. A relative cannot stand in for the file.
    keepers = rows.reindex(log["keeper"]).set_axis(log.index)
    is_spare = (log["reason"] == "copy") & (keepers["duplicate_group"] == log["duplicate_group"])
    log = log.assign(
        old_label=log["original_label"],
        new_label=log["label"].where(log["action"] == "relabel", ""),
        origin=log["why"].mask(log["by_model"], f"{MODEL_ORIGIN}, " + log["why"]),
        copies_left=left.reindex(log["digest"], fill_value=0).to_numpy(),
        keeper=keepers["digest"].where(is_spare.fillna(False), ""),
    )
    paths, digests = rows["path"].array, rows["digest"].array
    of_tags = [
        _tag_line(paths[row], tag, change.adds, _origin(change), digests[row])
        for row, own in sorted(plan.retagged.items())
        for tag, change in own.items()
    ]
    of_boxes = [
        _box_line(paths[row], key, change.box, _origin(change), digests[row])
        for row, own in sorted(plan.reboxed.items())
        for key, change in own.items()
    ]
    return _table(run, [*of_tags, *of_boxes, *log[_LOG].itertuples(index=False)])


def _table(run: Run, lines: list[tuple]) -> pd.DataFrame:
    columns = _LOG + ["box", "new_box"] * bool(run.box_names)
    filled = [(*line, *[""] * (len(columns) - len(line))) for line in lines]
    return pd.DataFrame(filled, columns=columns, dtype=object).astype(str)


def _box_line(path: str, key: str, box: Box | None, origin: str, digest: str) -> tuple[str, ...]:
    old, new = (each.label if each else "" for each in (in_source(key), box))
    action = f"{change_of(key, box) or 'keep'}-box"
    return path, old, new, action, origin, digest, "", "", "", key, box.place if box else ""


def _origin(change: TagChange | BoxChange) -> str:
    return f"{MODEL_ORIGIN}, {change.why}" if change.by_model else change.why


def _tag_line(path: str, tag: str, adds: bool, origin: str, digest: str) -> tuple[str, ...]:
    change = ("", tag, "add") if adds else (tag, "", "remove")
    return path, *change, origin, digest, "", "", ""


def conflicts_of(run: Run, outcome: Outcome) -> pd.DataFrame:
    """The answers that contradict each other, in the columns of the log of changes."""
    rows, lines = run.rows, list[tuple[object, ...]]()
    identical = Counter(rows["digest"]) if outcome.conflicts else Counter()
    for row, answers in sorted(outcome.conflicts.items()):
        path, old, digest = rows.loc[row, ["path", "original_label", "digest"]]
        of_tags = [answer for answer in answers if answer.action in ABOUT_A_TAG]
        lines += [_tag_line(path, a.label, a.action == HAS_TAG, a.origin, digest) for a in of_tags]
        lines += [_box_line(path, a.box, a.drawn, a.origin, digest) for a in answers if a.box]
        for answer in (answer for answer in answers if answer not in of_tags and not answer.box):
            reason = DROP_REASONS.get(answer.action, "")
            new = answer.label or ("" if reason else old)
            action = "drop" if reason else "keep" if new == old else "relabel"
            lines.append(
                (path, old, new, action, answer.origin, digest, reason, identical[digest], "")
            )
    return _table(run, lines)
