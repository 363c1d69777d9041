"""The folder of an unfinished audit: how it is chosen, locked and resumed."""

import gc
import json
import re
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from cleanlab_cs import atomic, shell
from cleanlab_cs.dataset.manifest import Manifest
from cleanlab_cs.errors import InputError
from cleanlab_cs.progress import Observer
from cleanlab_cs.run import RUNS_FOLDER, SUMMARY, Run

WORK = ".work"  # for checkpoints and scratch arrays, and deleted when the run is finished
FIRST_RANKING = "first-ranking.csv"  # likely suspects to look at meanwhile, also deleted then
Job = dict[str, object]  # everything that affects a run's result, keyed by names for messages


class RunPlace(NamedTuple):
    """Where the user wants the run."""

    folder: Path | None = None  # or else a new one in ./nlclean-runs
    flag: str = "--out"  # the flag that named the folder, for messages
    may_be_finished: bool = False


def check_destination(place: RunPlace, manifest: Manifest) -> None:
    """Refuse a place that cannot take the run, before any long work is done."""
    out = place.folder
    if out is None:
        if (dataset := manifest.folder()) and RUNS_FOLDER.resolve().is_relative_to(dataset):
            raise InputError(
                f"The run would go to ./{RUNS_FOLDER}, inside the dataset {dataset}, where other "
                f"tools would take it for a class. Give {place.flag} a folder outside the dataset."
            )
    elif (out / SUMMARY).exists():
        if not place.may_be_finished:
            raise _finished(out, place.flag)
    elif not (out / WORK).is_dir():
        atomic.require_empty(out, place.flag)


def finished_runs(place: RunPlace) -> list[Run]:
    """The finished runs in that place, newest first."""
    files = place.folder.glob(SUMMARY) if place.folder else RUNS_FOLDER.glob(f"*/{SUMMARY}")
    runs = []
    for file in sorted(files, key=lambda file: -file.stat().st_mtime_ns):
        with suppress(InputError):
            runs.append(Run(file.parent))
    return runs


def reusable(runs: list[Run], place: RunPlace, request: str, depth: str) -> Run | None:
    """The first run that has the same `request` hash, and was trained as `depth` allows."""
    depths = ("frozen", "finetune") if depth == "auto" else (depth,)
    for run in runs:
        if run.summary["request"] == request and run.summary["settings"]["train"] in depths:
            (run.folder / SUMMARY).touch()  # so that later commands take it as the newest
            return run
    if place.folder and (place.folder / SUMMARY).exists():
        words = ["nlclean", "apply", "--auto", "--run", place.folder]
        raise InputError(
            f"{place.folder} holds a finished run of other images, labels or flags. Give "
            f"{place.flag} a new folder, or use that run with {shell.line(words)} and your --out."
        )
    return None


def _finished(folder: Path, flag: str) -> InputError:
    return InputError(f"{folder} already holds a finished run. Give {flag} a new folder.")


@contextmanager
def claim(place: RunPlace, job: Job, observer: Observer) -> Iterator[Path]:
    """Lock the run's folder and yield it. Earlier work on the same job is kept, to resume."""
    folder = place.folder or _default_folder(job, observer)
    work = folder / WORK
    work.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(work / "lock").acquire(blocking=False)
    except Timeout:
        raise InputError(
            f"Another audit is working in {folder}. Wait for it, or give {place.flag} a new one."
        ) from None
    with lock:
        if (folder / SUMMARY).exists():
            raise _finished(folder, place.flag)
        _admit(folder, place.flag, job, observer)
        for leftover in [*folder.glob(f"{atomic.PARTIAL}*"), *work.glob(f"{atomic.PARTIAL}*")]:
            leftover.unlink()
        yield folder
    if sys.platform == "win32":  # Windows cannot delete a file that garbage still has mapped.
        gc.collect()
    shutil.rmtree(work, ignore_errors=True)
    with suppress(OSError):  # as when Excel has it open
        (folder / FIRST_RANKING).unlink()


def _admit(folder: Path, flag: str, job: Job, observer: Observer) -> None:
    earlier = _job_of(folder)
    if earlier == job:
        observer.notice(f"Resuming the unfinished run in {folder}.")
        return
    if earlier and any((folder / WORK).glob("*.safetensors")):
        raise InputError(
            f"{folder} holds an unfinished run, and {_changes(earlier, job)} changed since. "
            f"Repeat the first command to finish it, or give {flag} a new folder."
        )
    if earlier:
        observer.notice(f"Starting {folder} afresh, since {_changes(earlier, job)} changed.")
    for checkpoint in (folder / WORK).glob("*.safetensors"):
        checkpoint.unlink()
    atomic.write_text(folder / WORK / "job.json", json.dumps(job))


def _default_folder(job: Job, observer: Observer) -> Path:
    folders = (work.parent for work in sorted(RUNS_FOLDER.glob(f"*/{WORK}"), reverse=True))
    unfinished = {folder: _job_of(folder) for folder in folders if not (folder / SUMMARY).exists()}
    for folder, earlier in unfinished.items():
        if earlier == job:
            return folder
    for folder, earlier in unfinished.items():
        if earlier.get("the source") == job["the source"]:
            observer.notice(f"Not resuming {folder}, since {_changes(earlier, job)} changed.")
            break
    name = re.sub(r"[^\w-]+", "-", Path(str(job["the source"])).stem)[:40]
    stem, number = f"{time.strftime('%Y%m%d-%H%M%S')}-{name}", 1
    while True:
        folder = RUNS_FOLDER / (stem if number == 1 else f"{stem}-{number}")
        try:
            folder.mkdir(parents=True)
            return folder
        except FileExistsError:
            if not RUNS_FOLDER.is_dir():
                raise
            number += 1


def _job_of(folder: Path) -> Job:
    return dict(atomic.read_json(folder / WORK / "job.json", {}))


def _changes(earlier: Job, job: Job) -> str:
    changed = (name for name in job | earlier if earlier.get(name) != job.get(name))
    return " and ".join(changed) or "its settings"
