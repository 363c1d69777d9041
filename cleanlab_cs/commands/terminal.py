"""Printing. Results go to standard output, and progress and notices to standard error."""

import re
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

from cleanlab_cs import shell
from cleanlab_cs.progress import Advance

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_LOG_EVERY = 30  # seconds between progress lines where the output is not a terminal


def say(text: str = "", *, error: bool = False) -> None:
    """Print `text`, escaping control characters and whatever the terminal cannot encode."""
    stream = sys.stderr if error else sys.stdout
    text = _CONTROL.sub(lambda match: repr(match[0])[1:-1], text)
    encoding = stream.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)


def fail(text: str) -> NoReturn:
    say(f"Error: {text}", error=True)
    sys.exit(2)


def command(*words: object) -> str:
    """A line that is safe to paste into a shell."""
    return shell.line(["nlclean", *words])


class Terminal:
    def notice(self, text: str) -> None:
        say(text, error=True)

    @contextmanager
    def task(self, title: str, total: int) -> Iterator[Advance]:
        with (_bar if sys.stderr.isatty() else _lines)(title, total) as advance:
            yield advance


@contextmanager
def _bar(title: str, total: int) -> Iterator[Advance]:
    from rich import console, progress  # imported late, to keep --help fast

    columns = [progress.TextColumn("{task.description:<30}"), progress.BarColumn(24)]
    if total > 1:
        columns += [
            progress.MofNCompleteColumn(),
            progress.TimeRemainingColumn(),
            progress.TextColumn("left"),
        ]
    screen = console.Console(stderr=True)
    with progress.Progress(
        *columns, console=screen, transient=True, refresh_per_second=4, speed_estimate_period=300
    ) as bars:
        task = bars.add_task(title, total=total if total > 1 else None)
        yield lambda done: bars.advance(task, done)


@contextmanager
def _lines(title: str, total: int) -> Iterator[Advance]:
    started, done = time.monotonic(), 0
    due = started + 3

    def advance(units: int) -> None:
        nonlocal done, due
        done += units
        if (now := time.monotonic()) >= due and 0 < done < total:
            minutes, seconds = divmod(round((now - started) * (total - done) / done), 60)
            say(f"{title}: {done:,} of {total:,}, about {minutes}:{seconds:02} left", error=True)
            due = now + _LOG_EVERY

    yield advance
