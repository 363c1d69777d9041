"""`corrupt` plants label errors, so that users can measure nlclean on their own images."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from cleanlab_cs.arguments import checked
from cleanlab_cs.dataset.decoding import UnreadableImage
from cleanlab_cs.dataset.source import BandsFlag, read_source
from cleanlab_cs.dataset.store import ImageStore
from cleanlab_cs.dataset.writing import write_manifest
from cleanlab_cs.destinations import check_output
from cleanlab_cs.errors import InputError, count, require_choice, require_range
from cleanlab_cs.evaluation import noise as noises
from cleanlab_cs.progress import LOG, Observer, tracked

_SIDE = 32


class Corrupted(NamedTuple):
    file: Path
    labelled: int
    changed: int

    @property
    def realised_rate(self) -> float:
        return self.changed / self.labelled


@checked
def corrupt(
    source: str | Path,
    *,
    noise: str,
    rate: float,
    out: str | Path,
    seed: int = 0,
    root: str | Path | None = None,
    path_column: str | None = None,
    label_column: str | None = None,
    label_level: int | None = None,
    label_pattern: str | None = None,
    archive_encoding: str | None = None,
    bands: BandsFlag = None,
    cache_dir: str | Path | None = None,
    junk: str | Path | None = None,
    observer: Observer = LOG,
) -> Corrupted:
    """Write `source` to the manifest `out`, with about the share `rate` of its labels wrong.

    `noise` is one of these:

    symmetric  The wrong label is any other class.
    pair       It is the next class.
    idn        It depends on the image's pixels (instance-dependent noise).
    junk       Images of the source `junk` are added under random labels. The true labels go
               to a second file beside `out`, whose name ends in .truth.csv.

    The result has the `file`, and how many of its images are `labelled` and were `changed`.
    """
    noise, file = noise.lower(), Path(out).expanduser()
    require_choice("--noise", noise, (*noises.NOISES, "junk"))
    if (noise == "junk") != bool(junk):
        raise InputError("--noise junk and --junk SOURCE go together. Give both, or neither.")
    require_range("--rate", rate, 0, 1)
    require_range("--seed", seed, 0, 2**32 - 1)
    manifest = read_source(
        source,
        root=root,
        path_column=path_column,
        label_column=label_column,
        label_level=label_level,
        label_pattern=label_pattern,
        archive_encoding=archive_encoding,
        bands=bands,
        cache_dir=cache_dir,
        observer=observer,
    )
    check_output(file, manifest.inputs(), observer)
    rows, usable = manifest.rows, manifest.rows["status"] == "ok"
    labels, names = pd.factorize(rows["label"][usable], sort=True)
    if len(names) < 2:
        raise InputError(
            f"{manifest.source} has {count(len(names), 'class', 'classes')}, so no label can be "
            "swapped for another. Give a dataset with at least two."
        )
    rng = np.random.default_rng(seed)
    if junk:
        strangers = read_source(junk, cache_dir=cache_dir, labelled=False, observer=observer)
        check_output(file, strangers.inputs(), observer)
        check_output(truth_beside(file), manifest.inputs() + strangers.inputs(), observer)
        planted_set, truth = noises.with_junk(manifest, strangers, rate, rng)
        write_manifest(truth, truth_beside(file), observer)
        write_manifest(planted_set, file, observer)
        return Corrupted(file, len(labels) + (added := len(truth.rows) - len(rows)), added)
    if noise == "idn":
        pixels = _pixels(manifest.select(usable).images(), observer)
        noisy = noises.instance_dependent(labels, len(names), rate, rng, pixels)
    else:
        noisy = (noises.pair if noise == "pair" else noises.symmetric)(
            labels, len(names), rate, rng
        )
    planted = rows["label"].mask(usable, pd.Series(names[noisy], rows.index[usable]))
    write_manifest(manifest.assign(label=planted), file, observer)
    return Corrupted(file, len(labels), int((noisy != labels).sum()))


def truth_beside(file: Path) -> Path:
    return file.with_suffix(".truth.csv")


def _pixels(images: ImageStore, observer: Observer) -> np.ndarray:
    """An unreadable image is left black, so that each wrong class is equally likely for it."""
    pixels = np.zeros((len(images), 3, _SIDE, _SIDE), np.uint8)
    squares = images.map(lambda image: images.square(image, _SIDE))
    for row, square in enumerate(tracked(squares, len(images), "Reading pixels", observer)):
        if not isinstance(square, UnreadableImage):
            pixels[row] = square
    return pixels
