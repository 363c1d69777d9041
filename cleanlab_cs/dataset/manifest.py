"""What a dataset is, once read: one row for every image."""

import os
import posixpath
import re
import unicodedata
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd
from numpy.typing import ArrayLike

from cleanlab_cs.dataset.store import ImageStore

_LISTED = ["path", "file", "label", "split", "status", "note"]

_SPLIT_WORDS = {
    "train": ("train", "training", "trainval"),
    "validation": ("val", "valid", "validation", "validate", "dev", "eval", "evaluation"),
    "test": ("test", "testing", "holdout", "pred", "prediction"),
}
_FILLER = r"(?:seg|set|data|dataset|images?|imgs?|split|public|private|[\W\d_])*"


@dataclass(frozen=True, kw_only=True)
class Manifest:
    """Never edited: each step returns a new one, and every one has the same columns.

    A row's identity is its index, its place in the source. Two rows may share a path or a digest.

    path, file       as the user knows it, and as it opens under `root`
    label, split     text, which may be empty
    status, note     `ok`, or else why the label cannot be judged
    digest           the content's hash; empty until the file has been read
    original_label   the source's own, before any decision
    reviewed         whether a person's decision settled the label
    kept             the other questions on which a person has kept it, joined by spaces

    `extra` holds a CSV's other columns, row for row.
    """

    source: Path
    root: Path
    rows: pd.DataFrame
    extra: pd.DataFrame

    @classmethod
    def listing(
        cls, source: Path, root: Path, rows: list[tuple], extra: pd.DataFrame | None = None
    ) -> "Manifest":
        """From each row's path, file, label, split, status and note."""
        table = pd.DataFrame(rows, columns=_LISTED)
        table = table.assign(digest="", original_label=table["label"], reviewed=False, kept="")
        return cls(
            source=source, root=root, rows=table, extra=table[[]] if extra is None else extra
        )

    @classmethod
    def of_one(cls, image: Path) -> "Manifest":
        return cls.listing(image, image.parent, [(image.name, image.name, "", "", "unlabeled", "")])

    def images(self) -> ImageStore:
        """One for each row, in order."""
        return ImageStore(self.root, self.rows["file"].tolist())

    def select(self, which: pd.Series | pd.Index) -> "Manifest":
        return replace(self, rows=self.rows.loc[which], extra=self.extra.loc[which])

    def assign(self, **columns: object) -> "Manifest":
        assert set(columns) <= set(self.rows), "a manifest's columns are fixed"
        return replace(self, rows=self.rows.assign(**columns))

    def without_labels(self) -> "Manifest":
        bare = self.assign(label="", original_label="")
        return bare.marked(self.present(), "unlabeled", "")

    def marked(
        self, which: ArrayLike, status: str | list[str], note: str | list[str]
    ) -> "Manifest":
        statuses, notes = self.rows["status"].copy(), self.rows["note"].copy()
        statuses.loc[which], notes.loc[which] = status, note
        return self.assign(status=statuses, note=notes)

    def folder(self) -> Path:
        """The smallest folder that holds the dataset's images."""
        if self.source.is_dir():
            return self.source
        present = self.rows["file"][self.rows["status"] != "missing"]
        folders = {os.path.dirname(file) for file in present}
        return Path(os.path.commonpath([(self.root / name).resolve() for name in folders]))

    def present(self) -> pd.Series:
        """Rows whose file is, as far as is known, a picture to audit."""
        return ~self.rows["status"].isin(["missing", "unreadable", "dropped"])


def split_role(name: str) -> str | None:
    """`train`, `validation` or `test` for names such as `Training` or `seg_test`; else None."""
    for role, words in _SPLIT_WORDS.items():
        if re.fullmatch(f"{_FILLER}(?:{'|'.join(words)}){_FILLER}", name.casefold()):
            return role
    return None


def held_out(splits: pd.Series) -> pd.Series:
    """Rows of a validation or test split."""
    names = [name for name in splits.unique() if split_role(name) in ("validation", "test")]
    return splits.isin(names)


def path_key(path: str) -> str:
    """One spelling for a path, whichever system or tool wrote it."""
    return posixpath.normpath(unicodedata.normalize("NFC", path).replace("\\", "/"))
