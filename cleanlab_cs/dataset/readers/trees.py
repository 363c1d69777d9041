"""Reads a folder, an archive or a bucket's prefix: by its class folders, or by the tables in it."""

import posixpath
from collections import Counter
from dataclasses import replace
from typing import NamedTuple

import pandas as pd

from cleanlab_cs.dataset.manifest import Manifest, held_out, path_key, split_in_name, words_of
from cleanlab_cs.dataset.readers import columns, several
from cleanlab_cs.dataset.readers.asked import Asked
from cleanlab_cs.dataset.readers.folders import read_folder
from cleanlab_cs.dataset.readers.id_joins import LABEL_WORDS
from cleanlab_cs.dataset.readers.layout import is_named_like_pictures, place_all, without_masks
from cleanlab_cs.dataset.readers.listing import Listing, Parts, shown, visible
from cleanlab_cs.dataset.readers.table_files import SUFFIXES
from cleanlab_cs.dataset.storage.files import Files
from cleanlab_cs.dataset.storage.places import ARCHIVES, PARQUET, Place, has_suffix, joined
from cleanlab_cs.errors import InputError, some
from cleanlab_cs.progress import QUIET, Held, Observer

_METADATA = ("metadata.csv", "metadata.jsonl", "metadata.parquet", "_classes.csv")
_FEW_IMAGES = 10  # A dataset's page may have a few pictures.
_MOST_LISTS = 6  # More are folds, or variants of the dataset.
_SAME_CLASSES = 0.9  # of the images, whose label tells their folder and whose folder their label


class _Describing(NamedTuple):
    """The files in a tree that hold its labels, its splits or its images."""

    names: list[str]
    are_split_lists: bool = False
    companions: tuple[str, ...] = ()  # which may have the labels for those lists


def read_tree(
    tree: Place, listing: Listing, asked: Asked, files: Files, observer: Observer
) -> Manifest:
    found, images = _describing(listing), without_masks(listing.images)[0]
    classes, are_sure = _classes(images)
    flagged = asked.root or asked.path_column or asked.label_column or asked.annotators
    in_folders = bool(images) and (classes > 1 or asked.path_flag)
    has_few = len(listing.images) < (1 if found.are_split_lists else _FEW_IMAGES)
    if found.names and (asked.labelled or asked.tags or has_few):
        if flagged or asked.tags or not in_folders:
            return _read_tables(tree, found, images, asked, files, observer)
        in_doubt = found.are_split_lists and not (are_sure or asked.path_flag)
        if in_doubt and (new := _in_place_of_folders(tree, found, images, asked, files, observer)):
            return new
    if asked.tags:
        tables = [name for name in map(shown, listing.litter) if has_suffix(name, SUFFIXES)]
        raise InputError(
            f"--tags needs a manifest, since the folders of {tree} can give an image only one "
            "class. Give a table of paths and tags"
            + (f", such as {joined(tree, tables[0])}" if tables else ", or leave the flag out.")
        )
    if flagged:
        raise InputError(
            f"{tree} is a folder, but --root, --path-column, --label-column and --annotators "
            "describe a manifest. Leave them out, or give the manifest."
        )
    manifest = read_folder(tree, listing, files, asked, observer)
    if not (found.names and asked.labelled):
        return manifest
    if found.are_split_lists and (divided := _with_listed_splits(manifest, found, observer)):
        return divided
    observer.notice(
        f"{some(found.names)} is not read. To take the labels from it, give it as the source."
    )
    return manifest


def _classes(images: list[Parts]) -> tuple[int, bool]:
    """How many class folders there seem to be, and whether nothing speaks against them."""
    places, doubts = place_all(images)
    names = {place.label for place in places} - {""}
    odd = [name for name in names if split_in_name(name) or is_named_like_pictures(name)]
    return len(names), not doubts and 2 * len(odd) < len(names)


def _describing(listing: Listing) -> _Describing:
    names = visible(listing)
    if found := [name for name in names if posixpath.basename(name).lower() in _METADATA]:
        return _Describing(found)
    containers = [name for name in names if has_suffix(name, (PARQUET, *ARCHIVES))]
    if containers and len(listing.images) < _FEW_IMAGES:
        return _Describing([name for name in containers if has_suffix(name, PARQUET)] or containers)
    tables = [name for name in names if has_suffix(name, SUFFIXES)]
    tables.sort(key=lambda name: [not has_suffix(name, suffix) for suffix in SUFFIXES])
    # Food-101 has each list in two formats. The one that is earlier in `SUFFIXES` is taken.
    stems = {posixpath.splitext(name)[0]: name for name in reversed(tables)}
    words = {name: words_of(posixpath.basename(stem)) for stem, name in sorted(stems.items())}
    lists = [name for name in words if any(map(split_in_name, words[name]))]
    folders = set(map(posixpath.dirname, lists))
    companions = tuple(
        name
        for name in words
        if name not in lists and posixpath.dirname(name) in folders
        if {word.lower() for word in words[name]} & {*LABEL_WORDS, "images"}
    )
    sizes = Counter(split_in_name(posixpath.basename(name)) for name in lists)
    is_plain = len(sizes) == len(lists) > 1
    if is_plain or (0 < len(companions) <= _MOST_LISTS and 0 < len(lists) <= _MOST_LISTS):
        return _Describing(lists, True, companions)
    return _Describing([])


def _read_tables(
    tree: Place,
    found: _Describing,
    images: list[Parts],
    asked: Asked,
    files: Files,
    observer: Observer,
) -> Manifest:
    observer.notice(f"Reading {some(found.names)}.")
    manifest = several.read_files(tree, tree, found.names, asked, files, observer, found.companions)
    if manifest.layout != "manifest" or asked.root:
        return manifest
    listed = set(_locations(manifest))
    unlisted = [p for p in map(shown, images) if path_key(joined(tree, p)) not in listed]
    why = f"not listed in {some(found.names)}"
    return replace(manifest, left_out={**manifest.left_out, **dict.fromkeys(unlisted, why)})


def _in_place_of_folders(
    tree: Place,
    found: _Describing,
    images: list[Parts],
    asked: Asked,
    files: Files,
    observer: Observer,
) -> Manifest | None:
    """Folders may be mere shelves. They give way to lists that label the training images anew."""
    try:
        manifest = _read_tables(tree, found, images, asked, files, held := Held())
    except InputError as error:
        observer.notice(f"The folders are taken as the classes, since a list failed. {error}")
        return None
    rows, column = manifest.rows, manifest.reading.label_column
    is_label = column and (columns.is_unnamed(column) or columns.is_label_header(column))
    if not is_label or held_out(rows["split"]).all():
        return None
    places = place_all(images)[0]
    folders = {
        path_key(joined(tree, shown(p))): at.label for p, at in zip(images, places, strict=True)
    }
    pairs = pd.DataFrame({"label": rows["label"], "folder": _locations(manifest).map(folders)})
    sizes = pairs[pairs["label"] != ""].value_counts()
    if all(sizes.groupby(level=by).max().sum() > _SAME_CLASSES * sizes.sum() for by in pairs):
        return None
    advice = "The folders are not taken as the classes. If they are, add --label-level"
    for notice in (*held.notices, f"{advice} {max(place.level for place in places)}"):
        observer.notice(notice)
    return manifest


def _with_listed_splits(
    manifest: Manifest, found: _Describing, observer: Observer
) -> Manifest | None:
    """For a tree that has no splits of its own, if the lists plainly divide its images."""
    if (manifest.rows["split"] != "").any():
        return None
    tree, asked, files = manifest.root, Asked(labelled=False), manifest.files
    try:
        lists = several.read_files(tree, tree, found.names, asked, files, QUIET, found.companions)
    except InputError:
        return None
    pairs = pd.DataFrame({"file": _locations(lists), "split": lists.rows["split"]})
    pairs = pairs[pairs["split"] != ""].drop_duplicates()
    if pairs["file"].duplicated().any():
        return None
    splits = _locations(manifest).map(pairs.set_index("file")["split"])
    if splits.nunique() < 2 or splits.notna().mean() <= 0.5:
        return None
    used = [n for n in (*found.names, *found.companions) if joined(tree, n) in lists.reading.tables]
    observer.notice(
        f"The splits are from {some(used, len(used))}. To take the labels from them too, give "
        "them as the source."
    )
    return manifest.assign(split=splits.fillna(""))


def _locations(manifest: Manifest) -> pd.Series:
    return manifest.rows["file"].map(lambda file: path_key(joined(manifest.root, file)))
