"""Finds the file that a manifest's cell names, even by a bare id or another machine's path."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Collection
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote

from cleanlab_cs.dataset.manifest import path_key
from cleanlab_cs.dataset.readers.listing import list_images
from cleanlab_cs.dataset.storage.files import Files
from cleanlab_cs.dataset.storage.places import Place, is_url, is_web, joined

_UPLOADED = re.compile(r".*/upload/\d+/[0-9a-f]{8}-")  # Label Studio's prefix
_SERVED = "/data/local-files/?d="


class Locator:
    def __init__(self, root: Place, files: Files) -> None:
        self.root, self.files = root, files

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
        for start in range(len(parts)):
            if files := self._tails.get(tail := "/".join(parts[start:])):
                before = "".join(f"{part}/" for part in parts[:start])
                return files, (before, path_key(files[0]).removesuffix(tail))
        return [], ("?", "?")

    @cached_property
    def _remote_names(self) -> set[str]:
        return set(self.files.names(self.root) or ())

    @cached_property
    def _images(self) -> list[str]:
        return ["/".join(parts) for parts in list_images(self.root, self.files).images]

    @cached_property
    def _tails(self) -> dict[str, list[str]]:
        tails: dict[str, list[str]] = {}
        for file in self._images:
            parts = path_key(file).split("/")
            for start in range(len(parts)):
                tails.setdefault("/".join(parts[start:]), []).append(file)
        return tails

    @cached_property
    def _index(self) -> dict[str, list[str]]:
        index: dict[str, list[str]] = {}
        for file in self._images:
            path = path_key(file)
            name = path.rpartition("/")[2]
            stem = os.path.splitext(name)[0]
            keys = {os.path.splitext(path)[0], path.casefold(), name, stem, _without_zeros(stem)}
            for key in keys:
                index.setdefault(key, []).append(file)
        # A file that a cell names exactly beats one that it names only loosely.
        for key, files in index.items():
            if len(files) > 1 and (same := [f for f in files if key == Path(f).stem]):
                index[key] = same
        return index


def _without_zeros(text: str) -> str:
    return (text.lstrip("0") or "0") if text.isdecimal() else text
