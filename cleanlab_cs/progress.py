"""How long-running work reports notices and progress, without knowing about terminals."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Protocol, TypeVar, runtime_checkable

Advance = Callable[[int], None]
Item = TypeVar("Item")


@runtime_checkable
class Observer(Protocol):
    def notice(self, text: str) -> None:
        """Something that the user should know."""

    def task(self, title: str, total: int) -> AbstractContextManager[Advance]:
        """Start a task of `total` units. It yields a function to call with the units done."""


class LogObserver:
    """The API's default: notices go to the `cleanlab_cs` logger, and progress nowhere."""

    def __init__(self, level: int = logging.WARNING) -> None:
        self.level = level

    def notice(self, text: str) -> None:
        logging.getLogger("cleanlab_cs").log(self.level, text)

    @contextmanager
    def task(self, title: str, total: int) -> Iterator[Advance]:
        yield lambda _done: None


class Held:
    """Keeps the notices of an attempt, which matter only if its result is used."""

    def __init__(self, progress: Observer | None = None) -> None:
        self.notices: list[str] = []
        self._progress = progress or LogObserver()

    def notice(self, text: str) -> None:
        self.notices.append(text)

    def task(self, title: str, total: int) -> AbstractContextManager[Advance]:
        return self._progress.task(title, total)


LOG, QUIET = LogObserver(), LogObserver(logging.DEBUG)


def tracked(items: Iterable[Item], total: int, title: str, observer: Observer) -> Iterator[Item]:
    """The items, with each one counted as a unit of a task's progress."""
    with observer.task(title, total) as advance:
        for item in items:
            yield item
            advance(1)


class Stopwatch:
    def __init__(self) -> None:
        self.laps: dict[str, float] = {}
        self._last = time.perf_counter()

    def lap(self, name: str) -> None:
        now = time.perf_counter()
        self.laps[name], self._last = round(now - self._last, 2), now
