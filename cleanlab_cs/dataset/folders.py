"""A class-per-folder tree, with or without split folders above the classes."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from cleanlab_cs.dataset import decoding
from cleanlab_cs.dataset.manifest import Manifest, split_role
from cleanlab_cs.dataset.store import ImageStore
from cleanlab_cs.errors import InputError, count, some
from cleanlab_cs.progress import Observer

LAYOUT = "Expected one folder for each class, such as images/cat/1.jpg and images/dog/2.jpg."

_LITTER_FOLDERS = {"__MACOSX", "__pycache__", "@eaDir", "$RECYCLE.BIN", "nlclean-runs"}
_NEVER_IMAGES = {".txt", ".csv", ".json", ".xml", ".md", ".db", ".ini", ".yaml", ".npy"}

Parts = tuple[str, ...]


@dataclass
class Listing:
    """Paths below the root, as their parts."""

    images: list[Parts] = field(default_factory=list)
    folders: list[Parts] = field(default_factory=list)
    litter: list[Parts] = field(default_factory=list)
    loops: list[Parts] = field(default_factory=list)
    closed: list[Parts] = field(default_factory=list)


def read_folder(root: Path, observer: Observer) -> Manifest:
    listing = list_images(root)
    for paths, what in (
        (listing.litter, "hidden or not images"),
        (listing.loops, "links that loop back to a folder already read"),
        (listing.closed, "folders that cannot be opened"),
    ):
        if paths:
            skipped = count(len(paths), "entry", "entries")
            observer.notice(f"Skipped {skipped} ({what}): {some(map(_shown, paths), 3)}.")
    if not listing.images:
        raise InputError(f"{root} holds no images. {LAYOUT}")

    class_depth = _class_depths(listing.images)
    rows = []
    for parts, (split, label) in zip(
        listing.images, splits_and_labels(listing.images), strict=True
    ):
        path = _shown(parts)
        status = ("ok", "") if label else ("unlabeled", "not inside a class folder")
        if path != "/".join(parts):
            status = ("unreadable", "the file's name is not valid UTF-8; rename it")
        rows.append((path, path, label, split, *status))

    filled = {parts[: class_depth.get(parts[0], 0) + 1] for parts in listing.images}
    classes = [parts for parts in listing.folders if len(parts) == class_depth.get(parts[0], 0) + 1]
    if empty := [_shown(parts) for parts in classes if parts not in filled]:
        observer.notice(f"No images in {some(empty)}: not counted as a class there.")
    return Manifest.listing(root, root, rows)


def splits_and_labels(paths: list[Parts]) -> list[tuple[str, str]]:
    """What each file's place in a tree says of it."""
    class_depth, found = _class_depths(paths), []
    for parts in paths:
        depth = class_depth.get(parts[0], 0)
        label = _shown(parts[depth : depth + 1]) if len(parts) > depth + 1 else ""
        found.append((_shown(parts[:1]) if depth else "", label))
    return found


def is_litter(name: str) -> bool:
    return name.startswith(".") or name in _LITTER_FOLDERS


def list_images(root: Path) -> Listing:
    """Everything below `root`, sorted, following links but never round a loop."""
    listing = Listing()
    real_root = root.resolve()
    followed: set[tuple[Parts, Path]] = set()
    pending: list[tuple[Parts, tuple[Path, ...]]] = [((), (real_root,))]
    while pending:
        parts, trail = pending.pop()
        try:
            entries = sorted(os.scandir(trail[-1]), key=lambda entry: entry.name)
        except OSError:
            listing.closed.append(parts)
            continue
        for entry in entries:
            here = (*parts, entry.name)
            if is_litter(entry.name):
                listing.litter.append(here)
            elif not (os.path.isdir(entry) if entry.is_symlink() else entry.is_dir()):
                (listing.images if _is_image(entry) else listing.litter).append(here)
            else:
                real = Path(entry.path).resolve()
                # `followed` keeps folders that all link to each other from taking factorial time.
                if any(seen.is_relative_to(real) for seen in trail) or (here[:2], real) in followed:
                    listing.loops.append(here)
                    continue
                followed.add((here[:2], real))
                listing.folders.append(here)
                pending.append((here, (*trail, real)))
    for paths in vars(listing).values():
        paths.sort()
    return listing


def _is_image(entry: os.DirEntry[str]) -> bool:
    suffix = os.path.splitext(entry.name)[1].lower()
    if suffix in decoding.SUFFIXES:
        return entry.is_symlink() or entry.is_file()  # a broken link is a missing image
    if suffix in _NEVER_IMAGES or not os.path.isfile(entry):
        return False
    return ImageStore.of_file(entry.path).looks_like_image(0)


def _class_depths(paths: list[Parts]) -> dict[str, int]:
    """For each split folder, how deep its class folders lie. Empty where there are no splits."""
    children: dict[str, set[str]] = {}
    for parts in paths:
        if len(parts) > 1:
            children.setdefault(parts[0], set()).update(parts[1:2] if len(parts) > 2 else ())
    named = [name for name in children if split_role(name)]
    with_classes = [name for name in named if children[name]]
    # One folder called `train` among others is a class of vehicles.
    if len(named) < len(children) and (len(named) < 2 or not with_classes):
        return {}
    # Archives often unpack to train/train/cat.
    return {name: 2 if inside == {name} else 1 for name, inside in children.items()}


def _shown(parts: Parts) -> str:
    return "/".join(parts).encode(errors="backslashreplace").decode()
