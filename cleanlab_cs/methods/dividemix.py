"""DivideMix (Li et al., 2020): two networks, each trained on the split that the other makes."""

from collections.abc import Iterator
from itertools import repeat
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from cleanlab_cs.methods import losses
from cleanlab_cs.methods.codivide import fit_mixture, with_class_floor
from cleanlab_cs.methods.cross_entropy import warm_up
from cleanlab_cs.models import ranks
from cleanlab_cs.models.devices import send
from cleanlab_cs.training.inputs import View
from cleanlab_cs.training.learner import Learner, Losses, TermBatch
from cleanlab_cs.training.sampling import shuffled_batches
from cleanlab_cs.training.trainer import Trainer


class Mixing(NamedTuple):
    """One MixUp draw: every row is blended with its partner by one share, at most a half."""

    share: Tensor
    partner: Tensor


class MixMatchBatch(NamedTuple):
    labelled: list[Tensor]  # two views
    unlabelled: list[Tensor]  # two, or none if every label is taken for clean
    given: Tensor
    clean: Tensor  # the probability that each given label is right
    unlabelled_weight: Tensor  # λ_u at this step
    mixing: Mixing
    generative: TermBatch | None


def dividemix(trainer: Trainer, strong_view: bool = False) -> None:
    """With `strong_view`, as in CS-Isolate, each image's second view is strongly augmented."""
    first, second = trainer.learners
    for epoch in trainer.epochs():
        if epoch < trainer.recipe.schedule.warmup_epochs:
            warm_up(trainer)
        else:
            first_split, second_split = co_divide(trainer, first), co_divide(trainer, second)
            mixmatch_epoch(trainer, first, second, second_split, epoch, strong_view)
            mixmatch_epoch(trainer, second, first, first_split, epoch, strong_view)


def co_divide(trainer: Trainer, learner: Learner) -> Tensor:
    """For every image, the probability that its label is clean, or 0 outside the pool."""
    pool = trainer.pool
    label_losses, _ = trainer.per_sample_loss(learner, pool)
    mixture = ranks.on_rank_zero(lambda: fit_mixture(label_losses))
    floored = with_class_floor(
        mixture, trainer.labels[pool].numpy(), trainer.recipe.label_selection.threshold
    )
    clean = torch.zeros(len(trainer.labels))
    clean[pool] = torch.from_numpy(floored).float().maximum(trainer.trusted[pool])
    return clean


def mixmatch_epoch(
    trainer: Trainer,
    learner: Learner,
    peer: Learner,
    clean: Tensor,
    epoch: int,
    strong_view: bool,
) -> None:
    """One pass over the labelled set X, with the rest as the unlabelled set U."""
    recipe, classes = trainer.recipe, trainer.classes
    temperature = recipe.label_selection.temperature
    # The papers' uniform prior would force rare classes to be predicted as often as common ones.
    counts = trainer.labels[trainer.pool].bincount(minlength=classes)
    prior = (counts / len(trainer.pool)).to(trainer.inputs.device)
    # A batch with fewer rows than classes cannot match the prior, so the term then counts less.
    prior_weight = min(1, recipe.schedule.batch_size / classes)

    def step_losses(batch: MixMatchBatch) -> list[Losses]:
        generative = learner.generative_losses(batch.generative)  # first: see `Learner.helper`
        with torch.no_grad():
            given, guess = (
                F.one_hot(batch.given, classes),
                mean_prediction([learner], batch.labelled),
            )
            targets = [co_refine(given, batch.clean, guess, temperature)] * 2
            if batch.unlabelled:
                guess = mean_prediction([learner, peer], batch.unlabelled)
                targets += [losses.sharpen(guess, temperature)] * 2
        views = torch.cat(batch.labelled + batch.unlabelled)
        mixed, mixed_targets = mixup(views, torch.cat(targets), batch.mixing)
        logits, cut = learner.classifier(mixed), 2 * len(given)
        terms = {
            "labelled": losses.labelled_loss(logits[:cut], mixed_targets[:cut]),
            "prior": prior_weight * losses.prior_loss(logits, prior),
        }
        if batch.unlabelled:
            distance = losses.unlabelled_loss(logits[cut:], mixed_targets[cut:])
            terms["unlabelled"] = batch.unlabelled_weight * distance
        return [terms | generative]

    peer.eval()
    batches = mixmatch_batches(trainer, learner, clean, epoch, "strong" if strong_view else "weak")
    trainer.fit([learner], batches, step_losses)


def mixmatch_batches(
    trainer: Trainer, learner: Learner, clean: Tensor, epoch: int, second_view: View
) -> Iterator[MixMatchBatch]:
    inputs, recipe, pool = trainer.inputs, trainer.recipe, trainer.pool
    schedule, settings = recipe.schedule, recipe.label_selection
    confident = clean > settings.threshold
    labelled, unlabelled = pool[confident[pool]], pool[~confident[pool]]
    noisy = len(unlabelled) > settings.unlabelled_above * len(pool)
    whole_weight = settings.unlabelled_weight * noisy * min(1, trainer.classes / 10)

    steps = trainer.steps(labelled)
    since_warm_up = epoch - schedule.warmup_epochs + np.arange(steps) / steps
    weights = whole_weight * unlabelled_ramp(since_warm_up, schedule.unlabelled_ramp)
    x, u = (shuffled_batches(rows, steps, schedule.batch_size) for rows in (labelled, unlabelled))
    mixed_rows = 2 * (len(x[0]) + len(u[0]))
    return map(
        MixMatchBatch,
        inputs.views(x, "weak", second_view),
        inputs.views(u, "weak", second_view) if len(unlabelled) else repeat([]),
        trainer.taken(trainer.labels, x),
        trainer.taken(clean, x),
        send(torch.from_numpy(weights).float(), inputs.device),
        mixings(steps, mixed_rows, recipe.optimisation.mixup_alpha, inputs.device),
        learner.term_batches(trainer.epoch_context(confident, epoch), steps),
    )


def unlabelled_ramp(since_warm_up: np.ndarray, epochs: int) -> np.ndarray:
    """The share of its full weight that the unlabelled loss has, so many epochs after warm-up."""
    return np.minimum(since_warm_up / epochs, 1) if epochs else np.ones_like(since_warm_up)


def mean_prediction(learners: list[Learner], views: list[Tensor]) -> Tensor:
    """The mean softmax output over networks and views."""
    together = torch.cat(views)
    outputs = torch.cat([learner.classifier(together).softmax(1) for learner in learners])
    return outputs.unflatten(0, (-1, len(views[0]))).mean(0)


def co_refine(given: Tensor, clean: Tensor, guess: Tensor, temperature: float) -> Tensor:
    """Blend each label with the network's guess, by the chance that it is clean, and sharpen."""
    return losses.sharpen(clean[:, None] * given + (1 - clean[:, None]) * guess, temperature)


def mixings(steps: int, rows: int, alpha: float, device: torch.device) -> Iterator[Mixing]:
    shares = torch.distributions.Beta(alpha, alpha).sample((steps,))
    for share in send(shares.minimum(1 - shares), device):
        yield Mixing(share, send(torch.randperm(rows), device))


def mixup(inputs: Tensor, targets: Tensor, mixing: Mixing) -> tuple[Tensor, Tensor]:
    share, partner = mixing
    mixed = inputs.lerp(inputs.index_select(0, partner), share)
    return mixed, targets.lerp(targets[partner], share)
