"""Passes over a dataset's files, on every core and in bounded memory."""

import hashlib
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

import pandas as pd

from cleanlab_cs.dataset.manifest import Manifest
from cleanlab_cs.progress import Observer

Item = TypeVar("Item")
Result = TypeVar("Result")

_SMALL_FILE = 16_000


def usable_cores() -> int:
    """The cores that this process may use, by its affinity and its container's quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    quota_file = Path("/sys/fs/cgroup/cpu.max")
    quota, period = quota_file.read_text().split() if quota_file.exists() else ("max", "1")
    return min(cores or 1, cores or 1 if quota == "max" else -(-int(quota) // int(period)))


def in_threads(
    work: Callable[[Item], Result], items: Iterable[Item], ahead: int = 0
) -> Iterator[Result]:
    """`map`, in order, never far ahead of its reader. Pillow and ONNX Runtime release the GIL."""
    cores = usable_cores()
    pending: deque[Future[Result]] = deque()
    pool = ThreadPoolExecutor(cores)
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > max(ahead, 16 * cores):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def over_files(work: Callable[[str], Result], files: list[str]) -> Iterator[Result]:
    """`in_threads`, unless the files are so small that threads would only fight for the GIL."""
    sample = [file for file in files[:: max(1, len(files) // 32)] if os.path.isfile(file)]
    small = sum(map(os.path.getsize, sample)) <= _SMALL_FILE * len(sample)
    return map(work, files) if small else in_threads(work, files)


def fingerprint(manifest: Manifest, observer: Observer) -> pd.Series:
    """Each file's content hash, or "" where it cannot be read, which marks its row."""
    files = pd.Series(manifest.files(), dtype=object)[manifest.present()]
    digests = []
    with observer.task("Reading files", len(files)) as advance:
        for row, result in zip(files.index, over_files(_try_digest, list(files)), strict=True):
            if isinstance(result, OSError):
                manifest.rows.loc[row, ["status", "note"]] = why_not_opened(result)
            digests.append(result if isinstance(result, str) else "")
            advance(1)
    return pd.Series(digests, files.index, dtype=str).reindex(manifest.rows.index, fill_value="")


def why_not_opened(error: OSError) -> tuple[str, str]:
    """A row's status and note."""
    status = "missing" if isinstance(error, FileNotFoundError) else "unreadable"
    return status, str(error.strerror).lower()


def file_digest(file: str | Path) -> str:
    with open(file, "rb", buffering=0) as stream:
        return content_digest(iter(lambda: stream.read(1 << 16), b""))


def content_digest(blocks: Iterable[bytes]) -> str:
    digest = hashlib.sha256()
    for block in blocks:
        digest.update(block)
    return digest.hexdigest()[:32]


def _try_digest(file: str) -> str | OSError:
    try:
        return file_digest(file)
    except OSError as error:
        return error
