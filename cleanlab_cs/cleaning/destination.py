"""Where a dataset is written, and whether what is already there may be replaced."""

import hashlib
import json
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from cleanlab_cs import atomic
from cleanlab_cs.dataset.manifest import Manifest
from cleanlab_cs.dataset.readers import table_files
from cleanlab_cs.dataset.storage.places import (
    ARCHIVES,
    JSON,
    JSON_LINES,
    PARQUET,
    STAMP,
    Place,
    has_suffix,
)
from cleanlab_cs.destinations import check_output
from cleanlab_cs.errors import InputError
from cleanlab_cs.progress import QUIET, Observer

_NOT_WRITTEN = (*table_files.SUFFIXES, *ARCHIVES, ".yaml", ".yml", ".xml")
_OF_FILE_MANAGERS = {".DS_Store", "Thumbs.db", "lost+found"}


@dataclass(frozen=True, kw_only=True)
class Destination:
    """A .csv or .jsonl manifest, a .parquet file, COCO's .json, or else a folder."""

    path: Path
    link: bool = False
    convert: bool = False
    overwrite: bool = False

    @classmethod
    def of(cls, out: str | Path, link: bool, convert: bool, overwrite: bool) -> "Destination":
        if re.match(r"\w{2,}:/", str(out)):
            raise InputError(f"--out {out} is remote. Write to this disk, and upload the result.")
        made = cls(path=Path(out).expanduser(), link=link, convert=convert, overwrite=overwrite)
        if made.is_tree and made.path.suffix.lower() in _NOT_WRITTEN:
            raise made.wrong_kind()
        if not made.is_tree and link and convert:
            raise InputError(
                "--link and --convert are for a folder, not for one file. Leave them out."
            )
        if not made.is_tree and (link or convert):
            flag = "--link" if link else "--convert"
            raise InputError(f"{flag} is for a folder, not for one file. Leave it out.")
        return made

    def wrong_kind(self) -> InputError:
        return InputError(
            f"--out {self.path} is a kind of file that is not written by nlclean. Give a .csv, "
            ".jsonl or .parquet file, or a folder. Only COCO's boxes are written as .json."
        )

    @property
    def is_parquet(self) -> bool:
        return has_suffix(self.path, PARQUET)

    @property
    def is_tree(self) -> bool:
        return self.path.suffix.lower() not in (".csv", JSON, JSON_LINES, PARQUET)

    def beside(self, ending: str) -> Path:
        """A file next to the dataset, such as `clean.changes.csv` for `clean` or `clean.csv`."""
        if not self.is_tree:
            return self.path.with_name(f"{self.path.stem}.{ending}")
        whole = self.path.resolve() if self.path.name in ("", "..") else self.path
        return whole.parent / f"{whole.name}.{ending}"

    def check(
        self, inputs: Sequence[Place], images: Iterable[Place], careful: bool, observer: Observer
    ) -> None:
        """Refuse a destination that would overwrite one of the `inputs` or `images`.

        A folder is replaced only if nlclean wrote it and nobody has changed it since. With
        `careful`, the same goes for a single file.
        """
        target = self.path.resolve()
        for folder in (each for each in inputs if isinstance(each, Path) and each.is_dir()):
            if self.is_tree and target.is_relative_to(folder.resolve()):
                raise InputError(
                    f"--out {self.path} is inside the dataset {folder}. Give a folder outside it."
                )
        ours = self._is_ours()
        side_files = [self.beside(name) for name in ("changes.csv", "conflicts.csv", "report.html")]
        files = [each.resolve() for each in inputs if isinstance(each, Path) and each.is_file()]
        if taken := [file for file in side_files if file.resolve() in files]:
            raise InputError(
                f"{taken[0]} is an input, and --out {self.path} would replace it. Copy it to "
                "another name, or give --out another."
            )
        outputs = [*([] if self.is_tree else [self.path]), *side_files]
        for file in outputs:
            # A file that we wrote may be replaced, even if it lies inside the dataset's folder.
            check_output(file, files if ours else inputs, QUIET)
        if atomic.is_taken(self.path):
            self._require_replaceable(inputs, images, ours, careful)
        for file in filter(Path.is_file, outputs):
            if file == self.path or not ours:
                observer.notice(f"Replacing {file}.")

    def check_apart(self, dataset: Manifest) -> None:
        """Refuse a destination that would overwrite any of that dataset."""
        images = dataset.images()
        self.check(dataset.inputs(), map(images.location, range(len(images))), True, QUIET)

    def _require_replaceable(
        self, inputs: Sequence[Place], images: Iterable[Place], ours: bool, careful: bool
    ) -> None:
        target = self.path.resolve()
        # This comes first, since neither --overwrite nor moving it away would help.
        # A manifest may point into a tree, at links in one, or into a Parquet file.
        holds_folder = cache(lambda folder: folder.resolve().is_relative_to(target))
        for place in [*inputs, *images] if self.is_tree or self.is_parquet else ():
            if isinstance(place, Path) and (
                place.resolve().is_relative_to(target) or holds_folder(place.parent)
            ):
                raise InputError(
                    f"--out {self.path} holds {place}, which is an input. Give another name."
                )
        if not ours and (self.overwrite or careful or self.is_tree):
            raise InputError(
                f"{self.path} already exists, and nlclean did not write it as it is now, so it is "
                "not replaced. Give --out another name, or move it away."
            )
        if self.is_tree and not self.overwrite:
            raise InputError(
                f"{self.path} already exists. Add --overwrite, or give --out a new folder."
            )

    def check_outside(self, path: Path, what: str, flag: str) -> None:
        if self.is_tree and path.resolve().is_relative_to(self.path.resolve()):
            raise InputError(
                f"{what} would go to {path}, inside --out {self.path}, which is for the dataset "
                f"alone. Give {flag} a place outside it."
            )

    def remember(self, finished: Path) -> None:
        """Record the state of `finished`, just before it takes the destination's place.

        The previous state is kept as well, in case the command is killed between the two steps.
        """
        atomic.write_text(
            self._stamp, json.dumps([*atomic.read_json(self._stamp, [])[-1:], _state_of(finished)])
        )

    @property
    def _stamp(self) -> Path:
        whole = self.path.resolve()
        return whole.parent / f".{whole.name}{STAMP}"

    def _is_ours(self) -> bool:
        states = atomic.read_json(self._stamp, [])
        return bool(states) and self.path.exists() and _state_of(self.path) in states


def _state_of(path: Path) -> str:
    """A hash of the names, sizes and times of a file, or of all in a folder."""
    lines = sorted(_entries(path, "")) if path.is_dir() else [_described("", path.stat())]
    return hashlib.sha256(os.fsencode("\0".join(lines))).hexdigest()


def _entries(folder: Path | str, prefix: str) -> Iterator[str]:
    for entry in list(os.scandir(folder)):
        if entry.name in _OF_FILE_MANAGERS or entry.name.startswith(atomic.PARTIAL):
            continue
        if entry.is_dir(follow_symlinks=False):
            yield f"{prefix}{entry.name}/"
            yield from _entries(entry.path, f"{prefix}{entry.name}/")
        else:
            yield _described(prefix + entry.name, entry.stat(follow_symlinks=False))


def _described(name: str, state: os.stat_result) -> str:
    return f"{name} {state.st_size} {state.st_mtime_ns}"
