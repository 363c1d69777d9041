"""Training at the chosen depth, down to the plain values that judging and writing need."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from torch import Tensor

from cleanlab_cs.dataset.classes import class_indices, trainable
from cleanlab_cs.dataset.manifest import held_out
from cleanlab_cs.methods.cs_isolate import CSIsolate
from cleanlab_cs.methods.parts import selection_of
from cleanlab_cs.methods.readout import Readout, read_out, trunk_features
from cleanlab_cs.models import ranks
from cleanlab_cs.models.backbones import Backbone
from cleanlab_cs.models.storage import classifier_weights
from cleanlab_cs.pipeline import stages
from cleanlab_cs.pipeline.embed import EmbeddedDataset, EmbeddedTestSet
from cleanlab_cs.pipeline.screen import Screened
from cleanlab_cs.pipeline.stages import TrainData
from cleanlab_cs.progress import Observer
from cleanlab_cs.settings import Settings
from cleanlab_cs.training.checkpoints import History
from cleanlab_cs.training.recipe import Recipe
from cleanlab_cs.training.sampling import hold_out
from cleanlab_cs.training.trainer import Trainer
from cleanlab_cs.verdicts import duplicates
from cleanlab_cs.verdicts.comparison import CONVINCING, advantage
from cleanlab_cs.verdicts.features import normalised
from cleanlab_cs.verdicts.label_issues import candidate_count
from cleanlab_cs.verdicts.off_topic import spared


@dataclass(frozen=True, kw_only=True)
class TrainResult:
    """Of the stage whose networks the run keeps. Arrays have a row for each readable image."""

    readout: Readout
    given: np.ndarray  # the labels to judge: see `_before_review`
    confirmed: np.ndarray  # the class that a person chose, or -1
    features: np.ndarray | None  # the trained backbones', if the verdict is to use them
    classifier_weights: dict[str, Tensor]  # the first network's, with its backbone
    style_weights: dict[str, Tensor] | None  # CS-Isolate's generative networks
    recipe: Recipe
    pool: np.ndarray  # the rows whose labels any stage learnt from
    history: dict[str, History]  # by stage
    finetuning: dict[str, Any] | None
    test: dict[str, Any] | None


def pretrain(
    data: EmbeddedDataset, backbone: Backbone, settings: Settings, work: Path, observer: Observer
) -> tuple[Backbone, History]:
    """DINO, on every image outside the validation and test splits."""
    allowed = trainable(data.manifest)[data.rows.index] | ~held_out(data.rows["split"])
    pool = np.flatnonzero(allowed)
    return stages.pretrain(_train_data(data, data.labels, pool, backbone, settings, work, observer))


def train(
    data: EmbeddedDataset,
    screened: Screened,
    backbone: Backbone,
    settings: Settings,
    earlier: dict[str, History],
    work: Path,
    observer: Observer,
) -> TrainResult:
    labels, pool = screened.labels, _pool(data, screened)
    train_data = _train_data(data, labels, pool, backbone, settings, work, observer)
    features = finetuning = None
    if settings.train == "scratch":
        trainer = stages.scratch(train_data)
        history, features = {"scratch": trainer.history}, _learnt_features(trainer, train_data)
    else:
        trainer = stages.frozen(train_data)
        history = {"frozen": trainer.history}
    if settings.train == "finetune":
        tuned, tuned_features, finetuning = _finetune(train_data, trainer, data.features)
        history["finetune"] = tuned.history
        if finetuning["kept"]:
            trainer, features = tuned, tuned_features

    given, first = _before_review(data, labels), trainer.learners[0]
    selection = selection_of(settings.algorithm)
    trained_on = data.rows["digest"].iloc[train_data.pool]
    return TrainResult(
        readout=read_out(trainer, selection, given, candidate_count(len(given))),
        given=given,
        confirmed=np.where(train_data.trusted, labels, -1),
        features=features,
        classifier_weights=classifier_weights(first.classifier, backbone),
        style_weights=first.term.state_dict() if isinstance(first.term, CSIsolate) else None,
        recipe=trainer.recipe,
        pool=train_data.pool,
        history=earlier | history,
        finetuning=finetuning,
        test=_test(trainer, data.test, trained_on) if data.test else None,
    )


def _pool(data: EmbeddedDataset, screened: Screened) -> np.ndarray:
    """The rows to learn from: one file of each picture, and no junk."""
    allowed = np.flatnonzero(trainable(data.manifest)[data.rows.index] & (screened.labels >= 0))
    allowed = allowed[~spared(screened.junk[allowed], screened.labels[allowed])]
    return duplicates.one_of_each(screened.original, screened.labels, allowed)


def _train_data(
    data: EmbeddedDataset,
    labels: np.ndarray,
    pool: np.ndarray,
    backbone: Backbone,
    settings: Settings,
    work: Path,
    observer: Observer,
) -> TrainData:
    return TrainData(
        settings=settings,
        backbone=backbone,
        embeddings=data.embeddings,
        labels=labels,
        trusted=data.rows["reviewed"].to_numpy() & (labels >= 0),
        pool=pool,
        test=(data.test.embeddings, data.test.labels) if data.test else None,
        work=work,
        observer=observer,
    )


def _finetune(
    data: TrainData, start: Trainer, frozen_features: np.ndarray
) -> tuple[Trainer, np.ndarray, dict[str, Any]]:
    """A tenth of the labels never reach the backbone. They decide whether it has improved."""
    rest, held = hold_out(start.pool, start.labels, start.seed)
    tuned = stages.finetune(replace(data, pool=rest.numpy()), start)
    features = _learnt_features(tuned, data)
    agreed = rest.numpy()[start.per_sample_loss(start.learners[0], rest)[1]]
    lead = ranks.on_rank_zero(
        lambda: advantage(features, frozen_features, data.labels, agreed, held.numpy())
    )
    kept = lead > CONVINCING
    data.observer.notice(
        f"Fine-tuning did better on {len(held):,} held-out labels, and is kept."
        if kept
        else f"Fine-tuning did not do clearly better on {len(held):,} held-out labels, so the "
        "verdicts and the model are those of the frozen stage."
    )
    return tuned, features, {"kept": kept, "held_out": len(held), "lead_in_standard_errors": lead}


def _learnt_features(trainer: Trainer, data: TrainData) -> np.ndarray:
    with data.observer.task("Embedding after training", 1) as advance:
        features = trunk_features(trainer, data.backbone.width, data.work / "learnt")
        advance(1)
    return normalised(features)


def _before_review(data: EmbeddedDataset, labels: np.ndarray) -> np.ndarray:
    """Mistakes that people have put right best show how labels go wrong."""
    before = class_indices(data.rows["original_label"], data.classes)
    return np.where(data.rows["reviewed"] & (before >= 0) & (labels >= 0), before, labels)


def _test(trainer: Trainer, test: EmbeddedTestSet, trained_on: pd.Series) -> dict[str, Any]:
    """Accuracy on the trusted set. `trained_on` are digests."""
    known = test.labels >= 0
    seen = int(pd.Series(test.digests[known]).isin(trained_on).sum())
    if seen:
        trainer.observer.notice(f"--test: the classifier learnt from {seen:,} of its images.")
    return {
        "images": int(known.sum()),
        "left_out": test.listed - int(known.sum()),
        "also_trained_on": seen,
        **{name.removeprefix("test_"): value for name, value in trainer.evaluate().items()},
    }
