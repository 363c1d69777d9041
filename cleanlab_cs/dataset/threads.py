"""Runs a function over many items on every core, without holding all the results in memory."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from itertools import islice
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
    """Like `map`, in threads, and only so many items `ahead` of its reader.

    Threads help where the work is in long calls that release the GIL. `stop` is set if the reader
    leaves early, so that work which is waiting for something can end.
    """
    cores = threads or cpu_count()  # It respects the process's affinity and a container's quota.
    pool = ThreadPoolExecutor(cores)
    try:
        yield from in_order(pool, work, items, max(ahead, 2 * cores) if ahead else 16 * cores)
    except BaseException:
        if stop:
            stop.set()
        raise
    finally:
        pool.shutdown(cancel_futures=True)


def in_order(
    pool: Executor, work: Callable[[Item], Result], items: Iterable[Item], ahead: int
) -> Iterator[Result]:
    """Unlike `Executor.map`, it takes no more of the items than it needs to keep `pool` busy."""
    pending: deque[Future[Result]] = deque()
    for item in items:
        pending.append(pool.submit(work, item))
        if len(pending) > ahead:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()


def batched(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    rest = iter(items)
    while batch := list(islice(rest, size)):
        yield batch
