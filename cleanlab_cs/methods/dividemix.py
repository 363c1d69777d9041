"""DivideMix (Li et al., 2020): two networks, each trained on the split that the other makes."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from cleanlab_cs.methods import losses
from cleanlab_cs.methods.codivide import fit_mixture, with_class_floor
from cleanlab_cs.methods.cross_entropy import warm_up
from cleanlab_cs.models import ranks
from cleanlab_cs.models.devices import send
from cleanlab_cs.training.learner import Learner, Losses
from cleanlab_cs.training.sampling import shuffled_batches
from cleanlab_cs.training.trainer import Trainer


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
    """w for every image: the probability that its label is clean, or 0 outside the pool."""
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
    inputs, recipe = trainer.inputs, trainer.recipe
    schedule, settings = recipe.schedule, recipe.label_selection
    pool, classes = trainer.pool, trainer.classes
    device, second_view = inputs.device, inputs.strong if strong_view else inputs.weak
    confident = clean > settings.threshold
    labelled, unlabelled = pool[confident[pool]], pool[~confident[pool]]
    context = trainer.epoch_context(confident, epoch)
    # The papers' uniform prior would force rare classes to be predicted as often as common ones.
    prior = (trainer.labels[pool].bincount(minlength=classes) / len(pool)).to(device)
    # A batch cannot show the share of more classes than it has rows.
    prior_weight = min(1, schedule.batch_size / classes)
    noisy = len(unlabelled) > settings.unlabelled_above * len(pool)
    unlabelled_weight = settings.unlabelled_weight * noisy * min(1, classes / 10)

    def step_losses(batch: tuple[float, Tensor, Tensor]) -> list[Losses]:
        ramp, x, u = batch
        views = [inputs.weak(x), second_view(x)]
        with torch.no_grad():
            given = F.one_hot(send(trainer.labels[x], device), classes)
            guess = mean_prediction([learner], views)
            targets = [co_refine(given, send(clean[x], device), guess, settings.temperature)] * 2
            if len(u):
                views += [inputs.weak(u), second_view(u)]
                guess = mean_prediction([learner, peer], views[2:])
                targets += [losses.sharpen(guess, settings.temperature)] * 2
        mixed, mixed_targets = mixup(
            torch.cat(views), torch.cat(targets), recipe.optimisation.mixup_alpha
        )
        logits, cut = learner.classifier(mixed), 2 * len(x)
        terms = {
            "labelled": losses.labelled_loss(logits[:cut], mixed_targets[:cut]),
            "prior": prior_weight * losses.prior_loss(logits, prior),
        }
        if len(u):
            distance = losses.unlabelled_loss(logits[cut:], mixed_targets[cut:])
            terms["unlabelled"] = unlabelled_weight * ramp * distance
        return [terms | learner.generative_losses(context)]

    steps = trainer.steps(labelled)
    since_warm_up = epoch - schedule.warmup_epochs + np.arange(steps) / steps
    ramps = unlabelled_ramp(since_warm_up, schedule.unlabelled_ramp)
    x_batches = shuffled_batches(labelled, steps, schedule.batch_size)
    u_batches = shuffled_batches(unlabelled, steps, schedule.batch_size)
    peer.eval()
    trainer.fit([learner], zip(ramps.tolist(), x_batches, u_batches, strict=True), step_losses)


def unlabelled_ramp(since_warm_up: np.ndarray, epochs: int) -> np.ndarray:
    """λ_u's share at each of these times, which are in epochs."""
    return np.minimum(since_warm_up / epochs, 1) if epochs else np.ones_like(since_warm_up)


def mean_prediction(learners: list[Learner], views: list[Tensor]) -> Tensor:
    """The mean softmax output over networks and views."""
    together = torch.cat(views)
    outputs = torch.cat([learner.classifier(together).softmax(1) for learner in learners])
    return outputs.unflatten(0, (-1, len(views[0]))).mean(0)


def co_refine(given: Tensor, clean: Tensor, guess: Tensor, temperature: float) -> Tensor:
    """S(w · onehot(ỹ) + (1 − w) · p̄)."""
    return losses.sharpen(clean[:, None] * given + (1 - clean[:, None]) * guess, temperature)


def mixup(inputs: Tensor, targets: Tensor, alpha: float) -> tuple[Tensor, Tensor]:
    """Each row moves towards one other by at most half, the same share for the whole batch."""
    share = float(torch.distributions.Beta(alpha, alpha).sample())  # drawn on the host
    share = min(share, 1 - share)
    partner = send(torch.randperm(len(inputs)), inputs.device)
    mixed = inputs.lerp(inputs.index_select(0, partner), share)
    return mixed, targets.lerp(targets[partner], share)
