"""Reads a folder, an archive or a bucket's prefix: by its class folders, or by the tables in it."""

import posixpath
from collections import Counter
from dataclasses import replace
from typing import NamedTuple

import pandas as pd

from cleanlab_cs.dataset.manifest import Manifest, path_key, split_in_name, words_of
from cleanlab_cs.dataset.readers import several
from cleanlab_cs.dataset.readers.asked import Asked
from cleanlab_cs.dataset.readers.folders import read_folder
from cleanlab_cs.dataset.readers.id_joins import LABEL_WORDS
from cleanlab_cs.dataset.readers.layout import is_named_like_pictures, place_all, without_masks
from cleanlab_cs.dataset.readers.listing import Listing, Parts, is_litter, list_images, shown
from cleanlab_cs.dataset.readers.table_files import SUFFIXES
from cleanlab_cs.dataset.storage.files import Files
from cleanlab_cs.dataset.storage.places import ARCHIVES, PARQUET, Place, has_suffix, joined
from cleanlab_cs.errors import InputError, some
from cleanlab_cs.progress import QUIET, Observer

_METADATA = ("metadata.csv", "metadata.jsonl", "metadata.parquet", "_classes.csv")
_FEW_IMAGES = 10  # A dataset's page may have a few pictures.
_MOST_LISTS = 6  # More are folds, or variants of the dataset.


class _Describing(NamedTuple):
    """The files in a tree that hold its labels, its splits or its images."""

    names: list[str]
    are_split_lists: bool = False
    companions: tuple[str, ...] = ()  # which may have the labels for those lists


def read_tree(tree: Place, asked: Asked, files: Files, observer: Observer) -> Manifest:
    listing = list_images(tree, files)
    found, images = _describing(listing), without_masks(listing.images)[0]
    classes, are_sure = _classes(images)
    flagged = asked.root or asked.path_column or asked.label_column
    in_folders = bool(images) and (classes > 1 or asked.path_flag)
    if found.names and (asked.labelled or len(listing.images) < _FEW_IMAGES):
        if flagged or not in_folders:
            return _read_tables(tree, found, images, asked, files, observer)
        if found.are_split_lists and not (are_sure or asked.path_flag):
            try:
                return _read_tables(tree, found, images, asked, files, observer)
            except InputError as error:
                observer.notice(f"That failed, so the folders are taken as the classes. {error}")
    if flagged:
        raise InputError(
            f"{tree} is a folder, but --root, --path-column and --label-column describe "
            "a manifest. Leave them out, or give the manifest."
        )
    manifest = read_folder(tree, listing, files, asked, observer)
    if not (found.names and asked.labelled):
        return manifest
    if found.are_split_lists and (splits := _listed_splits(manifest, found)) is not None:
        observer.notice(
            f"The splits are from {some(found.names)}. To leave those aside, give the folder of "
            "the classes as the source. To take labels from them, give them as the source."
        )
        return manifest.assign(split=splits)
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
    names = ["/".join(parts) for parts in listing.litter if not any(map(is_litter, parts))]
    if found := [name for name in names if posixpath.basename(name).lower() in _METADATA]:
        return _Describing(found)
    containers = [name for name in names if has_suffix(name, (PARQUET, *ARCHIVES))]
    if containers and len(listing.images) < _FEW_IMAGES:
        return _Describing([name for name in containers if has_suffix(name, PARQUET)] or containers)
    tables = [name for name in names if has_suffix(name, SUFFIXES)]
    tables.sort(key=lambda name: [not has_suffix(name, suffix) for suffix in SUFFIXES])
    # Food-101 has each list in two formats.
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


def _listed_splits(manifest: Manifest, found: _Describing) -> pd.Series | None:
    """The split of each image of a tree that has none, if the lists plainly divide its images."""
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
    return splits.fillna("") if splits.nunique() > 1 and splits.notna().mean() > 0.5 else None


def _locations(manifest: Manifest) -> pd.Series:
    return manifest.rows["file"].map(lambda file: path_key(joined(manifest.root, file)))
