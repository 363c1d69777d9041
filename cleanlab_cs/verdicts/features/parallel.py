"""Array arithmetic on every core. NumPy alone would share out only the matrix products."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

from cleanlab_cs.dataset.threads import Item, Result, in_threads

_lock, _limit, _users = threading.Lock(), ExitStack(), list[None]()


def on_all_cores(
    work: Callable[[Item], Result], parts: Sequence[Item], ahead: int = 1
) -> Iterator[Result]:
    """Like `map`. Each part is worked on by one core, so their number cannot change a result."""
    if len(parts) < 2:
        yield from map(work, parts)
        return
    with one_thread_a_product():
        yield from in_threads(work, parts, ahead)


def for_each(work: Callable[[Item], object], parts: Sequence[Item]) -> None:
    """For `work` that fills its own part of an array."""
    for _ in on_all_cores(work, parts):
        pass


@contextmanager
def one_thread_a_product() -> Iterator[None]:
    """The limit is the whole process's, so it is lifted only when its last user has finished."""
    with _lock:
        if not _users:
            _limit.enter_context(_libraries().limit(limits=1, user_api="blas"))
        _users.append(None)
    try:
        yield
    finally:
        with _lock:
            _users.pop()
            if not _users:
                _limit.close()


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController()
