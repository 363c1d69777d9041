"""Reads the answers in an edited report.csv, or in the log that `apply` wrote."""

import re
from collections import Counter
from pathlib import Path
from typing import Any

import pandas as pd

from cleanlab_cs.cleaning.answers import box_sheets, tag_sheets
from cleanlab_cs.cleaning.answers.answer import (
    DROP_REASONS,
    HAS_TAG,
    LACKS_TAG,
    MODEL_ORIGIN,
    Action,
    Answer,
    word_of,
)
from cleanlab_cs.cleaning.answers.matching import Matcher, respelt
from cleanlab_cs.cleaning.image_tags import LIST_COLUMNS
from cleanlab_cs.dataset.tables import column_key
from cleanlab_cs.errors import InputError

_ANSWER_COLUMNS = ("decision", "newlabel", "correctedlabel", "correctlabel", "truelabel", "label")
# The review page's answers. Each settles one question, and leaves the row's others open.
_ACTIONS: dict[str, Action] = {
    **dict.fromkeys(("offtopic", "junk"), "off-topic"),
    **dict.fromkeys(("ontopic", "notjunk"), "on-topic"),
    **dict.fromkeys(("notacopy", "notcopies", "distinct", "notaduplicate"), "distinct"),
    **dict.fromkeys(("spare", "sparecopy"), "spare"),
    **dict.fromkeys(("keepcopy", "keeper", "keepthiscopy"), "keep-copy"),
    **dict.fromkeys(("toopoor", "unusable"), "unusable"),
    "usable": "usable",
}
_LOGGED: dict[str, Action] = {reason: action for action, reason in DROP_REASONS.items()}


def from_table(file: Path, table: pd.DataFrame, matcher: Matcher) -> list[Answer]:
    """An answer is a filled `decision` cell, or an edited given or predicted label."""
    known = {column_key(name) for name in matcher.images}
    rows = table.rename(columns=column_key)
    if {"oldlabel", "newlabel"} <= set(rows):
        return _from_log(file, rows)
    rows = rows.loc[:, ~rows.columns.duplicated()]
    if tag_sheets.is_table_of_tags(rows, matcher):
        return tag_sheets.from_table(file, rows, matcher)
    if box_sheets.is_table_of_boxes(rows, matcher):
        return box_sheets.from_table(file, rows, matcher)
    # A column such as `label` that the report came with is the source's, not a person's.
    typed = [c for c in _ANSWER_COLUMNS if c in rows and (c == "decision" or c not in known)]
    edited = [name for name in ("given_label", "predicted_label") if column_key(name) in rows]
    if not typed and not edited and not set(map(column_key, LIST_COLUMNS)) & set(rows):
        raise InputError(
            f"{file} has no answers beside its paths. Add a decision column that holds accept, "
            "keep, drop, off-topic or a class."
        )
    answers = []
    for line, cells in zip(rows.index, rows.to_dict("records"), strict=True):
        origin, digest = f"{file.name}, line {line}", _digest_of(cells)
        if digest and not matcher.has_reported(cells["path"], digest):
            image = _as_its_own_cells_say(cells)
        else:
            image, digest = matcher.as_reported(cells), ""
        said: list[tuple[Action, str]] = []
        for name in edited:
            cell, before = cells[column_key(name)], image.get(name)
            if cell and before is not None and not respelt(before, cell, matcher.labels):
                said.append(("label", cell))
        word = word_of(cells.get("decision", ""))
        said += tag_sheets.in_report(cells, image, word, matcher, origin)
        for cell in filter(None, (cells[column] for column in typed)):
            key = column_key(cell) if cell not in matcher.labels else ""
            said += _meaning(key, cell, image | _non_empty(cells), bool(said), origin)
        where: dict[str, Any] = {"row": image.get("row"), "was": image.get("was"), "retyped": True}
        answers += [(line, Answer(cells["path"], a, origin, x, digest, **where)) for a, x in said]
        asked = Answer(cells["path"], "box", origin, "", digest, **where)
        answers += [(line, answer) for answer in box_sheets.in_report(asked, word, matcher)]
    return _with_copies_left(answers, rows)


def _digest_of(cells: dict[str, str]) -> str:
    """The row's digest, if the row has enough columns to be understood without its run."""
    digest = cells.get("digest", "").lower()
    return digest if "originallabel" in cells and re.fullmatch("[0-9a-f]{32}", digest) else ""


def _as_its_own_cells_say(cells: dict[str, str]) -> dict[str, Any]:
    """What another run's report said in this row before any edit, judged from the row alone."""

    def holds(name: str) -> bool:
        return cells.get(column_key(name), "").casefold() in ("true", "1")

    was, predicted = cells["originallabel"], cells.get("predictedlabel", "")
    unedited = predicted in (was, cells.get("alternativelabel"))
    return {
        "was": was,
        "given_label": was,
        "predicted_label": predicted if unedited else was,
        "defects": cells.get("defects", ""),
        **{name: cells[column_key(name)] for name in LIST_COLUMNS if column_key(name) in cells},
        **{name: holds(name) for name in ("is_off_topic", "is_extra_copy")},
    }


def _with_copies_left(answers: list[tuple[int, Answer]], rows: pd.DataFrame) -> list[Answer]:
    """Count the identical files that the person kept, so that a drop by digest spares them."""
    dropped = {line for line, answer in answers if answer.action in DROP_REASONS}
    if not any(answer.digest for line, answer in answers if line in dropped):
        return [answer for _, answer in answers]
    rows = rows.reindex(columns=["digest", "duplicategroup"], fill_value="")
    left = rows.drop(index=list(dropped))
    identical = Counter(left["digest"].str.lower())
    keepers = dict(zip(left["duplicategroup"], left["digest"].str.lower(), strict=True)) | {"": ""}

    def completed(line: int, answer: Answer) -> Answer:
        keeper = keepers.get(rows["duplicategroup"][line], "")
        # The keeper's row may have been filtered out of the sheet.
        unseen = answer.action == "spare" and not keeper
        return answer._replace(
            copies_left=max(identical[answer.digest], int(unseen)), keeper=keeper
        )

    return [completed(line, answer) if answer.digest else answer for line, answer in answers]


def _non_empty(cells: dict[str, str]) -> dict[str, str]:
    names = ("given_label", "predicted_label", "alternative_label")
    return {name: cells[column_key(name)] for name in names if cells.get(column_key(name))}


def _meaning(
    key: str, cell: str, image: dict[str, Any], edited: bool, origin: str
) -> list[tuple[Action, str]]:
    """`accept` takes all that the report suggests for the row, and `keep` refuses all of it."""
    if key in _ACTIONS:
        return [(_ACTIONS[key], "")]
    if not (word := word_of(key)) or word == "skip":
        return [] if word else [("label", cell)]
    if word == "drop":
        return [("drop", "")]
    if word == "accept" and image.get("is_off_topic") is True and not edited:
        return [("off-topic", "")]
    label = image.get("given_label" if word == "keep" else "predicted_label", "")
    actions: list[Action] = []
    if image.get("is_extra_copy") is True:
        # Refused as a copy, so that its label reaches only the files with the same bytes.
        actions.append("distinct" if word == "keep" else "spare")
    if image.get("defects"):
        actions.append("usable" if word == "keep" else "unusable")
    if word == "keep" and image.get("is_off_topic") is True:
        actions.append("on-topic")
    has_parts = "given_tags" in image or "box_issues" in image
    if not (label or actions or has_parts) and "row" in image:
        raise InputError(f"{origin}: {cell!r} has no label to {word}. Write the class instead.")
    unknown = "row" not in image and "was" not in image
    labelled: list[tuple[Action, str]] = [("label", label)] if label or unknown else []
    return labelled + [(action, "") for action in actions]


def _from_log(file: Path, rows: pd.DataFrame) -> list[Answer]:
    """The changes in a log that people made. Those that the model made are not answers."""
    return [
        box_sheets.in_log(
            Answer(
                row["path"],
                action := _logged_action(row),
                row.get("origin") or file.name,
                row["oldlabel" if action == LACKS_TAG else "newlabel"],
                row.get("digest", ""),
                row["oldlabel"],
                copies_left=int(left) if (left := row.get("copiesleft", "")).isdecimal() else 0,
                keeper=row.get("keeper", ""),
                retyped=True,
            ),
            row,
        )
        for row in rows.to_dict("records")
        if not row.get("origin", "").startswith(f"{MODEL_ORIGIN},")
    ]


def _logged_action(row: dict[str, str]) -> Action:
    of_a_tag = {"add": HAS_TAG, "remove": LACKS_TAG}.get(row.get("action", ""))
    return of_a_tag or ("label" if row["newlabel"] else _LOGGED.get(row.get("reason", ""), "drop"))
