"""The review page's screens: which images each asks about, and what each gesture says there."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from cleanlab_cs.cleaning.answers.answer import ABOUT_THE_PICTURE
from cleanlab_cs.reports.doubts import WORTH_ASKING
from cleanlab_cs.review import boxes, tags
from cleanlab_cs.review.place import Answers, Place
from cleanlab_cs.review.state import ReviewState

GESTURES = ("keep", "drop", "off-topic", "label", "distinct", "unmark", "toggle-tag")
_KEEPS = {"topic": "on-topic", "defect": "usable", "copy": "keep-copy"}
_ONE, _GRID = 8, 24  # One by one, the next few images are sent ahead.


@dataclass(frozen=True, kw_only=True)
class Screen:
    kind: str  # of its queue
    question: str = "label"
    size: int = _GRID
    # What confirming the page says of an unmarked tile: `keep`, `drop`, `accept`, `tag` or none.
    usual: str = ""
    flags: Callable[[ReviewState], np.ndarray] | None = None  # The others come only with `more`.
    per_file: bool = False  # Otherwise one file stands for its copies.
    paged: bool = False  # An answer does not use its images up, so the person turns the pages.
    under: str = ""  # the screen whose marks it shares

    @property
    def one_by_one(self) -> bool:
        return self.size == _ONE


_TO_LOOK_THROUGH: dict[str, Any] = {"per_file": True, "paged": True}
SCREENS = {
    "copies": Screen(kind="duplicate", question="copy"),
    "repeats": Screen(kind="repeat", question="copy", usual="drop", per_file=True),
    "off-topic": Screen(
        kind="off_topic", question="topic", usual="drop", flags=lambda now: now.audited.is_off_topic
    ),
    "defects": Screen(kind="defect", question="defect", usual="drop", per_file=True),
    "labels": Screen(
        kind="other_class", flags=lambda now: now.class_flag, size=_ONE, under="confusions"
    ),
    "confusions": Screen(kind="other_class", usual="accept"),
    "tags": Screen(kind="tag", question="tag", usual="tag"),
    "boxes": Screen(kind="box", question="box", size=1, per_file=True),
    "doubts": Screen(kind="doubt", size=_ONE, flags=lambda now: now.worth > WORTH_ASKING),
    "relatives": Screen(kind="relative", question="copy", usual="keep", per_file=True),
    "outliers": Screen(kind="outlier", question="topic", usual="keep"),
    "unlabelled": Screen(kind="unlabeled", size=_ONE),
    "tiny-classes": Screen(kind="too_few", size=_ONE),
    "spot": Screen(kind="spot", usual="keep"),
    "automatic": Screen(kind="automatic", **_TO_LOOK_THROUGH),
    "browse": Screen(kind="browse", **_TO_LOOK_THROUGH),
    "like": Screen(kind="like", under="browse", **_TO_LOOK_THROUGH),
    "history": Screen(kind="history", size=30, **_TO_LOOK_THROUGH),
}


def marks_of(screen: str) -> str:
    """The name under which a screen's marks are kept."""
    return SCREENS[screen].under or screen


def usual(now: ReviewState, place: Place, row: int) -> Answers:
    """What confirming a grid says of a tile that has no mark."""
    screen = SCREENS[place.screen]
    if place.marked or not screen.usual:
        return []
    if screen.usual == "tag":
        return tags.usual(place)
    if screen.usual == "accept":
        return [_label(now.audited.suggested[row])]
    if screen.usual == "keep" or (screen.flags and place.more):
        return meaning(now, place, row, "keep")
    return meaning(now, place, row, "off-topic" if screen.question == "topic" else "drop")


def usual_for_copies(now: ReviewState, files: list[int], marks: list[Answers]) -> list[Answers]:
    """The answers for a picture's files, which come with the best one first, given their marks.

    The best file stays, with any that was kept earlier. If their labels differ, all get the
    likeliest class, so that the label that stays is not the doubted one.
    """
    actions = {each["action"] for mark in marks for each in mark}
    if "off-topic" in actions:
        return marks
    free = [row for row, mark in zip(files, marks, strict=True) if not about_the_file(mark)]
    keeper = None if "keep-copy" in actions and files[0] not in free else next(iter(free), None)
    answers = []
    for row, mark in zip(files, marks, strict=True):
        stays = row == keeper or now.outcome.is_kept(row, "copy")
        answers.append([*mark, *[{"action": "keep-copy" if stays else "spare"}] * (row in free)])
    is_junk = (now.audited.is_off_topic[files] & now.topic_open[files]).any()
    if len(set(now.label[files])) > 1 and not (is_junk or actions & {"label", "distinct"}):
        answers[0].append(_label(_likeliest_class(now, files)))
    return answers


def meaning(now: ReviewState, place: Place, row: int, gesture: str, label: int = 0) -> Answers:
    """The answers that a gesture on a tile stands for."""
    screen = SCREENS[place.screen]
    if gesture == "toggle-tag":
        return tags.toggled(now, row, label)
    if gesture == "drop" and screen.kind == "defect":
        # Otherwise a spare copy that is just as poor would come back as the last one.
        reason = now.standing.actions.reason
        twins = (each for each in now.files(row) if each != row)
        poor = [each for each in twins if reason[each] == "copy" and now.audited.has_defect[each]]
        return [{"action": "unusable"}, *({"action": "unusable", "row": each} for each in poor)]
    if gesture == "drop":
        return [{"action": "spare" if screen.kind in ("duplicate", "repeat") else "drop"}]
    if gesture not in ("keep", "label"):
        return [{"action": gesture}] * (gesture != "unmark")
    # To keep a file is also to take back whatever would drop it.
    taken_back = {"spare": {"action": "keep-copy"}, "unusable": {"action": "usable"}}
    taken_back["drop"] = {"action": "clear", "question": "label", "only": "drop"}
    answers = [taken_back[e["action"]] for e in now.own_answers(row) if e["action"] in taken_back]
    # A tile that tells of an automatic drop is asked the question that stops it.
    change = now.standing.automatic[row] if screen.paged else ""
    question = {"off-topic": "topic", "defect": "defect", "copy": "copy"}.get(
        change, screen.question
    )
    if gesture == "label":
        implied = question in ("defect", "copy") and screen.kind != "duplicate"
        answers += [_label(label), *[{"action": _KEEPS.get(question)}] * implied]
    elif question == "label" and now.label[row] >= 0:
        answers.append(_label(now.label[row]))
    else:
        parts = (
            [*tags.kept(now, place, row), *boxes.kept(now, row)] if question not in _KEEPS else []
        )
        answers += parts or [{"action": _KEEPS.get(question, "on-topic")}]
    return [each for at, each in enumerate(answers) if each not in answers[:at]]


def about_the_picture(answers: Answers) -> Answers:
    return [each for each in answers if each["action"] in ABOUT_THE_PICTURE]


def about_the_file(answers: Answers) -> Answers:
    return [each for each in answers if each["action"] not in ABOUT_THE_PICTURE]


def _likeliest_class(now: ReviewState, files: list[int]) -> int:
    error = np.where(now.audited.status[files] == "ok", now.audited.error[files], 0.5)
    row = files[int(np.argmin(error + 2 * (now.label[files] < 0)))]
    doubted = now.suspect[row] and not now.labelled[row]
    return int((now.audited.suggested if doubted else now.label)[row])


def _label(number: int) -> dict[str, Any]:
    return {"action": "label", "label": int(number)}
