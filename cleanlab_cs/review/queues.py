"""The rows that each screen of the review page has yet to ask about, in order."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from cleanlab_cs.reports.doubts import WORTH_ASKING
from cleanlab_cs.review import boxes, tags
from cleanlab_cs.review.place import Place
from cleanlab_cs.review.state import ReviewState

KINDS = (
    *("label", "other_class", "off_topic", "defect", "duplicate", "leak", "outlier"),
    *("unlabeled", "too_few", "relative", "doubt", "spot", "browse", "like", "repeat"),
)
_MINOR = ("outlier", "unlabeled", "too_few", "relative", "repeat")


class Filters(NamedTuple):
    given: int | None = None
    suggested: int | None = None  # keeps to one confusion's flags
    split: str | None = None
    like: int = 0


def queue(now: ReviewState, kind: str, filters: Filters) -> np.ndarray:
    rows = filtered(now, ordered(now, kind, filters.like), kind, filters)
    # One answer reaches all of a picture's copies, so it is asked once.
    return once_each(now, rows) if kind in ("other_class", "off_topic", "outlier") else rows


def filtered(now: ReviewState, rows: np.ndarray, kind: str, filters: Filters) -> np.ndarray:
    audited = now.audited
    if filters.given is not None:
        # An image with no label is found under the class that it looks like.
        labels = audited.suggested if kind == "unlabeled" else now.label
        rows = rows[labels[rows] == filters.given]
    if filters.suggested is not None:
        rows = rows[(audited.suggested[rows] == filters.suggested) & now.class_flag[rows]]
    if filters.split:
        rows = rows[audited.split[rows] == filters.split]
    return rows


@lru_cache(4)
def left(now: ReviewState) -> dict[str, int]:
    """How many of each kind of question the audit raised that nobody has answered yet."""
    audited = now.audited

    def questions(mask: np.ndarray) -> int:
        return len(once_each(now, np.flatnonzero(mask)))

    return {
        "other_class": questions(now.class_open & now.class_flag),
        "off_topic": questions(now.topic_open & audited.is_off_topic),
        "tag": tags.left(now),
        "box": len(boxes.questions(now, Place("boxes"))),
        "doubt": int((now.worth > WORTH_ASKING).sum()),
        "duplicate": len(now.groups),
        "plain": sum(map(now.is_plain, now.groups)),
        "defect": int(now.defect_open.sum()),
        **{kind: len(once_each(now, queue(now, kind, Filters()))) for kind in _MINOR},
    }


def confusions(now: ReviewState, rows: np.ndarray, most: int = 200) -> list[dict[str, int]]:
    """The commonest pairs of a given and a suggested class among these rows."""
    rows = once_each(now, rows)
    pairs = pd.DataFrame(
        {"given": now.audited.given[rows], "suggested": now.audited.suggested[rows]}
    )
    return list(pairs.value_counts().head(most).reset_index().to_dict("records"))


def groups(now: ReviewState) -> list[list[int]]:
    """Those that need a person most come first: different labels, then different splits."""
    skipped = now.skipped_at("copy")
    return sorted(now.groups, key=lambda g: (skipped[g[0]], now.agrees(g), now.is_plain(g)))


def once_each(now: ReviewState, rows: np.ndarray) -> np.ndarray:
    return rows[~pd.Series(now.outcome.group[rows]).duplicated().to_numpy()]


def ordered(now: ReviewState, kind: str, like: int) -> np.ndarray:
    audited = now.audited
    match kind:
        case "label":
            error = now.off_topic + (1 - now.off_topic) * now.other_class
            is_open = now.label_open & (audited.status == "ok")
            return _ranked(is_open, error, audited.flagged, now.skipped_at("label"))
        case "other_class":
            error = np.maximum(now.other_class, audited.error * now.topic_open * now.class_flag)
            return _ranked(now.class_open, error, now.class_flag, now.skipped_at("label"))
        case "off_topic":
            is_open = now.topic_open & (audited.off_topic > 0)
            # Flags come first, since only they are dropped unless a person marks them.
            chances = (now.off_topic + audited.is_off_topic) / 2
            return _ranked(is_open, chances, audited.is_off_topic, now.skipped_at("topic"))
        case "doubt":
            rows = np.flatnonzero(~np.isnan(now.worth))
            rows = rows[np.argsort(-now.worth[rows], kind="stable")]
            return _unskipped_first(rows, now.skipped_at("label"))
        case "duplicate" | "leak":
            rows = np.array([row for group in now.groups for row in group], int)
            return rows[audited.is_leak[rows]] if kind == "leak" else rows
        case "defect":
            return _unskipped_first(np.flatnonzero(now.defect_open), now.skipped_at("defect"))
        case "outlier":
            rows = audited.outliers[(now.topic_open & ~audited.is_off_topic)[audited.outliers]]
            return _unskipped_first(rows, now.skipped_at("topic"))
        case "relative":
            return _unskipped_first(now.leaking_relatives, now.skipped_at("copy"))
        case "repeat":
            return _unskipped_first(np.flatnonzero(now.repeat_open), now.skipped_at("copy"))
        case "spot":
            is_open = now.label_open & (now.skipped_at("label") == 0)
            return audited.spot_order[is_open[audited.spot_order]]
        case "browse":
            return np.flatnonzero(now.live)
        case "like":
            rows = now.similarity.nearest([like])[0][0]
            return rows[now.live[rows]]
    rows = np.flatnonzero(now.label_open & (audited.status == kind) & bool(now.run.classes))
    return _unskipped_first(rows, now.skipped_at("label"))


def _ranked(
    is_open: np.ndarray, chances: np.ndarray, flags: np.ndarray, skipped_at: np.ndarray
) -> np.ndarray:
    """The open rows, likeliest first. Flagged rows come before all others, skipped ones last.

    A skipped row that is probably an issue comes back right after the flagged ones.
    """
    keys = np.where(flags, np.maximum(chances, 0.5 + 1e-3 * (chances + 1e-3)), chances)
    keys = np.where(skipped_at > 0, np.where(keys > 0.5, 0.5, -1) - 1e-12 * skipped_at, keys)
    rows = np.flatnonzero(is_open)
    return rows[np.argsort(-keys[rows], kind="stable")]


def _unskipped_first(rows: np.ndarray, skipped_at: np.ndarray) -> np.ndarray:
    return rows[np.argsort(skipped_at[rows], kind="stable")]
