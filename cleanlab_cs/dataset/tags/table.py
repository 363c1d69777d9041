"""A dataset's tags. The source's own cells are kept, so only those that change are written anew."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from cleanlab_cs import atomic
from cleanlab_cs.dataset.tags.cells import HAS, LACKS, UNKNOWN, ListStyle, state_of

Shape = Literal["list", "columns", "rows"]
Changes = Mapping[int, Mapping[str, bool]]  # by row and tag, whether the image has it

NO_TAG = "Unlabeled"  # Roboflow's column for the images that have none


@dataclass(frozen=True, kw_only=True, eq=False)
class Tags:
    """`written` is indexed by the manifest's rows, and its `columns` hold the tags.

    list     One column lists an image's tags.
    columns  Each tag has a column of states.
    rows     An image has a line for each tag, with the other columns that differ by line.
    """

    shape: Shape
    columns: list[str]
    written: pd.DataFrame
    style: ListStyle = field(default_factory=ListStyle)
    answered: Changes = field(default_factory=dict)  # what `--decisions` says, beside the source

    @cached_property
    def pairs(self) -> pd.DataFrame:
        """The `row` and the `tag` of each tag that an image has."""
        if self.shape == "columns":
            rows = {tag: self.written.index[self._states(tag) == HAS] for tag in self.columns}
            tags = np.repeat(np.array(self.columns, object), list(map(len, rows.values())))
            return pd.DataFrame({"row": np.concatenate(list(rows.values())), "tag": tags})
        cells = self.written[self.columns[0]].astype(object)
        lists = {cell: self.style.tags(cell) for cell in cells.unique()}
        found = pd.Series([lists[cell] for cell in cells], cells.index, object).explode().dropna()
        return pd.DataFrame({"row": found.index, "tag": found.to_numpy()}).drop_duplicates()

    @cached_property
    def names(self) -> list[str]:
        listed = self.columns if self.shape == "columns" else self.pairs["tag"].unique()
        return sorted({*listed, *self.style.numbered})

    @cached_property
    def with_answers(self) -> "Tags":
        return self.changed(self.answered)

    def of_rows(self, rows: pd.Index) -> list[list[str]]:
        lists: dict[int, list[str]] = {row: [] for row in rows.tolist()}
        for row, tag in zip(self.pairs["row"].tolist(), self.pairs["tag"].tolist(), strict=True):
            lists.get(row, []).append(tag)
        return list(map(sorted, lists.values()))

    def states(self, rows: pd.Index, names: Sequence[str]) -> np.ndarray:
        """rows × names: `HAS`, `LACKS` or `UNKNOWN`."""
        if self.shape == "columns":
            at = self.written.index.get_indexer(rows)
            return np.stack([self._states(name)[at] for name in names], 1)
        states = np.zeros((len(rows), len(names)), np.int8)
        at = np.stack([rows.get_indexer(self.pairs["row"]), self._among(names)])
        states[tuple(at[:, (at >= 0).all(0)])] = HAS
        return states

    def unknown(self, rows: pd.Index) -> Iterator[list[str]]:
        """For each of those rows, the tags whose state is not known."""
        names = np.array(self.columns if self.shape == "columns" else [], object)
        states = self.states(rows, names.tolist()) if len(names) else np.zeros((len(rows), 0))
        return (names[own == UNKNOWN].tolist() for own in states)

    def sizes(self, rows: pd.Index) -> pd.DataFrame:
        """For each tag, how many of those rows are known to `have` it, and to `lack` it."""
        have = np.bincount(
            self._among(self.names)[self.pairs["row"].isin(rows)], minlength=len(self.names)
        )
        lack = len(rows) - have
        if self.shape == "columns":
            chosen = self.written.index.isin(rows)
            lack = np.array([(self._states(tag)[chosen] == LACKS).sum() for tag in self.names])
        return pd.DataFrame({"have": have, "lack": lack}, self.names)

    def take(self, rows: Sequence[int] | np.ndarray) -> "Tags":
        """Those rows, in that order, numbered from 0."""
        place = pd.Index(rows).get_indexer(self.written.index)
        written = self.written.set_axis(place)[place >= 0].sort_index(kind="stable")
        return replace(self, written=written, answered={})

    def changed(self, changes: Changes) -> "Tags":
        edit = {"list": self._new_lists, "columns": self._new_states, "rows": self._new_lines}
        return replace(self, written=edit[self.shape](changes), answered={}) if changes else self

    def with_names(self) -> "Tags":
        """For a file that has no place for the names of numbered tags."""
        if not self.style.numbered:
            return self
        cells, named = self.written[self.columns[0]], ListStyle(brackets="json")
        spelt = {
            c: c and named.changed("", dict.fromkeys(self.style.tags(c), True))
            for c in cells.unique()
        }
        return replace(self, written=cells.map(spelt).to_frame(), style=named)

    def save(self, file: Path) -> dict[str, Any]:
        """It returns the rest, which `load` needs too."""
        with atomic.writing(file) as scratch:
            self.written.to_parquet(scratch, index=True)
        return {"shape": self.shape, "columns": self.columns, "style": asdict(self.style)}

    @classmethod
    def load(cls, file: Path, form: dict[str, Any]) -> "Tags":
        style, written = ListStyle(**form["style"]), pd.read_parquet(file)
        return cls(shape=form["shape"], columns=form["columns"], style=style, written=written)

    def _among(self, names: Sequence[str]) -> np.ndarray:
        return pd.Index(names).get_indexer(self.pairs["tag"])

    def _states(self, tag: str) -> np.ndarray:
        codes, cells = self.written[tag].factorize()
        return np.array([state_of(cell) for cell in cells], np.int8)[codes]

    def _new_lists(self, changes: Changes) -> pd.DataFrame:
        cells, rows = self.written[self.columns[0]].astype(object), list(changes)
        cells[rows] = [self.style.changed(cells[row], dict(changes[row])) for row in rows]
        return cells.astype(str).to_frame()

    def _new_states(self, changes: Changes) -> pd.DataFrame:
        cells = (cell for tag in self.columns for cell in self.written[tag].unique())
        spelt = {HAS: "1", LACKS: "0"} | {state_of(cell): cell for cell in cells}
        by_column: dict[str, dict[int, str]] = {}
        for row, own in changes.items():
            for tag, has in own.items():
                by_column.setdefault(tag, {})[row] = spelt[has]
        if NO_TAG in self.written:
            rows = pd.Index(list(changes))
            for row, had in zip(changes, self.of_rows(rows), strict=True):
                after = dict.fromkeys(had, True) | dict(changes[row])
                by_column.setdefault(NO_TAG, {})[row] = spelt[not any(after.values())]
        written = self.written.copy(deep=False)
        for name, new in by_column.items():
            column = written[name].astype(object)
            column[list(new)] = list(new.values())
            written[name] = column.astype("category")
        return written

    def _new_lines(self, changes: Changes) -> pd.DataFrame:
        """An image with no tag has one line, whose tag is empty. Its other cells are kept."""
        (name,), lines = self.columns, self.written
        touched, by_row = lines.index.isin(list(changes)), dict[int, list[dict[str, str]]]()
        for row, line in zip(lines.index[touched], lines[touched].to_dict("records"), strict=True):
            by_row.setdefault(row, []).append(line)
        rows, new = [], []
        for row, own in by_row.items():
            tags = [self.style.tags(line[name]) for line in own]
            kept = [
                line
                for line, tag in zip(own, tags, strict=True)
                if tag and changes[row].get(tag[0], True)
            ]
            added = [tag for tag, has in changes[row].items() if has and [tag] not in tags]
            if not kept:
                kept = [own[0] | {name: added.pop(0) if added else ""}]
            new += [*kept, *({name: tag} for tag in added)]
            rows += [row] * (len(kept) + len(added))
        edited = pd.DataFrame(new, rows, list(lines)).fillna("")
        return pd.concat([lines[~touched], edited]).astype(str).sort_index(kind="stable")
