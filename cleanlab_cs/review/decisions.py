"""A decision as a request carries it, checked and turned into an entry of the journal."""

from typing import Any

import pandas as pd

from cleanlab_cs.cleaning.answers.answer import ABOUT_A_TAG, QUESTION_OF
from cleanlab_cs.cleaning.answers.journal import BESIDE_ANSWERS, Entry
from cleanlab_cs.dataset.boxes.box import Box, in_source, is_key
from cleanlab_cs.run import Run

# As the page sends it: a `row`, an `action`, and the stamp of what was `shown`. The action `label`
# comes with the class's number, one about a tag with the tag's, and `skip` and `clear` with a
# `question`. `box` comes with a key as its `box`, and with a class's name and `corners` or neither.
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
        **(_about_a_box(run, decision) if "box" in (action, only) else {}),
    }


def _about_a_box(run: Run, decision: Decision) -> Entry:
    key, label, corners = (decision.get(name) for name in ("box", "label", "corners"))
    if not (known := run.known_boxes) or not isinstance(key, str) or not is_key(key):
        raise ValueError("no such box")
    if decision["action"] == "clear":
        return {"box": key}
    is_placed = (
        isinstance(corners, list) and [type(c) in (int, float) for c in corners] == [True] * 4
    )
    if label is not None and not (
        is_placed and label in (*known.names, *(in_source(key) or ())[:1])
    ):
        raise ValueError("no such box")
    box = None if label is None else Box.at(label, corners or ())
    if (in_source(key) and key not in known.lines(decision["row"])) or known.obstacle(
        decision["row"], key, box
    ):
        raise ValueError("no such box")
    return {"box": key, "label": label, "corners": list(box.corners) if box else []}


def _names(run: Run, decision: Decision) -> list[str] | None:
    """The list that the decision's `label` indexes, if it needs one."""
    action = decision.get("only" if decision["action"] == "clear" else "action")
    if action in (*ABOUT_A_TAG, "toggle-tag"):
        return run.tag_names
    return run.labels if decision["action"] == "label" else None
