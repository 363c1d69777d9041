"""WebDataset: tar files in which a sample's parts share a name, as in 17.jpg and 17.cls."""

import json
import posixpath
import random
import re
from collections import Counter
from typing import Any

import pandas as pd

from cleanlab_cs.dataset import decoding, tables
from cleanlab_cs.dataset.readers.asked import Asked
from cleanlab_cs.dataset.readers.columns import Column
from cleanlab_cs.dataset.readers.layout import split_of
from cleanlab_cs.dataset.readers.listing import is_litter
from cleanlab_cs.dataset.readers.locating import Locator
from cleanlab_cs.dataset.readers.table import Table
from cleanlab_cs.dataset.storage import archives
from cleanlab_cs.dataset.storage.files import Files
from cleanlab_cs.dataset.storage.places import joined
from cleanlab_cs.errors import InputError, some

Samples = dict[str, dict[str, str]]  # each sample's members, by part

_LABEL_PARTS = ("cls", "cls2", "class", "label", "label.txt", "class.txt")
_TEXT_PARTS = (*_LABEL_PARTS, "txt", "json")
_LABEL_FIELD = re.compile(r"(?:label|class|cls|category|target)(?:id|idx|index|name|text)?")
_LONGEST = 1 << 20


def is_shard(location: str, files: Files, asked: Asked) -> bool:
    """Class folders can have a caption or other notes beside each image, and are no shard."""
    samples = _samples(location, files)
    if not samples or asked.path_flag:
        return False
    if asked.label_column or len({posixpath.dirname(key) for key in samples}) == 1:
        return True
    few = random.Random(0).sample(list(samples.values()), min(len(samples), 20))
    try:
        records = [_record(location, parts, files) for parts in few]
    except InputError:
        return any(not parts.keys().isdisjoint(_LABEL_PARTS) for parts in samples.values())
    pairs = {(k, v) for each in records for k, v in each.items() if isinstance(v, str | int)}
    return any(
        _LABEL_FIELD.fullmatch(tables.column_key(field)) and (values > 1 or field == "label")
        for field, values in Counter(field for field, _ in pairs).items()
    )


def read_shard(name: str, above: Locator) -> Table:
    """The shard is `name` under `above`. Its samples' text parts are the table."""
    files, location = above.files, joined(above.root, name)
    if not (samples := _samples(location, files)):
        raise InputError(
            f"{location} is an archive but not a WebDataset shard, which has a file such as "
            "1.cls beside each image. Give an ordinary archive as the only source, and unpack one "
            "that lies in another."
        )
    images = {key: sorted(filter(_is_image, parts)) for key, parts in samples.items()}
    if several := next((key for key in samples if len(images[key]) > 1), None):
        raise InputError(
            f"The sample {several!r} of {location} has several images ({some(images[several])}). "
            f"List those to audit in a manifest, with paths such as {name}/{several}.jpg."
        )
    records = [_record(location, parts, files) for parts in samples.values()]
    for key, record in zip(samples, records, strict=True):
        if split := split_of(tuple(key.split("/")[:-1])):
            record.setdefault("split", split)
    # A sample with no image keeps its row, which will say that the file is missing.
    members = [
        f"{name}/{parts[images[key][0]] if images[key] else key}" for key, parts in samples.items()
    ]
    cells = tables.as_text(pd.DataFrame(records, dtype=object))
    used = {member for parts in samples.values() for member in parts.values()}
    strays = [m for m in files.names(location) or () if m not in used and not _is_hidden(m)]
    return Table(
        location=location,
        cells=cells,
        locator=above,
        layout="shards",
        members=Column(pd.Series(members), ["__image__"], "each sample's image"),
        notices=[f"Skipped in {name}, as part of no sample: {some(strays, 3)}."] * bool(strays),
    )


def _samples(location: str, files: Files) -> Samples:
    """There are none unless most images have a text part."""
    samples: Samples = {}
    for member in files.names(location) or ():
        folder, base = posixpath.split(member)
        key, _, part = base.partition(".")
        if not _is_hidden(member):
            parts = samples.setdefault(posixpath.join(folder, key), {})
            parts[part if part.lower() in parts else part.lower()] = member
    with_images = [parts for parts in samples.values() if any(map(_is_image, parts))]
    texts = Counter(next(filter(parts.__contains__, _TEXT_PARTS), "") for parts in with_images)
    if 2 * texts[""] >= len(with_images):
        return {}
    usual = texts.keys() - {""}
    return {k: p for k, p in samples.items() if any(map(_is_image, p)) or usual & p.keys()}


def _is_hidden(member: str) -> bool:
    return any(map(is_litter, member.split("/")))


def _is_image(part: str) -> bool:
    return f".{part.rpartition('.')[2].lower()}" in decoding.SUFFIXES


def _record(location: str, parts: dict[str, str], files: Files) -> dict[str, Any]:
    record: dict[str, Any] = {}
    for part in filter(parts.__contains__, _TEXT_PARTS):
        try:
            with files.open(joined(location, parts[part])) as stream:
                text = stream.read(_LONGEST).decode("utf-8-sig").strip()
            if "\0" in text:
                raise ValueError("it holds zero bytes, and not text")
            value = json.loads(text) if part == "json" else text
        except (OSError, ValueError, RecursionError, *archives.DAMAGE) as error:
            raise InputError(
                f"{parts[part]!r} in {location} cannot be read: {error}. Write the shard again."
            ) from error
        fields = value if isinstance(value, dict) else {part: value}
        record = fields | record
    if label := next(filter(record.__contains__, _LABEL_PARTS), None):
        record["label"] = record.pop(label)
    return record
