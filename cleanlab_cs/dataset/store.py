"""`ImageStore`, through which every image is opened."""

import io
import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import BinaryIO, NamedTuple, NewType, TypeVar

import numpy as np
from PIL import Image

from cleanlab_cs.dataset import decoding
from cleanlab_cs.dataset.decoding import UnreadableImage
from cleanlab_cs.dataset.digests import stream_digest
from cleanlab_cs.dataset.measures import measure
from cleanlab_cs.dataset.scientific.tiff import Bands
from cleanlab_cs.dataset.storage import archives
from cleanlab_cs.dataset.storage.files import Files, HeldFiles
from cleanlab_cs.dataset.storage.places import Place, has_suffix, is_url, joined
from cleanlab_cs.dataset.threads import batched, in_threads

Result = TypeVar("Result")
# An item is what gets a label and features. Its key is a hex hash of all that decides its pixels,
# and names it in every cache. A digest names only a file's bytes, and one file can give many items.
ItemKey = NewType("ItemKey", str)

_SMALL_FILE = 16_000  # bytes; threads over such files only fight for the GIL
_PART_BYTES = 1 << 20  # of files, that a thread takes at a time


class MissingImage(UnreadableImage):
    """Nothing is stored under that name."""


class Decoded(NamedTuple):
    picture: Image.Image
    full_size: tuple[int, int]

    def square(self, size: int) -> np.ndarray:
        square = self.picture.resize((size, size), Image.Resampling.BICUBIC)
        return np.ascontiguousarray(np.asarray(square).transpose(2, 0, 1))

    def measures(self) -> np.ndarray:
        return measure(self.picture, *self.full_size)


@dataclass(frozen=True)
class ImageStore:
    """Images by position. Each is a member of one place, such as a folder, a zip or a bucket.

    A method that reads raises `UnreadableImage`, whose message is the reason.
    """

    place: Place
    members: Sequence[str]
    files: Files = field(default_factory=Files)
    bands: Bands = ()

    @classmethod
    def joined(cls, stores: Sequence["ImageStore"]) -> "ImageStore":
        return replace(stores[0], members=[s._file(i) for s in stores for i in range(len(s))])

    def __len__(self) -> int:
        return len(self.members)

    def take(self, positions: Iterable[int]) -> "ImageStore":
        return replace(self, members=[self.members[position] for position in positions])

    def location(self, image: int) -> Place:
        """For messages, and, where `is_plain`, for other programs to open."""
        return file if is_url(file := self._file(image)) else Path(file)

    def is_plain(self, image: int) -> bool:
        return self.files.is_plain(self._file(image))

    def exists(self, image: int) -> bool:
        return self.files.exists(self._file(image))

    def storage_order(self) -> list[int]:
        """The positions, so that each container is read from front to back."""
        return sorted(range(len(self)), key=lambda i: self.files.storage_order(self._file(i)))

    def item_keys(self, digests: Iterable[str]) -> list[ItemKey]:
        """From the files' digests. A TIFF's pixels also depend on how its bands are read."""
        return [
            ItemKey(
                stream_digest(io.BytesIO(f"{digest} {self.bands}".encode()))
                if self.bands or has_suffix(member, (".tif", ".tiff"))
                else digest
            )
            for member, digest in zip(self.members, digests, strict=True)
        ]

    def content(self, image: int) -> bytes:
        return self._read(image, lambda stream: stream.read())

    def digest(self, image: int) -> str:
        return self._read(image, stream_digest)

    def format(self, image: int) -> str:
        """The suffix that its content calls for, or "" for a scientific format."""
        return self._read(image, decoding.suffix_of)

    def may_be_image(self, image: int) -> bool:
        """By its content. A member that its archive has lost may have been one."""
        try:
            return self._read(image, decoding.starts_like_image)
        except UnreadableImage as error:
            return isinstance(error.__cause__, archives.DAMAGE)

    def browsers_show(self, image: int) -> bool:
        """Whether a browser would show the file as the audit saw it."""
        return self._read(image, decoding.browsers_show)

    def verify(self, image: int) -> tuple[int, int, str]:
        """Decode all of it, and return its stored width and height and its digest."""

        def both(stream: BinaryIO) -> tuple[int, int, str]:
            size = decoding.verify(stream, self.bands)
            stream.seek(0)
            return *size, stream_digest(stream)

        return self._read(image, both)

    def geometry(self, image: int) -> tuple[int, int, int]:
        return self._read(image, lambda stream: decoding.geometry(stream, self.bands))

    def picture(self, image: int, at_least: int) -> Image.Image:
        """Upright and RGB, perhaps reduced, but not below `at_least` pixels a side."""
        return self.decoded(image, at_least).picture

    def square(self, image: int, size: int) -> np.ndarray:
        """uint8, 3 × size × size, by `decoding.RESIZE_RULE`."""
        return self.decoded(image, size).square(size)

    def decoded(self, image: int, at_least: int) -> Decoded:
        """For callers that want several things from one decode."""
        return Decoded(*self._read(image, lambda file: decoding.decode(file, at_least, self.bands)))

    def preview(self, image: int, side: int, quality: int = 85) -> bytes:
        return as_jpeg(self.picture(image, side), side, quality)

    def copy(self, image: int, target: Path) -> None:
        if self.is_plain(image):
            shutil.copyfile(self._file(image), target)
        else:
            target.write_bytes(self.content(image))

    def link(self, image: int, target: Path) -> None:
        """To the file itself. A link in between may lie in a tree that is replaced later."""
        target.symlink_to(os.path.realpath(self._file(image)))

    def map(self, work: Callable[[int], Result]) -> Iterator[Result | UnreadableImage]:
        """Run `work` on each position, in threads if that is faster. Failures become results."""
        every, size = range(len(self)), self.usual_size()
        if size <= _SMALL_FILE:
            return map(partial(attempt, work), every)
        parts = batched(every, 1 + min(len(self) // 64, _PART_BYTES // size))
        return chain.from_iterable(in_threads(lambda p: [attempt(work, i) for i in p], parts))

    def held(self) -> "ImageStore":
        """The same images, with any that are not plain files read into memory. It pickles."""
        return replace(self, files=HeldFiles(self.files, map(self._file, range(len(self)))))

    def usual_size(self) -> int:
        """The mean bytes of a few files."""
        sample = range(0, len(self), max(1, len(self) // 32))
        return sum(self.files.size(self._file(image)) for image in sample) // max(1, len(sample))

    def _file(self, image: int) -> str:
        return joined(self.place, self.members[image])

    def _read(self, image: int, read: Callable[[BinaryIO], Result]) -> Result:
        try:
            with self.files.open(self._file(image)) as stream:
                return read(stream)
        except OSError as error:
            raise failure_of(error) from error
        except archives.DAMAGE as error:
            raise UnreadableImage(f"damaged in its archive: {error}") from error


def attempt(work: Callable[[int], Result], image: int) -> Result | UnreadableImage:
    try:
        return work(image)
    except UnreadableImage as error:
        return error


def failure_of(error: OSError) -> UnreadableImage:
    kind = MissingImage if isinstance(error, FileNotFoundError) else UnreadableImage
    reason = str(error.strerror or error)
    return kind(reason[:1].lower() + reason[1:])


def as_jpeg(picture: Image.Image, side: int, quality: int) -> bytes:
    """The whole picture, shrunk in place to fit in `side` pixels."""
    picture.thumbnail((side, side))
    buffer, quality = io.BytesIO(), quality if max(picture.size) > 96 else 95
    picture.save(buffer, "JPEG", quality=quality, subsampling=0)
    return buffer.getvalue()
