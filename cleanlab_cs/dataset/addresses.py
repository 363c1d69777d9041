"""Turns what the user typed for a source or for `--root` into places that exist."""

import fnmatch
import glob
import os
import re
import tarfile
from itertools import takewhile
from pathlib import Path

from cleanlab_cs.dataset.readers import workbooks
from cleanlab_cs.dataset.storage.files import Files
from cleanlab_cs.dataset.storage.places import (
    ARCHIVES,
    CONTAINER,
    PARQUET,
    Place,
    as_place,
    has_suffix,
    is_url,
    is_web,
    parent,
    split_at_link,
)
from cleanlab_cs.errors import InputError, some

_RANGE = re.compile(r"\{(\d{1,9})\.\.(\d{1,9})\}")  # WebDataset's, as in shard-{000..127}.tar
_MOST_FILES = 100_000


def sources(given: str | Path, files: Files) -> list[Place]:
    """Wildcards and ranges are expanded here, since Windows and quotes keep a shell from it."""
    text = str(given)
    if os.path.exists(os.path.expanduser(text)):
        return [as_place(given)]
    if found := _RANGE.search(text):
        if len(numbers := range(int(found[1]), int(found[2]) + 1)) > _MOST_FILES:
            raise InputError(f"{found[0]} names over {_MOST_FILES:,} files. Give fewer.")
        before, after = text[: found.start()], text[found.end() :]
        return [_existing(f"{before}{n:0{len(found[1])}}{after}", files) for n in numbers]
    matches = []
    if not is_url(text):
        matches = glob.glob(os.path.expanduser(text), recursive=True)
    elif "*" in text and not is_web(text):
        top = text[: text.rfind("/", 0, text.index("*"))]
        names = (f"{top}/{name}" for name in files.remote.names(top))
        matches = [
            n for n in names if fnmatch.fnmatchcase(n, text) and n.count("/") == text.count("/")
        ]
    return [_existing(each, files) for each in sorted(matches) or [text]]


def root(given: str | Path, files: Files) -> Place:
    if is_url(given):
        is_folder = is_web(given) and "?" not in str(given) and not has_suffix(given, ARCHIVES)
        return _existing(given, files, may_be_link=not is_folder)
    folder = Path(given).expanduser().resolve()
    if not (folder.is_dir() or any(files.names(folder) or ())):
        raise InputError(
            f"--root {folder} is not a folder. Give the folder or archive of the images."
        )
    return folder


def common_folder(places: list[Place]) -> Place:
    folders = [parent(place) for place in places]
    if not any(map(is_url, folders)):
        return Path(os.path.commonpath(folders))
    levels = zip(*(str(folder).split("/") for folder in folders), strict=False)
    common = "/".join(level[0] for level in takewhile(lambda level: len(set(level)) == 1, levels))
    if common.count("/") < 2:
        raise InputError(f"{some(places)} lie in different places. Give files of one dataset.")
    return common


def _existing(given: str | Path, files: Files, may_be_link: bool = True) -> Place:
    if is_url(given):
        text = str(given) if "?" in str(given) else str(as_place(given))
        return _downloaded(files.remote.secrets.names_of([text])[0], files, may_be_link)
    place = as_place(given)
    if not (os.path.exists(place) or files.exists(str(place)) or any(files.names(place) or ())):
        scheme = re.match(r"(\w{2,}):/", str(given))
        fix = "Give a folder of images, an archive or a manifest."
        fix = "Give a URL as text, starting s3://, gs://, hf:// or https://." if scheme else fix
        raise InputError(f"{given if scheme else place} does not exist. {fix}")
    return place


def _downloaded(url: str, files: Files, may_be_link: bool) -> str:
    """Fetch the container that the URL is in, or is. A link to one is marked as such."""
    address, within = split_at_link(url)
    for found in () if within else CONTAINER.finditer(f"{url}/"):
        container = url[: found.end()]
        if "?" not in container and files.remote.names(container) == [""]:
            files.remote.current(container)
            return url
    if not (is_web(url) and may_be_link):
        return url
    copy = files.remote.current(address)
    return url if within or has_suffix(url, workbooks.SUFFIXES) else url + _link_end(url, copy)


def _link_end(url: str, copy: Path) -> str:
    """By the link's name, or else by what it gave."""
    with copy.open("rb") as stream:
        start = stream.read(4)
    if has_suffix(url, PARQUET) or start == b"PAR1":
        return f"#{PARQUET}"
    if has_suffix(url, ".zip") or start == b"PK\x03\x04":
        return "#.zip"
    return "#.tar" if has_suffix(url, ARCHIVES) or tarfile.is_tarfile(copy) else ""
