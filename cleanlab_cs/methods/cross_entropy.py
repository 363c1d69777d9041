"""Plain cross-entropy on the given labels: the `ce` baseline, and DivideMix's warm-up."""

import torch.nn.functional as F
from torch import Tensor

from cleanlab_cs.methods.losses import negative_entropy
from cleanlab_cs.models.devices import send
from cleanlab_cs.training.learner import Learner, Losses
from cleanlab_cs.training.loop import Training, shuffled_batches


def cross_entropy(training: Training) -> None:
    for epoch in training.epochs():
        for learner in training.learners:
            plain_epoch(training, learner, epoch, penalty=0)


def plain_epoch(training: Training, learner: Learner, epoch: int, penalty: float) -> None:
    inputs, recipe = training.inputs, training.recipe

    def losses(rows: Tensor) -> Losses:
        logits = learner.classifier(inputs.weak(rows))
        terms = {
            "cross_entropy": F.cross_entropy(logits, send(training.labels[rows], logits.device))
        }
        return terms | ({"confidence": penalty * negative_entropy(logits)} if penalty else {})

    steps = recipe.steps(len(training.pool), epoch < recipe.warmup_epochs)
    training.fit(learner, shuffled_batches(training.pool, steps, recipe.batch_size), losses)
