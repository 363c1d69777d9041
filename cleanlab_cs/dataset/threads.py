"""Runs a function over many items on every core, without holding all the results in memory."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from threading import Event
from typing import TypeVar

from joblib import cpu_count

Item = TypeVar("Item")
Result = TypeVar("Result")


def in_threads(
    work: Callable[[Item], Result],
    items: Iterable[Item],
    ahead: int = 0,
    threads: int = 0,
    stop: Event | None = None,
) -> Generator[Result, None, None]:
    """Like `map`, in threads, and only a little ahead of its reader.

    Threads help because Pillow and ONNX Runtime release the GIL. `stop` is set if the reader leaves
    early, so that work which is waiting for something can end.
    """
    cores = threads or cpu_count()  # It respects the process's affinity and a container's quota.
    pending: deque[Future[Result]] = deque()
    pool = ThreadPoolExecutor(cores)
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > max(ahead, 16 * cores):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    except BaseException:
        if stop:
            stop.set()
        raise
    finally:
        pool.shutdown(cancel_futures=True)
