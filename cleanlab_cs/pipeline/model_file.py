"""What `export` and `--model` share. Torch is imported late, so that a refusal need not wait."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from cleanlab_cs import __version__
from cleanlab_cs.dataset.decoding import BACKGROUND, RESIZE_RULE
from cleanlab_cs.dataset.manifest import held_out
from cleanlab_cs.errors import InputError
from cleanlab_cs.models import training_record
from cleanlab_cs.models.training_record import TrainingRecord
from cleanlab_cs.progress import Observer
from cleanlab_cs.reports.columns import is_true
from cleanlab_cs.run import MODEL, Run

if TYPE_CHECKING:
    from cleanlab_cs.models.classifier import Classifier


def require_model_name(file: Path) -> None:
    if file.suffix.lower() != ".onnx":
        raise InputError(f"{file} does not end in .onnx. Give a name such as model.onnx.")
    if len(file.parts[0]) > 2 and file.parts[0].endswith(":"):
        raise InputError(f"{file} is remote. Write the model to this disk, and upload it.")
    if file.is_dir():
        raise InputError(f"{file} is a folder. Give the name of a file to write.")
    if in_the_way := [folder for folder in file.parents if folder.is_file()]:
        raise InputError(f"{file} cannot be written, as {in_the_way[0]} is a file. Check the path.")


def group_of_each_row(run: Run) -> np.ndarray:
    """A number for each row of the report, which copies of one picture share."""
    groups = run.report["duplicate_group"]
    return np.where(groups.isna(), -1 - np.arange(len(groups)), groups.fillna(0).to_numpy(int))


def rows_learnt_in_audit(run: Run) -> np.ndarray:
    """A mask over the report: the images that the run's own networks learnt from."""
    report = run.report
    allowed = ~held_out(report["split"]) | run.summary["trained_on"]["held_out_labels"]
    if not run.summary["settings"]["pretrain"]:  # DINO needs no label, and sees junk too
        allowed &= report["status"].isin(["ok", "unlabeled"]) & ~is_true(report["is_off_topic"])
    return (allowed & report["embedding_row"].notna()).to_numpy(bool)


def with_copies(run: Run, rows: np.ndarray) -> np.ndarray:
    """That mask over the report, widened to every file of the same pictures."""
    group = group_of_each_row(run)
    return np.isin(group, group[rows])


def stored_classifier(run: Run) -> "Classifier":
    from cleanlab_cs.models.classifier import Classifier
    from cleanlab_cs.models.storage import load_classifier
    from cleanlab_cs.models.tag_classifier import TagClassifier

    settings, kind = run.summary["settings"], TagClassifier if run.tag_names else Classifier
    return load_classifier(run.folder / MODEL, settings["backbone"], settings["image_size"], kind)


def write_onnx(
    run: Run,
    classifier: "Classifier",
    classes: list[str],
    learnt: np.ndarray,
    file: Path,
    observer: Observer,
    also_learnt: Iterable[str] = (),
) -> None:
    """`learnt` masks the report's images that it learnt from. `also_learnt` are others' digests."""
    from cleanlab_cs.models.export import export_onnx

    settings = run.summary["settings"]
    record = TrainingRecord.of([*run.files["digest"][with_copies(run, learnt)], *also_learnt])
    metadata = {
        "classes": json.dumps(classes),
        "image_size": str(settings["image_size"]),
        "resize": f"apply EXIF rotation; put transparency on {BACKGROUND}; {RESIZE_RULE}",
        "backbone": settings["backbone"],
        "backbone_licence": run.summary["embedding"]["licence"],
        "bands": ",".join(map(str, run.reading.bands)),
        "method": settings["method"],
        "nlclean": __version__,
        training_record.KEY: record.as_text(),
    }
    with observer.task("Exporting", 1) as advance:
        export_onnx(classifier, settings["image_size"], metadata, file)
        advance(1)
