"""A review in progress: it records answers and marks, and holds the current state.

Rows are the report's.
"""

import threading
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from cleanlab_cs.cleaning.answers import decided
from cleanlab_cs.cleaning.answers.journal import Entry, Journal, Marks, Step
from cleanlab_cs.cleaning.consequences import Consequences
from cleanlab_cs.cleaning.standing import Standing
from cleanlab_cs.dataset.digests import file_digest
from cleanlab_cs.errors import InputError, count
from cleanlab_cs.progress import QUIET
from cleanlab_cs.review import marking, refusals, screens, stamps, words
from cleanlab_cs.review.audited import Audited
from cleanlab_cs.review.decisions import Decision, check, entry_of
from cleanlab_cs.review.place import Place
from cleanlab_cs.review.refusals import DecisionRefused, Sender
from cleanlab_cs.review.similarity import Similarity
from cleanlab_cs.review.state import ReviewState
from cleanlab_cs.run import DECISIONS, SUMMARY, Run


class Done(NamedTuple):
    text: str = ""  # what has happened, in words
    step: Step | None = None
    tab: str = ""


class ReviewSession:
    now: ReviewState
    marks: Marks

    def __init__(self, run: Run, needs_review: bool = False) -> None:
        self.run, self.audited = run, Audited(run)
        self.journal, self._writing = Journal(run.folder / DECISIONS), threading.Lock()
        self.identity, self.last = file_digest(run.folder / SUMMARY), Done()
        self._report_time, self.report_problem = self._time_of_report(), ""
        typed = decided.from_files(run, [], True, QUIET)
        self.unanswered = ReviewState(
            run=run,
            audited=self.audited,
            similarity=Similarity(run, self.audited.given, self.audited.exemplary),
            standing=Standing(rows=run.rows, copies=self.audited.copies, typed=typed, entries=[]),
            needs_review=needs_review,
        )
        # With no answers yet, both states share one plan.
        blank, entries = self.unanswered.standing, decided.standing_entries(run, self.journal)
        self._hold(replace(blank, entries=entries) if entries else blank)

    @property
    def edition(self) -> str:
        """It changes with every answer and mark."""
        return f"{self.journal.version}.{self._report_time}"

    def follow_report(self) -> None:
        """Take in what has been typed into the run's tables meanwhile, since `apply` will."""
        if self._time_of_report() == self._report_time:
            return
        with self._writing:
            time, self.report_problem, self.last = self._time_of_report(), "", Done()
            try:
                typed = decided.from_files(self.run, [], True, QUIET)
                self._hold(replace(self.now.standing, typed=typed))
            except InputError as error:
                self.report_problem = str(error)
            self._report_time = time

    def decide(self, decisions: list[Decision], sender: Sender | None = None) -> Done:
        """Record the decisions as one step, which is on disk when this returns.

        A malformed decision raises `ValueError`. `DecisionRefused` is raised if an image is no
        longer as it was shown, or if there is an objection that the person has yet to accept.
        """
        entries = [entry_of(self.run, decision) for decision in decisions]
        with self._writing:
            refusals.require_as_shown(self.now, self.marks, decisions, with_marks=True)
            return self._record(entries, sender or Sender())

    def mark(self, gestures: list[Decision], sender: Sender) -> Done:
        """Each gesture is like a decision, with one of `screens.GESTURES` as its action."""
        for gesture in gestures:
            check(self.run, gesture, screens.GESTURES)
        if sender.place is None:
            raise ValueError("no such screen")
        with self._writing:
            refusals.require_as_shown(self.now, self.marks, gestures, with_marks=False)
            marks = marking.after(self.now, self.marks, sender.place, gestures)
            if not marks:
                return Done(marking.in_words(self.now, self.marks, self.marks))
            before = self.marks
            self.journal.record([], sender.tab, marks, sender.place.words())
            self.marks = self._marks()
            text = marking.in_words(self.now, before, self.marks)
            return self._done(text, self.journal.steps[-1], sender)

    def take_plain_groups(self, sender: Sender, shown: str | None = None) -> Done:
        """Drop the spare copies of every group whose files share one label and one split."""
        with self._writing:
            now = self.now_at(sender.place)
            groups = marking.plain_groups(now, self.marks)
            if shown not in (None, stamps.of_groups(groups)):
                raise DecisionRefused("another tab has changed these groups", refusals.CHANGED)
            entries = [
                entry_of(self.run, {"row": row, "action": "spare" if place else "keep-copy"})
                for group in groups
                for place, row in enumerate(now.copies(group[0]))
                if not now.outcome.is_kept(row, "copy")
            ]
            return self._record(entries, sender) if entries else Done()

    def undo(self, sender: Sender | None = None) -> Done:
        with self._writing:
            sender = sender or Sender()
            return self._toggle(self.journal.to_undo(sender.tab), sender)

    def redo(self, sender: Sender | None = None) -> Done:
        with self._writing:
            sender = sender or Sender()
            return self._toggle(self.journal.to_redo(sender.tab), sender)

    def as_next_step(self, decisions: list[Decision]) -> Iterable[Entry]:
        return self.journal.as_next_step([entry_of(self.run, each) for each in decisions])

    def now_at(self, place: Place | None) -> ReviewState:
        return self.now.asking(place.ask == "unsure") if place and place.ask else self.now

    def _record(self, entries: list[Entry], sender: Sender) -> Done:
        before, place = self.now.standing, sender.place
        answered = list(dict.fromkeys(e["row"] for e in entries if e["action"] != "skip"))
        change = Consequences(before, before.then(self.journal.as_next_step(entries)), answered)
        if place:
            refusals.require_consent(self.run, self.journal, change, sender)
        else:
            refusals.guard_as_released(self.journal, change, entries, sender)
        ended = marking.ended(self.marks, place.screen, answered) if place else []
        self.journal.record(entries, sender.tab, ended, place.words() if place else None)
        self._hold(change.after)
        skipped = len({entry["row"] for entry in entries}) - len(answered)
        sentences = [words.effect(self.run, change, [])] if answered else []
        sentences += [f"{count(skipped, 'image')} skipped."] * bool(skipped)
        return self._done(" ".join(sentences), self.journal.steps[-1], sender)

    def _toggle(self, number: int | None, sender: Sender) -> Done:
        if number is None:
            return Done()
        step, before, marks = self.journal.steps[number], self.now.standing, self.marks
        after = replace(before, entries=self.journal.standing(toggled=number))
        change = Consequences(before, after, step.rows)
        if sender.seen is not None:
            refusals.require_consent(self.run, self.journal, change, sender)
        self.journal.toggle(number, sender.tab)
        self._hold(after)
        if step.entries:
            return self._done(words.effect(self.run, change, step.entries), step, sender)
        return self._done(marking.in_words(self.now, marks, self.marks), step, sender)

    def _hold(self, standing: Standing) -> None:
        visited = frozenset(entry["row"] for step in self.journal.steps for entry in step.entries)
        self.marks = self._marks()
        self.now = replace(
            self.unanswered, standing=standing, version=self.journal.version, visited=visited
        )

    def _marks(self) -> Marks:
        digests = self.run.files["digest"]
        return {k: m for k, m in self.journal.marks().items() if digests.get(k[1]) == m["digest"]}

    def _done(self, text: str, step: Step, sender: Sender) -> Done:
        self.last = Done(text, step, sender.tab)
        return self.last

    def _time_of_report(self) -> int:
        return sum(file.stat().st_mtime_ns for file in self.run.sheets if file.is_file())
