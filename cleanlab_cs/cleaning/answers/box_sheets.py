"""Reads answers about boxes: in an edited boxes.csv, in the report, and in a log of changes."""

import math
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import pandas as pd

from cleanlab_cs.cleaning.answers.answer import Answer, word_of
from cleanlab_cs.cleaning.answers.known_boxes import Line
from cleanlab_cs.cleaning.answers.matching import Matcher, respelt
from cleanlab_cs.cleaning.image_boxes import (
    ISSUES,
    PROPOSED,
    VERDICTS,
    audited,
    drawn,
    line_of,
    proposed,
    suggested,
)
from cleanlab_cs.dataset.boxes.box import Box, corners_in, in_source, is_key, new_key
from cleanlab_cs.dataset.boxes.geometry import CORNERS
from cleanlab_cs.dataset.tables import column_key, id_key
from cleanlab_cs.errors import InputError

_ROUNDING = 0.51  # pixels, since a spreadsheet may save a number as it shows it
_ALIKE = 0.006  # likewise, for a probability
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

    answers, names, places = [], set(known.names), dict[tuple[str, str], list[str]]()
    for number, cells in zip(rows.index, rows.to_dict("records"), strict=True):
        asked = Answer(cells["path"], "box", f"{file.name}, line {number}", retyped=True)
        if line := _line_of(cells, lines_of(cells["path"]), asked.origin):
            place = [cells.get(corner, "") for corner in CORNERS]
            if places.setdefault((cells["path"], line["key"]), place) != place:
                raise InputError(
                    f"{asked.origin} names the same box as an earlier line, with other corners. "
                    "To add a box, leave its id and its key empty."
                )
            said = _said(cells, line, names, asked.origin)
            answers += [asked.about_box(line["key"], box) for box in said]
    return answers


def _line_of(cells: Cells, lines: dict[str, Line], origin: str) -> Line | None:
    """Another run's proposal, or a box that a person has typed in, has only its own cells."""
    key, number = cells.get("key", ""), id_key(cells.get("id", ""))
    if key in lines:
        return lines[key]
    if number and not is_key(key):
        found = [line for line in lines.values() if id_key(line["id"]) == number]
        if len(found) != 1:
            raise InputError(
                f"{origin}: {cells['path']!r} has {len(found)} boxes with the id {number!r}. "
                "Correct it, or keep the column key of boxes.csv."
            )
        return found[0]
    is_an_audits = is_key(key) or ("key" not in cells and cells.get("missing"))
    if is_an_audits and not cells.get("decision"):
        return None
    if not (corners := corners_in(key) or _numbers(cells, CORNERS, origin)):
        raise InputError(f"{origin} names no box. Give an id, or x0, y0, x1 and y1.")
    key = key if is_key(key) else new_key(corners)
    label = cells.get("label") or cells.get("predictedlabel", "")
    return line_of(key, in_source(key) or Box.at(label, corners)) | {"is_typed": not is_an_audits}


def _said(cells: Cells, line: Line, names: set[str], origin: str) -> list[Box | None]:
    decision = cells.get("decision", "")
    word = "" if decision in names else word_of(decision) or column_key(decision)
    if word in ("drop", "skip"):
        return [None] * (word == "drop")
    is_own = _is_from_this_audit(cells, line)
    advised = _as_the_sheet_advises(cells, line, names, origin)
    typed = _typed(cells, line, names, is_own, origin)
    if word == "keep":
        box = audited(line)
    elif word == "accept" or (
        word in ("add", "") and line["is_proposal"] and (word or line.get("is_typed"))
    ):
        box = suggested(advised)
    elif word == "take":
        if not (box := proposed(advised)):
            raise InputError(f"{origin}: no box is proposed here. Edit the corners instead.")
    elif decision:
        box, typed = None, typed | {"label": decision}
    else:
        box, typed = None, (_changed_advice(line, advised) if is_own else {}) | typed
        if not typed:
            return []
    box = (box or drawn(line))._replace(**typed) if typed else box
    if box and not box.label:
        raise InputError(f"{origin}: a new box needs a class. Give it under label.")
    return [box]


def _is_from_this_audit(cells: Cells, line: Line) -> bool:
    """In another audit's sheet, a suggestion that differs from ours is not a person's edit."""
    try:
        chances = {name: float(cells[column_key(name)].replace(",", ".")) for name in VERDICTS}
        is_alike = all(abs(chance - line[name]) < _ALIKE for name, chance in chances.items())
    except (KeyError, ValueError):
        return False
    return is_alike and cells.get("issue") == line["issue"]


def _as_the_sheet_advises(cells: Cells, line: Line, names: set[str], origin: str) -> Line:
    """`accept` takes what the person saw."""
    advised, issue = dict(line), str(cells.get("issue", line["issue"])).lower()
    advised["issue"] = issue if issue in ("", *ISSUES) else line["issue"]
    if (cell := cells.get("predictedlabel")) and not respelt(line["predicted_label"], cell, names):
        advised["predicted_label"] = cell
    if not _is_near(corners := _numbers(cells, PROPOSED, origin), [line[c] for c in PROPOSED]):
        advised |= zip(PROPOSED, corners, strict=True)
    return advised


def _changed_advice(line: Line, advised: Line) -> dict[str, Any]:
    """A suggestion that a person has typed over is meant to be taken."""
    label, place = advised["predicted_label"], proposed(advised)
    changes: dict[str, Any] = {"label": label} if label != line["predicted_label"] else {}
    return changes | ({"corners": place.corners} if place and place != proposed(line) else {})


def _typed(cells: Cells, line: Line, names: set[str], is_own: bool, origin: str) -> dict[str, Any]:
    """The fields of the box that a person has typed over."""
    if line["is_proposal"] and not (is_own or cells.get("decision")):
        line = line | {"label": cells.get("label") or line["label"]}  # another audit's suggestion
    # Another audit's sheet may show the source's box, where this one was told of a change.
    unedited = [drawn(line), *filter(None, [None if is_own else in_source(line["key"])])]
    label, corners, typed = cells.get("label"), _numbers(cells, CORNERS, origin), dict[str, Any]()
    if label and not any(respelt(box.label, label, names) for box in unedited):
        typed["label"] = label
    if not any(_is_near(corners, box.corners) for box in unedited):
        typed["corners"] = Box.at("", corners).corners
    return typed


def _is_near(typed: Sequence[float], known: Sequence[float]) -> bool:
    """No numbers at all are near to any."""
    return all(abs(new - old) <= _ROUNDING for new, old in zip(typed, known, strict=False))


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
