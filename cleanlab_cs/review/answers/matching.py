"""Which image and which class an answer means, and what the answers come to."""

import re
import unicodedata
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

import pandas as pd

from cleanlab_cs.dataset.manifest import path_key
from cleanlab_cs.errors import InputError, count, some
from cleanlab_cs.progress import Observer
from cleanlab_cs.review.answers.answer import Answer

_SHOWN = ("given_label", "predicted_label", "alternative_label")


@dataclass(frozen=True)
class Settled:
    agreed: dict[int, Answer]  # by row; the origin lists everyone who said so
    conflicts: dict[int, list[Answer]]


class Matcher:
    """`images` has `path`, `digest` and `given_label`, and perhaps the rest of a report."""

    def __init__(self, images: pd.DataFrame, labels: list[str]) -> None:
        self.images, self.labels = images, set(labels)
        self._digests = images["digest"].tolist()
        self._shown = {name: images[name].tolist() for name in _SHOWN if name in images}

    def rows(self, path: str, digest: str = "") -> list[int]:
        """By path, unless the picture there is no longer the one judged; else by content."""
        key = path_key(path)
        named = self._by_path.get(key) or self._by_loose_path.get(_loose(key), [])
        if len({self.images["path"].iat[row] for row in named}) > 1 and key not in self._by_path:
            named = []
        same = [row for row in named if not digest or self._digests[row] in (digest, "")]
        return same or self._by_digest.get(digest, [])

    def as_reported(self, path: str, given: str) -> dict[str, str]:
        """An image's labels before any edit. `given` chooses where a path is listed twice."""
        found = [{k: v[row] for k, v in self._shown.items()} for row in self.rows(path)] or [{}]
        return next(
            (f for f in found if _loose(f.get("given_label", "")) == _loose(given)), found[0]
        )

    def settle(self, answers: list[Answer], new_classes: bool, observer: Observer) -> Settled:
        by_row: dict[int, list[Answer]] = {}
        strangers = []
        for answer in answers:
            if not (rows := self.rows(answer.path, answer.digest)):
                strangers.append(answer.path)
            for row in rows:
                label = self._class(answer, new_classes)
                by_row.setdefault(row, []).append(answer._replace(label=label))
        if strangers and not by_row:
            raise InputError(
                f"The answers are about other images, such as {some(strangers, 2)}; this dataset "
                f"has {some(self.images['path'].head(2), 2)}. Give the run that they were made for."
            )
        if strangers:
            observer.notice(
                f"Left out {count(len(strangers), 'answer')} about images that are not here or "
                f"have changed: {some(strangers, 3)}."
            )
        conflicts = {row: all_ for row, all_ in by_row.items() if len({a.label for a in all_}) > 1}
        agreed = {
            row: all_[0]._replace(origin="; ".join(dict.fromkeys(a.origin for a in all_)))
            for row, all_ in by_row.items()
            if row not in conflicts
        }
        return Settled(agreed, conflicts)

    def _class(self, answer: Answer, new_classes: bool) -> str | None:
        if answer.label is None:
            return None
        alike = self._by_loose_label.get(_loose(answer.label), [])
        numbers = answer.retyped and len(alike) > 1 and answer.label == _loose(answer.label)
        if answer.label in self.labels and not (numbers and _NUMBER.fullmatch(answer.label)):
            return answer.label
        if len(alike) == 1:
            return alike[0]
        if alike:
            raise InputError(
                f"{answer.origin}: {answer.label!r} could be any of the classes {some(alike)}, "
                "since spreadsheets respell cells. Answer in nlclean review, or in a JSON export."
            )
        if new_classes:
            return answer.label
        raise InputError(
            f"{answer.origin}: {answer.label!r} is not one of the classes "
            f"({some(sorted(self.labels), 8)}) nor accept, keep or drop. A spreadsheet may have "
            "turned it into a date. Correct it, or pass --new-classes to apply."
        )

    @cached_property
    def _by_path(self) -> dict[str, list[int]]:
        return _index([path_key(path) for path in self.images["path"].tolist()])

    @cached_property
    def _by_loose_path(self) -> dict[str, list[int]]:
        return _index([_loose(path_key(path)) for path in self.images["path"].tolist()])

    @cached_property
    def _by_digest(self) -> dict[str, list[int]]:
        return _index(self._digests)

    @cached_property
    def _by_loose_label(self) -> dict[str, list[str]]:
        labels = sorted(self.labels)
        return {k: [labels[i] for i in at] for k, at in _index(list(map(_loose, labels))).items()}


_NUMBER = re.compile(r"[+-]?\d+(?:[.,]\d+)?(?:e[+-]?\d{1,2})?", re.ASCII)


def respelt(before: str, cell: str, labels: set[str]) -> bool:
    """Whether `cell` is `before`, perhaps as a spreadsheet rewrites it: 007 as 7, true as TRUE."""
    if cell == before or _loose(cell) != _loose(before):
        return cell == before
    # Where `Cat` and `cat` are both classes, a change from one to the other is a person's.
    return cell not in labels or bool(_NUMBER.fullmatch(cell)) or cell in ("TRUE", "FALSE")


def _loose(text: str) -> str:
    text = unicodedata.normalize("NFC", text).strip().casefold()
    if _NUMBER.fullmatch(text):
        return f"{Decimal(text.replace(',', '.')).normalize():f}"
    return text


def _index(keys: list[str]) -> dict[str, list[int]]:
    index: dict[str, list[int]] = {}
    for position, key in enumerate(keys):
        if key:
            index.setdefault(key, []).append(position)
    return index
