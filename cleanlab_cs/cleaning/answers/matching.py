"""Finds the row and the class that an answer refers to."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from decimal import Decimal
from functools import cache, cached_property
from typing import Any

import pandas as pd

from cleanlab_cs.cleaning.answers.answer import ABOUT_A_TAG, DROPS_THE_FILE, Answer
from cleanlab_cs.cleaning.answers.known_boxes import KnownBoxes, fits
from cleanlab_cs.cleaning.answers.outcome import Placed
from cleanlab_cs.cleaning.image_tags import LIST_COLUMNS, ImageTags
from cleanlab_cs.dataset.boxes.box import in_source
from cleanlab_cs.dataset.manifest import path_key
from cleanlab_cs.dataset.tables import column_key
from cleanlab_cs.errors import InputError, count, some
from cleanlab_cs.progress import Observer
from cleanlab_cs.run import Run

_SHOWN = ("given_label", "predicted_label", "alternative_label", "original_label", "defects")
_SUGGESTED = ("is_off_topic", "is_extra_copy", "embedding_row")


class Matcher:
    """`images` has `path`, `digest`, `given_label`, `original_label` and perhaps more."""

    @classmethod
    def of_run(cls, run: Run) -> "Matcher":
        # `accept` must not take a suggestion that the run's report.csv never showed.
        return cls(
            run.report.drop(columns=run.missing_verdicts),
            run.labels,
            run.tag_names,
            run.rows["tags"].array,
            run.known_boxes,
        )

    def __init__(
        self,
        images: pd.DataFrame,
        labels: list[str],
        tag_names: Collection[str] = (),
        tags: Sequence[ImageTags] = (),
        boxes: KnownBoxes | None = None,
    ) -> None:
        """With `--tags`, `tags` has each image's."""
        self.images, self.labels = images, set(labels)
        self.tag_names, self._tags = set(tag_names), tags
        self.boxes = boxes

    @cached_property
    def _digests(self) -> list[str]:
        return list(self.images["digest"].tolist())

    @cached_property
    def _shown(self) -> dict[str, list[Any]]:
        names = (
            name
            for name in (
                *_SHOWN,
                *_SUGGESTED,
                *LIST_COLUMNS * bool(self.tag_names),
                *["box_issues"] * bool(self.boxes),
            )
            if name in self.images
        )
        return {name: self.images[name].tolist() for name in names}

    def rows(self, path: str, digest: str = "") -> list[int]:
        """The rows with that path. If the file there has other content now, those with `digest`."""
        key = path_key(path)
        named = self._by_path.get(key) or self._by_loose_path.get(_loose(key), [])
        if len({self.images["path"].iat[row] for row in named}) > 1 and key not in self._by_path:
            named = []
        same = [row for row in named if not digest or self._digests[row] in (digest, "")]
        return same or self._by_digest.get(digest, [])

    def has_reported(self, path: str, digest: str) -> bool:
        """Whether the images come from a report, and it lists that content under that path."""
        named = self.rows(path) if "predicted_label" in self._shown else []
        return any(self._digests[row] == digest for row in named)

    def as_reported(self, cells: dict[str, str]) -> dict[str, Any]:
        """What the report said in a spreadsheet's row, before any edit.

        If the path is listed twice, the row's other cells tell the two apart.
        """
        found = [
            {name: values[row] for name, values in self._shown.items()} | {"row": row}
            for row in self.rows(cells["path"])
        ]
        for name in ("embedding_row", "original_label", "given_label"):
            cell = _loose(cells.get(column_key(name), ""))
            found = [f for f in found if cell and _loose(str(f.get(name))) == cell] or found
        return found[0] | {"row": found[0]["row"] if len(found) == 1 else None} if found else {}

    def tags_of(self, path: str) -> list[ImageTags]:
        """Of each image with that path."""
        return [self._tags[row] for row in self.rows(path)]

    @property
    def has_flags(self) -> bool:
        return "is_label_issue" in self.images

    def with_tag(self, answer: Answer) -> Answer:
        """With its tag as the dataset spells it."""
        if not (tag := self._known(answer, self.tag_names)):
            raise InputError(
                f"{answer.origin}: {answer.label!r} is not one of the dataset's tags "
                f"({some(sorted(self.tag_names), 8)}). Correct it. "
                "A new tag has to be added to the source."
            )
        return answer._replace(label=tag)

    def place(self, answers: list[Answer], new_classes: bool, observer: Observer) -> Placed:
        placed: Placed = []
        strangers, orphans, dropped = [], [], dict[str, set[int]]()
        lines, absent = cache(self.boxes.lines if self.boxes else lambda _: {}), []
        # Answers that name their path exactly choose first among identical files.
        for answer in sorted(answers, key=lambda a: path_key(a.path) not in self._by_path):
            if not (rows := self._meant(answer)):
                strangers.append(answer.path)
            elif (
                answer.action == "spare" and answer.keeper and answer.keeper not in self._by_digest
            ):
                orphans.append(answer.path)
                continue
            elif answer.action == "label":
                answer = answer._replace(label=self._class(answer, new_classes))
            elif answer.action in ABOUT_A_TAG:
                answer = self.with_tag(answer)
            elif answer.action == "box":
                answer = self._with_box(answer, rows[0])
                rows = [row for row in rows if fits(lines(row), answer.box, answer.drawn)]
                absent += [answer.path] * (not rows)
            elif answer.action in DROPS_THE_FILE and answer.row is None and answer.digest:
                rows = self._droppable(answer, rows, dropped.setdefault(answer.digest, set()))
            placed += [(row, answer) for row in rows]
        if absent:
            observer.notice(
                f"Left out answers about {count(len(absent), 'box', 'boxes')} that this dataset "
                f"lacks or has corrected already, in {some(dict.fromkeys(absent), 3)}."
            )
        if orphans:
            observer.notice(
                f"Kept {count(len(orphans), 'file')} called spare, since the copy that was to stay "
                f"is not here: {some(orphans, 3)}."
            )
        if strangers and len(strangers) == len(answers):
            raise InputError(
                f"The answers are about other images, such as {some(strangers, 2)}; this dataset "
                f"has {some(self.images['path'].head(2), 2)}. Give the run that they were made "
                "for, or put the file into that run's folder."
            )
        if strangers:
            observer.notice(
                f"Left out answers about {count(len(set(strangers)), 'image')} that this dataset "
                f"lacks or has in a changed form: {some(dict.fromkeys(strangers), 3)}."
            )
        return placed

    def _meant(self, answer: Answer) -> list[int]:
        if answer.row is not None:
            return [answer.row]
        rows = self.rows(answer.path, answer.digest)
        if len(rows) > 1:  # a file under another root is still known by the end of its path
            paths = self.images["path"]
            rows = [row for row in rows if _same_tail(paths.iat[row], answer.path)] or rows
            rows = [row for row in rows if self._shown["original_label"][row] == answer.was] or rows
        return rows

    def _droppable(self, answer: Answer, rows: list[int], dropped: set[int]) -> list[int]:
        """The rows to drop, such that as many identical files stay as the person left."""
        room = len(self._by_digest.get(answer.digest, rows)) - len(dropped) - answer.copies_left
        fresh = [row for row in rows if row not in dropped][
            : max(0, min(room, 1) if answer.copies_left else room)
        ]
        dropped.update(fresh)
        return fresh

    def _with_box(self, answer: Answer, row: int) -> Answer:
        """With its class as the dataset spells it."""
        if not self.boxes:
            raise InputError(
                f"{answer.origin} is about a box, and this dataset was read without --boxes."
            )
        if answer.label and answer.label != (in_source(answer.box) or [""])[0]:
            if not (label := self._known(answer, set(self.boxes.names))):
                raise InputError(
                    f"{answer.origin}: {answer.label!r} is not one of the classes "
                    f"({some(self.boxes.names, 8)}) nor an answer such as accept, keep or remove. "
                    "Correct it. A new class has to be added to the source."
                )
            answer = answer._replace(label=label)
        if obstacle := self.boxes.obstacle(row, answer.box, answer.drawn):
            raise InputError(f"{answer.origin}: {obstacle}")
        return answer

    def _class(self, answer: Answer, new_classes: bool) -> str:
        if self.boxes:
            raise InputError(
                f"{answer.origin}: {answer.label!r} is not an answer such as accept, keep or drop. "
                "To change a box, answer in boxes.csv."
            )
        if self.tag_names:
            raise InputError(
                f"{answer.origin}: {answer.label!r} is not an answer such as accept, keep or drop. "
                "To change an image's tags, edit its given_tags, or answer in tags.csv."
            )
        if (known := self._known(answer, self.labels)) is not None:
            return known
        if new_classes:
            return answer.label
        raise InputError(
            f"{answer.origin}: {answer.label!r} is not one of the classes "
            f"({some(sorted(self.labels), 8)}) nor an answer such as accept, keep or drop. "
            "A spreadsheet may have turned it into a date. Correct it, or pass --new-classes."
        )

    def _known(self, answer: Answer, names: set[str]) -> str | None:
        alike = [
            name for name in self._by_loose_name.get(_loose(answer.label), []) if name in names
        ]
        numbers = answer.retyped and len(alike) > 1 and answer.label == _loose(answer.label)
        if answer.label in names and not (numbers and _NUMBER.fullmatch(answer.label)):
            return answer.label
        if len(alike) > 1:
            raise InputError(
                f"{answer.origin}: {answer.label!r} could be any of the classes {some(alike)}, "
                "since spreadsheets respell cells. Answer in nlclean review, or in a JSON export."
            )
        return alike[0] if alike else None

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
    def _by_loose_name(self) -> dict[str, list[str]]:
        labels = sorted(self.labels or self.tag_names or (self.boxes.names if self.boxes else ()))
        return {k: [labels[i] for i in at] for k, at in _index(list(map(_loose, labels))).items()}


_NUMBER = re.compile(r"[+-]?\d+(?:[.,]\d+)?(?:e[+-]?\d{1,2})?", re.ASCII)


def respelt(before: str, cell: str, labels: set[str]) -> bool:
    """Whether `cell` is `before`, perhaps as a spreadsheet rewrites it: 007 as 7, true as TRUE."""
    if cell == before or _loose(cell) != _loose(before):
        return cell == before
    # Where `Cat` and `cat` are both classes, a change from one to the other is a person's.
    return cell not in labels or bool(_NUMBER.fullmatch(cell)) or cell in ("TRUE", "FALSE")


def _same_tail(first: str, second: str) -> bool:
    shorter, longer = sorted((path_key(first), path_key(second)), key=len)
    return f"/{longer}".endswith(f"/{shorter}")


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
