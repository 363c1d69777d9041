"""A place is a local `Path`, or a URL as text. A container is addressed as if it were a folder."""

import os
import posixpath
import re
from pathlib import Path
from urllib.parse import unquote

Place = Path | str

ARCHIVES = (".zip", ".tar", ".tgz", ".tar.gz", ".tar.bz2", ".tar.xz")
STAMP = ".nlclean"  # ends the name of the hidden file beside a dataset that we wrote
JSON, JSON_LINES, PARQUET = ".json", ".jsonl", ".parquet"
_SUFFIXES = "|".join(map(re.escape, (*ARCHIVES, PARQUET)))
CONTAINER = re.compile(rf"(?:{_SUFFIXES})(?=[/\\])", re.I)

_URL = re.compile(r"(?:s3|gs|gcs|hf|https?)://", re.I)
# A link whose query follows the container's name, or that has no such name, ends with `#.zip`.
_LINK_END = re.compile(f"#(?:{_SUFFIXES})(?=/|$)")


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


def split_at_link(text: str) -> tuple[str, str]:
    """The address to request, and any rest such as `#.zip/cat/1.jpg`."""
    found = _LINK_END.search(text) if "#" in text and is_web(text) else None
    return (text[: found.start()], text[found.start() :]) if found else (text, "")


def parent(place: Place) -> Place:
    if isinstance(place, Path):
        return place.parent
    return posixpath.dirname(place if "/" in split_at_link(place)[1] else _path_of(place))


def name_of(place: Place) -> str:
    if not is_web(place):
        return os.path.basename(place)
    url, rest = split_at_link(str(place))
    if "/" in rest:
        return posixpath.basename(rest)
    name = unquote(posixpath.basename(_path_of(url)))
    return name if name.lower().endswith(rest[1:]) else name + rest[1:]


def has_suffix(place: Place, suffixes: str | tuple[str, ...]) -> bool:
    return name_of(place).lower().endswith(suffixes)


def _path_of(url: str) -> str:
    return re.split("[?#]" if is_web(url) else r"\?", url, maxsplit=1)[0]
