"""Training at the chosen depth, and keeping networks that have not memorised the labels."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from cleanlab_cs.dataset.classes import class_indices
from cleanlab_cs.dataset.manifest import held_out
from cleanlab_cs.errors import InputError
from cleanlab_cs.models import ranks
from cleanlab_cs.models.backbones import Backbone
from cleanlab_cs.pipeline import depths, held_out_labels
from cleanlab_cs.pipeline.depths import TrainData
from cleanlab_cs.pipeline.embed import EmbeddedDataset
from cleanlab_cs.pipeline.networks import FirstNetwork, NetworkOutputs, read_networks, read_outputs
from cleanlab_cs.pipeline.screen import ImageIssues
from cleanlab_cs.progress import Observer
from cleanlab_cs.settings import Settings
from cleanlab_cs.training.checkpoints import History
from cleanlab_cs.training.sampling import halves
from cleanlab_cs.training.trainer import Trainer
from cleanlab_cs.verdicts.features import selection

_FEWEST_TO_HALVE = 10


@dataclass(frozen=True, kw_only=True)
class TrainResult:
    """The networks that the run keeps. Arrays have a row for each readable image."""

    # Cross-fitted fine-tuning gives two. The second judges the rows that the first has `seen`.
    outputs: list[NetworkOutputs]
    first: FirstNetwork
    seen: np.ndarray  # whether the first network's backbone learnt from the image's label
    given: np.ndarray  # the labels to judge: see `_before_review`
    pool: np.ndarray  # the rows whose labels any stage learnt from
    history: dict[str, History]  # by stage
    finetuning: dict[str, Any] | None = None
    memorised: bool = False  # if so, `outputs` are of earlier networks


def pretrain(
    data: EmbeddedDataset, backbone: Backbone, settings: Settings, work: Path, observer: Observer
) -> tuple[Backbone, History]:
    """DINO, on every image outside the validation and test splits."""
    allowed = data.trainable | ~held_out(data.rows["split"])
    pool = np.flatnonzero(allowed)
    return depths.pretrain(_train_data(data, data.labels, pool, backbone, settings, work, observer))


def train(
    data: EmbeddedDataset,
    issues: ImageIssues,
    backbone: Backbone | None,
    settings: Settings,
    earlier: dict[str, History],
    work: Path,
    observer: Observer,
) -> TrainResult:
    labels, pool = issues.labels, issues.train_rows
    train_data = _train_data(data, labels, pool, backbone, settings, work, observer)
    from_scratch = settings.train == "scratch"
    trainer = depths.scratch(train_data) if from_scratch else depths.frozen(train_data)
    output, first = read_networks(trainer, train_data, "first")
    result = TrainResult(
        outputs=[output],
        first=first,
        seen=np.isin(issues.groups.of_row, issues.groups.of_row[pool]) & from_scratch,
        given=train_data.given,
        pool=pool,
        history=earlier | {"scratch" if from_scratch else "frozen": trainer.history},
    )
    if from_scratch and trainer.rewind():
        return _unless_memorised(result, read_outputs(trainer, train_data, "early")[0], train_data)
    if settings.train != "finetune":
        return result
    if reason := _reason_to_skip(result, issues, settings):
        return _not_finetuned(result, reason, observer)
    try:
        return _finetune(result, trainer, train_data, issues.groups.of_row, data.features)
    except (RuntimeError, InputError) as error:
        # Fall back only if fine-tuning was our choice. With several ranks, the others would hang.
        if not settings.auto_depth or ranks.count() > 1:
            raise
        return _not_finetuned(result, f"it failed: {str(error).splitlines()[0]}", observer)


def _reason_to_skip(frozen: TrainResult, issues: ImageIssues, settings: Settings) -> str | None:
    if len(frozen.pool) < _FEWEST_TO_HALVE:
        return "there are too few pictures"
    answers = frozen.first.readout.model_class[issues.groups.first]
    if settings.auto_depth and selection.well_separated(answers, issues.groups.neighbours):
        return "the frozen features already separate the classes (--train finetune insists)"
    return None


def _not_finetuned(frozen: TrainResult, reason: str, observer: Observer) -> TrainResult:
    observer.notice(f"The backbone stays frozen, with no fine-tuning, since {reason}.")
    nothing = {"kept": False, "held_out": 0, "lead_in_standard_errors": None, "skipped": reason}
    return replace(frozen, finetuning=nothing)


def _finetune(
    frozen: TrainResult,
    start: Trainer,
    data: TrainData,
    group: np.ndarray,
    plain: np.ndarray,
) -> TrainResult:
    """Fine-tune on each half of the rows, and judge the other half with the result.

    That half's labels also show whether the new features beat `plain`, the frozen backbone's.
    """
    crossed = start.recipe.architecture.cross_fit
    pools = halves(data.pool, data.labels, data.settings.seed) if crossed else (data.pool,)
    trainers = depths.finetune(data, start, pools)
    trainer = next(trainers)
    output, first = read_networks(trainer, data, "tuned")
    history = frozen.history | {"finetune": trainer.history}
    del trainer  # the other half's networks need the memory
    seen = np.isin(group, group[pools[0]])
    tuned = replace(frozen, outputs=[output], first=first, seen=seen, history=history)
    if not crossed:
        finetuning = {"kept": True, "held_out": 0, "lead_in_standard_errors": None}
        return _unless_memorised(replace(tuned, finetuning=finetuning), frozen.outputs[0], data)

    outputs = [output, read_outputs(next(trainers), data, "other half")[0]]
    agreed = frozen.first.readout.model_class == data.labels

    def lead_of(output: NetworkOutputs, own: np.ndarray, other: np.ndarray) -> float:
        assert output.features is not None
        return selection.advantage(output.features, plain, data.labels, own[agreed[own]], other)

    lead = ranks.on_rank_zero(lambda: sum(map(lead_of, outputs, pools, pools[::-1])) / 2**0.5)
    kept, held = lead > selection.CONVINCING, len(data.pool)
    data.observer.notice(
        f"Fine-tuning did better on {held:,} held-out labels, and is kept."
        if kept
        else f"Fine-tuning did not do clearly better on {held:,} held-out labels, so the "
        "verdicts and the model are those of the frozen stage."
    )
    return replace(
        replace(tuned, outputs=outputs) if kept else replace(frozen, history=history),
        finetuning={"kept": kept, "held_out": held, "lead_in_standard_errors": lead},
    )


def _unless_memorised(result: TrainResult, early: NetworkOutputs, data: TrainData) -> TrainResult:
    labels, scores = data.labels[data.pool], early.readout.scores[data.pool]
    margins = scores[early.readout.candidates[data.pool] == labels[:, None]] - scores.max(1)
    if not selection.memorised(margins, result.first.readout.model_class[data.pool] == labels):
        return result
    return replace(result, outputs=[early], memorised=True)


def _train_data(
    data: EmbeddedDataset,
    labels: np.ndarray,
    pool: np.ndarray,
    backbone: Backbone | None,
    settings: Settings,
    work: Path,
    observer: Observer,
) -> TrainData:
    return TrainData(
        settings=settings,
        pretrained=backbone,
        embeddings=data.embeddings,
        labels=labels,
        given=_before_review(data, labels),
        trusted=data.rows["reviewed"].to_numpy() & (labels >= 0),
        pool=pool,
        held=held_out_labels.held_mask(data),
        test=(data.test.embeddings, data.test.labels) if data.test else None,
        work=work,
        observer=observer,
    )


def _before_review(data: EmbeddedDataset, labels: np.ndarray) -> np.ndarray:
    """The labels before people corrected them, as those mistakes best show how labels go wrong."""
    before = class_indices(data.rows["original_label"], data.classes)
    return np.where(data.rows["reviewed"] & (before >= 0) & (labels >= 0), before, labels)
