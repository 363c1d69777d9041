"""Arrays that live on disk, so that memory does not limit a dataset's size."""

import math
import mmap
import os
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike


def on_disk(file: Path, dtype: DTypeLike, shape: tuple[int, ...]) -> np.ndarray:
    """A new memory-mapped array of zeros."""
    size = max(1, math.prod(shape) * np.dtype(dtype).itemsize)
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("wb") as stream:
        # Reserve the space now. If the disk filled up later, the process would die of a bus error.
        if hasattr(os, "posix_fallocate"):
            try:
                os.posix_fallocate(stream.fileno(), 0, size)
            except OSError as error:
                raise OSError(error.errno, error.strerror, str(file)) from error
        stream.truncate(size)
    return np.asarray(np.memmap(file, dtype, "r+", shape=shape))


def release(array: np.ndarray) -> None:
    """Take an `on_disk` array's pages out of this process's memory. Its values stay as they are."""
    owner: object = array
    while isinstance(owner, np.ndarray):
        owner = owner.base
    if isinstance(owner, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED"):
        owner.madvise(mmap.MADV_DONTNEED)


def chunks(length: int, size: int = 8192) -> list[slice]:
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]
