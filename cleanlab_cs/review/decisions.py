"""A decision as a request carries it, checked and turned into an entry of the journal."""

from typing import Any

import pandas as pd

from cleanlab_cs.cleaning.answers.answer import ABOUT_A_TAG, QUESTION_OF
from cleanlab_cs.cleaning.answers.journal import BESIDE_ANSWERS, Entry
from cleanlab_cs.run import Run

# As the page sends it: a `row`, an `action`, and the stamp of what was `shown`. The action `label`
# comes with the class's number, one about a tag with the tag's, and `skip` and `clear` with a
# `question`.
Decision = dict[str, Any]


def check(run: Run, decision: Decision, actions: tuple[str, ...]) -> None:
    """Raises `ValueError` if it names no image of the run, none of `actions` or no class."""
    row, action, label = decision.get("row"), decision.get("action"), decision.get("label")
    embedded = run.report["embedding_row"]
    if not (type(row) is int and 0 <= row < len(embedded) and pd.notna(embedded.iat[row])):
        raise ValueError("no such image")
    if action not in actions:
        raise ValueError("no such decision")
    names = _names(run, decision)
    if names is not None and not (type(label) is int and 0 <= label < len(names)):
        raise ValueError("no such class")


def entry_of(run: Run, decision: Decision) -> Entry:
    check(run, decision, (*QUESTION_OF, *BESIDE_ANSWERS))
    row, action, only = decision["row"], decision["action"], decision.get("only")
    question = decision.get("question") or "label"
    if question not in QUESTION_OF.values() or only not in (None, *QUESTION_OF):
        raise ValueError("no such decision")
    return {
        "row": row,
        "path": run.report["path"].iat[row],
        "digest": run.files["digest"].iat[row],
        "was": run.report["original_label"].iat[row],
        "action": action,
        "label": names[decision["label"]] if (names := _names(run, decision)) else None,
        **({"question": question} if action in BESIDE_ANSWERS else {}),
        **({"only": only} if only and action == "clear" else {}),
    }


def _names(run: Run, decision: Decision) -> list[str] | None:
    """The list that the decision's `label` indexes, if it needs one."""
    action = decision.get("only" if decision["action"] == "clear" else "action")
    if action in (*ABOUT_A_TAG, "toggle-tag"):
        return run.tag_names
    return run.labels if decision["action"] == "label" else None
