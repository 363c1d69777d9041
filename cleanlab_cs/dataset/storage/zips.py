"""Lists a zip under its members' real names, and checks its index against its content."""

import stat
import struct
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path

from cleanlab_cs.dataset.storage.member import Member, link_target

_ENCRYPTED, _UTF8, _UNICODE_PATH = 0x1, 0x800, 0x7075
_HEADER, _MAGIC = struct.Struct("<4s22xHH"), b"PK\x03\x04"
_LONGEST_DESCRIPTOR = 24  # bytes that may follow a member's data


def is_supported(archive: zipfile.ZipFile) -> bool:
    """Methods other than deflate inflate without any bound, however little is asked of them."""
    methods = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
    return all(
        i.compress_type in methods and not i.flag_bits & _ENCRYPTED for i in archive.filelist
    )


def check_index(archive: zipfile.ZipFile, file: Path) -> None:
    """The index has no checksum, so damage to it can drop or rename members without an error."""
    listed = {info.header_offset: info for info in archive.filelist}
    if len(listed) < len(archive.filelist):
        raise zipfile.BadZipFile("its index lists one file twice")
    with file.open("rb") as stream:

        def require_listed(position: int) -> None:
            stream.seek(position)
            found = stream.read(_LONGEST_DESCRIPTOR + len(_MAGIC)).find(_MAGIC)
            if found >= 0 and position + found not in listed:
                raise zipfile.BadZipFile(f"its index lacks the file at byte {position + found:,}")

        require_listed(0)
        for offset, info in sorted(listed.items()):
            if offset < 0:
                raise zipfile.BadZipFile("its start is missing")
            stream.seek(offset)
            magic, name_size, extra_size = _HEADER.unpack(stream.read(_HEADER.size))
            if magic != _MAGIC:
                continue  # Only this member is lost, and opening it says so.
            if stream.read(name_size) != _raw_name(info):
                raise zipfile.BadZipFile(f"its index misnames the file at byte {offset:,}")
            require_listed(offset + _HEADER.size + name_size + extra_size + info.compress_size)


def unmarked_names(archive: zipfile.ZipFile) -> list[bytes]:
    """The names whose encoding the zip does not state."""
    return [_raw_name(info) for info in archive.filelist if _stated_name(info) is None]


def members(archive: zipfile.ZipFile, encoding: str) -> Iterator[tuple[str, Member]]:
    """`encoding` is for the unmarked names."""
    for info in archive.filelist:
        name, link = _stated_name(info) or _raw_name(info).decode(encoding), None
        if stat.S_ISLNK(info.external_attr >> 16):
            with archive.open(info) as stream:
                link = link_target(name, stream.read(4096).decode(errors="replace"))
        if not name.endswith(("/", "\\")):
            yield name, Member(info.header_offset, info.file_size, link, info)


def _raw_name(info: zipfile.ZipInfo) -> bytes:
    return info.orig_filename.encode("utf-8" if info.flag_bits & _UTF8 else "cp437")


def _stated_name(info: zipfile.ZipInfo) -> str | None:
    """A name is marked as UTF-8, or has a UTF-8 twin in Info-ZIP's extra field."""
    if info.flag_bits & _UTF8:
        return info.orig_filename
    extra = info.extra
    while len(extra) >= 4:
        kind, size = struct.unpack_from("<HH", extra)
        # The checksum shows that no tool has renamed the file and left the field behind.
        is_name = kind == _UNICODE_PATH and size > 5
        if is_name and extra[4:9] == struct.pack("<BI", 1, zlib.crc32(_raw_name(info))):
            return extra[9 : 4 + size].decode()
        extra = extra[4 + size :]
    return None
