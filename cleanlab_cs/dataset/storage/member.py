"""Where one file lies in an archive."""

import posixpath
import zipfile
from typing import NamedTuple


class Member(NamedTuple):
    offset: int
    size: int
    link: str | None = None  # its target, from the archive's top
    info: zipfile.ZipInfo | None = None


def link_target(name: str, target: str) -> str:
    """Where the symbolic link `name` leads, from the archive's top."""
    return posixpath.join(posixpath.dirname(name.lstrip("/")), target.replace("\\", "/"))
