"""Writing files and folders so that they appear complete or not at all."""

import errno
import hashlib
import json
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil

from cleanlab_cs.errors import InputError

PARTIAL = ".partial-"
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def writing(target: Path) -> Iterator[Path]:
    """Yield a scratch path beside `target`, which takes its place if the block succeeds."""
    if target.is_dir():
        raise InputError(f"{target} is a folder. Give the name of a file to write.")
    with _scratch(target, target.parent) as scratch:
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        scratch.replace(target)


@contextmanager
def writing_folder(target: Path, replace: bool = False) -> Iterator[Path]:
    """Like `writing`, for a folder. The target must be new or empty, unless `replace` is set."""
    if not replace:
        require_empty(target)
    target = target.resolve()
    # A folder that exists may be a mount point, which can be filled but not replaced.
    exists = target.exists()
    with _scratch(target, target if exists else target.parent) as scratch:
        scratch.mkdir()
        yield scratch
        if not exists:
            scratch.rename(target)
            return
        with _scratch(target, target) as old:
            old.mkdir()
            for part in _contents(target) if replace else ():
                part.rename(old / part.name)
            for part in list(scratch.iterdir()):
                part.rename(target / part.name)


def is_taken(path: Path) -> bool:
    """Whether the path is a file, or a folder with something in it."""
    return path.exists() and (not path.is_dir() or bool(_contents(path)))


def require_empty(folder: Path, flag: str = "--out") -> None:
    if is_taken(folder):
        raise InputError(f"{folder} already exists. Give {flag} a new or an empty folder.")


def _contents(folder: Path) -> list[Path]:
    return [
        e for e in folder.iterdir() if not e.name.startswith(PARTIAL) and e.name != "lost+found"
    ]


def write_text(target: Path, text: str) -> None:
    with writing(target) as scratch:
        scratch.write_text(text, encoding="utf-8")


def read_json(file: Path, default: Any) -> Any:
    """For a file that can be done without: `default` if it is missing, damaged or another type."""
    try:
        return type(default)(json.loads(file.read_bytes()))
    except (OSError, ValueError, TypeError):
        return default


@contextmanager
def _scratch(target: Path, folder: Path) -> Iterator[Path]:
    """A temporary path, named for its target and process so that leftovers can be cleared."""
    folder.mkdir(parents=True, exist_ok=True)
    prefix = f"{PARTIAL}{hashlib.sha256(os.fsencode(target.name)).hexdigest()[:8]}-"
    for leftover in folder.glob(f"{prefix}*"):
        owner = leftover.name.removeprefix(prefix).partition("-")[0]
        if owner.isdecimal() and not psutil.pid_exists(int(owner)):
            _remove(leftover)
    scratch = folder / f"{prefix}{os.getpid()}-{secrets.token_hex(4)}{target.suffix[:16]}"
    try:
        yield scratch
    except OSError as error:
        if error.errno in _NO_ROOM:  # the error names the file being read, or none
            raise OSError(error.errno, error.strerror, str(target)) from error
        raise
    finally:
        _remove(scratch)


def _remove(path: Path) -> None:
    shutil.rmtree(path, ignore_errors=True)
    with suppress(OSError):
        path.unlink()
