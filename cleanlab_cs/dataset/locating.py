"""From a manifest's cell to a file: backslashes, absolute paths and Kaggle's bare ids."""

import os
import unicodedata
from functools import cached_property
from pathlib import Path

from cleanlab_cs.dataset.folders import list_images
from cleanlab_cs.dataset.manifest import path_key


class Locator:
    def __init__(self, root: Path) -> None:
        self.root = root

    def exact(self, cell: str) -> str | None:
        """The cell as a path that opens, in its own spelling or another system's."""
        if not cell:
            return None
        if os.path.isfile(os.path.join(self.root, cell)):
            return cell.replace(os.sep, "/")
        key = path_key(cell)
        spellings = (key, unicodedata.normalize("NFD", key))
        return next((s for s in spellings if os.path.isfile(os.path.join(self.root, s))), None)

    def matches(self, cell: str) -> list[str]:
        """Every file that the cell could mean."""
        if file := self.exact(cell):
            return [file]
        key = path_key(cell)
        # Spreadsheets drop an id's leading zeros, and Windows ignores letter case.
        for loose in (key, key.casefold(), _without_zeros(key)):
            if found := self._index.get(loose):
                return found
        return []

    @cached_property
    def _index(self) -> dict[str, list[str]]:
        index: dict[str, list[str]] = {}
        for parts in list_images(self.root).images:
            file = "/".join(parts)
            path, name = path_key(file), path_key(parts[-1])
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
