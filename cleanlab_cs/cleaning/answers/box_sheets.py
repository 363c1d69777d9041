"""Reads answers about boxes: in an edited boxes.csv, in the report, and in a log of changes."""

import math
from functools import lru_cache
from pathlib import Path
from typing import Any

import pandas as pd

from cleanlab_cs.cleaning.answers.answer import Answer, word_of
from cleanlab_cs.cleaning.answers.known_boxes import Line
from cleanlab_cs.cleaning.answers.matching import Matcher, respelt
from cleanlab_cs.cleaning.image_boxes import PROPOSED, audited, drawn, proposed, suggested
from cleanlab_cs.dataset.boxes.box import Box, corners_in, in_source, is_key, new_key
from cleanlab_cs.dataset.boxes.geometry import CORNERS
from cleanlab_cs.dataset.tables import column_key, id_key
from cleanlab_cs.errors import InputError

_ROUNDING = 0.51  # pixels, since a spreadsheet may save a number as it shows it
Cells = dict[str, str]


def is_table_of_boxes(rows: pd.DataFrame, matcher: Matcher) -> bool:
    is_ours = {"issue", "x0", "wrongclass"} <= set(rows) and "givenlabel" not in rows
    return is_ours or bool(matcher.boxes and {"id", "key", "x0"} & set(rows))


def from_table(file: Path, rows: pd.DataFrame, matcher: Matcher) -> list[Answer]:
    """An answer is a filled `decision`, an edited class or corner, or a new line."""
    if not (known := matcher.boxes):
        raise InputError(f"{file} is about boxes, and this dataset was read without --boxes.")

    @lru_cache(None)
    def lines_of(path: str) -> dict[str, Line]:
        return {key: line for row in matcher.rows(path) for key, line in known.lines(row).items()}

    answers, names = [], set(known.names)
    for number, cells in zip(rows.index, rows.to_dict("records"), strict=True):
        asked = Answer(cells["path"], "box", f"{file.name}, line {number}", retyped=True)
        lines = lines_of(cells["path"])
        if line := _line_of(cells, lines, asked.origin):
            answers += [
                asked.about_box(line["key"], b) for b in _said(cells, line, names, asked.origin)
            ]
    return answers


def _line_of(cells: Cells, lines: dict[str, Line], origin: str) -> Line | None:
    """Another run's proposal, or a box that a person has typed in, has only its own cells."""
    key, number = cells.get("key", ""), id_key(cells.get("id", ""))
    if is_key(key) and key in lines:
        return lines[key]
    if number and not is_key(key):
        found = [line for line in lines.values() if id_key(line["id"]) == number]
        if len(found) != 1:
            raise InputError(
                f"{origin}: {cells['path']!r} has {len(found)} boxes with the id {number!r}. "
                "Correct it, or keep the column key of boxes.csv."
            )
        return found[0]
    if not cells.get("decision") and (
        is_key(key) or "missing" in cells.get("issue", "") or cells.get("missing")
    ):
        return None
    corners = _numbers(cells, CORNERS, origin) or corners_in(key)
    if not corners:
        raise InputError(f"{origin} names no box. Give an id, or x0, y0, x1 and y1.")
    key = key if is_key(key) else new_key(corners)
    label = cells.get("label") or cells.get("predictedlabel", "")
    places = dict(zip([*CORNERS, *PROPOSED], corners * 2, strict=True))
    is_typed = not cells.get("decision")
    return {"key": key, "label": label, "predicted_label": label, "issue": "", **places} | {
        "is_proposal": not in_source(key),
        "is_typed": is_typed,
    }


def _said(cells: Cells, line: Line, names: set[str], origin: str) -> list[Box | None]:
    decision, box = cells.get("decision", ""), drawn(line)
    word = "" if decision in names else word_of(decision) or column_key(decision)
    if word in ("drop", "skip"):
        return [None] * (word == "drop")
    edited = _edited(cells, line, names, origin)
    if word == "keep":
        return [edited or audited(line)]
    if word in ("accept", "add") or line.get("is_typed"):
        result = [edited or suggested(line)]
    elif word == "take":
        if not (place := proposed(line)):
            raise InputError(f"{origin}: no box is proposed here. Edit the corners instead.")
        result = [place._replace(label=(edited or box).label)]
    elif decision:
        result = [(edited or box)._replace(label=decision)]
    else:
        return [edited] if edited else []
    if result[0] and not result[0].label:
        raise InputError(f"{origin}: a new box needs a class. Give it under label.")
    return result


def _edited(cells: Cells, line: Line, names: set[str], origin: str) -> Box | None:
    """The box with whatever was typed over the audit's cells, if anything was."""
    box = drawn(line)
    for column in ("predicted_label", "label"):
        if (cell := cells.get(column_key(column))) and not respelt(line[column], cell, names):
            box = box._replace(label=cell)
    for columns in (PROPOSED, CORNERS):
        typed = _numbers(cells, columns, origin)
        if not all(
            abs(new - line[name]) <= _ROUNDING for new, name in zip(typed, columns, strict=False)
        ):
            box = Box.at(box.label, typed)
    is_reverted = cells.get("predictedlabel") == line["label"] != line["predicted_label"]
    return box if box != drawn(line) or is_reverted else None


def _numbers(cells: Cells, columns: list[str], origin: str) -> tuple[float, ...]:
    texts = [cells.get(column_key(name), "") for name in columns]
    try:
        numbers = tuple(float(text.replace(",", ".")) for text in texts) if any(texts) else ()
        if not all(math.isfinite(each) and abs(each) < 1e9 for each in numbers):
            raise ValueError(texts)
    except ValueError as error:
        raise InputError(
            f"{origin}: {', '.join(columns)} are {texts}. Give four numbers of pixels."
        ) from error
    return numbers


def in_report(asked: Answer, word: str, matcher: Matcher) -> list[Answer]:
    """On a row of the report, `accept` takes all of the image's flags, and `keep` refuses them."""
    if not matcher.boxes or word not in ("accept", "keep"):
        return []
    return [
        asked._replace(row=row).about_box(key, (suggested if word == "accept" else audited)(line))
        for row in ([asked.row] if asked.row is not None else matcher.rows(asked.path))
        for key, line in matcher.boxes.lines(row).items()
        if line["issue"]
    ]


def in_log(asked: Answer, cells: dict[str, Any]) -> Answer:
    """A line of a log about a box has its key, and its new corners."""
    if not (key := cells.get("box")):
        return asked
    corners = corners_in(cells.get("newbox", ""))
    if not is_key(key) or bool(corners) != bool(cells["newlabel"]):
        raise InputError(f"{asked.origin}: {key!r} is not a box as the log had it. Restore it.")
    return asked.about_box(key, Box(cells["newlabel"], corners) if corners else None)
