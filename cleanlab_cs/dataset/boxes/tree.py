"""The files under a detection dataset's root, and which of them an annotation means."""

import os
import posixpath
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from cleanlab_cs.dataset import tables
from cleanlab_cs.dataset.manifest import path_key, split_in_name, split_role
from cleanlab_cs.dataset.readers.listing import Listing, list_images, visible
from cleanlab_cs.dataset.readers.locating import by_tails
from cleanlab_cs.dataset.storage import archives
from cleanlab_cs.dataset.storage.files import Files
from cleanlab_cs.dataset.storage.places import STAMP, Place, is_url, joined, name_of, parent
from cleanlab_cs.errors import InputError, some


@dataclass(frozen=True)
class Tree:
    """A name leads from `root`, with forward slashes. A location is a whole path or URL."""

    root: Place
    files: Files

    @cached_property
    def listing(self) -> Listing:
        return list_images(self.root, self.files)

    @cached_property
    def images(self) -> list[str]:
        return self._without_results(map("/".join, self.listing.images))

    @cached_property
    def others(self) -> list[str]:
        return self._without_results(visible(self.listing))

    def _without_results(self, names: Iterable[str]) -> list[str]:
        """A cleaned copy may have been written into the root, and is no part of the dataset."""
        stamps = (parts for parts in self.listing.litter if parts[-1].endswith(STAMP))
        results = [
            "/".join([*parts[:-1], parts[-1][1:].removesuffix(STAMP), ""]) for parts in stamps
        ]
        return [name for name in names if not f"{name}/".startswith(tuple(results))]

    def location(self, name: str) -> str:
        return joined(self.root, name)

    def name(self, location: Place) -> str:
        """It starts with `..` if the location lies outside."""
        if is_url(self.root) or is_url(location):
            rest = str(location).removeprefix(f"{self.root}/")
            return posixpath.normpath(rest if rest != str(location) else f"../{name_of(location)}")
        return Path(os.path.relpath(location, self.root)).as_posix()

    def document_name(self, location: Place) -> str:
        """Where a file of annotations goes in a cleaned copy."""
        if not is_outside(name := self.name(location)):
            return name
        folder = name_of(parent(location))
        return f"{folder}/{name_of(location)}" if is_of_annotations(folder) else name_of(location)

    def content(self, location: Place) -> bytes:
        try:
            with self.files.open(str(location)) as stream:
                return stream.read(archives.MAX_MEMBER_BYTES if is_url(location) else -1)
        except (OSError, *archives.DAMAGE) as error:
            reason = getattr(error, "strerror", None) or error
            raise InputError(f"{location} cannot be read: {reason}. Restore it.") from error

    def text(self, location: Place) -> str:
        return tables.decoded(self.content(location), location, "UTF-8")

    def locate(self, cells: Sequence[str], document: Place, split: str) -> list[str | None]:
        """The image that each of a document's cells names, whichever folder they lead from."""
        starts = dict.fromkeys([parent(document), self.root])
        for start in starts:
            names = [self.name(joined(start, cell.replace("\\", "/"))) for cell in cells]
            exact = [name if self.files.exists(self.location(name)) else None for name in names]
            if all(exact):
                break
        # Whole paths in a copy of a dataset lead to the original, so its own files come first.
        is_whole = all(map(os.path.isabs, cells)) and all(map(is_outside, names))
        if all(exact) and not is_whole:
            return exact
        matches = list(map(self._by_tail, cells))
        if is_whole and all("" in own for own in matches):
            return [own[""] for own in matches]
        sizes = Counter(folder for own in matches for folder in own)
        own_folder, role = self.name(parent(document)), split_role(split)

        def rank(folder: str) -> tuple[bool, bool, int]:
            is_own = f"{folder}/".startswith(f"{own_folder}/")
            return is_own, split_role(split_in_name(folder)) == role, sizes[folder]

        ranked = sorted(sizes, key=rank, reverse=True)
        best = ranked[0] if ranked else ""
        rivals = [each for each in ranked[1:] if rank(each) == rank(best)]
        if twice := [own for own in matches if best in own and not own.keys().isdisjoint(rivals)]:
            raise InputError(
                f"An image of {document} could be any of {some(twice[0].values())}. Give the "
                "folder that its file names lead from as --root."
            )

        def chosen(own: dict[str, str]) -> str | None:
            # Another split's 1.jpg must not stand in for one that is lost.
            is_plain = len(own) == 1 and split_in_name(*own) == split_in_name(best)
            return own.get(best) or (next(iter(own.values())) if is_plain else None)

        return [found or chosen(own) for found, own in zip(exact, matches, strict=True)]

    def _by_tail(self, cell: str) -> dict[str, str]:
        """The images whose paths end most like the cell, by the folder that comes before."""
        parts = path_key(cell.replace("://", "/")).casefold().split("/")
        for start in range(len(parts)):
            if found := self._tails.get("/".join(parts[start:])):
                return {"/".join(name.split("/")[: start - len(parts)]): name for name in found}
        return {}

    @cached_property
    def _tails(self) -> dict[str, list[str]]:
        return by_tails((name.casefold(), name) for name in self.images)


def is_outside(name: str) -> bool:
    return f"{name}/".startswith("../")


def is_of_annotations(folder: str) -> bool:
    return folder.casefold().startswith(("annotation", "label", "xml"))


def stem_of(name: str) -> str:
    return posixpath.splitext(name)[0]
