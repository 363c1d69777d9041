"""A class-per-folder tree, with or without split folders."""

from collections.abc import Iterator

from cleanlab_cs.dataset.manifest import Manifest, SourceDetails
from cleanlab_cs.dataset.readers.layout import TreePosition, place_all, without_masks
from cleanlab_cs.dataset.readers.listing import Listing, Parts, shown
from cleanlab_cs.dataset.storage.files import Files
from cleanlab_cs.dataset.storage.places import Place
from cleanlab_cs.errors import InputError, count, some
from cleanlab_cs.progress import Observer

LAYOUT = "Expected one folder for each class, such as images/cat/1.jpg and images/dog/2.jpg."

_TABLES = (".csv", ".tsv", ".txt", ".json", ".jsonl", ".xlsx", ".parquet")


def read_folder(
    root: Place,
    listing: Listing,
    files: Files,
    level: int | None,
    labelled: bool,
    observer: Observer,
) -> Manifest:
    images, masks = without_masks(listing.images) if labelled else (listing.images, [])
    for paths, what in (
        (listing.litter, "hidden or not images"),
        (listing.loops, "links that loop back to a folder already read"),
        (listing.closed, "folders that cannot be opened"),
        (masks, "masks of other images; a manifest can list them"),
    ):
        if paths:
            skipped = count(len(paths), "entry", "entries")
            observer.notice(f"Skipped {skipped} ({what}): {some(map(shown, paths), 3)}.")
    if not images:
        raise InputError(f"{root} holds no images. {LAYOUT}")

    places, notes = place_all(images, level)
    rows = []
    for parts, (split, label, _) in zip(images, places, strict=True):
        path = shown(parts)
        status = ("ok", "") if label else ("unlabeled", "not inside a class folder")
        if path != "/".join(parts):
            status = ("unreadable", "the file's name is not valid UTF-8; rename it")
        rows.append((path, path, label, split, *status))
    if labelled:
        for note in (*_how_read(images, places), *notes, *_gaps(listing, images, places)):
            observer.notice(note)
    reading = SourceDetails(label_level=level)
    return Manifest.listing(root, root, rows, layout="folders", files=files, reading=reading)


def _how_read(images: list[Parts], places: list[TreePosition]) -> list[str]:
    examples = {p.level: (parts, p) for parts, p in zip(images[::-1], places[::-1], strict=True)}
    return [
        f"The label is the folder at level {level}: {shown(parts)!r} is {place.label!r}"
        + (f", in the split {place.split!r}." if place.split else ".")
        for level, (parts, place) in sorted(examples.items())
        if level
    ]


def _gaps(listing: Listing, images: list[Parts], places: list[TreePosition]) -> Iterator[str]:
    """Class folders with no image, and images with no class but a table beside them."""
    filled = {parts[: p.level] for parts, p in zip(images, places, strict=True) if p.level}
    above = {folder[:-1] for folder in filled}
    used = {parts[:depth] for parts in listing.images for depth in range(len(parts))}
    if empty := [shown(f) for f in listing.folders if f[:-1] in above and f not in used]:
        yield f"No images in {some(empty)}: not counted as a class there."
    loose = [parts for parts, place in zip(images, places, strict=True) if not place.label]
    near = {parts[:depth] for parts in loose for depth in range(len(parts))}
    tables = [
        shown(p) for p in listing.litter if p[:-1] in near and p[-1].lower().endswith(_TABLES)
    ]
    if tables:
        yield (
            f"In no class folder: {count(len(loose), 'image')}. If {some(tables)} has their "
            "labels, give that file as the source."
        )
