"""Reads one manifest from a single file or from several, such as one file for each split."""

import posixpath
from dataclasses import replace
from functools import partial

import pandas as pd

from cleanlab_cs.dataset.manifest import Manifest, split_in_name
from cleanlab_cs.dataset.readers import shards
from cleanlab_cs.dataset.readers.columns import Column, NoLabelColumn
from cleanlab_cs.dataset.readers.listing import Listing, is_litter
from cleanlab_cs.dataset.readers.locating import Locator
from cleanlab_cs.dataset.readers.table_files import SUFFIXES, read_table
from cleanlab_cs.dataset.readers.table_manifest import Asked, from_table
from cleanlab_cs.dataset.storage.files import Files
from cleanlab_cs.dataset.storage.places import (
    ARCHIVES,
    PARQUET,
    Place,
    as_place,
    has_suffix,
    is_url,
    joined,
    parent,
)
from cleanlab_cs.errors import InputError, some
from cleanlab_cs.progress import QUIET, Observer

_METADATA = ("metadata.csv", "metadata.jsonl", "metadata.parquet", "_classes.csv")


def describing_files(listing: Listing) -> list[str]:
    """The files in a folder that hold its labels or its images, such as metadata.csv or shards."""
    names = ["/".join(parts) for parts in listing.litter if not any(map(is_litter, parts))]
    if found := [name for name in names if posixpath.basename(name).lower() in _METADATA]:
        return found
    containers = [name for name in names if has_suffix(name, (PARQUET, *ARCHIVES))]
    if containers and len(listing.images) < 10:  # a dataset's page may have a few pictures
        return [name for name in containers if has_suffix(name, PARQUET)] or containers
    tables = [n for n in names if has_suffix(n, SUFFIXES) and split_in_name(posixpath.basename(n))]
    return (
        tables
        if len({split_in_name(posixpath.basename(n)) for n in tables}) == len(tables) > 1
        else []
    )


def read_files(
    source: Place,
    folder: Place,
    names: list[str],
    root: Place | None,
    asked: Asked,
    files: Files,
    observer: Observer,
) -> Manifest:
    """`names` lie under `folder`. A table's paths start from `root`, or else its own folder."""
    splits = [split_in_name(name) for name in names]
    splits = splits if len(set(splits)) > 1 else [""] * len(names)
    _refuse_configurations(source, names)
    parts: list[Manifest] = []
    locators: dict[Place, Locator] = {}
    for name, split in zip(names, splits, strict=True):
        speaker = QUIET if parts and parts[0].layout != "manifest" else observer
        read = partial(_read_one, folder, name, root, files, locators, speaker)
        try:
            part = read(asked)
        except NoLabelColumn:
            if not split:
                raise
            part = read(asked._replace(labelled=False))  # as a test split often is
        parts.append(part.assign(split=part.rows["split"].replace("", split)))
    if any(splits):
        observer.notice(f"Splits are taken from the names of {some(names)}.")
    reading = replace(parts[0].reading, tables=[joined(folder, name) for name in names])
    if len(parts) == 1:
        return replace(parts[0], source=source, reading=reading)
    top = root or folder
    rows = pd.concat([_under(top, part).rows for part in parts], ignore_index=True)
    extra = pd.concat([part.extra for part in parts], ignore_index=True).fillna("")
    return replace(parts[0], source=source, root=top, rows=rows, extra=extra, reading=reading)


def _read_one(
    folder: Place,
    name: str,
    root: Place | None,
    files: Files,
    locators: dict[Place, Locator],
    observer: Observer,
    asked: Asked,
) -> Manifest:
    location = joined(folder, name)
    beside = parent(as_place(location))
    locator = locators.setdefault(root or beside, Locator(root or beside, files))
    members: Column | None = None
    class_names: dict[str, list[str]] = {}
    if has_suffix(name, PARQUET):
        from cleanlab_cs.dataset.readers.parquet_tables import read_parquet

        table, members, class_names = read_parquet(folder, name, files)
        if len(class_names) == 1 and asked.labelled and not asked.label_column:
            asked = asked._replace(label_column=next(iter(class_names)))
    elif has_suffix(name, ARCHIVES):
        files.whole(location)
        if not (shard := shards.read_shard(folder, name, files)):
            raise InputError(
                f"{location} is an archive but not a WebDataset shard, which has a file such as "
                "1.cls beside each image. An ordinary archive must be the only source."
            )
        table, members = shard
    else:
        columns = [column for column in (asked.path_column, asked.label_column) if column]
        table = read_table(location, columns, locator, observer)
    locator = Locator(folder, files) if members else locator
    manifest = from_table(as_place(location), table, locator, asked, observer, members)
    order = class_names.get(manifest.reading.label_column or "", [])
    layout = "manifest" if not members else "parquet" if has_suffix(name, PARQUET) else "shards"
    return replace(manifest, layout=layout, reading=replace(manifest.reading, class_order=order))


def _under(top: Place, part: Manifest) -> Manifest:
    """With paths that start from `top`, so that those of two folders cannot be confused."""
    prefix = str(part.root).removeprefix(str(top)).replace("\\", "/").strip("/")

    def moved(path: str) -> str:
        return path if is_url(path) or not path else posixpath.join(prefix, path)

    return part.assign(path=part.rows["path"].map(moved), file=part.rows["file"].map(moved))


def _refuse_configurations(source: Place, names: list[str]) -> None:
    """The Hub keeps each variant of a dataset in a folder, and they often share their images."""
    folders = {posixpath.dirname(name) for name in names if has_suffix(name, PARQUET)}
    variants = {"/".join(p for p in f.split("/") if not split_in_name(p)) for f in folders}
    if len(variants) > 1:
        raise InputError(
            f"{source} has Parquet files in {some(sorted(variants))}, which may be variants of one "
            "dataset. Give one of those folders."
        )
