"""Ends a review by writing the dataset, in the background, exactly as `nlclean apply` would."""

import logging
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from cleanlab_cs import shell
from cleanlab_cs.cleaning import advice
from cleanlab_cs.cleaning.destination import Destination
from cleanlab_cs.errors import InputError
from cleanlab_cs.progress import QUIET, Advance
from cleanlab_cs.review.views import Json, run_flags
from cleanlab_cs.run import Run

_SWITCHES = ("auto", "link", "convert", "overwrite")
_CARRIED = ("group_column", "seed", "model", "link", "convert")  # from the last `clean`
# The form: the destination, the shares to hold out, and three switches.
_FIELDS = {"out": str, "split": str, "auto": bool, "overwrite": bool, "as_before": bool}


def first_form(run: Run) -> Json:
    """The choices of the last `clean` on this run, or else a new folder."""
    last = _last_arguments(run)
    out = last.get("out") or str(advice.unused_output(run.summary).absolute())
    carried = {name: last[name] for name in _CARRIED if name in last}
    form = {"out": out, "split": last.get("split", ""), "auto": True, "overwrite": bool(last)}
    return {"form": form | {"as_before": True}, "carried": shell.line(_flags(carried))}


def arguments_of(run: Run, form: object) -> dict[str, Any]:
    """The arguments of `apply` for a filled form. Raises `ValueError` if it is malformed."""
    if not isinstance(form, dict) or any(type(form.get(k)) is not t for k, t in _FIELDS.items()):
        raise ValueError("no such form")
    last = _last_arguments(run) if form["as_before"] else {}
    out = form["out"].strip()
    # An address stays as it is, for `apply` to refuse.
    out = str(Path(os.path.expanduser(out)).absolute()) if out and "://" not in out else out
    chosen = {"auto": form["auto"], "out": out, "split": form["split"].strip()}
    chosen |= {name: last.get(name) for name in _CARRIED} | {"overwrite": form["overwrite"]}
    return {name: value for name, value in chosen.items() if value}


def command(run: Run, arguments: dict[str, Any]) -> str:
    return shell.line(["nlclean", "apply", *run_flags(run), *_flags(arguments)])


class Writer:
    """Writes one dataset at a time, and observes it for the page. `apply` is the API's."""

    def __init__(self, run: Run, apply: Callable[..., Any]) -> None:
        self._run, self._apply, self._busy = run, apply, threading.Lock()
        self.job: Json = {"state": "idle"}

    def start(self, arguments: dict[str, Any], edition: str) -> None:
        """`edition` names the answers that are written."""
        if not arguments.get("out"):
            raise InputError("No destination is given. Type a folder, a .csv or a .parquet file.")
        if not self._busy.acquire(blocking=False):
            raise InputError("A dataset is being written already. Wait until that has finished.")
        self.job = {"state": "running", "text": "Checking", "notices": [], "edition": edition}
        threading.Thread(target=self._write, args=(arguments,), daemon=True).start()

    def notice(self, text: str) -> None:
        self.job = self.job | {"notices": [*self.job["notices"], text]}

    @contextmanager
    def task(self, title: str, total: int) -> Iterator[Advance]:
        done = 0

        def advance(units: int) -> None:
            nonlocal done
            done += units
            self.job = self.job | {"text": f"{title}: {done:,} of {total:,}"}

        advance(0)
        yield advance

    def _write(self, arguments: dict[str, Any]) -> None:
        try:
            again = command(self._run, arguments | {"overwrite": True})
            ending = {"state": "done", "text": self._written(arguments), "command": again}
        except InputError as error:
            ending = {"state": "failed", "text": str(error)}
        except OSError as error:
            ending = {
                "state": "failed",
                "text": f"{error.filename or arguments['out']}: {error.strerror}.",
            }
        except Exception as error:  # Otherwise the page would wait for ever.
            logging.getLogger("cleanlab_cs").exception("The dataset was not written.")
            ending = {"state": "failed", "text": f"{error!r}. The terminal has the details."}
        self.job = self.job | ending
        self._busy.release()

    def _written(self, arguments: dict[str, Any]) -> str:
        # A typed command may replace a stranger's file after a notice. A click never does.
        switches = (bool(arguments.get(name)) for name in ("link", "convert", "overwrite"))
        Destination.of(arguments["out"], *switches).check([], [], True, QUIET)
        done = self._apply(run=self._run, observer=self, **arguments)
        if arguments.get("auto"):
            again = arguments | {"auto": False, "overwrite": True}
            advice.remember_clean(self._run.folder, _flags(again))
        splits = ", ".join(f"{size:,} in {name}" for name, size in done.splits.items() if name)
        return (
            f"{advice.totals(done.changes, done.splits)}{splits and ': '}{splits}. "
            f"Wrote {', '.join(map(str, done.written))}."
        )


def _flags(arguments: dict[str, Any]) -> list[str]:
    pairs = ((name, value) for name, value in arguments.items() if value)
    return [
        word
        for name, value in pairs
        for word in (f"--{name.replace('_', '-')}", *[str(value)] * (name not in _SWITCHES))
    ]


def _last_arguments(run: Run) -> dict[str, Any]:
    words, found = iter(advice.flags_of_clean(run.folder)), dict[str, Any]()
    for flag in words:
        name = flag.removeprefix("--").replace("-", "_")
        found[name] = name in _SWITCHES or next(words, "")
    return found | ({"seed": int(found["seed"])} if "seed" in found else {})
