"""Runs a function in other processes, for work that would hold the GIL in threads.

Opening and measuring a small image is such work: it is many short calls with Python between them.
"""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures.process import BrokenProcessPool

import psutil
from joblib import cpu_count
from joblib.externals.loky import ProcessPoolExecutor

from cleanlab_cs.dataset.threads import Item, Result, in_order
from cleanlab_cs.errors import InputError

_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "OPENCV_FOR_THREADS_NUM": "1"}


def usable_processes() -> int:
    """One of a `multiprocessing.Pool` may start no others."""
    return 1 if multiprocessing.current_process().daemon else cpu_count()


def in_processes(
    work: Callable[[Item], Result], items: Iterable[Item], processes: int
) -> Iterator[Result]:
    """Like `in_threads`. The work, the items and the results are pickled."""
    # Unlike the standard library's, loky's processes do not run the user's script again.
    pool = ProcessPoolExecutor(
        processes, initializer=_follow, initargs=(os.getpid(),), env=_ONE_THREAD
    )
    try:
        yield from in_order(pool, work, items, 3 * processes + 8)  # the reader takes them in bursts
    except BrokenProcessPool as error:
        raise InputError(
            "A process that decodes images was killed, most likely for lack of memory. Close "
            "other programs, then repeat the command: finished work is kept."
        ) from error
    finally:
        pool.shutdown()


def _follow(parent: int) -> None:
    """Leave Ctrl-C to the parent, and end with it even if it is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        try:
            psutil.Process(parent).wait()
        finally:
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
