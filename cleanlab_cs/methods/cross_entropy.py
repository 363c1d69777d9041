"""Plain cross-entropy on the given labels: the `ce` baseline, and the others' warm-up."""

import torch.nn.functional as F
from torch import Tensor

from cleanlab_cs.methods.losses import negative_entropy
from cleanlab_cs.training.learner import EpochContext, Learner, Losses, TermBatch
from cleanlab_cs.training.sampling import shuffled_batches
from cleanlab_cs.training.trainer import Trainer


def cross_entropy(trainer: Trainer) -> None:
    pool, recipe = trainer.pool, trainer.recipe
    for epoch in trainer.epochs():
        warming_up = epoch < recipe.schedule.warmup_epochs
        for learner in trainer.learners:
            context = None if warming_up else trainer.epoch_context(trainer.labels >= 0)
            plain_epoch(trainer, learner, pool, trainer.steps(pool, warming_up), context=context)


def warm_up(trainer: Trainer) -> None:
    """One epoch for each network, with the confidence penalty and no generative term."""
    pool, penalty = trainer.pool, trainer.recipe.label_selection.confidence_penalty
    for learner in trainer.learners:
        plain_epoch(trainer, learner, pool, trainer.steps(pool, warming_up=True), penalty)


def plain_epoch(
    trainer: Trainer,
    learner: Learner,
    rows: Tensor,
    steps: int,
    penalty: float = 0,
    context: EpochContext | None = None,
) -> None:
    def losses(batch: tuple[list[Tensor], Tensor, TermBatch | None]) -> list[Losses]:
        (views,), labels, generative = batch
        logits = learner.classifier(views)
        terms = {"cross_entropy": F.cross_entropy(logits, labels)}
        if penalty:
            terms["confidence"] = penalty * negative_entropy(logits)
        return [terms | learner.generative_losses(generative)]

    inputs, batches = (
        trainer.inputs,
        shuffled_batches(rows, steps, trainer.recipe.schedule.batch_size),
    )
    drawn = zip(
        inputs.views(batches, "weak"),
        trainer.taken(trainer.labels, batches),
        learner.term_batches(context, steps),
        strict=True,
    )
    trainer.fit([learner], drawn, losses)
