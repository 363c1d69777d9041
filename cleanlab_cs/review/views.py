"""The JSON about single images, and that of the released routes."""

from typing import Any

import numpy as np
import pandas as pd

from cleanlab_cs import shell
from cleanlab_cs.cleaning import advice
from cleanlab_cs.review import history, queues, tags
from cleanlab_cs.review.old_images import old_images
from cleanlab_cs.review.state import ReviewState
from cleanlab_cs.run import Run

Json = dict[str, Any]

_EXAMPLES, _COPIES, _GROUPS = 4, 9, 4


def progress(now: ReviewState) -> Json:
    return {
        "decided": int((now.dropped | now.labelled).sum())
        + sum(
            row not in now.outcome.dropped and row not in now.outcome.labels
            for row in {*now.outcome.kept, *now.outcome.tags, *now.outcome.boxes}
        ),
        "flags_left": int((now.audited.flagged & now.label_open).sum()),
        "errors_left": float(
            np.where(now.topic_open, now.audited.error, now.audited.other_class)[
                now.label_open
            ].sum()
        ),
        "left": queues.left(now),
        "spot": now.spot_check(),
        "version": now.version,
    }


def commands(now: ReviewState) -> Json:
    """The commands to run after the review, and counts of what `apply --auto` would do.

    `decided` applies only people's answers, and `suggested` adds the sure verdicts. `decisions`
    is the flag that gives the answers to another audit.
    """
    run, plan, which = now.run, now.standing.auto_plan, run_flags(now.run)
    out = advice.unused_output(run.summary).absolute()
    cleaned = bool(advice.flags_of_clean(run.folder))
    decided = ["nlclean", "apply", *which, "--out", out]
    suggested = ["nlclean", "apply", *which, *advice.auto_flags(run.folder, out)]
    answered = now.outcome.decides_anything
    return {
        "decided": shell.line(decided) if answered else None,
        "suggested": shell.line(suggested) if plan.rows["auto"].any() or cleaned else None,
        "decisions": shell.line(["--decisions", str(run.folder.resolve())]),
        "auto": {
            **{a: int((plan.rows["action"] == a).sum()) for a in ("relabel", "drop")},
            "needs_review": int(plan.needs_review.sum()),
            "hidden": int((now.standing.automatic != "").sum()) * now.needs_review,
        },
    }


def run_flags(run: Run) -> list[str]:
    moved = str(run.root) != run.summary["root"]
    return ["--run", str(run.folder.resolve()), *["--root", str(run.root)] * moved]


def item(now: ReviewState, row: int, kind: str = "") -> Json:
    """One image. `suspect` says if the audit believes in the problem of the screen `kind`."""
    audited = now.audited

    def cell(name: str) -> Any:
        value = now.run.report[name].iat[row]
        return None if pd.isna(value) else value.item() if isinstance(value, np.generic) else value

    return {
        **{name: cell(name) for name in ("path", "split", "defects", "width", "height")},
        "row": row,
        "votes": cell("votes") if now.run.summary["votes"] else "",
        "given": int(audited.given[row]),
        "label": int(now.label[row]),
        "tags": tags.current(now, row),
        "boxes_differ": now.run.rows["boxes"].iat[row].differ,
        "suggested": int(audited.suggested[row]),
        "error": cell("error_probability"),
        "other_class": float(audited.other_class[row]),
        "off_topic": float((now if kind == "off_topic" else audited).off_topic[row]),
        "outlier": cell("outlier_score"),
        "dropped": bool(now.dropped[row]),
        "suspect": bool((audited.is_off_topic if kind == "off_topic" else now.suspect)[row]),
    }


def queue(now: ReviewState, kind: str, filters: queues.Filters, start: int, most: int) -> Json:
    rows = queues.queue(now, kind, filters)
    items = [item(now, row, kind) for row in rows[start : start + most].tolist()]
    return {"open": len(rows), "items": items, "progress": progress(now)}


def groups(now: ReviewState) -> Json:
    first = queues.groups(now)
    shown = [[item(now, row) for row in group] for group in first[:_GROUPS]]
    return {"open": len(first), "groups": shown, "progress": progress(now)}


def related(now: ReviewState, row: int) -> Json:
    """Good examples of the given and the suggested class, and the row's copies and relatives."""
    audited, group = now.audited, now.outcome.group
    usable = ~now.dropped & (now.label == audited.given)
    copies = np.flatnonzero(group == group[row])[:_COPIES].tolist()
    sides = {"given": audited.given[row], "suggested": audited.suggested[row]}
    old = old_images(now.run)

    def examples(label: int) -> list[int]:
        trusted = old.examples(row, label, _EXAMPLES) if old else []
        return trusted or now.similarity.examples(row, label, audited.kin, usable, _EXAMPLES)

    return {
        **{side: examples(label) for side, label in sides.items()},
        "copies": [item(now, other) for other in copies if other != row],
        "relatives": [item(now, other) for other in now.relatives(row)[:_EXAMPLES]],
        "likeliest": (old or now.similarity).likeliest_labels(row),
    }


def answers(now: ReviewState, search: str, start: int, most: int) -> Json:
    found = history.found(now, search)
    items = [
        item(now, entry["row"])
        | {"action": entry["action"], "answer": entry["label"], "question": entry["question"]}
        for entry in found[start : start + most]
    ]
    return {"open": len(found), "items": items, "progress": progress(now)}
