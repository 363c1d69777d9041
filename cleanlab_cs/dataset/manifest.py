"""The `Manifest`, which is a dataset once it has been read: a table with one row for each image."""

import os
import posixpath
import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd
from numpy.typing import ArrayLike

from cleanlab_cs.dataset.boxes.annotations import Boxes
from cleanlab_cs.dataset.digests import tables_digest
from cleanlab_cs.dataset.storage.files import Files
from cleanlab_cs.dataset.storage.places import Place, is_url, joined, stored_place
from cleanlab_cs.dataset.store import ImageStore
from cleanlab_cs.dataset.tags.table import Tags

_LISTED = ["path", "file", "label", "split", "status", "note"]

_SPLIT_WORDS = {
    "train": ("train", "training", "trainval"),
    "validation": ("val", "valid", "validation", "validate", "dev", "eval", "evaluation"),
    "test": ("test", "testing", "holdout", "pred", "prediction"),
}
_FILLER = r"(?:seg|set|data|dataset|images?|imgs?|split|public|private|[\W\d_])*"


@dataclass(frozen=True, kw_only=True)
class SourceDetails:
    bands: Sequence[int] = ()
    label_level: int | None = None
    label_pattern: str | None = None
    label_column: str | None = None
    archive_encoding: str | None = None
    tables: Sequence[str] = ()  # the manifests, shards or Parquet files that were read
    class_order: Sequence[str] = ()  # where the source numbers its classes
    # With `--tags`, the table is written back in its own words.
    header: Sequence[str] = ()
    path_column: str | None = None
    split_column: str | None = None
    split_cells: Mapping[str, str] = field(default_factory=dict)  # by the split that each means


@dataclass(frozen=True, kw_only=True)
class Manifest:
    """A dataset's rows. It is never edited: each step returns a new one with the same columns.

    A row is identified by its index, which is its position in the source. Two rows may have the
    same path or digest.

    path, file       the path as the user knows it, and as it opens under `root`
    label, split     text, which may be empty
    status, note     `ok`, or else a code and a sentence for why the label cannot be judged
    digest           the content's hash, which is empty until the file has been read
    original_label   the source's own label, before any decision
    reviewed         whether a person's decision settled the label
    kept             the other questions on which a person has kept it, joined by spaces

    `extra` holds a table's other columns, row for row. `layout` is `folders`, `manifest`, `shards`,
    `parquet` or a format of boxes. `reading` is what else is needed to read or write the source
    again. `answers` gives the decision on each reviewed row: `label`, `drop` or `off-topic`.
    `left_out` gives the reason for each part of the source that may hold images, but has no row.
    With `--annotators`, `votes` has everybody's answers, as `votes.counted` gives them. With
    `--tags` or `--boxes`, every `label` is empty, and `tags` or `boxes` has them instead.
    """

    source: Place
    root: Place
    rows: pd.DataFrame
    extra: pd.DataFrame
    layout: str = "manifest"
    files: Files = field(default_factory=Files)
    reading: SourceDetails = field(default_factory=SourceDetails)
    answers: Mapping[int, str] = field(default_factory=dict)
    left_out: Mapping[str, str] = field(default_factory=dict)
    votes: pd.DataFrame | None = None
    tags: Tags | None = None
    boxes: Boxes | None = None
    source_rows: Sequence[int] = ()  # of a cleaned dataset: each row's place in the source

    @classmethod
    def listing(
        cls,
        source: Place,
        root: Place,
        rows: list[tuple],
        extra: pd.DataFrame | None = None,
        **more: Any,
    ) -> "Manifest":
        """From each row's path, file, label, split, status and note."""
        table = pd.DataFrame(rows, columns=_LISTED)
        table = table.assign(digest="", original_label=table["label"], reviewed=False, kept="")
        return cls(
            source=source,
            root=root,
            rows=table,
            extra=table[[]] if extra is None else extra,
            **more,
        )

    def images(self) -> ImageStore:
        """A store of the images, with one for each row, in order."""
        return ImageStore(
            self.root, self.rows["file"].tolist(), self.files, tuple(self.reading.bands)
        )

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

    def folder(self) -> Path | None:
        """The smallest folder that holds the dataset's images, if they are files on this disk."""
        if isinstance(self.source, Path) and self.source.is_dir():
            return self.source
        present = self.rows["file"][self.rows["status"] != "missing"]
        folders = {os.path.dirname(joined(self.root, file)) for file in present}
        plain = [os.path.realpath(name) for name in folders if self.files.is_plain(f"{name}/")]
        return Path(os.path.commonpath(plain)) if plain else None

    def inputs(self) -> list[Place]:
        """The files and folders of the source, which no output may replace."""
        return [self.source, *map(stored_place, self.reading.tables)]

    def labels(self) -> set[str]:
        return set(self.rows["label"].unique()) - {""}

    def tag_names(self) -> list[str]:
        return self.tags.names if self.tags else []

    def box_names(self) -> list[str]:
        return self.boxes.names if self.boxes else []

    def all_names(self) -> list[str]:
        return [*self.labels(), *self.tag_names(), *self.box_names()]

    def source_digest(self) -> str | None:
        """By which a later command can tell that a manifest's file has changed."""
        return tables_digest(self.reading.tables if self.layout == "manifest" or self.boxes else [])

    def present(self) -> pd.Series:
        """Rows whose file is, as far as is known, a picture to audit."""
        return ~self.rows["status"].isin(["missing", "unreadable", "dropped"])


def split_role(name: str) -> str | None:
    """`train`, `validation` or `test` for names such as `Training` or `seg_test`; else None."""
    for role, words in _SPLIT_WORDS.items():
        if re.fullmatch(f"{_FILLER}(?:{'|'.join(words)}){_FILLER}", name.casefold()):
            return role
    return None


def words_of(name: str) -> list[str]:
    return re.findall(r"[A-Z]?[a-z]+|[A-Z]+", name)


def split_in_name(name: str) -> str:
    """The word that names a split in a path such as `data/train-00001.parquet`, or else ''."""
    return next((word for word in reversed(words_of(name)) if split_role(word)), "")


def held_out(splits: pd.Series) -> pd.Series:
    """Rows of a validation or test split."""
    names = [name for name in splits.unique() if split_role(name) in ("validation", "test")]
    return splits.isin(names)


def path_key(path: str) -> str:
    """One spelling for a path, whichever system or tool wrote it."""
    if is_url(path):
        return path
    return posixpath.normpath(unicodedata.normalize("NFC", path).replace("\\", "/"))
