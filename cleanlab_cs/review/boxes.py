"""The screen of boxes: which box it asks about next, and what each answer to it would be.

It asks about one box at a time, the likeliest error first, so an image may come up again.
"""

from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from cleanlab_cs.cleaning.answers.known_boxes import Line
from cleanlab_cs.cleaning.image_boxes import (
    ISSUES,
    VERDICTS,
    audited,
    drawn,
    line_of,
    proposed,
    suggested,
)
from cleanlab_cs.dataset.boxes.box import Box, in_source
from cleanlab_cs.review.place import Answers, Place
from cleanlab_cs.review.state import ReviewState
from cleanlab_cs.run import Run

_NONE = pd.DataFrame({"row": [0], "key": [""], "issue": [""]}).iloc[:0]
_MOST_UNFLAGGED = 20_000


def questions(now: ReviewState, place: Place) -> pd.DataFrame:
    """The open ones at a place: a `row`, a `key`, and the `issue` that is likeliest."""
    found = _open(now, not place.more)
    found = found[found["issue"] == place.issue] if place.issue else found
    return found[now.audited.split[found["row"]] == place.split] if place.split else found


def rows(now: ReviewState, place: Place) -> np.ndarray:
    """One for each question."""
    found = questions(now, place)["row"].to_numpy()
    return found[np.argsort(now.skipped_at("box")[found], kind="stable")]


def issues(now: ReviewState, place: Place) -> list[dict[str, Any]]:
    sizes = questions(now, place._replace(issue=None))["issue"].value_counts()
    return [{"issue": name, "words": ISSUES[name], "count": int(n)} for name, n in sizes.items()]


def scene(now: ReviewState, place: Place, row: int) -> list[dict[str, Any]]:
    """The image's boxes, with those that are asked about first, in their order."""
    if not (known := now.run.known_boxes) or place.screen != "boxes":
        return []
    found, lines = questions(now, place), known.lines(row)
    asked = dict(found[["key", "issue"]][found["row"] == row].to_numpy())
    answers = now.outcome.boxes.get(row, {})
    typed = {
        key: line_of(key, a.drawn) for key, a in answers.items() if a.drawn and key not in lines
    }
    lines = {**lines, **typed}
    shown = [key for key, line in lines.items() if key in answers or not line["is_proposal"]]
    return [
        _described(now, row, lines[key], asked.get(key, ""))
        for key in dict.fromkeys([*asked, *shown])
    ]


def kept(now: ReviewState, row: int) -> Answers:
    """What keeping a tile says: that the boxes which would change automatically stay."""
    changes = now.standing.auto_plan.reboxed.get(row, {})
    return [_answer(key, in_source(key)) for key, change in changes.items() if change.auto]


def _answer(key: str, box: Box | None) -> dict[str, Any]:
    label, corners = box or (None, ())
    return {"action": "box", "box": key, "label": label, "corners": list(corners)}


def _described(now: ReviewState, row: int, line: Line, asked: str) -> dict[str, Any]:
    known = now.run.known_boxes
    assert known is not None
    key, answer = line["key"], now.outcome.boxes.get(row, {}).get(line["key"])
    change = now.standing.auto_plan.reboxed.get(row, {}).get(key)
    current = answer.drawn if answer else audited(line)
    shown, place = current or drawn(line), proposed(line)
    ways = {"keep": audited(line), "remove": None, "choose": shown}
    ways |= {"take": place._replace(label=shown.label)} if place else {}
    ways |= {"accept": suggested(line)} if line["issue"] or line["is_proposal"] else {}
    obstacles = {way: known.obstacle(row, key, box) for way, box in ways.items()}
    return {
        "key": key,
        "label": shown.label,
        "corners": shown.corners,
        "exists": current is not None,
        "is_proposal": line["is_proposal"],
        "ignored": line["ignored"],
        "asked": asked,
        "issue": line["issue"] or asked,
        "flagged": bool(line["issue"]),
        "words": ISSUES.get(line["issue"] or asked, ""),
        "probability": line[asked] if asked in VERDICTS else None,
        "suggested": line["predicted_label"],
        "proposed": place and not line["is_proposal"] and place.corners,
        "automatic": bool(change and change.auto),
        "answered": answer is not None,
        "answers": {way: _answer(key, box) for way, box in ways.items() if not obstacles[way]},
        "obstacle": max(obstacles.values()),
    }


@lru_cache(8)
def _open(now: ReviewState, flagged: bool) -> pd.DataFrame:
    if (found := _audited(now.run, flagged)).empty:
        return found
    done: list[Any] = [now.outcome.boxes, *[now.standing.auto_plan.reboxed] * now.needs_review]
    settled = [(row, key) for each in done for row, own in each.items() for key in own]
    is_open = now.live & ~np.isin(np.arange(len(now.live)), list(now.outcome.conflicts))
    return found[is_open[found["row"]] & ~found.index.isin(settled)]


@lru_cache(4)
def _audited(run: Run, flagged: bool) -> pd.DataFrame:
    if (table := run.boxes) is None:
        return _NONE
    if flagged:
        table = table[table["issue"] != ""]
    else:
        table = table[(table["issue"] == "") & (table["probability"] > 0)].head(_MOST_UNFLAGGED)
        table = table.assign(issue=table[list(VERDICTS)].idxmax(axis=1))
    return table[list(_NONE)].set_index(["row", "key"], drop=False).rename_axis([None, None])
