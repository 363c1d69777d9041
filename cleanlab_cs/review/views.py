"""The JSON that the server sends to the review page."""

from typing import Any

import numpy as np
import pandas as pd

from cleanlab_cs import shell
from cleanlab_cs.cleaning import advice
from cleanlab_cs.cleaning.answers.journal import Entry
from cleanlab_cs.review import queues
from cleanlab_cs.review.state import ReviewState

Json = dict[str, Any]

_EXAMPLES, _CONFUSIONS, _COPIES, _GROUPS = 4, 200, 9, 4
_RELEASED_KINDS = ("label", "duplicate", "leak", "outlier", "unlabeled", "too_few")


def overview(now: ReviewState, identity: str) -> Json:
    run = now.run
    return {
        "name": run.folder.resolve().name,
        "run": identity,
        "labels": run.labels,
        "names": list(map(run.shown, run.labels)),
        "splits": sorted(set(run.report["split"].unique()) - {""}),
        "kinds": {kind: len(queues.queue(now, kind, queues.Filters())) for kind in _RELEASED_KINDS},
        "confusions": queues.confusions(now, _CONFUSIONS),
        "warnings": run.summary["warnings"],
        "progress": progress(now),
        "commands": commands(now),
    }


def progress(now: ReviewState) -> Json:
    return {
        "decided": int((now.dropped | now.labelled).sum())
        + sum(
            row not in now.outcome.dropped and row not in now.outcome.labels
            for row in now.outcome.kept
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
    run, plan = now.run, now.auto_plan
    which = ["--run", str(run.folder.resolve())]
    which += ["--root", str(run.root)] * (str(run.root) != run.summary["root"])
    cleaned = bool(advice.flags_of_clean(run.folder))
    decided = ["nlclean", "apply", *which, "--out", advice.unused_folder()]
    suggested = ["nlclean", "apply", *which, *advice.auto_flags(run.folder)]
    answered = any((now.outcome.labels, now.outcome.dropped, now.outcome.kept))
    return {
        "decided": shell.line(decided) if answered else None,
        "suggested": shell.line(suggested) if plan.rows["auto"].any() or cleaned else None,
        "decisions": shell.line(["--decisions", str(run.folder.resolve())]),
        "auto": {
            **{a: int((plan.rows["action"] == a).sum()) for a in ("relabel", "drop")},
            "needs_review": int(plan.needs_review.sum()),
            "hidden": int((now.audited.auto_dropped | now.audited.auto_relabelled).sum()),
        },
    }


def item(now: ReviewState, row: int, kind: str = "") -> Json:
    """One image. `suspect` says if the audit believes in the problem of the screen `kind`."""
    audited = now.audited

    def cell(name: str) -> Any:
        value = now.run.report[name].iat[row]
        return None if pd.isna(value) else value.item() if isinstance(value, np.generic) else value

    if kind == "off_topic":
        suspect = audited.is_off_topic[row]
    elif audited.status[row] == "unlabeled":
        suspect = (cell("predicted_probability") or 0) > 0.5
    else:
        suspect = now.class_flag[row] and audited.other_class[row] > 0.5
    return {
        **{name: cell(name) for name in ("path", "split", "defects", "width", "height")},
        "row": row,
        "given": int(audited.given[row]),
        "label": int(now.label[row]),
        "suggested": int(audited.suggested[row]),
        "error": cell("error_probability"),
        "other_class": float(audited.other_class[row]),
        "off_topic": float((now if kind == "off_topic" else audited).off_topic[row]),
        "outlier": cell("outlier_score"),
        "dropped": bool(now.dropped[row]),
        "suspect": bool(suspect),
    }


def queue(now: ReviewState, kind: str, filters: queues.Filters, start: int, most: int) -> Json:
    rows = queues.queue(now, kind, filters)
    items = [item(now, row, kind) for row in rows[start : start + most].tolist()]
    return {"open": len(rows), "items": items, "progress": progress(now)}


def groups(now: ReviewState) -> Json:
    """Those that need a person most come first: different labels, then different splits."""
    skipped = now.skipped_at("copy")
    first = sorted(
        now.groups, key=lambda g: (skipped[g[0]], len(set(now.label[g])) == 1, now.is_plain(g))
    )
    shown = [[item(now, row) for row in group] for group in first[:_GROUPS]]
    return {"open": len(first), "groups": shown, "progress": progress(now)}


def related(now: ReviewState, row: int) -> Json:
    """The nearest confident images of the given and the suggested class, and any copies."""
    group, similarity = now.outcome.group, now.similarity
    copies = np.flatnonzero(group == group[row])[:_COPIES].tolist()
    return {
        "given": similarity.examples(row, now.audited.given[row], group, _EXAMPLES),
        "suggested": similarity.examples(row, now.audited.suggested[row], group, _EXAMPLES),
        "copies": [item(now, other) for other in copies if other != row],
        "likeliest": similarity.likeliest_labels(row),
    }


def history(now: ReviewState, search: str, start: int, most: int) -> Json:
    """The standing decisions, newest first, that hold every word of `search`."""

    def matches(entry: Entry) -> bool:
        words = [entry[key] or "" for key in ("path", "action", "label", "was")]
        text = " ".join([*words, *map(now.run.shown, words[2:])])
        return entry["action"] != "skip" and all(
            w in text.casefold() for w in search.casefold().split()
        )

    found = list(filter(matches, reversed(now.entries)))
    items = [
        item(now, entry["row"])
        | {"action": entry["action"], "answer": entry["label"], "question": entry["question"]}
        for entry in found[start : start + most]
    ]
    return {"open": len(found), "items": items, "progress": progress(now)}
