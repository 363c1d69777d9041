"""A class-per-folder tree, with or without split folders."""

from collections.abc import Iterator

from cleanlab_cs.dataset.manifest import Manifest, SourceDetails
from cleanlab_cs.dataset.readers.asked import Asked
from cleanlab_cs.dataset.readers.label_patterns import labels_in
from cleanlab_cs.dataset.readers.layout import TreePosition, place_all, split_of, without_masks
from cleanlab_cs.dataset.readers.listing import Listing, Parts, is_litter, shown
from cleanlab_cs.dataset.storage.archives import Archive
from cleanlab_cs.dataset.storage.files import Files
from cleanlab_cs.dataset.storage.places import ARCHIVES, Place, has_suffix
from cleanlab_cs.errors import InputError, count, some
from cleanlab_cs.progress import Observer

LAYOUT = "Expected one folder for each class, such as images/cat/1.jpg and images/dog/2.jpg."

_TABLES = (".csv", ".tsv", ".txt", ".json", ".jsonl", ".xlsx", ".parquet")


def read_folder(
    root: Place, listing: Listing, files: Files, asked: Asked, observer: Observer
) -> Manifest:
    images, masks = without_masks(listing.images) if asked.labelled else (listing.images, [])
    left_out = _unopened(root, listing, files)
    for paths, what in (
        ([p for p in listing.litter if shown(p) not in left_out], "hidden or not images"),
        (listing.loops, "links that loop back to a folder already read"),
        (masks, "masks of other images; a manifest can list them"),
    ):
        if paths:
            skipped = count(len(paths), "entry", "entries")
            observer.notice(f"Skipped {skipped} ({what}): {some(map(shown, paths), 3)}.")
    if not images:
        why = "".join(f" {path!r} is {reason}." for path, reason in list(left_out.items())[:1])
        raise InputError(f"{root} holds no images.{why} {LAYOUT}")

    places, notes = place_all(images, asked.label_level)
    notes, unlabelled = [*_how_read(images, places), *notes], "not inside a class folder"
    if asked.label_pattern:
        places, notes = _by_name(images, places, asked.label_pattern)
        unlabelled = "its name does not fit --label-pattern"
    rows = []
    for parts, (split, label, _) in zip(images, places, strict=True):
        path = shown(parts)
        status = ("ok", "") if label else ("unlabeled", unlabelled)
        if path != "/".join(parts):
            status = ("unreadable", "the file's name is not valid UTF-8; rename it")
        rows.append((path, path, label, split, *status))
    if asked.labelled:
        for note in (*notes, *_gaps(listing, images, places, has_suffix(root, ARCHIVES[1:]))):
            observer.notice(note)
    reading = SourceDetails(label_level=asked.label_level, label_pattern=asked.label_pattern)
    return Manifest.listing(
        root, root, rows, layout="folders", files=files, reading=reading, left_out=left_out
    )


def _unopened(root: Place, listing: Listing, files: Files) -> dict[str, str]:
    """The entries that may hold images which have no row, with the reason for each."""
    found = {shown(parts): "a folder that cannot be opened" for parts in listing.closed}
    within = files.within(f"{root}/")
    if within and isinstance(archive := files.container(within[0]), Archive):
        for parts in listing.litter:
            if not any(map(is_litter, parts)):
                if has_suffix(parts[-1], ARCHIVES):
                    found[shown(parts)] = "an archive in an archive; unpack the outer one"
                elif archive.members[within[1] + "/".join(parts)].link is not None:
                    found[shown(parts)] = "a link to a folder or to nothing; unpack the archive"
    return found


def _by_name(
    images: list[Parts], places: list[TreePosition], pattern: str
) -> tuple[list[TreePosition], list[str]]:
    """`places` are what the folders say."""
    labels = labels_in(map(shown, images), pattern)
    named = [
        TreePosition(place.split or split_of(tuple(p for p in parts[:-1] if p != label)), label, 0)
        for parts, place, label in zip(images, places, labels, strict=True)
    ]
    examples = [
        f"{shown(p)!r} is {label!r}" for p, label in zip(images, labels, strict=True) if label
    ]
    notes = [f"The label is in the file's name: {example}." for example in examples[:1]]
    classes = set(labels) - {""}
    moved = [p for p, a, b in zip(images, places, labels, strict=True) if b != a.label in classes]
    if moved:
        notes.append(
            f"In the folder of another class than their names say: {count(len(moved), 'image')}, "
            f"such as {shown(moved[0])!r}. If this dataset was cleaned, its folders are right, so "
            "leave --label-pattern out."
        )
    return named, notes


def _how_read(images: list[Parts], places: list[TreePosition]) -> list[str]:
    examples = {p.level: (parts, p) for parts, p in zip(images[::-1], places[::-1], strict=True)}
    return [
        f"The label is the folder at level {level}: {shown(parts)!r} is {place.label!r}"
        + (f", in the split {place.split!r}." if place.split else ".")
        for level, (parts, place) in sorted(examples.items())
        if level
    ]


def _gaps(
    listing: Listing, images: list[Parts], places: list[TreePosition], is_tar: bool
) -> Iterator[str]:
    """Class folders with no image, and images with no class but a table beside them."""
    filled = {parts[: p.level] for parts, p in zip(images, places, strict=True) if p.level}
    above = {folder[:-1] for folder in filled}
    used = {parts[:depth] for parts in listing.images for depth in range(len(parts))}
    if empty := [shown(f) for f in listing.folders if f[:-1] in above and f not in used]:
        yield f"No images in {some(empty)}: not counted as a class there."
    notes = {(*parts[:-1], parts[-1].partition(".")[0]) for parts in listing.litter}
    described = sum((*parts[:-1], parts[-1].partition(".")[0]) in notes for parts in images)
    if is_tar and 2 * described > len(images):
        yield (
            "Most images have a file of notes beside them. If this is a WebDataset shard, and "
            "those have the labels, name their field with --label-column."
        )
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
