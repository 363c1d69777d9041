"""Works out what kind of source a command was given, and passes it to the right reader."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from cleanlab_cs.dataset import classes, decoding, tables
from cleanlab_cs.dataset.manifest import Manifest, path_key, split_role
from cleanlab_cs.dataset.readers import in_memory, several, shards
from cleanlab_cs.dataset.readers.folders import LAYOUT, read_folder
from cleanlab_cs.dataset.readers.layout import place_all
from cleanlab_cs.dataset.readers.listing import list_images
from cleanlab_cs.dataset.readers.locating import Locator
from cleanlab_cs.dataset.readers.table_manifest import Asked, from_table
from cleanlab_cs.dataset.scanning import downloaded
from cleanlab_cs.dataset.storage.files import Files
from cleanlab_cs.dataset.storage.places import (
    CONTAINER,
    PARQUET,
    Place,
    as_place,
    has_suffix,
    is_url,
    name_of,
    parent,
)
from cleanlab_cs.errors import InputError, count, some
from cleanlab_cs.progress import LOG, Observer

Source: TypeAlias = str | Path | pd.DataFrame | in_memory.HubDataset | Sequence[str | Path]
BandsFlag = str | Sequence[int] | None


def read_source(
    source: Source,
    *,
    root: str | Path | None = None,
    path_column: str | None = None,
    label_column: str | None = None,
    label_level: int | None = None,
    bands: BandsFlag = None,
    cache_dir: str | Path | None = None,
    labelled: bool = True,
    need_files: bool = True,
    observer: Observer = LOG,
) -> Manifest:
    """List the images and their labels, without decoding any. Remote ones are downloaded.

    With `labelled` off, labels are optional and a single image file is a source too.
    With `need_files` off, a manifest may name images that are not there.
    """
    files, asked = Files(cache_dir), Asked(path_column, label_column, labelled, need_files)
    base, chosen_bands = _root(root, files) if root else None, _bands(bands)
    if label_level is not None and label_level < 1:
        raise InputError(f"--label-level {label_level} is out of range. The first folder is 1.")
    if isinstance(source, pd.DataFrame):
        locator = Locator(base or Path.cwd(), files)
        manifest = from_table("the DataFrame", tables.as_text(source), locator, asked, observer)
    elif isinstance(source, in_memory.HubDataset):
        folder, names = in_memory.as_parquet(source, files)
        manifest = several.read_files("the Dataset", folder, names, base, asked, files, observer)
    else:
        given = [source] if isinstance(source, str | Path) else source
        found = [_existing(each, files) for each in given]
        manifest = _read(found, base, label_level, asked, files, observer)
    if label_level and manifest.layout != "folders":
        raise InputError(
            f"--label-level is for folders, and {manifest.source} is not one. Leave it out."
        )
    manifest = replace(manifest, reading=replace(manifest.reading, bands=chosen_bands))
    if labelled:
        labels = classes.one_spelling(manifest.rows["label"])
        manifest = manifest.assign(label=labels, original_label=labels)
        classes.refuse_non_classes(manifest)
        _say_what_was_seen(manifest, observer)
    return downloaded(manifest, observer) if need_files else manifest


def _read(
    sources: list[Place],
    root: Place | None,
    level: int | None,
    asked: Asked,
    files: Files,
    observer: Observer,
) -> Manifest:
    if not sources:
        raise InputError("The list of sources is empty. Give a folder, or some manifests.")
    source, folder = sources[0], _common_folder(sources)
    if len(sources) > 1 and any(_is_tree(each, files) for each in sources):
        raise InputError(
            f"Of {some(sources)}, some are folders or archives. Give one of those alone, or "
            "several manifests, shards or Parquet files."
        )
    if _is_tree(source, files):
        source = source.resolve() if isinstance(source, Path) else source
        return _read_tree(source, root, level, asked, files, observer)
    if has_suffix(source, tuple(decoding.SUFFIXES)):
        if asked.labelled:
            raise InputError(f"{source} is a single image, not a dataset. {LAYOUT}")
        name = str(source) if is_url(source) else name_of(source)
        return Manifest.listing(
            source, folder, [(name, name, "", "", "unlabeled", "")], files=files
        )
    names = [
        str(each).removeprefix(str(folder)).replace(os.sep, "/").lstrip("/") for each in sources
    ]
    folder = folder.resolve() if isinstance(folder, Path) else folder
    shown = source if len(sources) == 1 else f"{source} and {len(sources) - 1} more"
    return several.read_files(shown, folder, names, root, asked, files, observer)


def _read_tree(
    tree: Place,
    root: Place | None,
    level: int | None,
    asked: Asked,
    files: Files,
    observer: Observer,
) -> Manifest:
    listing = list_images(tree, files)
    names = [] if level else several.describing_files(listing)
    has_classes = len({place.label for place in place_all(listing.images)[0]} - {""}) > 1
    flagged = root or asked.path_column or asked.label_column
    if names and (flagged or not has_classes) and (asked.labelled or len(listing.images) < 10):
        observer.notice(f"Reading {some(names)}.")
        return several.read_files(tree, tree, names, root, asked, files, observer)
    if flagged:
        raise InputError(
            f"{tree} is a folder, but --root, --path-column and --label-column describe "
            "a manifest. Leave them out, or give the manifest."
        )
    if names and asked.labelled:
        observer.notice(
            f"{some(names)} is not read. To take the labels from it, give it as the source."
        )
    return read_folder(tree, listing, files, level, asked.labelled, observer)


def _is_tree(place: Place, files: Files) -> bool:
    if isinstance(place, Path) and place.is_dir():
        return True
    within = files.within(f"{place}/")
    if within and not within[1]:  # the container itself
        is_tar = not has_suffix(place, (".zip", PARQUET))
        return not shards.samples_of(str(place), files) if is_tar else has_suffix(place, ".zip")
    return any(files.names(place) or ())


def _existing(given: str | Path, files: Files) -> Place:
    place = as_place(files.remote.admit(given) if isinstance(given, str) else given)
    if is_url(place):
        for found in CONTAINER.finditer(f"{place}/"):
            if files.remote.names(container := str(place)[: found.end()]) == [""]:
                files.remote.current(container)
                break
    elif not (os.path.exists(place) or files.exists(str(place)) or any(files.names(place) or ())):
        scheme = re.match(r"(\w{2,}):/", str(given))
        fix = "Give a folder of images, an archive or a manifest."
        fix = "Give a URL as text, starting s3://, gs://, hf:// or https://." if scheme else fix
        raise InputError(f"{given if scheme else place} does not exist. {fix}")
    return place


def _root(given: str | Path, files: Files) -> Place:
    if is_url(given):
        return _existing(given, files)
    root = Path(given).expanduser().resolve()
    if not (root.is_dir() or any(files.names(root) or ())):
        raise InputError(
            f"--root {root} is not a folder. Give the folder or archive of the images."
        )
    return root


def _common_folder(sources: list[Place]) -> Place:
    folders = [parent(source) for source in sources]
    if not any(map(is_url, folders)):
        return Path(os.path.commonpath(folders))
    levels = zip(*(str(folder).split("/") for folder in folders), strict=False)
    common = "/".join(level[0] for level in takewhile(lambda level: len(set(level)) == 1, levels))
    if common.count("/") < 2:
        raise InputError(f"{some(sources)} lie in different places. Give files of one dataset.")
    return common


def _bands(given: BandsFlag) -> tuple[int, ...]:
    text = given if isinstance(given, str) else ",".join(map(str, given or ()))
    words = [word for word in re.split(r"[,;\s]+", text) if word]
    if len(words) not in (0, 1, 3) or not all(re.fullmatch(r"0*[1-9]\d{0,4}", w) for w in words):
        raise InputError(
            f"--bands {text!r} is not one band or three. Count from 1, as in --bands 4,3,2."
        )
    return tuple(map(int, words))


def _say_what_was_seen(manifest: Manifest, observer: Observer) -> None:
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
    for names in classes.lookalike_names(rows["label"])[:10]:
        observer.notice(f"Classes {some(names)} look like one name. They are kept apart.")
    if manifest.layout == "manifest":
        listed = rows[rows["status"] != "missing"]
        again = listed[listed["file"].map(path_key).duplicated()]["path"].unique()
        if len(again):
            observer.notice(
                f"Listed more than once: {count(len(again), 'image')} ({some(again, 3)}). "
                "Every row is kept."
            )
