"""Training at the chosen depth, and the features that the verdict then works on."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from cleanlab_cs.api.steps import preparing
from cleanlab_cs.api.steps.preparing import Data
from cleanlab_cs.dataset.classes import trainable
from cleanlab_cs.dataset.manifest import Manifest, held_out
from cleanlab_cs.methods import stages
from cleanlab_cs.methods.readout import trunk_features
from cleanlab_cs.progress import Observer
from cleanlab_cs.settings import Settings
from cleanlab_cs.training import ranks
from cleanlab_cs.training.checkpoints import History
from cleanlab_cs.training.loop import Training
from cleanlab_cs.training.sampling import hold_out
from cleanlab_cs.verdicts import duplicates
from cleanlab_cs.verdicts.comparison import CONVINCING, advantage
from cleanlab_cs.verdicts.neighbours import unit_features


@dataclass(frozen=True, kw_only=True)
class Learnt:
    data: Data
    training: Training  # the stage whose networks the run keeps
    pool: np.ndarray  # the rows whose labels any stage learnt from
    histories: dict[str, History]  # by stage
    unit: np.ndarray | None = None  # the trained backbones' features, if the verdict is to use them
    finetuning: dict[str, Any] | None = None


def learn(
    data: Data, test_set: Manifest | None, settings: Settings, work: Path, observer: Observer
) -> Learnt:
    course, histories = _course(data, settings, work, observer), {}
    if settings.pretrain:
        rows = np.union1d(course.pool, np.flatnonzero(~held_out(data.rows["split"])))
        backbone, pretraining = stages.pretrain(replace(course, pool=rows))
        histories["dino"] = pretraining.history
        # These weights exist only in this run, so their embeddings stay out of the shared cache.
        data = preparing.embed(
            data.manifest, settings, backbone, work / "cache", work / "dino", observer
        )
        course = _course(data, settings, work, observer)
    if test_set:
        course = replace(course, test=preparing.embed_test_set(test_set, data, work))
    if settings.train == "scratch":
        training = stages.scratch(course)
        histories["scratch"], unit = training.history, _features(training, course)
    else:
        training = stages.frozen(course)
        histories["frozen"], unit = training.history, None
    learnt = Learnt(data=data, training=training, pool=course.pool, histories=histories, unit=unit)
    return _finetune_if_better(learnt, course) if settings.train == "finetune" else learnt


def _finetune_if_better(frozen: Learnt, course: stages.Course) -> Learnt:
    """A tenth of the labels never reach the backbone. They decide whether it has improved."""
    start, data = frozen.training, frozen.data
    rest, held = hold_out(start.pool, start.labels, start.seed)
    tuned = stages.finetune(replace(course, pool=rest.numpy()), start)
    unit = _features(tuned, course)
    teachers = rest.numpy()[start.marks(start.learners[0], rest)[1]]
    lead = ranks.by_first(lambda: advantage(unit, data.unit, course.labels, teachers, held.numpy()))
    kept = lead > CONVINCING
    course.observer.notice(
        f"Fine-tuning did better on {len(held):,} held-out labels, and is kept."
        if kept
        else f"Fine-tuning did not do clearly better on {len(held):,} held-out labels, so the "
        "verdicts and the model are those of the frozen stage."
    )
    return replace(
        frozen,
        training=tuned if kept else start,
        unit=unit if kept else None,
        histories=frozen.histories | {"finetune": tuned.history},
        finetuning={"kept": kept, "held_out": len(held), "lead_in_standard_errors": lead},
    )


def _course(data: Data, settings: Settings, work: Path, observer: Observer) -> stages.Course:
    labels = data.numbered(data.rows["label"])
    allowed = np.flatnonzero(trainable(data.manifest)[data.rows.index])
    return stages.Course(
        settings=settings,
        backbone=data.embedder.backbone,
        embedded=data.embedded,
        labels=labels,
        trusted=data.rows["reviewed"].to_numpy() & (labels >= 0),
        pool=duplicates.one_of_each(data.original, labels, allowed),
        test=None,
        work=work,
        observer=observer,
    )


def _features(training: Training, course: stages.Course) -> np.ndarray:
    with course.observer.task("Reading the learnt features", 1) as advance:
        features = trunk_features(training, course.backbone.width, course.work / "learnt")
        advance(1)
    return unit_features(features)
