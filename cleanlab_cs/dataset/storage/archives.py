"""Members of zip and tar files, read in place. Nothing is ever written under a member's name."""

import bz2
import gzip
import io
import lzma
import posixpath
import struct
import tarfile
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any, BinaryIO, cast

from cleanlab_cs import atomic
from cleanlab_cs.dataset.storage import code_pages, tars, zips
from cleanlab_cs.dataset.storage.member import Member
from cleanlab_cs.errors import InputError, some

MAX_MEMBER_BYTES = 256 << 20
TOO_LARGE = f"larger than the limit of {MAX_MEMBER_BYTES >> 20} MiB for one member or download"
DAMAGE = (zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, EOFError)

_NONSENSE = (ValueError, OverflowError, NotImplementedError, struct.error)  # in a damaged header
_MOST_INFLATION = 20  # of a whole compressed tar, beyond one member's limit
_INFLATERS: dict[bytes, Callable[[Path], Any]] = {
    b"\x1f\x8b": gzip.open,
    **{b"BZh%d1AY&SY" % level: bz2.open for level in range(1, 10)},
    b"\xfd7zXZ\0": lzma.open,
}
_HELD_WHOLE = 16 << 20  # a larger member is inflated as it is read


class Archive:
    """A zip or a plain tar. `members` are by their cleaned names, in storage order.

    `encoding` is for names that do not state theirs. `doubt` is a notice, if it was guessed.
    """

    def __init__(self, file: Path, shown: str, encoding: str | None = None) -> None:
        self.file, self.shown, self.doubt = file, shown, ""
        self.members, self._former_names = dict[str, Member](), dict[str, str]()
        start = _start(file)
        if start.lstrip().lower().startswith((b"<!doctype", b"<html", b"<?xml")):
            raise InputError(f"{shown} is a web page, not an archive. Use a direct download link.")
        try:
            is_tar = start[257:262] == b"ustar" or not (
                start.startswith(b"PK") or zipfile.is_zipfile(file)
            )
            (self._index_tar if is_tar else self._index_zip)(encoding)
        except (*DAMAGE, *_NONSENSE) as error:
            raise damaged(shown, error) from error
        links = {name: m.link for name, m in self.members.items() if m.link is not None}
        for name, target in links.items():
            self.members[name] = self.members.get(target, self.members[name])

    def __contains__(self, name: str) -> bool:
        return self._member(name) is not None

    def position(self, name: str) -> int:
        return member.offset if (member := self._member(name)) else 0

    def size(self, name: str) -> int:
        return member.size if (member := self._member(name)) else 0

    def open(self, name: str) -> BinaryIO:
        member = self._member(name)
        if member is None or member.link is not None:
            raise FileNotFoundError(2, "no such file in the archive")
        return self._open(member)

    def _open(self, member: Member) -> BinaryIO:
        if member.size > MAX_MEMBER_BYTES:
            raise OSError(0, TOO_LARGE)
        if member.info is None:
            with self.file.open("rb") as stream:
                stream.seek(member.offset)
                return io.BytesIO(stream.read(member.size))
        try:
            inflating = cast(BinaryIO, self._zip.open(member.info))
        except _NONSENSE as error:
            raise zipfile.BadZipFile(error) from error
        if member.size > _HELD_WHOLE:
            return inflating
        with inflating:
            return io.BytesIO(inflating.read(member.size))  # bounded, should the size be a lie

    def _member(self, name: str) -> Member | None:
        return self.members.get(name) or self.members.get(self._former_names.get(name, ""))

    def _index_zip(self, asked: str | None) -> None:
        self._zip = zipfile.ZipFile(self.file)
        if not zips.is_supported(self._zip):
            raise InputError(
                f"{self.shown} is encrypted, or compressed by a method other than deflate. "
                "Unpack it, and give the folder."
            )
        zips.check_index(self._zip, self.file)
        encoding, self.doubt = code_pages.choose(zips.unmarked_names(self._zip), asked, self.shown)
        for name, member in zips.members(self._zip, encoding):
            self._add(name, member)
            # Stored runs may know a member by its name in the format's own code page.
            if member.info and member.info.orig_filename != name:
                self._former_names[_cleaned(member.info.orig_filename)] = _cleaned(name)

    def _index_tar(self, asked: str | None) -> None:
        for name, member in tars.members(self.file, asked):
            self._add(name, member)
        escaped = [name for name in self.members if not name.isprintable()]
        names = [name.encode(asked or "utf-8", "surrogateescape") for name in escaped]
        self.doubt = code_pages.choose(names, asked, self.shown)[1]

    def _add(self, name: str, member: Member) -> None:
        clean = _cleaned(name)
        target = posixpath.normpath(member.link) if member.link is not None else None
        member = member._replace(link=target)
        if ".." in name.replace("\\", "/").split("/") or (target or "").split("/")[0] == "..":
            problem = "leads out of it"
        elif (target or "").startswith("/"):
            problem = "is a link out of it"
        elif clean in self.members and not self._are_same(self.members[clean], member):
            problem = "is in it twice, with different content"
        else:
            self.members.setdefault(clean, member)
            return
        raise InputError(
            f"The member {some([name])} of {self.shown} {problem}. If you trust the archive, "
            "unpack it and give the folder."
        )

    def _are_same(self, one: Member, other: Member) -> bool:
        """Tars that were joined often share a file, such as a README."""
        if (one.size, one.link) != (other.size, other.link) or one.size > _HELD_WHOLE:
            return False
        return self._open(one).read() == self._open(other).read()


def is_compressed(file: Path) -> bool:
    """By its content, since browsers inflate a download and keep its name."""
    return _start(file).startswith(tuple(_INFLATERS))


def inflate(file: Path, shown: str, target: Path) -> None:
    """A compressed tar can be read only from its start, so a plain copy is made once."""
    limit, start = MAX_MEMBER_BYTES + _MOST_INFLATION * file.stat().st_size, _start(file)
    inflater = next(each for magic, each in _INFLATERS.items() if start.startswith(magic))
    source: IO[bytes]
    with atomic.writing(target) as scratch, scratch.open("wb") as out, inflater(file) as source:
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
    reason = " ".join(str(error).split()).rstrip(".")
    return InputError(
        f"{shown} is damaged or incomplete: {reason}. Download or pack it again, or give a folder "
        "of what can be unpacked from it."
    )


def _start(file: Path) -> bytes:
    with file.open("rb") as stream:
        return stream.read(tarfile.BLOCKSIZE)


def _cleaned(name: str) -> str:
    return posixpath.normpath(name.replace("\\", "/").lstrip("/"))
