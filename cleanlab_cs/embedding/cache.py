"""The embedding cache: one SQLite file for each way of embedding, shared between audits."""

import hashlib
import json
import sqlite3
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import TypeVar

from cleanlab_cs.errors import InputError

Result = TypeVar("Result")
Key = TypeVar("Key", bound=str)

_PATTERNS = ("embeddings-*.sqlite*", "graph-*.onnx")
_OF_MACHINE = "nlclean-machine-"
_KEYS_A_QUERY = 500


class UnusableCache(InputError):
    """A command that has no `--cache-dir` catches this, and does without the cache."""


def cache_files(folder: Path) -> list[Path]:
    """Only what nlclean wrote: the folder may hold other things."""
    folders = [folder, *folder.glob(f"{_OF_MACHINE}*")]
    return sorted(file for each in folders for kind in _PATTERNS for file in each.glob(kind))


def machine_folder(folder: Path, machine: str | None) -> Path:
    """SQLite's locks do not hold on NFS, so ranks on several machines keep a cache for each."""
    return folder / f"{_OF_MACHINE}{machine}" if machine else folder


def recipe_key(recipe: Mapping[str, object]) -> str:
    return hashlib.sha256(json.dumps(recipe, sort_keys=True).encode()).hexdigest()[:16]


class Cache:
    """Bytes by key. An entry or a file that is damaged reads as absent, and so is made again."""

    def __init__(self, folder: Path, recipe: Mapping[str, object]) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.file = folder / f"embeddings-{recipe_key(recipe)}.sqlite"

    def get(self, keys: Sequence[Key]) -> Iterator[tuple[Key, bytes]]:
        for start in range(0, len(keys) if self.file.exists() else 0, _KEYS_A_QUERY):
            for key, value, check in self._select(keys[start : start + _KEYS_A_QUERY]):
                if isinstance(value, bytes) and _checksum(key, value) == check:
                    yield key, value

    def put(self, entries: Mapping[Key, bytes]) -> None:
        rows = [(key, value, _checksum(key, value)) for key, value in entries.items()]
        if rows:
            self._transact(lambda db: db.executemany("REPLACE INTO entries VALUES (?, ?, ?)", rows))

    def _select(self, keys: Sequence[Key]) -> list[tuple[Key, object, int]]:
        query = f"SELECT * FROM entries WHERE key IN ({','.join('?' * len(keys))})"
        return self._transact(lambda db: db.execute(query, keys).fetchall())

    def _transact(self, work: Callable[[sqlite3.Connection], Result], retry: bool = True) -> Result:
        try:
            with closing(sqlite3.connect(self.file, timeout=120)) as db, db:
                db.text_factory = lambda raw: raw.decode(errors="replace")
                # Waiting for the disk guards against a power cut, whose damage is mended anyway.
                db.execute("PRAGMA synchronous = OFF")
                db.execute("CREATE TABLE IF NOT EXISTS entries (key TEXT PRIMARY KEY, value, crc)")
                return work(db)
        except sqlite3.DatabaseError as error:
            damaged = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)
            if retry and error.sqlite_errorcode & 0xFF in damaged:
                self.file.unlink(missing_ok=True)
                return self._transact(work, retry=False)
            raise UnusableCache(
                f"The cache {self.file} cannot be used: {error}. Free some space or choose "
                "another --cache-dir, then repeat the command to go on."
            ) from error


def _checksum(key: str, value: bytes) -> int:
    return zlib.crc32(value, zlib.crc32(key.encode()))
