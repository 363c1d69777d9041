"""A review in progress: it records decisions and holds the current state. Rows are the report's."""

import threading
from typing import Any

import numpy as np

from cleanlab_cs.cleaning.answers import decided
from cleanlab_cs.cleaning.answers.answer import DROPS_THE_FILE, QUESTION_OF
from cleanlab_cs.cleaning.answers.journal import BESIDE_ANSWERS, Entry, Journal
from cleanlab_cs.cleaning.answers.outcome import from_journal, with_carried
from cleanlab_cs.dataset.digests import file_digest
from cleanlab_cs.progress import QUIET
from cleanlab_cs.reports.columns import is_true
from cleanlab_cs.review.similarity import Similarity
from cleanlab_cs.review.state import Audited, ReviewState
from cleanlab_cs.run import DECISIONS, SUMMARY, Run

# As the page sends it: a `row` and an `action`. The action `label` comes with the class's number,
# and `skip` and `clear` come with a `question`.
Decision = dict[str, Any]


class DecisionRefused(Exception):
    """A decision that is not recorded. Its arguments are the reason and the HTTP status."""


class ReviewSession:
    def __init__(self, run: Run, needs_review: bool = False) -> None:
        self.run, self.audited = run, Audited(run, needs_review)
        self.journal, self._writing = Journal(run.folder / DECISIONS), threading.Lock()
        self.identity = file_digest(run.folder / SUMMARY)
        exemplary = is_true(run.report["confident"]).to_numpy() & ~self.audited.flagged
        self.similarity = Similarity(run, self.audited.given, exemplary)
        self._copies, self._typed = decided.copies_of(run), decided.from_files(run, [], True, QUIET)
        self.now = self._state()

    def decide(
        self, decisions: list[Decision], tab: str = "", seen: int | None = None, sure: bool = True
    ) -> None:
        """Record the decisions as one step, which is on disk when this returns.

        A malformed decision raises `ValueError`. `DecisionRefused` is raised if another tab has
        decided on these images since the journal's version `seen`, or if they would drop the last
        copy of an image and `sure` is not set.
        """
        entries = [self._entry(decision) for decision in decisions]
        with self._writing:
            group = self.now.outcome.group
            others = [] if seen is None else list(self.journal.rows_changed(seen, tab))
            if np.isin(group[[entry["row"] for entry in entries]], group[others]).any():
                raise DecisionRefused("another tab has just decided on this", 412)
            if not sure and self._takes_a_last_copy(entries):
                raise DecisionRefused("this is the last copy of its picture", 428)
            self.journal.record(entries, tab)
            self.now = self._state()

    def take_plain_groups(self, tab: str = "", seen: int | None = None) -> None:
        """Drop the spare copies of every group whose files share one label and one split."""
        now = self.now
        decisions = [
            {"row": row, "action": "spare" if place else "keep-copy"}
            for group in filter(now.is_plain, now.groups)
            for place, row in enumerate(group)
            if not now.outcome.is_kept(row, "copy")
        ]
        if decisions:
            self.decide(decisions, tab, seen)

    def undo(self, tab: str = "") -> list[Entry]:
        with self._writing:
            entries, self.now = self.journal.undo(tab), self._state()
        return entries

    def redo(self, tab: str = "") -> list[Entry]:
        with self._writing:
            entries, self.now = self.journal.redo(tab), self._state()
        return entries

    def _state(self) -> ReviewState:
        entries = decided.standing_entries(self.run, self.journal)
        placed = from_journal(entries, self._copies) + self._typed
        outcome = with_carried(self.run.rows, placed, self._copies)
        return ReviewState(
            self.run, self.audited, self.similarity, outcome, entries, self.journal.version
        )

    def _takes_a_last_copy(self, entries: list[Entry]) -> bool:
        group, live = self.now.outcome.group, self.now.live.copy()
        rows = [entry["row"] for entry in entries if entry["action"] in DROPS_THE_FILE]
        live[rows] = False
        live[[entry["row"] for entry in entries if entry["action"] == "keep-copy"]] = True
        copied = [row for row in rows if (group == group[row]).sum() > 1]
        return not np.isin(group[copied], group[live]).all()

    def _entry(self, decision: Decision) -> Entry:
        row, action, label = decision.get("row"), decision.get("action"), decision.get("label")
        if not (
            type(row) is int and 0 <= row < len(self.audited.shown) and self.audited.shown[row]
        ):
            raise ValueError("no such image")
        question = decision.get("question") or "label"
        if action not in (*QUESTION_OF, *BESIDE_ANSWERS) or question not in QUESTION_OF.values():
            raise ValueError("no such decision")
        if action == "label" and not (type(label) is int and 0 <= label < len(self.run.labels)):
            raise ValueError("no such class")
        return {
            "row": row,
            "path": self.run.report["path"].iat[row],
            "digest": self.run.files["digest"].iat[row],
            "was": self.run.report["original_label"].iat[row],
            "action": action,
            "label": self.run.labels[decision["label"]] if action == "label" else None,
        } | ({"question": question} if action in BESIDE_ANSWERS else {})
