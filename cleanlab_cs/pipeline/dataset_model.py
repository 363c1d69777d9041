"""`--model`: a classifier trained on the training split of a written dataset, and its scores.

In both functions, `report_rows[i]` is the row of the run's report for the dataset's i-th row. It
is -1 for a row of a reference.
"""

from pathlib import Path

import numpy as np
import pandas as pd

from cleanlab_cs.dataset.classes import class_indices
from cleanlab_cs.dataset.decoding import UnreadableImage
from cleanlab_cs.dataset.manifest import Manifest, held_out
from cleanlab_cs.dataset.threads import in_threads
from cleanlab_cs.errors import InputError, count, some
from cleanlab_cs.evaluation.model_scores import ModelResult, split_scores
from cleanlab_cs.models.exported import ExportedModel
from cleanlab_cs.pipeline import model_file
from cleanlab_cs.progress import Observer, tracked
from cleanlab_cs.run import MODEL, Run


def check_model(
    run: Run, dataset: Manifest, report_rows: np.ndarray, file: Path, observer: Observer
) -> None:
    """Refuse, before anything is written, a model that cannot be made or fairly scored."""
    require_stored_model(run, file)
    learns, scored = _sides(dataset)
    if len(classes := dataset.rows["label"][learns].unique()) < 2:
        named = f" ({some(classes)})" if len(classes) else ""
        raise InputError(
            f"--model {file} needs at least two classes to learn, and the training split has "
            f"{len(classes)}{named}. Give a dataset with more, or leave out --model."
        )
    how = _how_trunk_learnt(run)
    if how and (seen := int(model_file.rows_learnt_in_audit(run)[report_rows[scored]].sum())):
        raise InputError(
            f"--model {file} would score too well: the run's backbone was {how} on "
            f"{count(seen, 'image')} now held out for validation or testing. Audit with --train "
            "frozen and no --pretrain. Or write the dataset without --model, audit that, and "
            "export it."
        )
    if file.is_file():
        observer.notice(f"Replacing {file}.")


def write_model(
    run: Run, dataset: Manifest, report_rows: np.ndarray, file: Path, observer: Observer
) -> ModelResult:
    """For a dataset that `check_model` has passed."""
    from cleanlab_cs.pipeline.refit import refit  # a dry run need not wait for torch

    learns, scored = _sides(dataset)
    is_old = report_rows < 0
    group = model_file.group_of_each_row(run)[report_rows]
    group[is_old] = len(run.report) + 1 + pd.factorize(dataset.rows["digest"][is_old])[0]
    repeats = dataset.rows.assign(group=group)[learns].duplicated(["group", "label"])
    training = dataset.select(repeats.index[~repeats])
    classes, is_own_trunk = sorted(training.rows["label"].unique()), bool(_how_trunk_learnt(run))
    labels = class_indices(training.rows["label"], classes)
    classifier = refit(run, training, labels, is_own_trunk, observer)

    learnt = model_file.rows_learnt_in_audit(run) & is_own_trunk
    learnt[report_rows[learns & ~is_old]] = True
    old = dataset.rows["digest"][learns & is_old]
    model_file.write_onnx(run, classifier, classes, learnt, file, observer, old)
    warn_of_leaks(run, learnt, report_rows[scored & ~is_old], observer)
    rows = answered(file, dataset.select(dataset.rows.index[scored]), observer)
    answers = [classes[chances.argmax()] for chances in rows["probabilities"]]
    return ModelResult(file, len(labels), split_scores(rows.assign(answer=answers)))


def require_stored_model(run: Run, file: Path) -> None:
    model_file.require_model_name(file)
    if not run.summary["reference"]:
        run.require_classifier()
        if not (run.folder / MODEL).is_file():
            raise InputError(
                f"{run.folder / MODEL} is missing. Copy the run again, or audit again."
            )


def warn_of_leaks(run: Run, learnt: np.ndarray, scored: np.ndarray, observer: Observer) -> None:
    """`learnt` is a mask over the report, and `scored` are rows of it."""
    if leaks := int(model_file.with_copies(run, learnt)[scored].sum()):
        observer.notice(
            f"The model learnt from copies of {count(leaks, 'validation or test image')}, so its "
            "accuracy there is too high."
        )


def sides(dataset: Manifest, labelled: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Masks of the rows to learn from, and of those to score on."""
    usable = (dataset.present() & labelled).to_numpy(bool)
    held = held_out(dataset.rows["split"]).to_numpy(bool)
    return usable & ~held, usable & held


def _sides(dataset: Manifest) -> tuple[np.ndarray, np.ndarray]:
    return sides(dataset, dataset.rows["label"] != "")


def _how_trunk_learnt(run: Run) -> str | None:
    """None where the run left its pretrained backbone as it was."""
    settings, finetuning = run.summary["settings"], run.summary["finetuning"] or {}
    if settings["train"] == "scratch":
        return "trained from scratch"
    if settings["train"] == "finetune" and finetuning.get("kept", True):
        return "fine-tuned"
    return "pretrained with DINO" if settings["pretrain"] else None


def answered(file: Path, held: Manifest, observer: Observer) -> pd.DataFrame:
    """Its rows, with the `probabilities` that the file itself gives, as it would in `predict`."""
    model, images = ExportedModel(file), held.images()

    def answer(image: int) -> np.ndarray | None:
        try:
            return model.probabilities(images.square(image, model.size))
        except UnreadableImage:
            return None

    answers = tracked(
        in_threads(answer, range(len(images))), len(images), "Scoring the model", observer
    )
    rows = held.rows.assign(probabilities=pd.Series(list(answers), held.rows.index, object))
    if len(lost := rows["path"][rows["probabilities"].isna()]):
        observer.notice(
            f"The model's accuracy leaves out {count(len(lost), 'image')} that could not be read "
            f"({some(lost, 3)})."
        )
    return rows.dropna(subset="probabilities")
