"""Work on every core, in bounded memory."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def usable_cores() -> int:
    """The cores that this process may use, by its affinity and its container's quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    quota_file = Path("/sys/fs/cgroup/cpu.max")
    quota, period = quota_file.read_text().split() if quota_file.exists() else ("max", "1")
    return min(cores or 1, cores or 1 if quota == "max" else -(-int(quota) // int(period)))


def in_threads(
    work: Callable[[Item], Result], items: Iterable[Item], ahead: int = 0, threads: int = 0
) -> Iterator[Result]:
    """`map`, in order, never far ahead of its reader. Pillow and ONNX Runtime release the GIL."""
    cores = threads or usable_cores()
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
