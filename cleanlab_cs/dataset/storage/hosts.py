"""Asks a server again after a failure, and waits for as long as it tells us to."""

import errno
import threading
import time
from collections.abc import Callable, Sequence
from typing import TypeVar

from cleanlab_cs.dataset.storage import failures
from cleanlab_cs.errors import InputError
from cleanlab_cs.progress import Observer

Result = TypeVar("Result")

LONGEST_WAIT = 15 * 60  # seconds
_GIVE_UP = 16  # objects in a row for which a host did not answer
_LEAST_WAIT = (
    1.0  # It doubles while a host serves nothing, so that a limit per minute is outlasted.
)
_PATIENCE = 6  # such waits in a row


class Host:
    """What all the threads that ask one server know of it."""

    def __init__(self, address: str, observer: Observer, stopping: threading.Event) -> None:
        self.address, self._observer, self._stopping = address, observer, stopping
        self._served, self._silent, self._resume_at = 0, 0, 0.0
        self._lock, self._announced = threading.Lock(), -1.0
        self.given_up: failures.NoAnswer | None = None

    def ask(self, request: Callable[[], Result], pauses: Sequence[float]) -> Result:
        """Whatever a driver raises becomes an `OSError` in our own words, which hold no URL."""
        left, idle_waits = list(pauses), 0
        while not self.given_up:
            served = self._served
            while (rest := self._resume_at - time.monotonic()) > 0:
                if self._stopping.wait(rest):
                    raise failures.NoAnswer(0, "the download was stopped")
            try:
                result = request()
            except InputError:
                raise
            except Exception as error:  # each driver has error types of its own
                failure = failures.explained(error, self.address)
            else:
                self._served, self._silent = self._served + 1, 0
                return result
            if isinstance(failure, failures.Throttled):
                idle_waits = idle_waits + 1 if served == self._served else 1
                wait = max(failure.wait, _LEAST_WAIT * 2 ** (idle_waits - 1))
                if wait > LONGEST_WAIT:
                    self.given_up = failure
                elif idle_waits <= _PATIENCE:
                    self._hold_all(wait)
                    continue
            elif isinstance(failure, failures.NoAnswer) and left:
                if self._stopping.wait(left.pop(0)):
                    raise failure
                continue
            if isinstance(failure, failures.NoAnswer) and failure.errno != errno.EPROTO:
                self._silent += 1
                if self._silent >= _GIVE_UP:
                    self.given_up = failure
            raise failure
        raise self.given_up

    def _hold_all(self, seconds: float) -> None:
        with self._lock:
            self._resume_at = max(self._resume_at, time.monotonic() + seconds)
            if seconds > 2 * self._announced:
                self._announced = max(seconds, 5)
                self._observer.notice(
                    f"{self.address} limits our requests, so the download waits for "
                    f"{failures.duration(seconds)}, and again whenever it is told to."
                )
