"""One interface to files on disk, members of containers, and remote objects."""

import hashlib
import io
import os
import threading
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from cleanlab_cs import atomic
from cleanlab_cs.cache_folder import DOWNLOADS, cache_folder
from cleanlab_cs.dataset.storage import archives, places
from cleanlab_cs.dataset.storage.archives import Archive
from cleanlab_cs.dataset.storage.places import Place, has_suffix, is_url
from cleanlab_cs.dataset.storage.remote import Remote
from cleanlab_cs.errors import InputError
from cleanlab_cs.progress import QUIET, Observer

if TYPE_CHECKING:
    from cleanlab_cs.dataset.storage.parquet import ParquetImages

_OPEN_CONTAINERS = 64


class Files:
    """A location is a place joined with a member: a path or a URL, perhaps into a container.

    `encoding` is that of names in archives. `doubts` has the archives where it had to be guessed.
    """

    def __init__(
        self,
        cache: str | Path | None = None,
        encoding: str | None = None,
        observer: Observer = QUIET,
        of_a_run: bool = False,
    ) -> None:
        self.cache, self.doubts = cache_folder(cache).absolute(), set[str]()
        self.encoding, self._observer, self._lock = encoding, observer, threading.Lock()
        self.remote = Remote(self.cache / DOWNLOADS, observer, of_a_run)
        self._opened = lru_cache(_OPEN_CONTAINERS)(self._open_container)
        self._is_container = lru_cache(None)(self._is_whole_file)

    def open(self, location: str) -> BinaryIO:
        """It raises `OSError`, or one of `archives.DAMAGE`."""
        if within := self.within(location):
            return self.container(within[0]).open(within[1])
        return open(self._on_disk(location), "rb")

    def exists(self, location: str) -> bool:
        """A remote object exists if it is in the cache or can be downloaded."""
        if within := self.within(location):
            return within[1] in self.container(within[0])
        try:
            return os.path.isfile(self._on_disk(location))
        except OSError:
            return False

    def size(self, location: str) -> int:
        """Roughly, in bytes, and without reading it. 0 if it is not at hand."""
        if within := self.within(location):
            return self.container(within[0]).size(within[1])
        file = self.remote.copy_of(location) if is_url(location) else location
        return os.path.getsize(file) if os.path.isfile(file) else 0

    def is_plain(self, location: str) -> bool:
        """Whether it is an ordinary file on disk, which other programs can open too."""
        return not (is_url(location) or self.within(location))

    def within(self, location: str) -> tuple[str, str] | None:
        """The container, and the member's name in it."""
        for found in places.CONTAINER.finditer(location):
            if self._is_container(container := location[: found.end()]):
                return container, location[found.end() + 1 :].replace(os.sep, "/")
        return None

    def container(self, location: str) -> "Archive | ParquetImages":
        with self._lock:
            return self._opened(location)

    def storage_order(self, location: str) -> tuple[str, int]:
        within = self.within(location)
        return (within[0], self.container(within[0]).position(within[1])) if within else ("", 0)

    def names(self, place: Place) -> Iterator[str] | None:
        """What lies under an archive or a bucket's prefix. None for any other place."""
        if within := self.within(f"{place}/"):
            archive, prefix = self.container(within[0]), within[1]
            members = archive.members if isinstance(archive, Archive) else ()
            return (name.removeprefix(prefix) for name in members if name.startswith(prefix))
        if is_url(place) and (names := self.remote.names(str(place))) != [""]:
            return iter(names)
        return None

    def whole(self, location: str) -> Path:
        """A table or a container as a file on disk, for a library to open."""
        if not (within := self.within(location)):
            return self.remote.current(location) if is_url(location) else Path(location)
        copy = self._derived(self.whole(within[0]), within[1])
        try:
            with self.open(location) as stream:
                content = stream.read(archives.MAX_MEMBER_BYTES)
        except archives.DAMAGE as error:
            raise archives.damaged(within[0], error) from error
        except OSError as error:
            raise InputError(f"{location}: {error.strerror}. Unpack the archive.") from error
        with atomic.writing(copy) as scratch:
            scratch.write_bytes(content)
        return copy

    def _on_disk(self, location: str) -> str | Path:
        if not is_url(location):
            return location
        if not (copy := self.remote.copy_of(location)).exists():
            self.remote.fetch(location)
        return copy

    def _is_whole_file(self, location: str) -> bool:
        if not is_url(location):
            return os.path.isfile(location)
        if places.split_at_link(location)[1]:
            return True
        held = self.remote.copy_of(location).exists()
        return held or (not places.is_web(location) and self.remote.names(location) == [""])

    def _open_container(self, location: str) -> "Archive | ParquetImages":
        file = self.remote.copy_of(location) if is_url(location) else Path(location)
        file = file if file.exists() else self.whole(location)
        if has_suffix(location, places.PARQUET):
            from cleanlab_cs.dataset.storage.parquet import ParquetImages

            return ParquetImages(file, location, self._derived(file, "images"))
        if archives.is_compressed(file):
            if not (plain := self._derived(file, "tar")).exists():
                archives.inflate(file, location, plain)
            file = plain
        archive = Archive(file, location, self.encoding)
        if archive.doubt and location not in self.doubts:
            self.doubts.add(location)
            self._observer.notice(archive.doubt)
        return archive

    def _derived(self, file: Path, what: str) -> Path:
        """A path in the cache for something made from `file`. It changes when the file does."""
        state = file.stat()
        key = os.fsencode(f"{file.resolve()} {state.st_size} {state.st_ctime_ns} {what}")
        return self.remote.folder / hashlib.sha256(key).hexdigest()[:32]


class HeldFiles(Files):
    """A few files that can be opened, and no more, in any process. It holds all but plain files."""

    def __init__(self, files: Files, locations: Iterable[str]) -> None:
        self._held: dict[str, bytes | Exception] = {}
        for location in (each for each in locations if not files.is_plain(each)):
            try:
                with files.open(location) as stream:
                    self._held[location] = stream.read(archives.MAX_MEMBER_BYTES)
            except OSError as error:  # The subclasses of downloads do not all survive pickling.
                kind = FileNotFoundError if isinstance(error, FileNotFoundError) else OSError
                self._held[location] = kind(0, error.strerror or str(error))
            except archives.DAMAGE as error:
                self._held[location] = error

    def open(self, location: str) -> BinaryIO:
        if isinstance(held := self._held.get(location), Exception):
            raise held
        return open(location, "rb") if held is None else io.BytesIO(held)

    def is_plain(self, location: str) -> bool:
        return location not in self._held
