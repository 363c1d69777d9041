"""Marks: what a person has said of some tiles, on a page that is not confirmed yet."""

from collections.abc import Iterable
from typing import Any

from cleanlab_cs.cleaning.answers.journal import Mark, Marks
from cleanlab_cs.errors import count
from cleanlab_cs.review import tags
from cleanlab_cs.review.place import Answers, Place
from cleanlab_cs.review.screens import (
    about_the_file,
    about_the_picture,
    marks_of,
    meaning,
)
from cleanlab_cs.review.state import ReviewState


def on(marks: Marks, screen: str) -> dict[int, Answers]:
    """One screen's marks, by row."""
    name = marks_of(screen)
    return {row: mark["answers"] for (where, row), mark in marks.items() if where == name}


def after(
    now: ReviewState, marks: Marks, place: Place, gestures: list[dict[str, Any]]
) -> list[Mark]:
    """The marks that these gestures change. No two copies are left with marks that contradict."""
    screen = place.screen
    before = on(marks, screen)
    new = dict(before)
    for gesture in gestures:
        row = gesture["row"]
        answers = meaning(now, place, row, gesture["action"], gesture.get("label") or 0)
        if screen == "copies" and answers and gesture["action"] != "off-topic":
            # Which file stays and what class the picture is are separate questions.
            old = new.get(row, [])
            labels = [each for each in old if each["action"] == "label"]
            answers = answers + (about_the_file(old) if about_the_picture(answers) else labels)
        for twin in filter(new.get, now.files(row)):
            new[twin] = _beside(new[twin], answers, gesture["action"])
        new[row] = answers and tags.together(answers, new.get(row, []))
    digests = now.run.files["digest"]
    return [
        {"screen": marks_of(screen), "row": row, "digest": digests.iat[row], "answers": answers}
        for row, answers in new.items()
        if answers != before.get(row, [])
    ]


def _beside(mark: Answers, answers: Answers, gesture: str) -> Answers:
    """What is left of a copy's `mark`, once another file of its picture is given these answers."""
    said, own = about_the_picture(answers), about_the_picture(mark)
    if gesture == "off-topic" or (gesture == "keep" and {"action": "off-topic"} in own):
        return mark if own == said else []
    return about_the_file(mark) if said and own != said else mark


def ended(marks: Marks, screen: str, rows: Iterable[int]) -> list[Mark]:
    """What unmarks these rows, once they are answered on that screen."""
    keys = ((marks_of(screen), row) for row in rows)
    return [marks[key] | {"answers": []} for key in keys if key in marks]


def in_words(now: ReviewState, before: Marks, after: Marks) -> str:
    def paths(keys: list[tuple[str, int]]) -> str:
        return (
            now.run.report["path"].iat[keys[0][1]] if len(keys) == 1 else count(len(keys), "tile")
        )

    made = [key for key, mark in after.items() if before.get(key) != mark]
    gone = [key for key in before if key not in after]
    sentences = [
        f"{paths(keys)} {verb}." for keys, verb in ((made, "marked"), (gone, "unmarked")) if keys
    ]
    return " ".join(sentences) or "Nothing has changed."


def plain_groups(now: ReviewState, marks: Marks) -> list[list[int]]:
    """The groups whose files share a label and a split, and that nobody has begun to mark."""
    marked = on(marks, "copies")
    return [
        group
        for group in now.groups
        if now.is_plain(now.copies(group[0])) and not any(row in marked for row in group)
    ]
