"""The images and the other files under a folder, an archive or a bucket's prefix."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from cleanlab_cs.dataset import decoding
from cleanlab_cs.dataset.storage.files import Files
from cleanlab_cs.dataset.storage.places import Place, is_url
from cleanlab_cs.dataset.store import ImageStore

_LITTER_FOLDERS = {"__MACOSX", "__pycache__", "@eaDir", "$RECYCLE.BIN", "nlclean-runs"}
_NEVER_IMAGES = {".txt", ".csv", ".json", ".xml", ".md", ".db", ".ini", ".yaml", ".npy", ".cls"}

Parts = tuple[str, ...]


@dataclass
class Listing:
    """Paths below the root, as their parts."""

    images: list[Parts] = field(default_factory=list)
    folders: list[Parts] = field(default_factory=list)
    litter: list[Parts] = field(default_factory=list)
    loops: list[Parts] = field(default_factory=list)
    closed: list[Parts] = field(default_factory=list)


def is_litter(name: str) -> bool:
    return name.startswith(".") or name in _LITTER_FOLDERS


def list_images(root: Place, files: Files) -> Listing:
    """Everything below `root`, sorted."""
    if (names := files.names(root)) is None:
        listing = _walk(root, files) if isinstance(root, Path) else Listing()
    else:
        listing = Listing()
        for name in names:
            parts = tuple(name.split("/"))
            hidden = any(map(is_litter, parts))
            is_image = not hidden and _is_image(root, name, files)
            (listing.images if is_image else listing.litter).append(parts)
    for paths in vars(listing).values():
        paths.sort()
    return listing


def visible(listing: Listing) -> list[str]:
    """The files that are neither images nor hidden."""
    return ["/".join(parts) for parts in listing.litter if not any(map(is_litter, parts))]


def shown(parts: Parts) -> str:
    return "/".join(parts).encode(errors="backslashreplace").decode()


def _walk(root: Path, files: Files) -> Listing:
    """It follows links, but never round a loop."""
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
                is_file = entry.is_symlink() or entry.is_file()  # a broken link is a missing image
                is_image = is_file and _is_image(trail[-1], entry.name, files)
                (listing.images if is_image else listing.litter).append(here)
            else:
                real = Path(entry.path).resolve()
                # `followed` keeps folders that all link to each other from taking factorial time.
                if any(seen.is_relative_to(real) for seen in trail) or (here[:2], real) in followed:
                    listing.loops.append(here)
                    continue
                followed.add((here[:2], real))
                listing.folders.append(here)
                pending.append((here, (*trail, real)))
    return listing


def _is_image(place: Place, name: str, files: Files) -> bool:
    suffix = os.path.splitext(name)[1].lower()
    if suffix in decoding.SUFFIXES or suffix in _NEVER_IMAGES:
        return suffix in decoding.SUFFIXES
    if is_url(place) and not files.within(f"{place}/"):  # a look would be a download
        return not suffix and "/" in name
    store = ImageStore(place, [name], files)
    return store.exists(0) and store.may_be_image(0)
