"""Files that another program can open, for the images that are handed to it."""

from pathlib import Path

import pandas as pd

from cleanlab_cs.dataset.decoding import UnreadableImage
from cleanlab_cs.dataset.threads import in_threads
from cleanlab_cs.errors import InputError
from cleanlab_cs.run import Run

_SIDE, _COPIES = 1600, "images"


def jpeg_of(run: Run, row: int) -> bytes:
    try:
        return run.store.preview(row, _SIDE, quality=92)
    except UnreadableImage as error:
        raise InputError(f"{run.image(row)}: {error}. Restore it, or audit again.") from error


def files_for(run: Run, rows: pd.DataFrame, shown: Path) -> dict[int, Path]:
    """The original files if a browser can show them all, or else JPEG copies in `shown`."""
    images = {row: run.image(row) for row in rows.index}
    store = run.store.take(images)
    # A file that cannot be read now could not be copied either, and the tool will say so.
    if not all(map(run.store.is_plain, images)) or False in store.map(store.browsers_show):
        return {row: shown.resolve() / _COPIES / f"{row}.jpg" for row in images}
    return {row: Path(image) for row, image in images.items()}


def provide(run: Run, rows: pd.DataFrame, folder: Path, shown: Path) -> dict[int, Path]:
    """Like `files_for`, but it also writes any copies into `folder`, which will become `shown`."""
    files = files_for(run, rows, shown)
    copied = [row for row, file in files.items() if file.parent == shown.resolve() / _COPIES]
    for row, data in zip(copied, in_threads(lambda row: jpeg_of(run, row), copied), strict=True):
        (folder / _COPIES).mkdir(exist_ok=True)
        (folder / _COPIES / files[row].name).write_bytes(data)
    return files
