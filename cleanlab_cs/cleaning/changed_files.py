"""Finds the files that were changed, deleted or added since the audit."""

from pathlib import Path

import pandas as pd

from cleanlab_cs.cleaning.rows import mask
from cleanlab_cs.dataset.bulk import read_all
from cleanlab_cs.dataset.decoding import UnreadableImage
from cleanlab_cs.dataset.digests import tables_digest
from cleanlab_cs.dataset.readers.layout import without_masks
from cleanlab_cs.dataset.readers.listing import list_images, shown
from cleanlab_cs.dataset.storage.places import is_url
from cleanlab_cs.dataset.store import ImageStore, MissingImage
from cleanlab_cs.errors import InputError, count, some
from cleanlab_cs.progress import Observer, tracked
from cleanlab_cs.run import SUMMARY, Run

_OF_THE_SYSTEM = {"lost+found", "System Volume Information"}


def with_changed_files(run: Run, copies_files: bool, observer: Observer) -> pd.DataFrame:
    """Read every file again, and return `run.rows` with `changed` and `gone` filled in.

    Each kind of change gets a notice. A file is gone only if it is not there: any other failure to
    read it stops the command.
    """
    _refresh(run, observer)
    listing = list_images(run.root, run.store.files) if run.summary["layout"] == "folders" else None
    closed = (
        [shown(p) or "." for p in listing.closed if not _OF_THE_SYSTEM & set(p)] if listing else []
    )
    if closed and Path(run.root).exists():
        raise InputError(
            f"The folders {some(closed)} in {run.root} cannot be opened, so their images would be "
            "left out. Change their permissions, or move them out of the dataset."
        )
    run.require_images()
    audited = run.files["digest"][run.files["digest"] != ""]
    audited = audited.iloc[run.store.take(audited.index).storage_order()]
    store, changed, gone = run.store.take(audited.index), list[int](), list[int]()
    digests = tracked(
        read_all(store, ImageStore.digest), len(store), "Checking the files", observer
    )
    for (row, then), now in zip(audited.items(), digests, strict=True):
        if isinstance(now, MissingImage):
            gone.append(row)
        elif isinstance(now, UnreadableImage):
            raise _cannot_read(run, row, now)
        elif now != then:
            changed.append(row)
    unread = [row for row in run.files.index[run.files["digest"] == ""] if run.store.is_plain(row)]
    changed = [row for row in [*changed, *unread] if _is_picture(run, row, copies_files)]
    paths = run.report["path"]
    _name(
        observer,
        paths[changed].tolist(),
        "changed since the audit, and kept as listed with no decision",
    )
    _name(observer, paths[gone].tolist(), "gone since the audit, and left out")
    if listing:
        known = set(run.files["file"])
        images, masks = without_masks(listing.images)
        added = [path for parts in images if (path := "/".join(parts)) not in known]
        _name(
            observer,
            [p for m in masks if (p := "/".join(m)) not in known],
            "not carried over",
            "mask",
        )
        _name(observer, added, "added since the audit, and left out until you audit again")
        others = ["/".join(parts) for parts in listing.litter if not parts[-1].startswith(".")]
        _name(observer, others, "not an image, and not carried over", "file")
    elif _edited(run):
        observer.notice(
            f"{run.summary['source']} has changed since the audit. The result has its rows and "
            "labels as they were then: audit again to take the changes."
        )
    return run.rows.assign(
        changed=mask(run.rows, changed),
        gone=mask(run.rows, gone),
        no_picture=run.rows["no_picture"] & ~mask(run.rows, changed),  # It may have been restored.
    )


def _is_picture(run: Run, row: int, copies_files: bool) -> bool:
    """Whether a file that has changed, or that the audit could not read, now decodes."""
    try:
        run.store.verify(row)
    except UnreadableImage as error:
        # A server may answer with a login page, and call that success.
        if not run.rows["no_picture"].iat[row]:
            raise InputError(
                f"{run.image(row)} was a picture in the audit, and is now {error}. Nothing was "
                "written. Log in to its server or restore the file, or else audit again."
            ) from error
        if copies_files and isinstance(error.__cause__, PermissionError):
            raise _cannot_read(run, row, error) from error
        return False
    return True


def _cannot_read(run: Run, row: int, error: UnreadableImage) -> InputError:
    return InputError(
        f"{run.image(row)} cannot be read: {error}. Nothing was written. Make it readable, or "
        "delete it, and repeat the command."
    )


def _refresh(run: Run, observer: Observer) -> None:
    """Bring the cached copies of remote files up to date, where their server answers."""
    files = run.store.files
    located = (str(run.image(row)) for row in run.files.index[run.files["digest"] != ""])
    urls = {url: files.within(url) for url in filter(is_url, located)}
    for container in {within[0] for within in urls.values() if within}:
        files.remote.current(container)
    if plain := [url for url, within in urls.items() if not within]:
        files.names(run.root)  # a listing gives every version at once
        failed = files.remote.fetch_all(plain, observer)
        unsure = [url for url, error in failed.items() if not isinstance(error, FileNotFoundError)]
        _name(
            observer, unsure, "taken as downloaded, since the server could not be asked for changes"
        )


def _edited(run: Run) -> bool:
    if then := run.summary["source_digest"]:
        return tables_digest(run.reading.tables or [run.summary["source"]]) not in (then, None)
    source = Path(run.summary["source"])
    return source.is_file() and source.stat().st_mtime > (run.folder / SUMMARY).stat().st_mtime


def _name(observer: Observer, paths: list[str], fate: str, noun: str = "image") -> None:
    if paths:
        observer.notice(f"{count(len(paths), noun)}, {fate}: {some(paths, 10)}.")
