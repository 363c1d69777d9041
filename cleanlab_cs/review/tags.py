"""The screen of tags: which images it asks about, and what an answer there says.

A page asks one question, such as whether to add `trees`, about up to a gridful of images.
"""

from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from cleanlab_cs.cleaning.answers.answer import ABOUT_A_TAG, about_a_tag
from cleanlab_cs.cleaning.retagging import tags_after
from cleanlab_cs.review.place import Answers, Place
from cleanlab_cs.review.state import ReviewState
from cleanlab_cs.run import Run

_NO_CELLS = pd.DataFrame({"row": [0], "tag": [0], "has": [0], "error": [0.0]}).iloc[:0]


def cells(now: ReviewState, place: Place) -> pd.DataFrame:
    """The open questions at a place, likeliest first: a `row`, a `tag`, `has` and `error`."""
    found = _open(now, not place.more)
    if place.tag is not None:
        found = found[(found["tag"] == place.tag) & (found["has"] == (place.has or 0))]
    return found[now.audited.split[found["row"]] == place.split] if place.split else found


def rows(now: ReviewState, place: Place) -> np.ndarray:
    found = cells(now, place)["row"].unique()
    return found[np.argsort(now.skipped_at("tag")[found], kind="stable")]


def questions(now: ReviewState, place: Place) -> list[dict[str, int]]:
    """Each `tag` and `has` that is open, with its `count` of pictures, the largest first."""
    found = cells(now, place._replace(tag=None))
    found = found.assign(row=now.outcome.group[found["row"]], error=0).drop_duplicates()
    return list(found[["tag", "has"]].value_counts().reset_index().to_dict("records"))


def left(now: ReviewState) -> int:
    return sum(each["count"] for each in questions(now, Place("tags")))


def settled(now: ReviewState, place: Place, first: list[int]) -> Place:
    """The place, moved on to a question that has images if it names none."""
    if place.marked or (place.tag is not None and len(cells(now, place))):
        return place
    found = cells(now, place._replace(tag=None))
    skipped = now.skipped_at("tag")[found["row"]] > 0
    begun = found[found["row"].isin(first)]
    best = (begun if len(begun) else found[skipped == skipped.all()]).value_counts(["tag", "has"])
    tag, has = map(int, best.index[0]) if len(best) else (None, None)
    return place._replace(tag=tag, has=has)


def usual(place: Place) -> Answers:
    """A flag is accepted, and what is not flagged is kept."""
    return (
        [_answer(place.tag, bool(place.has) == bool(place.more))] if place.tag is not None else []
    )


def kept(now: ReviewState, place: Place, row: int) -> Answers:
    """What keeping a tile says: that the tags which it is shown for stay as they are."""
    if place.screen == "tags" and place.tag is not None:
        if place.tag >= len(now.run.tag_names):
            raise ValueError("no such tag")
        return [_answer(place.tag, bool(place.has))]
    plan, tags = now.standing.auto_plan, now.run.rows["tags"].iat[row]
    asked = [tag for tag, change in plan.retagged.get(row, {}).items() if change.auto]
    asked += plan.open_tags.get(row, []) * (place.screen == "tags")
    return [_answer(_numbers(now.run)[tag], tag in tags.given) for tag in asked]


def toggled(now: ReviewState, row: int, tag: int) -> Answers:
    return [_answer(tag, tag not in current(now, row))]


def together(first: Answers, second: Answers) -> Answers:
    """`first`, with what `second` says about other tags, if both are only about tags."""
    if not all(each["action"] in ABOUT_A_TAG for each in (*first, *second)):
        return first
    return first + [each for each in second if each["label"] not in {f["label"] for f in first}]


def current(now: ReviewState, row: int) -> list[int]:
    """The image's tags, as the answers so far leave them."""
    names = tags_after(now.run.rows["tags"].iat[row], now.standing.actions.retagged.get(row))
    return sorted(map(_numbers(now.run).__getitem__, names))


def error_of(now: ReviewState, place: Place, row: int) -> float | None:
    found = _audited(now.run, not place.more) if place.tag is not None else _NO_CELLS
    return next(iter(found["error"][(found["row"] == row) & (found["tag"] == place.tag)]), None)


def _answer(tag: int, has: bool) -> dict[str, Any]:
    return {"action": about_a_tag(has), "label": tag}


@lru_cache(8)
def _open(now: ReviewState, flagged: bool) -> pd.DataFrame:
    found, numbers = _audited(now.run, flagged), _numbers(now.run)
    if found.empty:
        return found
    done: list[Any] = [now.outcome.tags, *[now.standing.auto_plan.retagged] * now.needs_review]
    keys = [r * len(numbers) + numbers[t] for each in done for r, own in each.items() for t in own]
    is_open = now.live & ~np.isin(np.arange(len(now.live)), list(now.outcome.conflicts))
    return found[is_open[found["row"]] & ~(found["row"] * len(numbers) + found["tag"]).isin(keys)]


@lru_cache(4)
def _audited(run: Run, flagged: bool) -> pd.DataFrame:
    if (table := run.tags) is None:
        return _NO_CELLS
    table = table[(table["error_probability"] > 0.5) == flagged].dropna(subset="error_probability")
    numbers = pd.Index(run.tag_names).get_indexer(table["tag"])
    return table[["row"]].assign(
        tag=numbers, has=table["given"].astype(int), error=table["error_probability"]
    )


@lru_cache(2)
def _numbers(run: Run) -> dict[str, int]:
    return {name: number for number, name in enumerate(run.tag_names)}
