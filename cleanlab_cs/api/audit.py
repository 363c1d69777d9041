"""`audit` turns its arguments into settings, and `pipeline/audit.py` does the work."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

from cleanlab_cs import workspace
from cleanlab_cs.arguments import checked
from cleanlab_cs.cache_folder import cache_folder
from cleanlab_cs.dataset.source import BandsFlag, Names, Source
from cleanlab_cs.methods.table import DEFAULT_METHOD
from cleanlab_cs.pipeline.audit import run_audit
from cleanlab_cs.pipeline.read import Sources, read
from cleanlab_cs.progress import LOG, Observer, Stopwatch
from cleanlab_cs.reports import gate
from cleanlab_cs.run import Run
from cleanlab_cs.settings import Settings
from cleanlab_cs.training.recipe_files import with_recipe


@checked
def audit(
    source: Source,
    *,
    method: str = DEFAULT_METHOD,
    backbone: str | None = None,
    train: str = "auto",
    image_size: int | None = None,
    epochs: int | None = None,
    batch_size: int | None = None,
    device: str = "auto",
    seed: int = 0,
    weights: str | Path | None = None,
    thorough: bool = False,
    recipe: str | Path | None = None,
    pretrain: str | None = None,
    pretrain_epochs: int | None = None,
    out: str | Path | None = None,
    cache_dir: str | Path | None = None,
    test: Source | None = None,
    root: str | Path | None = None,
    path_column: str | None = None,
    label_column: str | None = None,
    decisions: str | Path | Sequence[str | Path] | None = None,
    new_classes: bool = False,
    use_names: bool = False,
    names: str | Path | None = None,
    no_labels: bool = False,
    embeddings: str | Path | None = None,
    label_level: int | None = None,
    label_pattern: str | None = None,
    archive_encoding: str | None = None,
    bands: BandsFlag = None,
    annotators: Names = None,
    tags: bool = False,
    tag_separator: str | None = None,
    boxes: bool = False,
    predictions: str | Path | None = None,
    against: Source | None = None,
    fail_on: Names = None,
    fail_above: float | str | None = None,
    observer: Observer = LOG,
) -> Run:
    """Find wrong labels, off-topic images, duplicates and defects. No input file is changed.

    source     A folder with one folder for each class, a manifest, an archive, a URL, a list
               of manifests, a DataFrame or a `datasets.Dataset`.
    out        The folder for the run. By default it is a new one under ./nlclean-runs.
    method     The algorithm that trains the networks, and `backbone` the timm model under them.
    train      How much of the backbone learns: frozen, finetune, scratch, or auto to choose.
    test       A second source with trusted labels, on which the classifier is scored.
    decisions  A reviewed run or files of answers, which are taken as true.
    against    A trusted dataset. `source` is then a new batch, and only its images are judged.
    annotators The column that says who answered, or the columns that each hold one's answers.
    tags       An image may have several labels, and each is judged. See the result's `tags`.
    boxes      `source` is COCO, YOLO or VOC, and each box is judged. See the result's `boxes`.
    fail_on    The kinds of flag that fail the gate, if their share is above `fail_above`. Nothing
               is raised: the result's `gate` says whether it `passed`.

    The other arguments are the flags of `nlclean audit`. The result is the finished `Run`, whose
    `report` has one row for each image, most suspect first.
    """
    sources, settings = requested(locals())
    asked_gate = gate.gate_of(fail_on, fail_above, against is not None)
    watch, place = Stopwatch(), workspace.RunPlace(Path(out).expanduser() if out else None)
    datasets = read(sources, settings, place, observer)
    run = run_audit(datasets, settings, place, cache_folder(cache_dir), watch, observer)
    gate.record(run, asked_gate)
    return run


def requested(flags: Mapping[str, Any]) -> tuple[Sources, Settings]:
    """Sort the arguments of `audit` into what to read and how to train."""

    def among(kind: type) -> dict[str, Any]:
        return {each.name: flags[each.name] for each in fields(kind) if each.name in flags}

    chosen = among(Settings)
    chosen |= {
        name: chosen[name] and chosen[name].lower() for name in ("method", "train", "pretrain")
    }
    for name in ("weights", "embeddings", "predictions"):
        chosen[name] = Path(chosen[name]).expanduser() if chosen[name] else None
    settings = with_recipe(Settings(**chosen), flags["recipe"])
    return Sources(**among(Sources)), settings
