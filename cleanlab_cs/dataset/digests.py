"""Hashes of files' content, by which the cache and people's answers identify a file."""

import hashlib
import os
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO


def stream_digest(stream: BinaryIO) -> str:
    digest = hashlib.sha256()
    while block := stream.read(1 << 16):  # `file_digest` would first clear a buffer of 256 kB
        digest.update(block)
    return digest.hexdigest()[:32]


def file_digest(file: str | Path) -> str:
    with open(file, "rb", buffering=0) as stream:
        return stream_digest(stream)


def tables_digest(tables: Sequence[str]) -> str | None:
    """The digests of the manifests that are files on this disk, or None if none is."""
    return " ".join(file_digest(table) for table in tables if os.path.isfile(table)) or None
