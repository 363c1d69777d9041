"""Reads one manifest from a single file or from several, such as one file for each split."""

import posixpath
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace

import pandas as pd

from cleanlab_cs.dataset.manifest import Manifest, split_in_name
from cleanlab_cs.dataset.readers import class_lists, columns, id_joins, path_labels
from cleanlab_cs.dataset.readers.asked import Asked
from cleanlab_cs.dataset.readers.split_lists import has_labels, join_by_file
from cleanlab_cs.dataset.readers.table import Table
from cleanlab_cs.dataset.readers.table_files import TableReader
from cleanlab_cs.dataset.readers.table_manifest import from_table
from cleanlab_cs.dataset.storage.files import Files
from cleanlab_cs.dataset.storage.places import PARQUET, Place, has_suffix, is_url, joined
from cleanlab_cs.errors import InputError, some
from cleanlab_cs.progress import QUIET, Observer


def read_files(
    source: Place,
    folder: Place,
    names: list[str],
    asked: Asked,
    files: Files,
    observer: Observer,
    companions: Collection[str] = (),
) -> Manifest:
    """`names` lie under `folder`. So do `companions`, which may have labels that those lack."""
    _refuse_configurations(source, names)
    reader = TableReader(folder, asked, files)
    given, spare = list(map(reader.read, names)), list[Table]()
    for name in companions:
        with suppress(InputError):
            spare += [table for table in [reader.read(name)] if len(table.cells.columns) > 1]
    with suppress(InputError):
        if spare and _combined(source, folder, given, [], asked, QUIET).reading.label_column:
            spare = []
    return _combined(source, folder, given, spare, asked, observer)


def _combined(
    source: Place,
    folder: Place,
    given: list[Table],
    spare: list[Table],
    asked: Asked,
    observer: Observer,
) -> Manifest:
    """The `spare` tables are used only if they fit in."""
    tables, above = [*given, *spare], joined(folder, "")
    lists, others = id_joins.join_by_id(tables)
    parts = _parts(lists, [each.location.removeprefix(above) for each in lists], asked, observer)
    top = parts[0].root if len({part.root for part in parts}) == 1 else _top(folder, parts)
    parts = join_by_file([_under(top, part) for part in parts], observer)
    manifest = with_labels(_as_one(source, top, parts), parts, asked, observer)
    for table in others:
        if mapping := class_lists.class_names(table, manifest.rows["label"]):
            observer.notice(f"The classes' names are from {table.name}.")
            manifest = path_labels.with_labels(manifest, manifest.rows["label"].replace(mapping))
        elif any(table is each for each in given):
            raise InputError(
                f"{table.location} names no image that was found, and shares no ids with "
                f"{some([each.name for each in lists])} or their labels. Leave it out. If it "
                "names the classes, write each label before its name, as in '0 cat'."
            )
    reading = replace(manifest.reading, tables=[table.location for table in tables])
    return replace(manifest, reading=reading)


def with_labels(
    manifest: Manifest, parts: list[Manifest], asked: Asked, observer: Observer
) -> Manifest:
    """`parts` are the files that it was read from. Only one of a split may lack labels."""
    bare = [p for p in parts if len(p.rows) and not (has_labels(p) or p.reading.label_column)]
    if not (asked.labelled and bare):
        return manifest
    if not has_labels(manifest):
        return path_labels.with_path_labels(manifest, asked, observer)
    if unsplit := [part for part in bare if (part.rows["split"] == "").all()]:
        raise path_labels.no_label_column(unsplit[0])
    return manifest


def _parts(
    lists: list[Table], names: list[str], asked: Asked, observer: Observer
) -> list[Manifest]:
    splits = [split_in_name(name) for name in names]
    splits = splits if len(set(splits)) > 1 else [""] * len(names)
    has_it = [bool(columns.spelt_like(each.cells, asked.label_column or "")) for each in lists]
    parts: list[Manifest] = []
    for table, split, has_column in zip(lists, splits, has_it, strict=True):
        for notice in table.notices:
            observer.notice(notice)
        lacks_it = bool(split) and any(has_it) and not has_column  # as a test split often does
        lacks_it |= not has_column and id_joins.adds_to_another(table, lists)
        speaker = QUIET if parts and parts[0].layout != "manifest" else observer
        part = from_table(table, asked.without_labels() if lacks_it else asked, speaker)
        parts.append(part.assign(split=part.rows["split"].replace("", split)))
    if any(splits):
        splitting = [name for name, split in zip(names, splits, strict=True) if split]
        observer.notice(f"Splits are taken from the names of {some(splitting)}.")
    return parts


def _as_one(source: Place, top: Place, parts: list[Manifest]) -> Manifest:
    return replace(
        next(filter(has_labels, parts), parts[0]),
        source=source,
        root=top,
        rows=pd.concat([part.rows for part in parts], ignore_index=True),
        extra=pd.concat([part.extra for part in parts], ignore_index=True).fillna(""),
        left_out={path: why for part in parts for path, why in part.left_out.items()},
    )


def _top(folder: Place, parts: list[Manifest]) -> Place:
    """A table's images may lie above `folder`."""
    return min([folder, *(part.root for part in parts)], key=lambda place: len(str(place)))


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
