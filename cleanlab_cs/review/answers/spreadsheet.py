"""The report edited in a spreadsheet, or the log that `apply` wrote."""

from pathlib import Path

import pandas as pd

from cleanlab_cs.dataset.tables import column_key
from cleanlab_cs.errors import InputError
from cleanlab_cs.review.answers.answer import Answer
from cleanlab_cs.review.answers.matching import Matcher, respelt

MODEL_ORIGIN = "model"
_ANSWER_COLUMNS = ("decision", "newlabel", "correctedlabel", "correctlabel", "truelabel", "label")
_WORDS = {
    **dict.fromkeys(("accept", "accepted"), "accept"),
    **dict.fromkeys(("keep", "kept"), "keep"),
    **dict.fromkeys(("drop", "dropped", "delete", "remove"), "drop"),
    **dict.fromkeys(("skip", "skipped"), "skip"),
}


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
            "keep, drop or a class."
        )
    answers = []
    for line, cells in zip(rows.index, rows.to_dict("records"), strict=True):
        origin = f"{file.name}, line {line}"
        image = matcher.as_reported(cells["path"], cells.get("givenlabel", ""))
        for name in edited:
            cell, before = cells[column_key(name)], image.get(name)
            if cell and before is not None and not respelt(before, cell, matcher.labels):
                answers.append(Answer(cells["path"], cell, origin, retyped=True))
        for cell in filter(None, (cells[column] for column in typed)):
            word = _WORDS.get(cell.casefold()) if cell not in matcher.labels else None
            if word != "skip":
                label = _meaning(word, cell, image | _non_empty(cells), origin)
                answers.append(Answer(cells["path"], label, origin, retyped=True))
    return answers


def _non_empty(cells: dict[str, str]) -> dict[str, str]:
    names = ("given_label", "predicted_label", "alternative_label")
    return {name: cells[column_key(name)] for name in names if cells.get(column_key(name))}


def _meaning(word: str | None, cell: str, image: dict[str, str], origin: str) -> str | None:
    if word in (None, "drop"):
        return None if word else cell
    given, predicted = image.get("given_label", ""), image.get("predicted_label", "")
    label = given if word == "keep" else predicted
    if not label:
        raise InputError(f"{origin}: {cell!r} has no label to {word}. Write the class instead.")
    return label


def _from_log(file: Path, rows: pd.DataFrame) -> list[Answer]:
    """The model's own suggestions are not people's answers."""
    return [
        Answer(
            row["path"],
            row["newlabel"] or None,
            row.get("origin") or file.name,
            row.get("digest", ""),
            True,
        )
        for row in rows.to_dict("records")
        if not row.get("origin", "").startswith(f"{MODEL_ORIGIN},")
    ]
