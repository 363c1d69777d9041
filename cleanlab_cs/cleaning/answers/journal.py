"""The review page's decisions, kept in a file of JSON lines that is only ever appended to."""

import json
import os
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from cleanlab_cs.cleaning.answers.answer import QUESTION_OF, Answer
from cleanlab_cs.errors import InputError

# One decision. Once loaded, it has the keys row, path, digest, was, action, label, question, step
# and per_file. `Answer` explains those that it shares.
Entry = dict[str, Any]

ORIGIN = "review page"
BESIDE_ANSWERS = ("skip", "clear")  # `clear` takes back the row's answer to its `question`


class Step(NamedTuple):
    """What one key press decided."""

    entries: list[Entry]
    tab: str | None  # the browser tab that it came from, if that was recorded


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

    def record(self, entries: list[Entry], tab: str = "") -> None:
        self._append({"decisions": entries, "tab": tab})

    def undo(self, tab: str = "") -> list[Entry]:
        """A page takes back only its own steps. A caller that names no tab takes back any."""
        own = [n for n in self._standing_steps() if not tab or self.steps[n].tab == tab]
        if own:
            self._append({"undo": True, "step": own[-1], "tab": tab})
        return self.steps[own[-1]].entries if own else []

    def redo(self, tab: str = "") -> list[Entry]:
        if not (waiting := self._redoable.get(tab)):
            return []
        self._append({"redo": (number := waiting[-1]), "tab": tab})
        return self.steps[number].entries

    def standing(self) -> list[Entry]:
        """The entries that still hold: the latest for each row and question, oldest first.

        A skip does not take an answer back. A label replaces an answer about the topic, and
        `off-topic` replaces a label.
        """
        latest: dict[tuple[int, str], Entry] = {}
        for entry in (entry for n in self._standing_steps() for entry in self.steps[n].entries):
            row, action = entry["row"], entry["action"]
            key = row, entry["question"]
            if action == "skip" and latest.get(key, entry)["action"] != "skip":
                continue
            latest.pop(key, None)
            if action in ("label", "off-topic"):
                latest.pop((row, "topic" if action == "label" else "label"), None)
            if action != "clear":
                latest[key] = entry
        return list(latest.values())

    def _standing_steps(self) -> list[int]:
        undone = set(self.undone)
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
            self.steps.append(Step(entries, tab))
            self._redoable.pop(tab, None)
        self._touched.append((tab, numbers))

    def _append(self, record: dict[str, Any]) -> None:
        line = json.dumps(record | {"time": datetime.now(UTC).isoformat(timespec="seconds")})
        self.file.touch()
        with self.file.open("rb+") as stream:
            # Overwrite any unfinished line that a crash or a full disk has left.
            stream.seek(max(self._whole_bytes - 1, 0))
            stream.write(b"\n" * bool(self._whole_bytes) + line.encode() + b"\n")
            stream.truncate()
            stream.flush()
            os.fsync(stream.fileno())
            self._whole_bytes = stream.tell()
        self._take(record)


def as_answer(entry: Entry) -> Answer:
    return Answer(
        entry["path"],
        entry["action"],
        ORIGIN,
        entry["label"] or "",
        entry["digest"],
        entry["was"],
    )


def _loaded(entry: Entry, step: int, tab: str | None) -> Entry:
    """A stored entry of any format, checked and with all of today's keys.

    Format 1 recorded no tab and no `was`, and there each copy of an image had its own label.
    """
    action, question = entry["action"], entry.get("question", "")
    texts = [entry["path"], entry["digest"], entry.get("was", ""), question]
    texts += [entry["label"]] if action == "label" else [entry["label"] or ""]
    known = action in (*QUESTION_OF, *BESIDE_ANSWERS)
    if not (known and type(entry["row"]) is int and all(isinstance(text, str) for text in texts)):
        raise ValueError(entry)
    return entry | {
        "was": entry.get("was"),
        "question": QUESTION_OF.get(action) or question or "label",
        "step": step,
        "per_file": tab is None and action == "label",
    }
