"""When a step of the review is refused, or has to be confirmed first."""

from typing import NamedTuple

import numpy as np

from cleanlab_cs.cleaning.answers.journal import Entry, Journal, Marks
from cleanlab_cs.cleaning.consequences import Consequences
from cleanlab_cs.review import stamps, words
from cleanlab_cs.review.decisions import Decision
from cleanlab_cs.review.place import Place
from cleanlab_cs.review.state import ReviewState
from cleanlab_cs.run import Run

CHANGED, UNCONFIRMED = 412, 428  # HTTP statuses


class DecisionRefused(Exception):
    """A decision that is not recorded. Its arguments are the reason and the HTTP status."""


class Sender(NamedTuple):
    """Who asks for a step. A program that gives none of this is never asked to confirm."""

    tab: str = ""
    place: Place | None = None
    seen: int | None = None  # the journal's version when the person came to these images
    sure: str | None = None  # the objection that the person has read and accepted


def require_as_shown(
    now: ReviewState, marks: Marks, decisions: list[Decision], with_marks: bool
) -> None:
    stamp = stamps.Stamps(now, marks)
    for decision in (each for each in decisions if "shown" in each):
        if not stamp.matches(decision["row"], decision["shown"], with_marks):
            path = now.run.report["path"].iat[decision["row"]]
            raise DecisionRefused(f"{path} has changed since it was shown here", CHANGED)


def require_consent(run: Run, journal: Journal, change: Consequences, sender: Sender) -> None:
    """The person consents by sending the objection back, so it holds for nothing else."""
    objections = [*change.about_last_copies(), *change.about_kept_files()]
    news = journal.rows_changed(sender.seen or 0, sender.tab)
    theirs = [entry for entry in change.replaced if journal.steps[entry["step"]].tab != sender.tab]
    if theirs := [entry for entry in theirs if entry["row"] in news]:
        objections.append(f"This replaces, from another tab, {words.named(run, theirs)}.")
    if objections and sender.sure != " ".join(objections):
        raise DecisionRefused(" ".join(objections), UNCONFIRMED)


def guard_as_released(
    journal: Journal, change: Consequences, entries: list[Entry], sender: Sender
) -> None:
    """For a request that names no place: its `seen` stands for what was shown."""
    group, seen = change.before.outcome.group, sender.seen
    others = [] if seen is None else list(journal.rows_changed(seen, sender.tab))
    if np.isin(group[[entry["row"] for entry in entries]], group[others]).any():
        raise DecisionRefused("another tab has just decided on this", CHANGED)
    if sender.tab and sender.sure is None and any(change.about_last_copies()):
        raise DecisionRefused("this is the last copy of its picture", UNCONFIRMED)
