"""The one place that opens an image."""

import io
import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, TypeVar

import numpy as np
from PIL import Image

from cleanlab_cs.dataset import decoding
from cleanlab_cs.dataset.decoding import UnreadableImage
from cleanlab_cs.dataset.digests import stream_digest
from cleanlab_cs.dataset.measures import measure
from cleanlab_cs.dataset.threads import in_threads

Result = TypeVar("Result")

_SMALL_FILE = 16_000  # bytes; threads over such files only fight for the GIL


class MissingImage(UnreadableImage):
    """Nothing is stored under that name."""


@dataclass(frozen=True)
class ImageStore:
    """Images by position. Each is a member of one place: a file under a folder.

    A method that reads raises `UnreadableImage`, whose message is the reason.
    """

    place: Path
    members: Sequence[str]

    @classmethod
    def of_file(cls, file: str | Path) -> "ImageStore":
        return cls(Path(file).parent, [Path(file).name])

    @classmethod
    def joined(cls, stores: Sequence["ImageStore"]) -> "ImageStore":
        return cls(stores[0].place, [each._file(i) for each in stores for i in range(len(each))])

    def __len__(self) -> int:
        return len(self.members)

    def take(self, positions: Iterable[int]) -> "ImageStore":
        return ImageStore(self.place, [self.members[position] for position in positions])

    def location(self, image: int) -> Path:
        """For messages, and for other programs that open the image themselves."""
        return self.place / self.members[image]

    def exists(self, image: int) -> bool:
        return os.path.isfile(self._file(image))

    def digest(self, image: int) -> str:
        return self._read(image, stream_digest)

    def looks_like_image(self, image: int) -> bool:
        try:
            return self._read(image, decoding.starts_like_image)
        except UnreadableImage:
            return False

    def verify(self, image: int) -> tuple[int, int, str]:
        """Decode all of it, and return its stored width and height and its digest."""

        def both(stream: BinaryIO) -> tuple[int, int, str]:
            size = decoding.verify(stream)
            stream.seek(0)
            return *size, stream_digest(stream)

        return self._read(image, both)

    def picture(self, image: int, at_least: int) -> Image.Image:
        """Upright and RGB, perhaps reduced, but not below `at_least` pixels a side."""
        return self._read(image, lambda stream: decoding.decode(stream, at_least))[0]

    def square(self, image: int, size: int) -> np.ndarray:
        """uint8, 3 × size × size, by `decoding.RESIZE_RULE`."""
        return _squared(self.picture(image, size), size)

    def measured_square(self, image: int, size: int) -> tuple[np.ndarray, np.ndarray]:
        """The same, and the picture's `MEASURES`, from one decode."""
        picture, full_size = self._read(image, lambda stream: decoding.decode(stream, size))
        return _squared(picture, size), measure(picture, *full_size)

    def preview(self, image: int, side: int, quality: int = 85) -> bytes:
        """A JPEG of the whole picture that fits in `side` pixels."""
        picture, buffer = self.picture(image, side), io.BytesIO()
        picture.thumbnail((side, side))
        quality = quality if max(picture.size) > 96 else 95
        picture.save(buffer, "JPEG", quality=quality, subsampling=0)
        return buffer.getvalue()

    def copy(self, image: int, target: Path) -> None:
        shutil.copyfile(self._file(image), target)

    def link(self, image: int, target: Path) -> None:
        target.symlink_to(self.location(image).absolute())

    def map(self, work: Callable[[int], Result]) -> Iterator[Result | UnreadableImage]:
        """`work` on each position in order, on every core where that pays."""

        def attempt(image: int) -> Result | UnreadableImage:
            try:
                return work(image)
            except UnreadableImage as error:
                return error

        every = range(len(self))
        sample = [self._file(i) for i in every[:: max(1, len(self) // 32)] if self.exists(i)]
        small = sum(map(os.path.getsize, sample)) <= _SMALL_FILE * len(sample)
        return map(attempt, every) if small else in_threads(attempt, every)

    def _file(self, image: int) -> str:
        return os.path.join(self.place, self.members[image])

    def _read(self, image: int, read: Callable[[BinaryIO], Result]) -> Result:
        try:
            with open(self._file(image), "rb") as stream:
                return read(stream)
        except OSError as error:
            kind = MissingImage if isinstance(error, FileNotFoundError) else UnreadableImage
            raise kind(str(error.strerror).lower()) from error


def _squared(picture: Image.Image, size: int) -> np.ndarray:
    square = picture.resize((size, size), Image.Resampling.BICUBIC)
    return np.ascontiguousarray(np.asarray(square).transpose(2, 0, 1))
