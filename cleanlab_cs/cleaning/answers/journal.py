"""What was done in the review page, kept in a file of JSON lines that is only ever appended to."""

import json
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from cleanlab_cs.cleaning.answers.answer import ABOUT_A_TAG, QUESTION_OF, Answer
from cleanlab_cs.dataset.boxes.box import is_key
from cleanlab_cs.errors import InputError

# One decision. Once loaded, it has the keys row, path, digest, was, action, label, question, step
# and per_file, and perhaps box and corners. `Answer` explains those that it shares.
Entry = dict[str, Any]
# The `answers` that wait on a `row` until its `screen` is confirmed. With none, it is unmarked.
Mark = dict[str, Any]
Marks = dict[tuple[str, int], Mark]  # by screen and row

ORIGIN = "review page"
# `clear` takes back the row's answers to its `question`, or `only` the one with that action.
BESIDE_ANSWERS = ("skip", "clear")


class Step(NamedTuple):
    """What one key press did."""

    entries: list[Entry]
    tab: str | None  # the browser tab that it came from, if that was recorded
    marks: list[Mark]
    place: dict[str, str]  # the page's screen and filters at the time

    @property
    def rows(self) -> list[int]:
        return list(dict.fromkeys(each["row"] for each in [*self.entries, *self.marks]))


class Journal:
    """Each line of the file adds a step, undoes one or redoes one. Steps are numbered from 0."""

    def __init__(self, file: Path) -> None:
        self.file, self.steps, self.undone = file, list[Step](), list[int]()
        self._touched: list[tuple[str | None, list[int]]] = []  # each line's tab and steps
        self._redoable: dict[str | None, list[int]] = {}
        lines = file.read_bytes().split(b"\n") if file.exists() else [b""]
        self._whole_bytes = sum(len(line) + 1 for line in lines[:-1])
        for number, line in enumerate(lines, 1):
            try:
                if line.strip():
                    self._take(json.loads(line))
                    self._whole_bytes += (len(line) + 1) * (number == len(lines))
            except (ValueError, LookupError, TypeError) as error:
                # An unfinished last line was cut off by a crash, before the page confirmed it.
                if number < len(lines):
                    raise InputError(
                        f"{file}, line {number}, is not a decision of nlclean review. "
                        "Restore or remove that line."
                    ) from error

    @property
    def version(self) -> int:
        return len(self._touched)

    def rows_changed(self, since: int, tab: str) -> set[int]:
        """The rows that other browser tabs have decided on since that version."""
        steps = (n for other, numbers in self._touched[since:] if other != tab for n in numbers)
        return {entry["row"] for number in steps for entry in self.steps[number].entries}

    def record(
        self,
        entries: list[Entry],
        tab: str = "",
        marks: Sequence[Mark] = (),
        place: dict[str, str] | None = None,
    ) -> None:
        """One line holds both the answers and the end of their marks, so neither is saved alone."""
        more = {"marks": marks, "place": place}
        self._append({"decisions": entries, "tab": tab} | {k: v for k, v in more.items() if v})

    def to_undo(self, tab: str) -> int | None:
        """A page takes back only its own steps. A caller that names no tab takes back answers."""
        steps = ((number, self.steps[number]) for number in reversed(self._standing_steps()))
        return next((n for n, step in steps if (step.tab == tab if tab else step.entries)), None)

    def to_redo(self, tab: str) -> int | None:
        return next(reversed(self._redoable.get(tab, [])), None)

    def toggle(self, number: int, tab: str) -> None:
        """Undo that step, or redo it if it is undone."""
        way = {"redo": number} if number in self.undone else {"undo": True, "step": number}
        self._append(way | {"tab": tab})

    def standing(self, toggled: int | None = None) -> list[Entry]:
        """The entries that hold, or those that would if that step were undone or redone."""
        steps = self._standing_steps(toggled)
        return latest(entry for number in steps for entry in self.steps[number].entries)

    def marks(self) -> Marks:
        made = (mark for number in self._standing_steps() for mark in self.steps[number].marks)
        last = {(mark["screen"], mark["row"]): mark for mark in made}
        return {key: mark for key, mark in last.items() if mark["answers"]}

    def as_next_step(self, entries: list[Entry]) -> Iterator[Entry]:
        return (_loaded(entry, len(self.steps), "") for entry in entries)

    def _standing_steps(self, toggled: int | None = None) -> list[int]:
        undone = set(self.undone) ^ {toggled}
        return [number for number in range(len(self.steps)) if number not in undone]

    def _take(self, record: dict[str, Any]) -> None:
        tab = record.get("tab") if isinstance(record, dict) else record["tab"]
        if "undo" in record:
            numbers = (
                [range(len(self.steps))[record["step"]]]
                if "step" in record
                else self._standing_steps()[-1:]
            )
            self.undone += numbers
            self._redoable.setdefault(tab, []).extend(numbers)
        elif "redo" in record:
            numbers = [record["redo"]]
            self.undone.remove(record["redo"])
            self._redoable[tab].remove(record["redo"])
        else:
            numbers = [len(self.steps)]
            entries = [_loaded(entry, len(self.steps), tab) for entry in record["decisions"]]
            marks = list(map(_checked, record.get("marks", ())))
            self.steps.append(Step(entries, tab, marks, dict(record.get("place", ()))))
            self._redoable.pop(tab, None)
        self._touched.append((tab, numbers))

    def _append(self, record: dict[str, Any]) -> None:
        line = json.dumps(record | {"time": datetime.now(UTC).isoformat(timespec="seconds")})
        self.file.touch()
        try:
            with self.file.open("rb+") as stream:
                # Overwrite any unfinished line that a crash has left.
                stream.seek(max(self._whole_bytes - 1, 0))
                stream.write(b"\n" * bool(self._whole_bytes) + line.encode() + b"\n")
                stream.truncate()
                stream.flush()
                os.fsync(stream.fileno())
                self._whole_bytes = stream.tell()
        except OSError:
            # The person is told that it was not saved, so no later reader may find it.
            with suppress(OSError):
                os.truncate(self.file, min(self._whole_bytes, self.file.stat().st_size))
            raise
        self._take(record)


def latest(entries: Iterable[Entry]) -> list[Entry]:
    """The latest entry for each row and question, oldest first.

    A skip does not take an answer back. A label and `off-topic` replace each other, and a drop.
    A drop leaves the row's label standing, since that also holds for its copies.
    """
    held: dict[tuple[int, str], Entry] = {}
    for entry in entries:
        row, action, question = entry["row"], entry["action"], entry["question"]
        slot = "file" if action == "drop" else question + part_of(entry)
        if action == "skip" and held.get((row, slot), entry)["action"] != "skip":
            continue
        if action in ("label", "off-topic"):
            replaced = ["label", "topic", "file"]
        else:
            replaced = [slot, "file"] if (action, slot) == ("clear", "label") else [slot]
        for key in ((row, each) for each in replaced):
            if key in held and entry.get("only") in (None, held[key]["action"]):
                del held[key]
        if action != "clear":
            held[row, slot] = entry
    return list(held.values())


def part_of(entry: Entry) -> str:
    """The tag or the box that an entry is about, or ""."""
    return (entry["question"] == "tag" and entry["label"]) or entry.get("box", "")


def key_of(entry: Entry) -> tuple[int, int, str, str]:
    return entry["step"], entry["row"], entry["action"], part_of(entry)


def answers_of(entries: list[Entry]) -> list[Answer]:
    """An answer for each of these standing entries."""
    dropped = {entry["row"] for entry in entries if entry["action"] == "drop"}
    return [
        Answer(
            entry["path"],
            entry["action"],
            ORIGIN,
            entry["label"] or "",
            entry["digest"],
            entry["was"],
            for_copies=entry["action"] == "label" and entry["row"] in dropped,
            box=entry.get("box", ""),
            corners=tuple(entry.get("corners", ())),
        )
        for entry in entries
    ]


def _checked(mark: Mark) -> Mark:
    known = all(each["action"] in (*QUESTION_OF, "clear") for each in mark["answers"])
    texts = isinstance(mark["screen"], str) and isinstance(mark["digest"], str)
    if not (known and texts and type(mark["row"]) is int):
        raise ValueError(mark)
    return mark


def _loaded(entry: Entry, step: int, tab: str | None) -> Entry:
    """A stored entry of any format, checked and with all of today's keys.

    Format 1 recorded no tab and no `was`, and there each copy of an image had its own label.
    """
    action, question = entry["action"], entry.get("question", "")
    texts = [entry["path"], entry["digest"], entry.get("was", ""), question]
    texts += [entry["label"]] if action in ("label", *ABOUT_A_TAG) else [entry["label"] or ""]
    known = action in (*QUESTION_OF, *BESIDE_ANSWERS)
    if action == "box":
        corners = [float(each) for each in entry["corners"]]
        known = is_key(entry["box"]) and len(corners) == 4 * bool(entry["label"])
    if not (known and type(entry["row"]) is int and all(isinstance(text, str) for text in texts)):
        raise ValueError(entry)
    return entry | {
        "was": entry.get("was"),
        "question": QUESTION_OF.get(action) or question or "label",
        "step": step,
        "per_file": tab is None and action == "label",
    }
