"""A decision as a request carries it, checked and turned into an entry of the journal."""

from typing import Any

import pandas as pd

from cleanlab_cs.cleaning.answers.answer import QUESTION_OF
from cleanlab_cs.cleaning.answers.journal import BESIDE_ANSWERS, Entry
from cleanlab_cs.run import Run

# As the page sends it: a `row`, an `action`, and the stamp of what was `shown`. The action `label`
# comes with the class's number, and `skip` and `clear` come with a `question`.
Decision = dict[str, Any]


def check(run: Run, decision: Decision, actions: tuple[str, ...]) -> None:
    """Raises `ValueError` if it names no image of the run, none of `actions` or no class."""
    row, action, label = decision.get("row"), decision.get("action"), decision.get("label")
    embedded = run.report["embedding_row"]
    if not (type(row) is int and 0 <= row < len(embedded) and pd.notna(embedded.iat[row])):
        raise ValueError("no such image")
    if action not in actions:
        raise ValueError("no such decision")
    if action == "label" and not (type(label) is int and 0 <= label < len(run.labels)):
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
        "label": run.labels[decision["label"]] if action == "label" else None,
        **({"question": question} if action in BESIDE_ANSWERS else {}),
        **({"only": only} if only and action == "clear" else {}),
    }
