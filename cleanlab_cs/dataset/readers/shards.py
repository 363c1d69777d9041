"""WebDataset: tar files in which a sample's parts share a name, as in 17.jpg and 17.cls."""

import json
import posixpath
from typing import Any

import pandas as pd

from cleanlab_cs.dataset import decoding, tables
from cleanlab_cs.dataset.readers.columns import Column
from cleanlab_cs.dataset.readers.listing import is_litter
from cleanlab_cs.dataset.storage.files import Files
from cleanlab_cs.dataset.storage.places import Place, joined
from cleanlab_cs.errors import InputError, some

_LABEL_PARTS = ("cls", "cls2", "class", "label", "label.txt", "class.txt")
_TEXT_PARTS = (*_LABEL_PARTS, "txt", "json")
_LONGEST = 1 << 20


def samples_of(location: str, files: Files) -> dict[str, dict[str, str]]:
    """Each sample's members, by part. There are none in an ordinary archive."""
    samples: dict[str, dict[str, str]] = {}
    for member in files.names(location) or ():
        folder, base = posixpath.split(member)
        key, _, part = base.partition(".")
        if not any(map(is_litter, member.split("/"))):
            samples.setdefault(posixpath.join(folder, key), {})[part.lower()] = member
    samples = {key: parts for key, parts in samples.items() if any(map(_is_image, parts))}
    described = sum(not parts.keys().isdisjoint(_TEXT_PARTS) for parts in samples.values())
    in_folders = len({posixpath.dirname(key) for key in samples}) > 1
    has_classes = any(not parts.keys().isdisjoint(_LABEL_PARTS) for parts in samples.values())
    return {} if 2 * described <= len(samples) or (in_folders and not has_classes) else samples


def read_shard(root: Place, name: str, files: Files) -> tuple[pd.DataFrame, Column] | None:
    """Its samples' text parts, and their images."""
    if not (samples := samples_of(location := joined(root, name), files)):
        return None
    images = {key: sorted(filter(_is_image, parts)) for key, parts in samples.items()}
    if several := next((key for key in samples if len(images[key]) > 1), None):
        raise InputError(
            f"The sample {several!r} of {location} has several images ({some(images[several])}). "
            f"List those to audit in a manifest, with paths such as {name}/{several}.jpg."
        )
    records = [_record(location, parts, files) for parts in samples.values()]
    members = [f"{name}/{parts[images[key][0]]}" for key, parts in samples.items()]
    table = tables.as_text(pd.DataFrame(records, dtype=object))
    return table, Column(pd.Series(members), ["__image__"], "each sample's image")


def _is_image(part: str) -> bool:
    return f".{part.rpartition('.')[2]}" in decoding.SUFFIXES


def _record(location: str, parts: dict[str, str], files: Files) -> dict[str, Any]:
    record: dict[str, Any] = {}
    for part in filter(parts.__contains__, _TEXT_PARTS):
        try:
            with files.open(joined(location, parts[part])) as stream:
                text = stream.read(_LONGEST).decode("utf-8-sig").strip()
            value = json.loads(text) if part == "json" else text
        except (OSError, ValueError, RecursionError) as error:
            raise InputError(
                f"{parts[part]!r} in {location} cannot be read: {error}. Write the shard again."
            ) from error
        fields = value if isinstance(value, dict) else {part: value}
        record = fields | record
    if label := next(filter(record.__contains__, _LABEL_PARTS), None):
        record["label"] = record.pop(label)
    return record
