"""Writes a dataset as a manifest, or as a tree with one folder for each class."""

import json
import os
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path, PurePosixPath

import pandas as pd

from cleanlab_cs import atomic
from cleanlab_cs.dataset.bulk import read_all
from cleanlab_cs.dataset.decoding import MAX_PIXELS, SUFFIXES, UnreadableImage
from cleanlab_cs.dataset.manifest import Manifest, path_key, split_role
from cleanlab_cs.dataset.output_table import path_header, table_of
from cleanlab_cs.dataset.readers import json_tables
from cleanlab_cs.dataset.readers.layout import place_all, without_masks
from cleanlab_cs.dataset.readers.listing import is_litter
from cleanlab_cs.dataset.source_values import ABSENT, typed
from cleanlab_cs.dataset.storage.places import JSON_LINES, PARQUET, has_suffix, is_url, name_of
from cleanlab_cs.dataset.storage.url_secrets import is_tagged
from cleanlab_cs.dataset.store import ImageStore
from cleanlab_cs.dataset.tables import cell_text, write_for_programs
from cleanlab_cs.errors import InputError, count, some
from cleanlab_cs.progress import Observer, tracked

_CLASS_TABLE = "_classes.csv"
# The suffixes that torchvision's ImageFolder takes, and the formats that may lie under each.
# Keras and OpenCV go by content, and read the plain ones under any name.
_PLAIN = {".jpg": ".jpg", ".mpo": ".jpg", ".png": ".png", ".bmp": ".bmp"}
_TAKEN: dict[str, set[str]] = {
    **{suffix: set() for suffix in (".jpg", ".jpeg", ".png", ".bmp")},
    **{suffix: {".tiff", ""} for suffix in (".tif", ".tiff")},
    **{suffix: {".ppm"} for suffix in (".ppm", ".pgm")},
    ".webp": {".webp"},
}


def write_manifest(manifest: Manifest, file: Path, observer: Observer) -> None:
    """A CSV, JSON Lines or Parquet file of paths, which lead from the file's folder."""
    if manifest.tags and not has_suffix(file, PARQUET):
        manifest = replace(manifest, tags=manifest.tags.with_names())
    paths = _paths_from(file, manifest)
    table = table_of(manifest, paths)
    if has_suffix(file, JSON_LINES):
        _write_json_lines(manifest, table, file)
    elif has_suffix(file, PARQUET):
        from cleanlab_cs.dataset.parquet_writing import write_plain_parquet

        write_plain_parquet(manifest, table, file, observer)
    else:
        write_for_programs(table, file, observer, path_header(manifest))
    if tagged := sum(map(is_tagged, paths)):
        observer.notice(
            f"{file.name} has {count(tagged, 'URL')} that only a secret parameter told apart. It "
            "is left out, so other programs cannot load them. Give --out a folder for the images."
        )


def _write_json_lines(manifest: Manifest, table: pd.DataFrame, file: Path) -> None:
    columns = typed(manifest, table)
    with atomic.writing(file) as scratch, scratch.open("w", encoding="utf-8") as stream:
        for values in zip(*columns.values(), strict=True):
            record = {k: v for k, v in zip(columns, values, strict=True) if v is not ABSENT}
            print(json.dumps(record, ensure_ascii=False, default=cell_text), file=stream)


def _paths_from(file: Path, manifest: Manifest) -> list[str]:
    prefix = str(manifest.root)
    if isinstance(manifest.root, Path):
        try:
            prefix = Path(
                os.path.relpath(manifest.root.resolve(), file.parent.resolve())
            ).as_posix()
        except ValueError:  # another drive
            prefix = manifest.root.resolve().as_posix()

    def path(name: str) -> str:
        is_whole = os.path.isabs(name) or is_url(name)
        return name if prefix == "." or not name or is_whole else f"{prefix}/{name}"

    return list(map(path, manifest.rows["file"].tolist()))


def require_folder_names(manifest: Manifest) -> None:
    names = sorted({*manifest.rows["label"].unique(), *manifest.rows["split"].unique()} - {""})
    if unfit := [name for name in names if not _fits_a_folder(name)]:
        raise InputError(
            f"{some(unfit)} cannot be a folder's name, or would be a hidden one. "
            "Give --out a .csv file, which keeps any label."
        )


def tree_paths(manifest: Manifest, converted: Mapping[int, str] | None = None) -> list[str]:
    """Where each row goes in a tree: [split/]label/name, numbered where names would collide.

    `converted` gives a new suffix to some rows, by position.
    """
    rows = manifest.rows
    require_folder_names(manifest)
    paths, last_number = list[str](), dict[str, int]()
    # With no labels, a folder's own subfolders are all the order that it has.
    as_it_was = (rows["label"] == "").all() and manifest.layout == "folders"
    for file, label, split in zip(rows["file"], rows["label"], rows["split"], strict=True):
        name = PurePosixPath(name_of(file).replace("/", "_") if is_url(file) else path_key(file))
        if suffix := (converted or {}).get(len(paths)):
            name = name.with_name(
                (name.stem if name.suffix.lower() in SUFFIXES else name.name) + suffix
            )
        if as_it_was:
            above = [n + 1 for n, part in enumerate(name.parts[:-1]) if split and split_role(part)]
            label = "/".join(name.parts[min(above, default=0) : -1])
        wanted = path = PurePosixPath(split, label, name.name.lstrip(".") or "image")
        while str(path).casefold() in last_number:
            last_number[str(wanted).casefold()] += 1
            path = _numbered(wanted, last_number[str(wanted).casefold()])
        last_number[str(path).casefold()] = 1
        paths.append(str(path))
    every = [tuple(path.split("/")) for path in paths]
    if not as_it_was and (masks := without_masks(every)[1]):
        raise InputError(
            f"In a tree, {'/'.join(masks[0])!r} would read back as a mask. Give --out a .csv file."
        )
    read_back = [place[:2] for place in place_all(every)[0]]
    for place, found, *meant in zip(paths, read_back, rows["split"], rows["label"], strict=True):
        if found != tuple(meant) and meant[1]:
            raise InputError(
                f"In a tree, {place!r} would read back as the class {found[1]!r}, since folders "
                "tell splits from classes by their names alone. Give --out a .csv file."
            )
    return paths


def write_tree(
    manifest: Manifest,
    folder: Path,
    observer: Observer,
    link: bool = False,
    converted: Mapping[int, str] | None = None,
) -> None:
    """Fill a new `folder`. Files are copied unless `link` is set, so originals stay safe."""
    paths, images = tree_paths(manifest, converted), manifest.images()
    parents = {PurePosixPath(path).parent for path in paths} | set(empty_classes(manifest))
    for parent in (folder / name for name in sorted(parents)):
        parent.mkdir(parents=True, exist_ok=True)
        if parent != folder and parent.name not in os.listdir(parent.parent):
            raise InputError(
                f"This disk cannot tell the folder {parent.name!r} from one spelt nearly "
                "the same. Give --out a .csv file, or rename the class."
            )
    for image, path in enumerate(tracked(paths, len(paths), "Copying", observer)):
        if image in (converted or {}):
            _write_converted(images, image, folder / path)
        else:
            (images.link if link else images.copy)(image, folder / path)
    if manifest.tags:
        _write_class_tables(manifest, paths, folder, observer)


def usual_suffix(manifest: Manifest) -> str:
    """That of the output which suits the dataset, or "" for a folder. Tags keep their form."""
    tables = manifest.reading.tables
    if not manifest.tags or (tables and {name_of(t).lower() for t in tables} == {_CLASS_TABLE}):
        return ""
    if manifest.layout != "manifest" or any(has_suffix(each, PARQUET) for each in tables):
        return PARQUET
    return JSON_LINES if any(has_suffix(each, json_tables.SUFFIXES) for each in tables) else ".csv"


def _write_class_tables(
    manifest: Manifest, paths: list[str], folder: Path, observer: Observer
) -> None:
    """As Roboflow exports tags: a table beside the images of each split."""
    splits = manifest.rows["split"]
    table = table_of(manifest.assign(split=""), [PurePosixPath(path).name for path in paths])
    for split, own in table.groupby(splits):
        write_for_programs(own, folder / str(split) / _CLASS_TABLE, observer, path_header(manifest))


def empty_classes(manifest: Manifest) -> list[PurePosixPath]:
    """The empty folders that a split needs, so that loaders number the classes alike in all."""
    rows = manifest.rows[(manifest.rows["label"] != "") & (manifest.rows["split"] != "")]
    classes = set(rows["label"].unique())
    return [
        PurePosixPath(str(split), label)
        for split, labels in rows.groupby("split")["label"]
        for label in sorted(classes - set(labels.unique()))
    ]


def _numbered(path: PurePosixPath, number: int) -> PurePosixPath:
    """Its stem is cut where the name would outgrow a file system's 255 bytes."""
    ending = f"-{number}{path.suffix[:16]}"
    stem = path.stem.encode()[: 255 - len(ending.encode())].decode(errors="ignore")
    return path.with_name(stem + ending)


def _fits_a_folder(name: str) -> bool:
    forbidden = r'[/\\:*?"<>|\0]|[ .]$' if os.name == "nt" else r"[/\0]"
    return not (is_litter(name) or re.search(forbidden, name) or len(name.encode()) > 255)


def awkward_files(images: ImageStore, names: list[str], observer: Observer) -> dict[int, str]:
    """The images that common loaders cannot read, with the suffixes that `--convert` gives them."""
    awkward, kinds = {}, read_all(images, ImageStore.format)
    kinds = tracked(kinds, len(images), "Checking the formats", observer)
    for image, (name, kind) in enumerate(zip(names, kinds, strict=True)):
        allowed = _TAKEN.get(PurePosixPath(name).suffix.lower())
        if isinstance(kind, UnreadableImage):
            raise kind
        if allowed is None or not (kind in _PLAIN or kind in allowed):
            awkward[image] = _PLAIN.get(kind, ".png")
    return awkward


def _write_converted(images: ImageStore, image: int, target: Path) -> None:
    """Copy the bytes if only the suffix was wrong, and otherwise write the image as a PNG."""
    if images.format(image) in _PLAIN:
        images.copy(image, target)
    else:
        images.picture(image, MAX_PIXELS).save(target, "PNG")
