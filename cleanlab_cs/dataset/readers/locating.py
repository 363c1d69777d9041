"""Finds the file that a manifest's cell names, even by a bare id or another machine's path."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable
from functools import cached_property
from pathlib import Path
from typing import TypeVar
from urllib.parse import unquote

from cleanlab_cs.dataset import decoding
from cleanlab_cs.dataset.manifest import path_key
from cleanlab_cs.dataset.readers.layout import without_masks
from cleanlab_cs.dataset.readers.listing import list_images
from cleanlab_cs.dataset.storage.files import Files
from cleanlab_cs.dataset.storage.places import Place, has_suffix, is_url, is_web, joined

Value = TypeVar("Value")

_UPLOADED = re.compile(r".*/upload/\d+/[0-9a-f]{8}-")  # Label Studio's prefix
_SERVED = "/data/local-files/?d="


class Locator:
    """With `mirrors_urls`, the user has said that `root` holds the images, even those of URLs."""

    def __init__(self, root: Place, files: Files, mirrors_urls: bool = False) -> None:
        self.root, self.files, self._mirrors_urls = root, files, mirrors_urls

    def exact(self, cell: str) -> str | None:
        """The cell as a path that opens, in its own spelling or another system's."""
        if not cell or is_url(cell):
            return None
        if self._exists(cell):
            return cell.replace(os.sep, "/")
        key = path_key(cell)
        return next(filter(self._exists, (key, unicodedata.normalize("NFD", key))), None)

    def matches(self, cell: str) -> list[str]:
        """Every file that the cell could mean, taken by itself."""
        if file := self.exact(cell):
            return [file]
        if is_url(cell):
            return [cell]
        return self._by_id(cell) or self._by_tail(cell)[0]

    def locate_all(self, cells: Collection[str]) -> dict[str, list[str]]:
        """Like `matches`, for a whole column, which can also show where the images moved to."""
        found = {cell: [file] if (file := self.exact(cell)) else [] for cell in cells}
        found |= {} if self._mirrors_urls else {cell: [cell] for cell in cells if is_url(cell)}
        found |= {
            c: self._by_id(c) for c, files in found.items() if c and not files and not is_url(c)
        }
        tails = {cell: self._by_tail(cell) for cell, files in found.items() if cell and not files}
        # Most rows must share a move, or val/1.jpg might stand in for a lost train/1.jpg.
        moves = Counter(move for files, move in tails.values() if len(files) == 1)
        wholes = sum(number for (_, new), number in moves.items() if not new)
        moved = 2 * moves.total() > len(found)
        claims = Counter(files[0] for files, _ in tails.values() if len(files) == 1)
        taken = {files[0] for files in found.values() if len(files) == 1}
        for cell, (files, (old, new)) in tails.items():
            shared = not old or (moved and (2 * moves[old, new] > moves.total() or not new))
            if len(files) == 1 and (claims[files[0]] > 1 or files[0] in taken):
                shared = False
            if is_url(cell) and not (shared and (wholes or "/" in files[0].removeprefix(new))):
                found[cell] = [cell]
            elif shared or len(files) > 1:
                found[cell] = files
        return found

    def _exists(self, file: str) -> bool:
        if is_url(self.root) and not self.files.within(joined(self.root, file)):
            return (is_web(self.root) and "." in file) or file in self._remote_names
        return self.files.exists(joined(self.root, file))

    def _by_id(self, cell: str) -> list[str]:
        key = path_key(cell)
        # Spreadsheets drop an id's leading zeros, and Windows ignores letter case.
        loose = (key, key.casefold(), _without_zeros(key))
        return next(filter(None, map(self._index.get, loose)), [])

    def _by_tail(self, cell: str) -> tuple[list[str], tuple[str, str]]:
        """The files whose paths end most like the cell, and the prefix in the cell and on disk."""
        plain = cell.removeprefix(_SERVED)
        plain = unquote(plain.partition("?")[0]) if plain != cell or is_web(cell) else cell
        parts = path_key(_UPLOADED.sub("/", plain).replace("://", "/")).split("/")
        is_id = not (is_url(cell) or has_suffix(parts[-1], tuple(decoding.SUFFIXES)))
        for start in range(len(parts)):
            tail = "/".join(parts[start:])
            if files := self._tails.get(tail) or (is_id and self._tails_of_ids.get(tail)):
                before = "".join(f"{part}/" for part in parts[:start])
                above = path_key(files[0]).split("/")[: start - len(parts)]
                return files, (before, "".join(f"{part}/" for part in above))
        return [], ("?", "?")

    @cached_property
    def _remote_names(self) -> set[str]:
        return set(self.files.names(self.root) or ())

    @cached_property
    def _images(self) -> list[str]:
        return ["/".join(parts) for parts in list_images(self.root, self.files).images]

    @cached_property
    def _masks(self) -> set[str]:
        """A mask has its image's id, and must not stand in for it."""
        masks = without_masks([tuple(file.split("/")) for file in self._images])[1]
        return {"/".join(parts) for parts in masks}

    @cached_property
    def _tails(self) -> dict[str, list[str]]:
        return by_tails((file, file) for file in self._images)

    @cached_property
    def _tails_of_ids(self) -> dict[str, list[str]]:
        pictures = (file for file in self._images if file not in self._masks)
        return by_tails((os.path.splitext(file)[0], file) for file in pictures)

    @cached_property
    def _index(self) -> dict[str, list[str]]:
        index: dict[str, list[str]] = {}
        for file in self._images:
            path = path_key(file)
            name = path.rpartition("/")[2]
            stem = os.path.splitext(name)[0]
            keys = {os.path.splitext(path)[0], path.casefold(), name, stem, _without_zeros(stem)}
            for key in keys - {stem, _without_zeros(stem)} if file in self._masks else keys:
                index.setdefault(key, []).append(file)
        # A file that a cell names exactly beats one that it names only loosely.
        for key, files in index.items():
            if len(files) > 1 and (same := [f for f in files if key == Path(f).stem]):
                index[key] = same
        return index


def by_tails(paths: Iterable[tuple[str, Value]]) -> dict[str, list[Value]]:
    """Each value under every end of its path: `a/b/c`, `b/c` and `c`."""
    tails: dict[str, list[Value]] = {}
    for path, value in paths:
        parts = path_key(path).split("/")
        for start in range(len(parts)):
            tails.setdefault("/".join(parts[start:]), []).append(value)
    return tails


def _without_zeros(text: str) -> str:
    return (text.lstrip("0") or "0") if text.isdecimal() else text
