"""Members of zip and tar files, read in place. Nothing is ever written under a member's name."""

import bz2
import gzip
import io
import lzma
import posixpath
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any, BinaryIO, NamedTuple, cast

from cleanlab_cs import atomic
from cleanlab_cs.errors import InputError, some

MAX_MEMBER_BYTES = 256 << 20
TOO_LARGE = f"larger than the limit of {MAX_MEMBER_BYTES >> 20} MiB for one member or download"
DAMAGE = (zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, EOFError)

_MOST_INFLATION = 20  # of a whole compressed tar, beyond one member's limit
_INFLATERS: dict[str, Callable[[Path], Any]] = {"gz": gzip.open, "z2": bz2.open, "xz": lzma.open}
_HELD_WHOLE = 16 << 20  # a larger member is inflated as it is read


class Member(NamedTuple):
    offset: int
    size: int
    link: str | None = None  # its target, from the archive's top
    info: zipfile.ZipInfo | None = None


class Archive:
    """`members` are by their cleaned names, in storage order."""

    def __init__(self, file: Path, shown: str, is_zip: bool) -> None:
        self.file, self.shown, self.members = file, shown, dict[str, Member]()
        try:
            if is_zip:
                self._index_zip()
            else:
                self._index_tar()
        except DAMAGE as error:
            raise damaged(shown, error) from error
        links = {name: m.link for name, m in self.members.items() if m.link is not None}
        for name, target in links.items():
            self.members[name] = self.members.get(target, self.members[name])

    def __contains__(self, name: str) -> bool:
        return name in self.members

    def position(self, name: str) -> int:
        return self.members[name].offset if name in self.members else 0

    def open(self, name: str) -> BinaryIO:
        member = self.members.get(name)
        if member is None or member.link is not None:
            raise FileNotFoundError(2, "no such file in the archive")
        if member.size > MAX_MEMBER_BYTES:
            raise OSError(0, TOO_LARGE)
        if member.info is None:
            with self.file.open("rb") as stream:
                stream.seek(member.offset)
                return io.BytesIO(stream.read(member.size))
        inflating = cast(BinaryIO, self._zip.open(member.info))
        if member.size > _HELD_WHOLE:
            return inflating
        with inflating:
            return io.BytesIO(inflating.read(member.size))  # bounded, should the size be a lie

    def _index_zip(self) -> None:
        try:
            self._zip = zipfile.ZipFile(self.file, metadata_encoding="utf-8")
        except UnicodeDecodeError:  # macOS writes UTF-8 unmarked, and the format's own is CP437
            self._zip = zipfile.ZipFile(self.file)
        for info in self._zip.infolist():
            # The other methods inflate without any bound, however little is asked of them.
            if info.flag_bits & 1 or info.compress_type not in (
                zipfile.ZIP_STORED,
                zipfile.ZIP_DEFLATED,
            ):
                raise InputError(
                    f"{self.shown} is encrypted, or compressed by a method other than deflate. "
                    "Unpack it, and give the folder."
                )
            link = None
            if stat.S_ISLNK(info.external_attr >> 16):
                with self._zip.open(info) as stream:
                    link = _beside(info.filename, stream.read(4096).decode(errors="replace"))
            if not info.filename.endswith(("/", "\\")):
                self._add(info.filename, Member(info.header_offset, info.file_size, link, info))

    def _index_tar(self) -> None:
        with tarfile.open(self.file, "r:") as archive:
            while info := archive.next():
                archive.members.clear()  # type: ignore[attr-defined]  # it would keep every header
                if info.issym() or info.islnk():
                    link = _beside(info.name, info.linkname) if info.issym() else info.linkname
                    self._add(info.name, Member(info.offset, 0, link))
                elif info.isfile():
                    size = MAX_MEMBER_BYTES + 1 if info.issparse() else info.size
                    self._add(info.name, Member(info.offset_data, size))

    def _add(self, name: str, member: Member) -> None:
        clean = posixpath.normpath(name.replace("\\", "/").lstrip("/"))
        target = posixpath.normpath(member.link) if member.link is not None else None
        if ".." in name.replace("\\", "/").split("/") or (target or "").split("/")[0] == "..":
            problem = "leads out of it"
        elif (target or "").startswith("/"):
            problem = "is a link out of it"
        elif clean in self.members:
            problem = "is in it twice"
        else:
            self.members[clean] = member._replace(link=target)
            return
        raise InputError(
            f"The member {some([name])} of {self.shown} {problem}. If you trust the archive, "
            "unpack it and give the folder."
        )


def inflate(file: Path, shown: str, target: Path) -> None:
    """A compressed tar can be read only from its start, so a plain copy is made once."""
    limit = MAX_MEMBER_BYTES + _MOST_INFLATION * file.stat().st_size
    source: IO[bytes]
    with (
        atomic.writing(target) as scratch,
        scratch.open("wb") as out,
        _INFLATERS[shown.partition("?")[0][-2:].lower()](file) as source,
    ):
        try:
            while block := source.read(1 << 20):
                if out.tell() + out.write(block) > limit:
                    raise InputError(
                        f"{shown} inflates past the limit of {MAX_MEMBER_BYTES >> 20} MiB and "
                        f"{_MOST_INFLATION} times its size. If you trust it, unpack it."
                    )
        except (*DAMAGE, OSError) as error:
            if getattr(error, "errno", None):  # the disk's, not the decompressor's
                raise
            raise damaged(shown, error) from error


def damaged(shown: str, error: Exception) -> InputError:
    return InputError(f"{shown} is damaged or incomplete: {error}. Download or pack it again.")


def _beside(name: str, target: str) -> str:
    return posixpath.join(posixpath.dirname(name.lstrip("/")), target.replace("\\", "/"))
