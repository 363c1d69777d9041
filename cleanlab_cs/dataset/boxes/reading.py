"""Reads a detection dataset of any format into a manifest with boxes."""

import os
import posixpath
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from cleanlab_cs.dataset import addresses
from cleanlab_cs.dataset.boxes import coco, faults, recognising, voc, yolo
from cleanlab_cs.dataset.boxes.annotations import (
    FORMATS,
    Annotated,
    Boxes,
    Listed,
    Parsed,
    boxes_in,
)
from cleanlab_cs.dataset.boxes.box import key_of
from cleanlab_cs.dataset.boxes.geometry import CORNERS, by_corner
from cleanlab_cs.dataset.boxes.tree import Tree, is_of_annotations, is_outside
from cleanlab_cs.dataset.manifest import Manifest, SourceDetails
from cleanlab_cs.dataset.scanning import with_geometry
from cleanlab_cs.dataset.storage.files import Files
from cleanlab_cs.dataset.storage.places import Place, has_suffix, name_of, parent, stored_place
from cleanlab_cs.errors import InputError, count
from cleanlab_cs.progress import Held, Observer

MISFITS = ("unrotated", "wrong_size")  # The boxes of an image with such a status are not judged.
MOST_BOXES_AN_IMAGE = 5000  # since each is compared with each
_NOTES = re.compile(r"(?:readme|licen[cs]e)[^/]*|(?:classes|labelmap)\.txt|[^/]*\.names", re.I)


def read_boxes(
    sources: list[Place],
    tree: Tree | None,
    root: Place | None,
    files: Files,
    details: SourceDetails,
    observer: Observer,
) -> Manifest:
    """`sources` are one folder or archive, which is the `tree`, or else files of annotations."""
    source = sources[0] if len(sources) == 1 else f"{sources[0]} and {len(sources) - 1} more"
    kind, documents = _documents(source, sources, tree)
    is_whole, home = bool(tree), root or (tree.root if tree else None)
    tree = tree or Tree(addresses.common_folder(sources), files)
    if root or (is_of_annotations(name_of(tree.root)) and not tree.images):
        tree, is_whole = Tree(root or parent(tree.root), files), False
    while True:
        found = _parse(kind, documents, tree, home, held := Held())
        outside = [each.path for each in found.images if each.exists and is_outside(each.path)]
        # A cleaned copy mirrors the root, so that has to hold every image.
        folders = found.elsewhere or (outside and [".", *outside])
        if not folders or not isinstance(tree.root, Path):
            break
        whole = [os.path.normpath(tree.location(name)) for name in folders]
        tree, is_whole = Tree(Path(os.path.commonpath(whole)), files), False
    for notice in held.notices:
        observer.notice(notice)
    if not (first := next((each.path for each in found.images if each.exists), None)):
        example = f", such as {found.images[0].path!r}," if found.images else ""
        raise InputError(
            f"None of the images of {source}{example} is under {tree.root}. Give the folder that "
            "holds them as --root."
        )
    observer.notice(f"Reading {FORMATS[kind]} boxes, on images such as {tree.location(first)}.")
    unlisted, others = _the_rest(found, tree, is_whole)
    rows = [(each.path, each.path, "", each.split, *_status(each)) for each in found.images]
    own = [str(each) for each in documents if kind != "voc"]
    manifest = Manifest.listing(
        source,
        tree.root,
        rows,
        layout=kind,
        files=files,
        reading=replace(details, tables=own),
        left_out=dict.fromkeys(unlisted, "not in the annotations"),
    )
    return _with_boxes(manifest, found, [*unlisted, *others], observer)


def _documents(source: Place, sources: list[Place], tree: Tree | None) -> tuple[str, list[Place]]:
    if tree:
        locations = [stored_place(tree.location(name)) for name in tree.others]
        return recognising.the_format(source, recognising.documents_among(locations, tree.files))
    kinds = recognising.SUFFIXES.items()
    found = {
        kind: own for kind, ends in kinds if (own := [s for s in sources if has_suffix(s, ends)])
    }
    is_whole = sum(map(len, found.values())) == len(sources)
    return recognising.the_format(source, found if is_whole else {})


def _parse(
    kind: str, documents: Sequence[Place], tree: Tree, home: Place | None, observer: Observer
) -> Parsed:
    if kind == "yolo":
        return yolo.read(documents[0], tree, home, observer)
    return (coco if kind == "coco" else voc).read(documents, tree)


def _status(image: Listed) -> tuple[str, str]:
    if not image.exists:
        return "missing", f"{image.document or image.listed_in} names it, but it is not there"
    return ("ok", "") if image.document else ("unlabeled", "it has no file of annotations")


def _the_rest(found: Parsed, tree: Tree, is_whole: bool) -> tuple[list[str], list[str]]:
    """The images with no annotations, and the other files. Notes at the top join the documents.

    Where the root may hold much else, only what lies beside its images counts.
    """
    listed = {each.path for each in found.images}
    for name in filter(_NOTES.fullmatch, tree.others if is_whole or found.format != "coco" else ()):
        found.documents.setdefault(name, tree.content(tree.location(name)))
    if is_whole:
        others = [name for name in tree.others if name not in found.documents]
        return [name for name in tree.images if name not in listed], others
    beside = (
        posixpath.join(folder, name)
        for folder in sorted({posixpath.dirname(e.path) for e in found.images if e.exists})
        for name in Tree(stored_place(tree.location(folder).rstrip("/")), tree.files).images
        if "/" not in name
    )
    return [name for name in beside if name not in listed], []


def _with_boxes(
    manifest: Manifest, found: Parsed, not_carried: list[str], observer: Observer
) -> Manifest:
    manifest, geometry = with_geometry(manifest, observer)
    numbers = dict.fromkeys(("stated_width", "stated_height"), float)
    images = pd.DataFrame(found.images).astype(numbers).join(geometry)
    table = pd.DataFrame(found.boxes, columns=Annotated._fields)
    table = table[table["row"].isin(geometry.index)].sort_values("row", kind="stable")
    if table.empty:
        raise InputError(
            f"{manifest.source} has no box on any image that can be read. Check that its "
            "annotations are where the format puts them."
        )
    if (sizes := table["row"].value_counts()).iat[0] > MOST_BOXES_AN_IMAGE:
        raise InputError(
            f"{images['path'][sizes.index[0]]} has {count(sizes.iat[0], 'box', 'boxes')}, and the "
            f"limit is {MOST_BOXES_AN_IMAGE:,}. Cut such images into tiles."
        )
    if found.format == "yolo":
        table[CORNERS] *= by_corner(images[["width", "height"]].to_numpy()[table["row"]])
    each = boxes_in(table)
    table[CORNERS] = [box.corners for box in each]
    alike = table.groupby(["row", "label", *CORNERS])
    table["key"] = list(map(key_of, each, alike.cumcount() + 1, alike["at"].transform("size")))

    problems = pd.DataFrame(faults.image_faults(table, images), columns=["row", "name", "detail"])
    misfits, mild = (problems[problems["name"].isin(MISFITS) == each] for each in (True, False))
    table["fault"] = faults.box_faults(table, images)
    table.loc[table["row"].isin(misfits["row"]), "fault"] = ""
    boxes = Boxes(
        format=found.format,
        names=sorted({*found.numbers.values(), *table["label"][table["known"]]}),
        table=table.drop(columns="rest").reset_index(drop=True),
        images=images,
        documents=found.documents,
        numbers=found.numbers,
        details=found.details,
        not_carried=not_carried,
        problems=found.problems + [(images["path"][row], *more) for row, *more in mild.to_numpy()],
    )
    marked = manifest.marked(*(misfits[column].tolist() for column in misfits))
    return replace(marked, boxes=boxes)
