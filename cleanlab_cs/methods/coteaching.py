"""Co-teaching (Han et al., 2018): in each batch, each network learns its peer's smallest losses."""

from functools import partial

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from cleanlab_cs.methods.codivide import fit_mixture
from cleanlab_cs.methods.cross_entropy import warm_up
from cleanlab_cs.models import ranks
from cleanlab_cs.models.devices import send
from cleanlab_cs.training.learner import Losses, TermBatch
from cleanlab_cs.training.sampling import shuffled_batches
from cleanlab_cs.training.trainer import Trainer


def coteaching(trainer: Trainer) -> None:
    schedule = trainer.recipe.schedule
    for epoch in trainer.epochs():
        if epoch < schedule.warmup_epochs:
            warm_up(trainer)
            continue
        losses = np.stack(
            [trainer.per_sample_loss(each, trainer.pool)[0] for each in trainer.learners]
        )
        noise = ranks.on_rank_zero(partial(noise_rate, losses))
        forget = forget_rate(noise, 1 + epoch - schedule.warmup_epochs, schedule.forget_epochs)
        teaching_epoch(trainer, losses, forget)


def teaching_epoch(trainer: Trainer, pool_losses: np.ndarray, forget: float) -> None:
    inputs, learners, pool = trainer.inputs, trainer.learners, trainer.pool
    contexts = []
    for peer_losses in pool_losses[::-1]:
        confident = trainer.trusted.clone()
        confident[pool] |= torch.from_numpy(smallest(peer_losses, forget))
        contexts.append(trainer.epoch_context(confident))

    steps = trainer.steps(pool)
    batches = shuffled_batches(pool, steps, trainer.recipe.schedule.batch_size)
    keep = send(torch.tensor(kept_count(forget, len(batches[0]))), inputs.device)

    def step_losses(
        batch: tuple[list[Tensor], Tensor, Tensor, tuple[TermBatch | None, ...]],
    ) -> list[Losses]:
        (views,), labels, trusted, generative = batch
        first, second = (
            F.cross_entropy(learner.classifier(views), labels, reduction="none")
            for learner in learners
        )
        taught = exchange(first, second, keep, trusted)
        return [
            {"cross_entropy": loss} | learner.generative_losses(own)
            for learner, loss, own in zip(learners, taught, generative, strict=True)
        ]

    terms = (each.term_batches(own, steps) for each, own in zip(learners, contexts, strict=True))
    drawn = zip(
        inputs.views(batches, "weak"),
        trainer.taken(trainer.labels, batches),
        trainer.taken(trainer.trusted, batches),
        zip(*terms, strict=True),
        strict=True,
    )
    trainer.fit(learners, drawn, step_losses)


def kept_count(forget: float, batch: int) -> int:
    """How many images of a batch are learnt from, once the share `forget` is left out."""
    return max(1, int((1 - forget) * batch))


def exchange(first: Tensor, second: Tensor, keep: Tensor, trusted: Tensor) -> list[Tensor]:
    """Each network's mean loss on the `keep` images where the other's is smallest."""
    kept = torch.arange(len(first), device=first.device) < keep  # a mask keeps shapes fixed
    return [
        (own[peer.detach().masked_fill(trusted, -1).argsort()] * kept).sum() / keep
        for own, peer in ((first, second), (second, first))
    ]


def forget_rate(noise: float, epoch: int, ramp_epochs: int) -> float:
    """The share of a batch to leave out. It rises to the noise rate over `ramp_epochs`."""
    return noise * min(epoch / ramp_epochs, 1)


def noise_rate(losses: np.ndarray) -> float:
    """Estimate the share of wrong labels from the losses. The paper asks the user for it."""
    return float(1 - np.mean([fit_mixture(each).clean_probability for each in losses]))


def smallest(losses: np.ndarray, forget: float) -> np.ndarray:
    """Whether each image is outside the `forget` share with the largest losses."""
    return losses <= np.quantile(losses, 1 - forget)


def small_loss_split(losses: np.ndarray, *_: object) -> np.ndarray:
    return smallest(losses.mean(0), noise_rate(losses))
