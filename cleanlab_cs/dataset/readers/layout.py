"""Works out each image's class and split from the folders that it lies in."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from cleanlab_cs.dataset.manifest import split_role
from cleanlab_cs.dataset.readers.listing import Parts, shown
from cleanlab_cs.errors import some

_PICTURES = re.compile(r"(?:jpe?g|png)?[_ -]?(?:images?|imgs?)", re.I)
_MASKS = (
    r"(?:lung[_ -]?)?masks?|segmentations?|seg|trimaps?|annotations?|labels|gt|ground[_ -]?truths?"
)
_MASK_FILE = re.compile(rf"(.+)[_-](?:{_MASKS})(?:_\d+)?", re.I)


class TreePosition(NamedTuple):
    split: str
    label: str
    level: int  # of the class's folder, from 1; 0 if there is none


def without_masks(paths: list[Parts]) -> tuple[list[Parts], list[Parts]]:
    """Separate the images from their segmentation masks, and return both lists.

    A mask lies in `masks/` beside `images/`, or is named `x_mask.png` beside `x.png`.
    """
    folders = {parts[:depth] for parts in paths for depth in range(1, len(parts))}
    with_images = {folder[:-1] for folder in folders if _PICTURES.fullmatch(folder[-1])}
    of_masks = {f for f in folders if f[:-1] in with_images and is_named_like_masks(f[-1])}
    stems = {(*parts[:-1], parts[-1].rpartition(".")[0]) for parts in paths}

    def is_mask(parts: Parts) -> bool:
        named = _MASK_FILE.fullmatch(parts[-1].rpartition(".")[0])
        if named and (*parts[:-1], named[1]) in stems:
            return True
        return bool(of_masks) and any(parts[:depth] in of_masks for depth in range(len(parts)))

    masks = set(filter(is_mask, paths))
    return [parts for parts in paths if parts not in masks], sorted(masks)


def is_named_like_pictures(folder: str) -> bool:
    return bool(_PICTURES.fullmatch(folder))


def is_named_like_masks(name: str) -> bool:
    return bool(re.fullmatch(_MASKS, name, re.I))


def split_of(folder: Parts) -> str:
    return next(filter(split_role, folder), "")


def place_all(paths: list[Parts], level: int | None = None) -> tuple[list[TreePosition], list[str]]:
    """Each path's split and class, and notices for the user. `level` is `--label-level`."""
    folders = sorted({parts[:-1] for parts in paths})
    placed, notes = ({f: _at_level(f, level) for f in folders}, []) if level else _infer(folders)
    return [placed[parts[:-1]] for parts in paths], notes


def _at_level(folder: Parts, level: int) -> TreePosition:
    split = split_of(folder[: level - 1] + folder[level:])
    if len(folder) < level:
        return TreePosition(split, "", 0)
    return TreePosition(split, shown(folder[level - 1 : level]), level)


def _infer(folders: list[Parts]) -> tuple[dict[Parts, TreePosition], list[str]]:
    top = 0  # folders that merely wrap everything, as in most archives
    while _wraps(folders, top):
        top += 1
    has_splits, groups = _are_splits(_children(f[top:] for f in folders)), dict[str, list[Parts]]()
    for folder in folders:
        groups.setdefault(folder[top] if has_splits and folder[top:] else "", []).append(folder)
    placed, notes = {}, list[str]()
    for split, members in groups.items():
        depth = top + bool(split)
        inside = _children(folder[depth:] for folder in members)
        # As in train/train/cat, or val/images with no class at all.
        if len(inside) == 1 and all(name == split or _PICTURES.fullmatch(name) for name in inside):
            depth += 1
            inside = _children(folder[depth:] for folder in members)
        if len(inside) > 1 and all(map(_is_initial, inside.items())):
            depth += 1
        below = {folder[depth + 1 : depth + 2] for folder in members if folder[depth:]}
        splits_below = not split and all(names and split_role(names[0]) for names in below)
        for folder in members:
            label = shown(folder[depth : depth + 1])
            own = shown(folder[depth + 1 : depth + 2] if splits_below else (split,))
            placed[folder] = TreePosition(own, label, (depth + 1) * bool(label))
        deeper = [names[0] for names in below if names and not _PICTURES.fullmatch(names[0])]
        if deeper and () not in below and not splits_below and not notes:
            notes.append(
                f"Every image lies deeper than its class's folder, in folders "
                f"such as {some(sorted(deeper), 3)}. If those are the classes, add "
                f"--label-level {depth + 2}."
            )
    return placed, notes


def _wraps(folders: list[Parts], depth: int) -> bool:
    inside = _children(folder[depth:] for folder in folders)
    return len(inside) == 1 and all(
        (len(below) > 1 or any(len(f) > depth + 2 for f in folders)) and not split_role(name)
        for name, below in inside.items()
    )


def _children(folders: Iterable[Parts]) -> dict[str, set[str]]:
    """Each first folder, and the folders in it."""
    children: dict[str, set[str]] = {}
    for folder in filter(None, folders):
        children.setdefault(folder[0], set()).update(folder[1:2])
    return children


def _are_splits(children: dict[str, set[str]]) -> bool:
    named = [name for name in children if split_role(name)]
    classes = {name for split in named for name in children[split]}
    if len(named) == len(children) or (len(named) > 1 and classes):
        return True
    # One folder called `train` among others is a class of vehicles, unless they share classes.
    others = [inside for name, inside in children.items() if name not in named]
    return len(classes) > 1 and all(inside <= classes for inside in others) and any(others)


def _is_initial(folder: tuple[str, set[str]]) -> bool:
    name, inside = folder
    starts = all(len(each) > 1 and each.casefold().startswith(name.casefold()) for each in inside)
    return len(name) == 1 and name.isalpha() and bool(inside) and starts
