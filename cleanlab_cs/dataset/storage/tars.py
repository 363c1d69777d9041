"""Lists a plain tar, and accounts for each of its blocks.

A tar has no index, and `tarfile` takes the first header that it cannot read for the archive's end.
"""

import os
import tarfile
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from cleanlab_cs.dataset.storage.member import Member, link_target

_BLOCK, _RECORD = tarfile.BLOCKSIZE, tarfile.RECORDSIZE
_UNREADABLE_SIZE = 1 << 62
# What stands at or near the end of such a file.
_TRAILERS = {
    **dict.fromkeys((".jpg", ".jpeg"), b"\xff\xd9"),
    ".png": b"IEND\xaeB`\x82",
}


def members(file: Path, encoding: str | None) -> Iterator[tuple[str, Member]]:
    """The members of every tar that was joined into `file`. Damage raises `tarfile.TarError`."""
    start, size = 0, file.stat().st_size
    with file.open("rb") as stream:
        while start < size or not start:
            stream.seek(start)
            with tarfile.open(fileobj=stream, mode="r:", encoding=encoding or "utf-8") as archive:
                last = None
                while info := archive.next():
                    last = info
                    archive.members.clear()  # type: ignore[attr-defined]  # it keeps every header
                    if not info.isdir():
                        yield info.name, _member(info)
                end = archive.offset
            following = _after_zeros(stream, end)
            if following - end < _BLOCK:
                problem = "a header is broken" if following < size else "its end is missing"
                raise tarfile.ReadError(f"{problem} at byte {end:,}")
            has_room = following - end > 2 * _BLOCK
            if not _is_padding(end - start, following - start) or (
                has_room and last and _ends_in_zeros(stream, last)
            ):
                raise tarfile.ReadError(
                    f"from byte {end:,}, it has zeros in place of files, or unusually long padding"
                )
            start = following


def _member(info: tarfile.TarInfo) -> Member:
    if info.issym() or info.islnk():
        link = link_target(info.name, info.linkname) if info.issym() else info.linkname
        return Member(info.offset, 0, link)
    return Member(info.offset_data, _UNREADABLE_SIZE if info.issparse() else info.size)


def _after_zeros(stream: BinaryIO, start: int) -> int:
    """The start of the first block that is not all zeros, or else the file's end."""
    stream.seek(start)
    while data := stream.read(64 * _BLOCK):
        if rest := data.lstrip(b"\0"):
            return (stream.tell() - len(rest)) // _BLOCK * _BLOCK
    return stream.tell()


def _ends_in_zeros(stream: BinaryIO, info: tarfile.TarInfo) -> bool:
    """Whether the zeros began inside this picture, and so may have covered later members too."""
    if not (info.isfile() and (trailer := _TRAILERS.get(os.path.splitext(info.name)[1].lower()))):
        return False
    stream.seek(info.offset_data + max(0, info.size - _RECORD))
    tail = stream.read(min(info.size, _RECORD))
    return tail.endswith(b"\0") and trailer not in tail


def _is_padding(used: int, size: int) -> bool:
    """Writers end with two blocks of zeros, and may then fill up a record. More zeros hide a loss.

    A multiple of the usual record is not excused by a larger record that happens to fit.
    """
    needed = used + 2 * _BLOCK
    records = [_RECORD] if size % _RECORD == 0 else [_BLOCK << power for power in range(3, 13)]
    return size <= needed or any(size % r == 0 and size - needed < r for r in records)
