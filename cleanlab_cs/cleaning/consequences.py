"""What one step of a review changes, and where that goes beyond what the person asked for.

Answers, undo and redo all pass through here, from whichever screen they come.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cleanlab_cs.cleaning.answers.answer import REACH_COPIES
from cleanlab_cs.cleaning.answers.journal import Entry, key_of
from cleanlab_cs.cleaning.rows import kept, mask
from cleanlab_cs.cleaning.standing import Standing
from cleanlab_cs.errors import some


@dataclass(frozen=True)
class Consequences:
    before: Standing
    after: Standing
    rows: list[int]  # those that the step names

    @cached_property
    def dropped(self) -> np.ndarray:
        return self.before.stays & ~self.after.stays

    @cached_property
    def restored(self) -> np.ndarray:
        return self.after.stays & ~self.before.stays

    @cached_property
    def relabelled(self) -> np.ndarray:
        before, after = self.before, self.after
        rows = np.array([*before.outcome.labels, *after.outcome.labels], int)
        differs = before.actions.label[rows] != after.actions.label[rows]
        old, new = before.actions.retagged, after.actions.retagged
        retagged = [row for row in {*old, *new} if {*old.get(row, ())} != {*new.get(row, ())}]
        was, now = (
            {
                (row, key, change.box)
                for row, own in each.actions.reboxed.items()
                for key, change in own.items()
            }
            for each in (before, after)
        )
        edited = [*rows[differs].tolist(), *retagged, *(each[0] for each in was ^ now)]
        return before.stays & after.stays & mask(after.rows, edited)

    @cached_property
    def changed(self) -> np.ndarray:
        return self.dropped | self.restored | self.relabelled

    @cached_property
    def beside(self) -> np.ndarray:
        """The copies that change with the named rows."""
        return self.changed & ~mask(self.after.rows, self.rows)

    @property
    def adds_answers(self) -> bool:
        return not {*map(key_of, self.after.answers)} <= {*map(key_of, self.before.answers)}

    @cached_property
    def replaced(self) -> list[Entry]:
        """The answers that held before, and that nothing says any longer."""
        group = self.after.outcome.group

        def meaning(entry: Entry) -> tuple[int, str, object]:
            about = group[entry["row"]] if entry["action"] in REACH_COPIES else entry["row"]
            box = (entry["box"], entry["label"], *entry["corners"]) if "corners" in entry else None
            return about, entry["action"], box or entry["label"]

        said = set(map(meaning, self.after.answers))
        said |= {(about, "on-topic", None) for about, action, _ in said if action == "label"}
        return [entry for entry in self.before.answers if meaning(entry) not in said]

    def about_last_copies(self) -> Iterator[str]:
        group, actions = self.after.outcome.group, self.after.actions
        gone = np.flatnonzero(self.dropped)
        gone = gone[actions.reason[gone] != "off-topic"]
        copied = np.bincount(group)[group[gone]] > 1
        if (lost := gone[copied & ~np.isin(group[gone], group[self.after.stays])]).size:
            yield f"This drops the last copy of a picture: {self._paths(lost)}."
        if (back := np.flatnonzero(self.restored & actions.last_copy)).size:
            yield (
                f"This brings back {self._paths(back)}, which you called spare, as the last copy "
                "of its picture. If the picture should go altogether, drop that file next."
            )

    def about_kept_files(self) -> Iterator[str]:
        rows, outcome = self.after.rows, self.after.outcome
        wanted = kept(rows, outcome, "copy") | kept(rows, outcome, "defect")
        named = [e["row"] for e in self.after.answers if e["action"] == "off-topic"]
        lost = np.flatnonzero(self.dropped & wanted & ~mask(rows, named))
        if (lost := lost[self.after.actions.reason[lost] == "off-topic"]).size:
            yield (
                f"Off topic holds for every copy, so this also drops {self._paths(lost)}, which "
                "you chose to keep."
            )

    def _paths(self, rows: np.ndarray) -> str:
        return some(self.after.rows["path"].iloc[rows])
