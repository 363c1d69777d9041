"""Files and folders that appear whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cleanlab_cs.errors import InputError

PARTIAL = ".partial-"


@contextmanager
def writing(target: Path) -> Iterator[Path]:
    """Yield a scratch path beside `target`, which takes its place if the block succeeds."""
    if target.is_dir():
        raise InputError(f"{target} is a folder. Give the name of a file to write.")
    scratch = _beside(target)
    try:
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def writing_folder(target: Path) -> Iterator[Path]:
    """The same for a folder, which must be new or empty."""
    require_empty(target)
    scratch = _beside(target.resolve())
    scratch.mkdir()
    try:
        yield scratch
        if target.exists():
            target.resolve().rmdir()
        scratch.rename(target.resolve())
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def require_empty(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} already exists. Give --out a new or an empty folder.")


def write_text(target: Path, text: str) -> None:
    with writing(target) as scratch:
        scratch.write_text(text, encoding="utf-8")


def _beside(target: Path) -> Path:
    target.parent.mkdir(parents=True, exist_ok=True)
    return target.with_name(f"{PARTIAL}{secrets.token_hex(4)}{target.suffix}")
