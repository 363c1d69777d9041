"""`audit`: check the flags and read the data. `steps/pipeline.py` does the rest."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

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
from cleanlab_cs.settings import METHODS, Settings
from cleanlab_cs.training.recipe_files import with_recipe

StrPath = str | Path


def audit(
    source: StrPath,
    *,
    method: str = METHODS[0],
    backbone: str | None = None,
    train: str = "auto",
    image_size: int | None = None,
    epochs: int | None = None,
    batch_size: int | None = None,
    device: str = "auto",
    seed: int = 0,
    weights: StrPath | None = None,
    thorough: bool = False,
    recipe: StrPath | None = None,
    pretrain: str | None = None,
    pretrain_epochs: int | None = None,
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
        pretrain=pretrain and pretrain.lower(),
        pretrain_epochs=pretrain_epochs,
    )
    settings = with_recipe(settings, recipe)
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

    from cleanlab_cs.api.steps.pipeline import run_audit  # so bad input need not wait for torch

    cache = cache_folder(cache_dir)
    return run_audit(manifest, test_set, settings, destination, cache, watch, observer)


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
