"""What a dataset is, once read: one row for every image."""

import os
import posixpath
import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

COLUMNS = ["path", "file", "label", "split", "status", "note"]

_SPLIT_WORDS = {
    "train": ("train", "training", "trainval"),
    "validation": ("val", "valid", "validation", "validate", "dev", "eval", "evaluation"),
    "test": ("test", "testing", "holdout", "pred", "prediction"),
}
_FILLER = r"(?:seg|set|data|dataset|images?|imgs?|split|public|private|[\W\d_])*"


@dataclass(frozen=True, kw_only=True)
class Manifest:
    """`rows` has `COLUMNS`: `path` as the user knows it, `file` as it opens under `root`.

    An audit adds `digest`, `original_label` and `reviewed`.
    `extra` holds a CSV's other columns, row for row.
    """

    source: Path
    root: Path
    rows: pd.DataFrame
    extra: pd.DataFrame

    @classmethod
    def of_one(cls, image: Path) -> "Manifest":
        rows = pd.DataFrame([(image.name, image.name, "", "", "unlabeled", "")], columns=COLUMNS)
        return cls(source=image, root=image.parent, rows=rows, extra=rows[[]])

    def files(self) -> list[str]:
        root = str(self.root)
        return [os.path.join(root, file) for file in self.rows["file"].tolist()]

    def folder(self) -> Path:
        """The smallest folder that holds the dataset's images."""
        if self.source.is_dir():
            return self.source
        present = self.rows["file"][self.rows["status"] != "missing"]
        folders = {os.path.dirname(file) for file in present}
        return Path(os.path.commonpath([(self.root / name).resolve() for name in folders]))

    def mark(self, which: pd.Series | pd.Index, status: str, note: str | pd.Series) -> None:
        self.rows.loc[which, "status"] = status
        self.rows.loc[which, "note"] = note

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
