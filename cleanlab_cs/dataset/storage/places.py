"""A place is a local `Path`, or a URL as text. A container is addressed as if it were a folder."""

import os
import posixpath
import re
from pathlib import Path
from urllib.parse import unquote

Place = Path | str

ARCHIVES = (".zip", ".tar", ".tgz", ".tar.gz", ".tar.bz2", ".tar.xz")
PARQUET = ".parquet"
CONTAINER = re.compile(f"(?:{'|'.join(map(re.escape, (*ARCHIVES, PARQUET)))})(?=[/\\\\])", re.I)

_URL = re.compile(r"(?:s3|gs|gcs|hf|https?)://", re.I)
_USER = re.compile(r"(?<=://)[^/?#]*@")
_SECRET = re.compile(
    r"x-(?:amz|goog)-.*|.*(?:token|secret|signature|credential|password|api.?key|access.?(?:key)?id).*"
    r"|key|auth|authorization|sig|policy|expires|key-pair-id|s[eptv]|sk\w{1,3}",
    re.I,
)


def is_url(place: Place) -> bool:
    return isinstance(place, str) and bool(_URL.match(place))


def is_web(place: Place) -> bool:
    """Unlike a bucket, a web server cannot list its files."""
    return is_url(place) and str(place).lower().startswith("http")


def as_place(given: Place) -> Place:
    return str(given).rstrip("/") if is_url(given) else Path(given).expanduser().absolute()


def stored_place(text: str) -> Place:
    return text if is_url(text) else Path(text)


def joined(place: Place, member: str) -> str:
    if is_url(member):
        return member
    return f"{place}/{member}" if is_url(place) else os.path.join(place, member)


def parent(place: Place) -> Place:
    return place.parent if isinstance(place, Path) else posixpath.dirname(place.partition("?")[0])


def name_of(place: Place) -> str:
    if is_web(place):
        return unquote(posixpath.basename(str(place).partition("?")[0]))
    return os.path.basename(place)


def has_suffix(place: Place, suffixes: str | tuple[str, ...]) -> bool:
    return name_of(place).lower().endswith(suffixes)


def without_secrets(text: str) -> str:
    """A URL less its password and the parameters that sign it. Other text is left alone."""
    if not is_url(text):
        return text
    address, _, query = _USER.sub("", text, count=1).partition("?")
    kept = [p for p in query.split("&") if p and not _SECRET.fullmatch(p.partition("=")[0])]
    return f"{address}?{'&'.join(kept)}" if kept else address
