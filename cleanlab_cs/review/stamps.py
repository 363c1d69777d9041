"""Stamps of what a person was shown. An answer carries one, and is refused if it is out of date."""

import hashlib

from cleanlab_cs.cleaning.answers.journal import Marks
from cleanlab_cs.review.state import ReviewState


class Stamps:
    """A row's stamp covers its picture's files: first their answers, and after a dot their marks.

    It depends on nothing but that state, so it outlives a restart of the server.
    """

    def __init__(self, now: ReviewState, marks: Marks) -> None:
        self._now, self._known = now, dict[int, str]()
        self._marks: dict[int, list[object]] = {}
        for key, mark in sorted(marks.items()):
            self._marks.setdefault(now.audited.picture[key[1]], []).append((key, mark["answers"]))

    def of(self, row: int) -> str:
        if (picture := self._now.audited.picture[row]) not in self._known:
            answers = [self._answers(each) for each in self._now.audited.files(row)]
            self._known[picture] = f"{_hash(answers)}.{_hash(self._marks.get(picture))}"
        return self._known[picture]

    def matches(self, row: int, shown: object, with_marks: bool) -> bool:
        parts = 2 if with_marks else 1
        return self.of(row).split(".")[:parts] == str(shown).split(".")[:parts]

    def _answers(self, row: int) -> object:
        now, outcome = self._now, self._now.outcome
        own = [(entry["action"], entry["label"]) for entry in now.own_answers(row)]
        result = now.standing.actions.label[row], now.standing.actions.reason[row]
        others = sorted(outcome.kept.get(row, ())), row in outcome.labels, row in outcome.conflicts
        tags = sorted((tag, answer.action) for tag, answer in outcome.tags.get(row, {}).items())
        boxes = sorted((key, answer.drawn) for key, answer in outcome.boxes.get(row, {}).items())
        return (
            now.run.files["digest"].iat[row],
            sorted(own, key=str),
            result,
            others,
            [*tags, *boxes],
        )


def of_groups(groups: list[list[int]]) -> str:
    return _hash(sorted(groups))


def _hash(state: object) -> str:
    return hashlib.blake2b(ascii(state).encode(), digest_size=6).hexdigest()
