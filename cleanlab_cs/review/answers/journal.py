"""The review page's decisions: one JSON line each, appended and never rewritten."""

import json
import os
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from cleanlab_cs.errors import InputError
from cleanlab_cs.review.answers.answer import Answer

Entry = dict[str, Any]  # row, path, digest, action (label, drop or skip) and label


class Journal:
    """A line holds one step's entries, or takes the latest standing step back."""

    def __init__(self, file: Path) -> None:
        self.file, self.steps = file, list[list[Entry]]()
        lines = file.read_bytes().split(b"\n") if file.exists() else [b""]
        self._whole_bytes = sum(len(line) + 1 for line in lines[:-1])
        for number, line in enumerate(lines, 1):
            try:
                if line.strip():
                    self._take(json.loads(line))
                    self._whole_bytes += (len(line) + 1) * (number == len(lines))
            except (ValueError, KeyError, TypeError) as error:
                # A last line with no end was cut by a crash, and was never shown as done.
                if number < len(lines):
                    raise InputError(
                        f"{file}, line {number}, is not a decision of nlclean review. "
                        "Restore or remove that line."
                    ) from error

    def record(self, entries: list[Entry]) -> None:
        self._append({"decisions": entries})

    def undo(self) -> list[Entry]:
        undone = self.steps[-1] if self.steps else []
        if undone:
            self._append({"undo": True})
        return undone

    def standing(self) -> dict[int, Entry]:
        """The latest entry for each row of the report. A skip takes no answer back."""
        latest: dict[int, Entry] = {}
        for entry in (entry for step in self.steps for entry in step):
            if entry["action"] != "skip" or entry["row"] not in latest:
                latest[entry["row"]] = entry
        return latest

    def answers(self) -> list[Answer]:
        return [
            Answer(entry["path"], entry["label"], "review page", entry["digest"])
            for entry in self.standing().values()
            if entry["action"] != "skip"
        ]

    def _take(self, record: dict[str, Any]) -> None:
        if "undo" in record:
            del self.steps[-1:]
        else:
            keys = ("row", "path", "digest", "action", "label")
            self.steps.append([{key: entry[key] for key in keys} for entry in record["decisions"]])

    def _append(self, record: dict[str, Any]) -> None:
        line = json.dumps(record | {"time": datetime.now(UTC).isoformat(timespec="seconds")})
        self.file.touch()
        with self.file.open("rb+") as stream:
            # From the last whole line's end, over whatever a crash or a full disk left after it.
            stream.seek(max(self._whole_bytes - 1, 0))
            stream.write(b"\n" * bool(self._whole_bytes) + line.encode() + b"\n")
            stream.truncate()
            stream.flush()
            os.fsync(stream.fileno())
            self._whole_bytes = stream.tell()
        self._take(record)
