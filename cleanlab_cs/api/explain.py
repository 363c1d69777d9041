"""`explain` draws where in an image the classifier sees the given and the suggested class."""

import io
import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image, ImageOps

from cleanlab_cs import atomic
from cleanlab_cs.arguments import checked
from cleanlab_cs.dataset.decoding import UnreadableImage
from cleanlab_cs.dataset.storage.places import name_of
from cleanlab_cs.dataset.store import ImageStore
from cleanlab_cs.errors import InputError
from cleanlab_cs.progress import LOG, Observer, tracked
from cleanlab_cs.run import Run, open_run

if TYPE_CHECKING:
    from cleanlab_cs.methods.explaining import Explainer

_SIDE = 400


@checked
def explain(
    images: str | Path | Sequence[str | Path],
    *,
    out: str | Path,
    run: Run | str | Path | None = None,
    root: str | Path | None = None,
    observer: Observer = LOG,
) -> list[Path]:
    """Write a PNG of heat maps for each image into the new folder `out`, and return the files.

    Each of `images` is a file, or a `path` from the run's report. `run` and `root` are as in
    `open_run`.
    """
    run, folder = open_run(run, root=root, observer=observer), Path(out).expanduser()
    run.require_labels("heat maps")
    run.require_classifier()
    names = [images] if isinstance(images, str | Path) else images
    located, written = [_locate(str(name), run) for name in names], []
    atomic.require_empty(folder)

    from cleanlab_cs.reports.heat_maps import sheet

    explainer = _explainer(run)
    with atomic.writing_folder(folder) as scratch:
        for number, (store, row) in tracked(
            enumerate(located, 1), len(located), "Explaining", observer
        ):
            file = store.location(0)
            try:
                image, picture = explainer.load(store, 0), _picture(store, 0)
            except UnreadableImage as error:
                raise InputError(f"{file} cannot be explained: {error}. Leave it out.") from error
            classes = _classes(run, row, explainer.ranking(image))
            titles = [f"{role}: {run.shown(run.classes[label])}" for role, label in classes.items()]
            maps = explainer.class_heats(image, list(classes.values()))
            heats = dict(zip(titles, maps, strict=True))
            heats |= {f"{k} factor": heat for k, heat in explainer.factor_heat(image).items()}
            written.append(folder / f"{number}-{Path(name_of(file)).stem[:60]}.png")
            (scratch / written[-1].name).write_bytes(
                sheet(picture, heats, explainer.restyled(image))
            )
    return written


def heat_pictures(run: Run) -> Callable[[int, int], bytes]:
    """A function for the review page, which draws a row's heat map for a class as a JPEG.

    The row's given and suggested class share one scale. It loads torch on its first call, so that
    the page starts without it.
    """
    explainer, one_at_a_time = cache(lambda: _explainer(run)), threading.Lock()

    @lru_cache(8)
    def heats(row: int) -> dict[int, np.ndarray]:
        names = run.report.iloc[row][["given_label", "alternative_label"]]
        labels = [run.classes.index(name) for name in names if name in run.classes]
        maps = explainer().class_heats(explainer().load(run.store, row), labels)
        return dict(zip(labels, maps, strict=True))

    def picture(row: int, label: int) -> bytes:
        with one_at_a_time:
            from cleanlab_cs.reports.heat_maps import overlay

            heat = heats(row)[label]
        buffer = io.BytesIO()
        overlay(_picture(run.store, row), heat).save(buffer, "JPEG", quality=85)
        return buffer.getvalue()

    return picture


def _explainer(run: Run) -> "Explainer":
    from cleanlab_cs.methods.explaining import Explainer

    run.require_classifier()
    return Explainer(run)


def _picture(store: ImageStore, image: int) -> Image.Image:
    return ImageOps.contain(store.picture(image, _SIDE), (_SIDE, _SIDE))


def _locate(name: str, run: Run) -> tuple[ImageStore, int | None]:
    """A store that holds only that image, and the image's row of the report if it has one."""
    file = Path(name).expanduser()
    store = replace(run.store, place=file.absolute().parent, members=[file.name])
    if store.exists(0):
        try:
            copies = np.flatnonzero(run.files["digest"] == store.digest(0)).tolist()
        except UnreadableImage as error:
            raise InputError(f"{file} cannot be explained: {error}. Leave it out.") from error
        itself = [row for row in copies if Path(run.image(row)).resolve() == file.resolve()]
        return store, next(iter(itself + copies), None)
    if rows := np.flatnonzero(run.report["path"] == name).tolist():
        run.require_images()
        return run.store.take(rows[:1]), rows[0]
    raise InputError(f"{name} is neither a file nor a path in {run.folder}'s report. Check it.")


def _classes(run: Run, row: int | None, ranking: list[int]) -> dict[str, int]:
    if row is None or run.report["status"].iat[row] != "ok":
        return {"likeliest": ranking[0], "next": ranking[1]}
    cells = run.report.iloc[row]
    other = "suggested" if cells["is_label_issue"] else "runner-up"
    return {
        "given": run.classes.index(cells["given_label"]),
        other: run.classes.index(cells["alternative_label"]),
    }
