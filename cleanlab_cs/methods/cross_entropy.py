"""Plain cross-entropy on the given labels: the `ce` baseline, and the others' warm-up."""

import torch.nn.functional as F
from torch import Tensor

from cleanlab_cs.methods.losses import negative_entropy
from cleanlab_cs.models.devices import send
from cleanlab_cs.training.learner import Learner, Lesson, Losses
from cleanlab_cs.training.loop import Training
from cleanlab_cs.training.sampling import shuffled_batches


def cross_entropy(training: Training) -> None:
    pool, recipe = training.pool, training.recipe
    for epoch in training.epochs():
        warming_up = epoch < recipe.warmup_epochs
        for learner in training.learners:
            lesson = None if warming_up else training.lesson(training.labels >= 0)
            plain_epoch(training, learner, pool, training.steps(pool, warming_up), lesson=lesson)


def warm_up(training: Training) -> None:
    """One epoch for each network, with the confidence penalty and no generative term."""
    pool, penalty = training.pool, training.recipe.confidence_penalty
    for learner in training.learners:
        plain_epoch(training, learner, pool, training.steps(pool, warming_up=True), penalty)


def plain_epoch(
    training: Training,
    learner: Learner,
    rows: Tensor,
    steps: int,
    penalty: float = 0,
    lesson: Lesson | None = None,
) -> None:
    def losses(batch: Tensor) -> list[Losses]:
        logits = learner.classifier(training.inputs.weak(batch))
        labels = send(training.labels[batch], logits.device)
        terms = {"cross_entropy": F.cross_entropy(logits, labels)}
        if penalty:
            terms["confidence"] = penalty * negative_entropy(logits)
        return [terms | (learner.generative_losses(lesson) if lesson else {})]

    training.fit([learner], shuffled_batches(rows, steps, training.recipe.batch_size), losses)
