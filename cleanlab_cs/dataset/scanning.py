"""Passes over all of a manifest's files. Each returns a new manifest with the failures marked."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import TypeVar

import pandas as pd

from cleanlab_cs.dataset.bulk import decode_all, read_all
from cleanlab_cs.dataset.decoding import UnreadableImage
from cleanlab_cs.dataset.manifest import Manifest
from cleanlab_cs.dataset.storage.failures import Denied
from cleanlab_cs.dataset.storage.places import is_url, joined
from cleanlab_cs.dataset.storage.remote import CopyKept
from cleanlab_cs.dataset.store import ImageStore, MissingImage, failure_of
from cleanlab_cs.errors import InputError, count
from cleanlab_cs.progress import Observer, tracked

Result = TypeVar("Result")
Digests = Callable[[ImageStore], Iterable[str | UnreadableImage]]


def with_digests(manifest: Manifest, observer: Observer, read: Digests | None = None) -> Manifest:
    """`read` is for a caller that has more to do with each file while it is at hand."""
    read = read or partial(read_all, work=ImageStore.digest)
    manifest, digests = _scan(manifest, read, "Reading files", observer)
    return manifest.assign(digest=[digests.get(row, "") for row in manifest.rows.index])


def verified(manifest: Manifest, observer: Observer) -> tuple[Manifest, pd.DataFrame]:
    """Every image is decoded whole. The table has `width`, `height` and `digest`, by row."""
    verify = partial(decode_all, work=ImageStore.verify)
    manifest, found = _scan(manifest, verify, "Decoding images", observer)
    table = pd.DataFrame(list(found.values()), list(found), ["width", "height", "digest"])
    sizes = table.astype({"width": "Int64", "height": "Int64"}).reindex(manifest.rows.index)
    return manifest.assign(digest=sizes["digest"].fillna("").astype(str)), sizes


def with_geometry(manifest: Manifest, observer: Observer) -> tuple[Manifest, pd.DataFrame]:
    """The table has the upright `width` and `height`, and the `orientation`, of readable rows."""
    read = partial(read_all, work=ImageStore.geometry)
    manifest, found = _scan(downloaded(manifest, observer), read, "Reading sizes", observer)
    columns = ["width", "height", "orientation"]
    return manifest, pd.DataFrame(list(found.values()), list(found), columns, float)


def downloaded(manifest: Manifest, observer: Observer) -> Manifest:
    """Each remote image gets an up-to-date copy in the cache, or a reason."""
    present, files = manifest.rows["file"][manifest.present()], manifest.files
    located = {row: joined(manifest.root, file) for row, file in present.items()}
    urls = {row: url for row, url in located.items() if is_url(url) and not files.within(url)}
    failures = files.remote.fetch_all(urls.values(), observer) if urls else {}
    if kept := [url for url, error in failures.items() if isinstance(error, CopyKept)]:
        observer.notice(
            f"Taken from the cache without asking for changes: {count(len(kept), 'image')}, such "
            f"as {kept[0]}: {failures[kept[0]].strerror}."
        )
        failures = {url: e for url, e in failures.items() if not isinstance(e, CopyKept)}
    lost = {row: failure_of(failures[url]) for row, url in urls.items() if url in failures}
    denied = [url for url, error in failures.items() if isinstance(error, Denied)]
    if denied and len(lost) == len(present):
        raise InputError(
            f"No image could be downloaded. For {denied[0]}, {failures[denied[0]].strerror}."
        )
    return with_failures(manifest, lost) if lost else manifest


def with_failures(manifest: Manifest, failures: dict[int, UnreadableImage]) -> Manifest:
    """`failures` are by row."""
    statuses = [
        "missing" if isinstance(e, MissingImage) else "unreadable" for e in failures.values()
    ]
    return manifest.marked(list(failures), statuses, list(map(str, failures.values())))


def _scan(
    manifest: Manifest,
    read: Callable[[ImageStore], Iterable[Result | UnreadableImage]],
    title: str,
    observer: Observer,
) -> tuple[Manifest, dict[int, Result]]:
    """`read` gets the present images in storage order, and gives one result for each."""
    present = manifest.select(manifest.present())
    present = present.select(present.rows.index[present.images().storage_order()])
    results = tracked(read(present.images()), len(present.rows), title, observer)
    by_row = dict(zip(present.rows.index, results, strict=True))
    failures = {row: each for row, each in by_row.items() if isinstance(each, UnreadableImage)}
    found = {row: each for row, each in by_row.items() if not isinstance(each, UnreadableImage)}
    return with_failures(manifest, failures), found
