"""Works out what kind of source a command was given, and passes it to the right reader."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from cleanlab_cs.dataset import addresses, classes, decoding, tables
from cleanlab_cs.dataset.boxes import recognising
from cleanlab_cs.dataset.boxes.reading import read_boxes
from cleanlab_cs.dataset.boxes.tree import Tree
from cleanlab_cs.dataset.manifest import Manifest, SourceDetails, path_key, split_role
from cleanlab_cs.dataset.readers import in_memory, label_patterns, several, shards, vote_columns
from cleanlab_cs.dataset.readers.annotators import with_votes
from cleanlab_cs.dataset.readers.asked import Asked
from cleanlab_cs.dataset.readers.columns import TAGS_HINT
from cleanlab_cs.dataset.readers.folders import LAYOUT
from cleanlab_cs.dataset.readers.layout import is_named_like_pictures
from cleanlab_cs.dataset.readers.locating import Locator
from cleanlab_cs.dataset.readers.table import Table
from cleanlab_cs.dataset.readers.table_manifest import from_table
from cleanlab_cs.dataset.readers.tag_lists import parse_separators
from cleanlab_cs.dataset.readers.tags import with_tags
from cleanlab_cs.dataset.readers.trees import read_tree
from cleanlab_cs.dataset.scanning import downloaded
from cleanlab_cs.dataset.storage import code_pages
from cleanlab_cs.dataset.storage.files import Files
from cleanlab_cs.dataset.storage.places import PARQUET, Place, has_suffix, is_url
from cleanlab_cs.errors import InputError, count, some
from cleanlab_cs.progress import LOG, Observer

Source: TypeAlias = str | Path | pd.DataFrame | in_memory.HubDataset | Sequence[str | Path]
BandsFlag = str | Sequence[int] | None
Names = str | Sequence[str] | None


def read_source(
    source: Source,
    *,
    root: str | Path | None = None,
    path_column: str | None = None,
    label_column: str | None = None,
    label_level: int | None = None,
    label_pattern: str | None = None,
    archive_encoding: str | None = None,
    bands: BandsFlag = None,
    annotators: Names = None,
    tags: bool = False,
    tag_separator: str | None = None,
    boxes: bool = False,
    cache_dir: str | Path | None = None,
    labelled: bool = True,
    need_files: bool = True,
    is_batch: bool = False,
    beside: Manifest | None = None,
    observer: Observer = LOG,
) -> Manifest:
    """List the images and their labels, without decoding any. Remote ones are downloaded.

    With `labelled` off, labels are optional and a single image file is a source too.
    With `need_files` off, a manifest may name images that are not there.
    With `is_batch`, the labels are left to be checked against the reference's.
    `beside` is a source that was read before, whose images must not be confused with these.
    """
    voting = (annotators,) if isinstance(annotators, str) else tuple(annotators or ())
    _check_flags(label_column, label_level, label_pattern, voting)
    separators = _tag_separators(tags, tag_separator, bool(voting or label_level or label_pattern))
    code_pages.require_known(archive_encoding)
    chosen_bands = _bands(bands)
    files = beside.files if beside else Files(cache_dir, archive_encoding, observer)
    asked = Asked(
        addresses.root(root, files) if root else None,
        *(path_column, label_column, label_level, label_pattern, labelled, need_files, voting),
    )
    if tags:
        asked = asked.without_labels()._replace(tags=True, tag_columns=label_column or "")
    if boxes:
        reading = SourceDetails(bands=chosen_bands, archive_encoding=archive_encoding)
        manifest = _read_boxes(source, asked, files, reading, observer)
    elif isinstance(source, pd.DataFrame):
        manifest = _read_frame(source, asked, files, observer)
    elif isinstance(source, in_memory.HubDataset):
        folder, names = in_memory.as_parquet(source, files)
        manifest = several.read_files("the Dataset", folder, names, asked, files, observer)
    else:
        manifest = _read_or_name_boxes(_places(source, files), asked, files, observer)
    reading = replace(manifest.reading, bands=chosen_bands, archive_encoding=archive_encoding)
    manifest = replace(manifest, reading=reading)
    for why, number in Counter(manifest.left_out.values()).items():
        paths = [path for path, reason in manifest.left_out.items() if reason == why]
        observer.notice(f"Left out {count(number, 'entry', 'entries')} ({why}): {some(paths, 3)}.")
    if voting:
        manifest = with_votes(manifest, voting, observer)
    if tags:
        manifest = with_tags(manifest, label_column, separators, observer)
        _say_what_was_seen(manifest, is_batch, observer)
    elif boxes:
        _say_what_was_seen(manifest, is_batch, observer)
    elif labelled:
        labels = classes.one_spelling(manifest.rows["label"])
        manifest = manifest.assign(label=labels, original_label=labels)
        if not is_batch:
            classes.refuse_non_classes(manifest)
        _say_what_was_seen(manifest, is_batch, observer)
    return downloaded(manifest, observer) if need_files and not boxes else manifest


def _check_flags(
    column: str | None, level: int | None, pattern: str | None, voting: Sequence[str]
) -> None:
    if level is not None and level < 1:
        raise InputError(f"--label-level {level} is out of range. The first folder is 1.")
    label_patterns.require_valid(pattern)
    flags = {"--label-column": column, "--label-level": level, "--label-pattern": pattern}
    if voting and (level or pattern or len(vote_columns.names_in(voting)) > 1):
        flags["--annotators"] = voting[0]
    if len(given := [flag for flag, value in flags.items() if value]) > 1:
        raise InputError(f"{' and '.join(given)} each say where the label is. Give one of them.")


def _tag_separators(tags: bool, flag: str | None, has_classes: bool) -> str | None:
    if tags and has_classes:
        raise InputError(
            "--tags does not go with --annotators, --label-level or --label-pattern, which give "
            "each image one class. Leave one out."
        )
    if flag is not None and not tags:
        raise InputError("--tag-separator has no effect alone. Add --tags.")
    return None if flag is None else parse_separators(flag)


def _read_frame(frame: pd.DataFrame, asked: Asked, files: Files, observer: Observer) -> Manifest:
    name, locator = "the DataFrame", Locator(asked.root or Path.cwd(), files, bool(asked.root))
    table = Table(location=name, cells=tables.as_text(frame), locator=locator)
    manifest = replace(from_table(table, asked, observer), source=name)
    return several.with_labels(manifest, [manifest], asked, observer)


def _places(source: str | Path | Sequence[str | Path], files: Files) -> list[Place]:
    given = [source] if isinstance(source, str | Path) else source
    if not given:
        raise InputError("The list of sources is empty. Give a folder, or some manifests.")
    return [place for each in given for place in addresses.sources(each, files)]


def _tree_among(sources: list[Place], asked: Asked, files: Files) -> Tree | None:
    if len(sources) > 1 or not _is_tree(source := sources[0], asked, files):
        return None
    return Tree(source.resolve() if isinstance(source, Path) else source, files)


def _read_boxes(
    source: Source, asked: Asked, files: Files, reading: SourceDetails, observer: Observer
) -> Manifest:
    flags = {"--path-column": asked.path_column, "--label-column": asked.label_column}
    flags |= {asked.path_flag: asked.path_flag, "--annotators": "".join(asked.annotators)}
    for flag in ["--tags"] * asked.tags + list(filter(flags.get, flags)):
        raise InputError(
            f"{flag} does not go with --boxes, whose formats have fixed fields. Leave one out."
        )
    if isinstance(source, pd.DataFrame | in_memory.HubDataset):
        raise InputError("--boxes reads files: COCO, YOLO or Pascal VOC. Save the data as one.")
    sources = _places(source, files)
    tree = _tree_among(sources, asked, files)
    return read_boxes(sources, tree, asked.root, files, reading, observer)


def _read_or_name_boxes(
    sources: list[Place], asked: Asked, files: Files, observer: Observer
) -> Manifest:
    """Some datasets have boxes beside one class for each image, so those are still read."""
    tree, hint = _tree_among(sources, asked, files), ""
    if asked.labelled or asked.tags:
        locations = list(map(tree.location, tree.others)) if tree else sources
        found = recognising.documents_among(locations, files, recognising.A_GLANCE)
        hint = recognising.hint(sources[0], found)
    try:
        if tree:
            manifest = read_tree(tree.root, tree.listing, asked, files, observer)
        else:
            manifest = _read(sources, asked, files, observer)
    except InputError as error:
        if not hint:
            raise
        is_yaml = has_suffix(sources[0], recognising.SUFFIXES["yolo"])
        raise InputError(hint if is_yaml else f"{hint} Without it: {error}") from error
    if hint and asked.labelled:
        names = [n for n in manifest.labels() if not (split_role(n) or is_named_like_pictures(n))]
        if len(names) < 2:
            raise InputError(hint)
    if hint:
        observer.notice(hint)
    return manifest


def _read(sources: list[Place], asked: Asked, files: Files, observer: Observer) -> Manifest:
    source, folder = sources[0], addresses.common_folder(sources)
    if any(isinstance(each, Path) and each.is_dir() for each in sources):
        raise InputError(
            f"Of {some(sources)}, some are folders. Give one folder that holds them all, or "
            "several manifests, shards or Parquet files."
        )
    if has_suffix(source, tuple(decoding.SUFFIXES)):
        if asked.labelled:
            raise InputError(f"{source} is a single image, not a dataset. {LAYOUT}")
        names = [str(each) if is_url(each) else _under(folder, each) for each in sources]
        rows = [(name, name, "", "", "unlabeled", "") for name in names]
        return Manifest.listing(source, folder, rows, files=files)
    names = [_under(folder, each) for each in sources]
    folder = folder.resolve() if isinstance(folder, Path) else folder
    shown = source if len(sources) == 1 else f"{source} and {len(sources) - 1} more"
    return several.read_files(shown, folder, names, asked, files, observer)


def _under(folder: Place, place: Place) -> str:
    return str(place).removeprefix(str(folder)).replace(os.sep, "/").lstrip("/")


def _is_tree(place: Place, asked: Asked, files: Files) -> bool:
    if isinstance(place, Path) and place.is_dir():
        return True
    within = files.within(f"{place}/")
    if within and not within[1]:  # the container itself
        is_tar = not has_suffix(place, (".zip", PARQUET))
        return (
            not shards.is_shard(str(place), files, asked) if is_tar else has_suffix(place, ".zip")
        )
    return any(files.names(place) or ())


def _bands(given: BandsFlag) -> tuple[int, ...]:
    text = given if isinstance(given, str) else ",".join(map(str, given or ()))
    words = [word for word in re.split(r"[,;\s]+", text) if word]
    if len(words) not in (0, 1, 3) or not all(re.fullmatch(r"0*[1-9]\d{0,4}", w) for w in words):
        raise InputError(
            f"--bands {text!r} is not one band or three. Count from 1, as in --bands 4,3,2."
        )
    return tuple(map(int, words))


def _say_what_was_seen(manifest: Manifest, is_batch: bool, observer: Observer) -> None:
    rows = manifest.rows
    if (rows["split"] != "").any():
        sizes = rows["split"].value_counts(sort=False)
        shown = ", ".join(f"{name or 'no split'} ({size:,})" for name, size in sizes.items())
        observer.notice(f"Splits: {shown}.")
        if strange := [name for name in sizes.index if name and not split_role(name)]:
            observer.notice(
                f"{some(strange)} is not known as the name of a validation or test split, so its "
                "images train the classifier. If they must not, rename it val or test."
            )
    labels = (rows if manifest.votes is None else manifest.votes)["label"]
    for names in () if is_batch else classes.lookalike_names(labels)[:10]:
        observer.notice(f"Classes {some(names)} look like one name. They are kept apart.")
    if manifest.layout == "manifest":
        listed = rows[rows["status"] != "missing"]
        files = listed["file"].map(path_key)
        again = listed[files.duplicated()]["path"].unique()
        if len(again):
            has_several = listed["label"].groupby(files[files.duplicated(keep=False)]).nunique() > 1
            observer.notice(
                f"Listed more than once: {count(len(again), 'image')} ({some(again, 3)}). "
                f"Every row is kept.{f' {TAGS_HINT}' * bool(has_several.any())}"
            )
