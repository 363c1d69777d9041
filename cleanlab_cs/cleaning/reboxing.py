"""Decides which boxes change. Without `--boxes` there is nothing to do."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from cleanlab_cs.cleaning.answers.outcome import Outcome
from cleanlab_cs.cleaning.image_boxes import ISSUES
from cleanlab_cs.dataset.boxes.box import Box, change_of
from cleanlab_cs.errors import some


class BoxChange(NamedTuple):
    box: Box | None
    why: str  # the verdict in words, or where the answer came from
    by_model: bool = False
    auto: bool = False  # made only because of `--auto`


Reboxed = dict[int, dict[str, BoxChange]]  # by row and key, for the rows that change


def rebox(
    rows: pd.DataFrame,
    outcome: Outcome,
    accept_above: float | None,
    free: np.ndarray,
    auto: np.ndarray,
) -> Reboxed:
    """Answers come first. `free` and `auto` mask the rows on which flags may be acted on."""
    boxes, reboxed = rows["boxes"].to_numpy(), Reboxed()
    for row, keys in open_flags(rows, outcome, {}, free if accept_above is not None else auto):
        for key in keys:
            issue, chance, box, is_sure = boxes[row].flagged[key]
            is_asked = accept_above is not None and issue == "wrong_class" and chance > accept_above
            if is_asked or (auto[row] and is_sure):
                why = f"probability {chance:.3f}" if issue == "wrong_class" else ISSUES[issue]
                reboxed.setdefault(row, {})[key] = BoxChange(box, why, True, not is_asked)
    changed = rows["changed"].to_numpy()
    for row, answers in outcome.boxes.items():
        for key, answer in answers.items():
            if change_of(key, answer.drawn) and not changed[row]:
                reboxed.setdefault(row, {})[key] = BoxChange(answer.drawn, answer.origin)
    return reboxed


def open_flags(
    rows: pd.DataFrame, outcome: Outcome, reboxed: Reboxed, among: np.ndarray
) -> Iterator[tuple[int, list[str]]]:
    """The rows with flagged boxes that no answer or change has settled, and those boxes' keys."""
    boxes = rows["boxes"].to_numpy()
    for row in np.flatnonzero(among & rows["boxes_in_question"].to_numpy()).tolist():
        settled = {*outcome.boxes.get(row, ()), *reboxed.get(row, ())}
        if keys := [key for key in boxes[row].flagged if key not in settled]:
            yield row, keys


def about_copies(rows: pd.DataFrame, dropped: np.ndarray) -> Iterator[str]:
    """`dropped` masks the spare copies and the leaks."""
    if lost := [row for row in np.flatnonzero(dropped) if rows["boxes"].iat[row].differ]:
        paths = some(rows["path"][lost])
        yield f"These dropped copies have other boxes than the file which stays: {paths}."
