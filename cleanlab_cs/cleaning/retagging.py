"""Decides which tags are added and removed. For images with one class, there is nothing to do."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from cleanlab_cs.cleaning.answers.answer import HAS_TAG
from cleanlab_cs.cleaning.answers.outcome import Outcome
from cleanlab_cs.cleaning.image_tags import ImageTags
from cleanlab_cs.cleaning.sides import sides_of
from cleanlab_cs.dataset.classes import MIN_CLASS_SIZE
from cleanlab_cs.errors import count, some


class TagChange(NamedTuple):
    adds: bool
    why: str  # the verdict in words, or where the answer came from
    by_model: bool = False
    auto: bool = False  # made only because of `--auto`


Retagged = dict[int, dict[str, TagChange]]  # by row and tag, for the rows that change


def retag(
    rows: pd.DataFrame,
    outcome: Outcome,
    accept_above: float | None,
    free: np.ndarray,
    auto: np.ndarray,
) -> Retagged:
    """Answers come first. `free` and `auto` mask the rows on which flags may be acted on."""
    tags, retagged = rows["tags"].to_numpy(), Retagged()
    for row, flags in open_flags(rows, outcome, {}, free if accept_above is not None else auto):
        for tag in flags:
            chance = tags[row].flagged[tag]
            is_asked = accept_above is not None and chance > accept_above
            if is_asked or (auto[row] and tag in tags[row].sure):
                why = f"probability {chance:.3f}"
                change = TagChange(tag not in tags[row].given, why, True, not is_asked)
                retagged.setdefault(row, {})[tag] = change
    changed, paths = rows["changed"].to_numpy(), rows["path"].array
    for row, answers in outcome.tags.items():
        # One tag from a copy would make an image that nobody has tagged pass for a tagged one.
        is_untagged = tags[row].all_but and not tags[row].unknown
        for tag, answer in answers.items():
            is_left = changed[row] or (is_untagged and answer.path != paths[row])
            if (has := answer.action == HAS_TAG) != tags[row].state(tag) and not is_left:
                retagged.setdefault(row, {})[tag] = TagChange(has, answer.origin)
    return retagged


def open_flags(
    rows: pd.DataFrame, outcome: Outcome, retagged: Retagged, among: np.ndarray
) -> Iterator[tuple[int, list[str]]]:
    """The rows with flagged tags that no answer or change has settled, and those tags."""
    tags = rows["tags"].to_numpy()
    for row in np.flatnonzero(among & rows["tags_in_question"].to_numpy()).tolist():
        settled = {*outcome.tags.get(row, ()), *retagged.get(row, ())}
        if flags := [tag for tag in tags[row].flagged if tag not in settled]:
            yield row, flags


def tags_after(tags: ImageTags, changes: dict[str, TagChange] | None) -> set[str]:
    has = dict.fromkeys(tags.given, True) | {tag: c.adds for tag, c in (changes or {}).items()}
    return set(filter(has.get, has))


def strata(rows: pd.DataFrame, labels: np.ndarray, retagged: Retagged) -> np.ndarray:
    """What a new split shares out evenly. For each row that is its label, or a tuple of its tags.

    The tuple also has "", which stands for any image.
    """
    found, tags = labels.copy(), rows["tags"].to_numpy()
    for row in np.flatnonzero((labels == "") & (rows["status"] == "ok").to_numpy()).tolist():
        found[row] = ("", *sorted(tags_after(tags[row], retagged.get(row))))
    return found


def about_copies(rows: pd.DataFrame, retagged: Retagged, keepers: pd.Series) -> Iterator[str]:
    """`keepers` has the row that stays, for each that is dropped as a spare copy."""
    tags = rows["tags"].to_numpy()
    lost = [
        row
        for row, keeper in keepers[keepers >= 0].items()
        if tags_after(tags[row], retagged.get(row)) - tags_after(tags[keeper], retagged.get(keeper))
    ]
    if lost:
        paths = some(rows["path"][lost])
        yield f"These spare copies have a tag that the file which stays lacks: {paths}."


def about_tags(
    rows: pd.DataFrame, retagged: Retagged, stays: np.ndarray, splits: pd.Series
) -> Iterator[str]:
    """Notices about the tags that the result loses, or that a split of it lacks."""
    before = {tag for tags in rows["tags"] for tag in tags.given}
    if not before:
        return
    after = rows["tags"][stays].items()
    left = (
        pd.Series([list(tags_after(own, retagged.get(row))) for row, own in after])
        .explode()
        .dropna()
    )
    if gone := sorted(before - set(left)):
        yield f"No image is left with {count(len(gone), 'tag')}: {some(gone)}."
    sizes, sides = left.value_counts(), sides_of(splits[stays])
    for side, own in left.groupby(sides[left.index]):
        if lacking := sorted(set(sizes.index[sizes >= MIN_CLASS_SIZE]) - set(own)):
            name = splits[stays][sides == side].max() or side
            yield f"The split {name!r} has no image with {some(lacking)}."
