"""The report edited in a spreadsheet, or the log that `apply` wrote."""

from pathlib import Path
from typing import Any

import pandas as pd

from cleanlab_cs.cleaning.answers.answer import DROP_REASONS, Action, Answer
from cleanlab_cs.cleaning.answers.matching import Matcher, respelt
from cleanlab_cs.dataset.tables import column_key
from cleanlab_cs.errors import InputError

MODEL_ORIGIN = "model"
_ANSWER_COLUMNS = ("decision", "newlabel", "correctedlabel", "correctlabel", "truelabel", "label")
_WORDS = {
    **dict.fromkeys(("accept", "accepted"), "accept"),
    **dict.fromkeys(("keep", "kept"), "keep"),
    **dict.fromkeys(("drop", "dropped", "delete", "remove"), "drop"),
    **dict.fromkeys(("offtopic", "junk"), "off-topic"),
    **dict.fromkeys(("skip", "skipped"), "skip"),
}
_LOGGED: dict[str, Action] = {reason: action for action, reason in DROP_REASONS.items()}


def from_table(file: Path, table: pd.DataFrame, matcher: Matcher) -> list[Answer]:
    """An answer is a filled `decision` cell, or an edited given or predicted label."""
    known = {column_key(name) for name in matcher.images}
    rows = table.rename(columns=column_key)
    if {"oldlabel", "newlabel"} <= set(rows):
        return _from_log(file, rows)
    # A column such as `label` that the report came with is the source's, not a person's.
    typed = [c for c in _ANSWER_COLUMNS if c in rows and (c == "decision" or c not in known)]
    edited = [name for name in ("given_label", "predicted_label") if column_key(name) in rows]
    if not typed and not edited:
        raise InputError(
            f"{file} has no answers beside its paths. Add a decision column that holds accept, "
            "keep, drop, off-topic or a class."
        )
    answers = []
    rows = rows.loc[:, ~rows.columns.duplicated()]
    for line, cells in zip(rows.index, rows.to_dict("records"), strict=True):
        origin, image = f"{file.name}, line {line}", matcher.as_reported(cells)
        said: list[tuple[Action, str]] = []
        for name in edited:
            cell, before = cells[column_key(name)], image.get(name)
            if cell and before is not None and not respelt(before, cell, matcher.labels):
                said.append(("label", cell))
        for cell in filter(None, (cells[column] for column in typed)):
            word = _WORDS.get(column_key(cell)) if cell not in matcher.labels else None
            said += _meaning(word, cell, image | _non_empty(cells), bool(said), origin)
        answers += [
            Answer(cells["path"], action, origin, label, row=image.get("row"), retyped=True)
            for action, label in said
        ]
    return answers


def _non_empty(cells: dict[str, str]) -> dict[str, str]:
    names = ("given_label", "predicted_label", "alternative_label")
    return {name: cells[column_key(name)] for name in names if cells.get(column_key(name))}


def _meaning(
    word: str | None, cell: str, image: dict[str, Any], edited: bool, origin: str
) -> list[tuple[Action, str]]:
    """`accept` takes all that the report suggests for the row, and `keep` refuses all of it."""
    if word is None or word == "skip":
        return [] if word else [("label", cell)]
    if word == "drop":
        return [("drop", "")]
    if word == "off-topic" or (
        word == "accept" and image.get("is_off_topic") is True and not edited
    ):
        return [("off-topic", "")]
    label = image.get("given_label" if word == "keep" else "predicted_label", "")
    actions: list[Action] = []
    if image.get("is_extra_copy") is True:
        actions.append("keep-copy" if word == "keep" else "spare")
    if image.get("defects"):
        actions.append("usable" if word == "keep" else "unusable")
    if word == "keep" and image.get("is_off_topic") is True:
        actions.append("on-topic")
    if not label and not actions and "row" in image:
        raise InputError(f"{origin}: {cell!r} has no label to {word}. Write the class instead.")
    labelled: list[tuple[Action, str]] = [("label", label)] if label or "row" not in image else []
    return labelled + [(action, "") for action in actions]


def _from_log(file: Path, rows: pd.DataFrame) -> list[Answer]:
    """The model's own suggestions are not people's answers."""
    return [
        Answer(
            row["path"],
            "label" if row["newlabel"] else _LOGGED.get(row.get("reason", ""), "drop"),
            row.get("origin") or file.name,
            row["newlabel"],
            row.get("digest", ""),
            row["oldlabel"],
            copies_left=int(left) if (left := row.get("copiesleft", "")).isdecimal() else 0,
            retyped=True,
        )
        for row in rows.to_dict("records")
        if not row.get("origin", "").startswith(f"{MODEL_ORIGIN},")
    ]
