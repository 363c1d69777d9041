"""`audit`: from a dataset to a run, top to bottom."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path

import pandas as pd

from cleanlab_cs import workspace
from cleanlab_cs.dataset.cache import cache_folder
from cleanlab_cs.dataset.classes import settle_classes
from cleanlab_cs.dataset.manifest import Manifest
from cleanlab_cs.dataset.reading import fingerprint
from cleanlab_cs.dataset.source import read_source
from cleanlab_cs.errors import InputError, some
from cleanlab_cs.progress import LOG, Observer, Stopwatch
from cleanlab_cs.review.decided import with_decisions
from cleanlab_cs.run import Run
from cleanlab_cs.settings import DEFAULT_BACKBONE, METHODS, Settings

StrPath = str | Path


def audit(
    source: StrPath,
    *,
    method: str = METHODS[0],
    backbone: str = DEFAULT_BACKBONE,
    train: str = "auto",
    image_size: int | None = None,
    epochs: int | None = None,
    batch_size: int | None = None,
    device: str = "auto",
    seed: int = 0,
    weights: StrPath | None = None,
    thorough: bool = False,
    out: StrPath | None = None,
    cache_dir: StrPath | None = None,
    test: StrPath | None = None,
    root: StrPath | None = None,
    path_column: str | None = None,
    label_column: str | None = None,
    decisions: StrPath | Sequence[StrPath] | None = None,
    observer: Observer = LOG,
) -> Run:
    """Rank a dataset's labels by how likely they are to be wrong. Arguments are the flags."""
    watch = Stopwatch()
    settings = Settings(
        method=method.lower(),
        backbone=backbone,
        train=train.lower(),
        image_size=image_size,
        epochs=epochs,
        batch_size=batch_size,
        device=device,
        seed=seed,
        weights=Path(weights).expanduser() if weights else None,
        thorough=thorough,
    )
    read = partial(
        read_source,
        root=root,
        path_column=path_column,
        label_column=label_column,
        observer=observer,
    )
    manifest = read(source)
    destination = Path(out).expanduser() if out else None
    workspace.check_destination(destination, manifest)
    manifest.rows["digest"] = fingerprint(manifest, observer)
    with_decisions(manifest, decisions, observer)
    classes = settle_classes(manifest)
    test_set = _read_test_set(Path(test), read, classes, observer) if test else None
    watch.lap("reading")

    from cleanlab_cs.api import audit_steps as steps  # so bad input need not wait for torch

    settings, network = steps.resolve(settings, observer)
    job = {
        "the source": str(manifest.source),
        "the images or labels": str(pd.util.hash_pandas_object(manifest.rows).sum()),
        "the weights": network.digest(),
        "nlclean's version": steps.versions()["nlclean"],
    } | {f"--{k.replace('_', '-')}": v for k, v in asdict(settings).items() if k != "weights"}
    with workspace.claim(destination, job, observer) as folder:
        work = folder / workspace.WORK
        data = steps.embed(manifest, settings, network, cache_folder(cache_dir), work, observer)
        watch.lap("embedding")
        training = steps.learn(data, settings, work, observer)
        watch.lap("training")
        findings = steps.examine(data, training, observer)
        accuracy = steps.test(test_set, data, training, settings, work) if test_set else None
        watch.lap("verdicts")
        steps.write(folder, data, training, findings, accuracy, settings, watch, observer)
    return Run(folder)


def _read_test_set(
    source: Path, read: Callable[..., Manifest], classes: list[str], observer: Observer
) -> Manifest:
    """A manifest is read with the audited one's flags where they fit it, and else with none."""
    try:
        manifest = read(source)
    except InputError:
        manifest = read_source(source, observer=observer)
    manifest.rows["digest"] = fingerprint(manifest, observer)
    labels = manifest.rows["label"][manifest.rows["status"] == "ok"]
    if not labels.isin(classes).any():
        raise InputError(
            f"--test {source} has no readable image of the audited classes ({some(classes)}). "
            f"Its labels are {some(labels.unique())}. Give a set with the same class names."
        )
    if unknown := sorted(set(labels) - set(classes)):
        observer.notice(f"--test: classes {some(unknown)} are not audited, and are left out.")
    return manifest
