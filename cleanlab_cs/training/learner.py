"""One network with its generative term and its optimisers."""

from collections.abc import Iterator
from concurrent.futures import Executor, Future
from dataclasses import dataclass
from itertools import repeat
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from cleanlab_cs.models import devices, ranks
from cleanlab_cs.models.classifier import Classifier
from cleanlab_cs.training.inputs import Inputs, Sample
from cleanlab_cs.training.recipe import Recipe

Losses = dict[str, Tensor]  # weighted terms, by name; a step minimises their sum


@dataclass(frozen=True, kw_only=True)
class EpochContext:
    """What a selection method tells a generative term for one epoch."""

    inputs: Inputs
    recipe: Recipe
    pool: Tensor  # every training row, on the CPU
    labels: Tensor  # for every image, on the device
    confident: Tensor  # for every image: whether the other network believes its label
    epoch: int | None  # from 0, or None if the method has no refinement loss


class TermBatch(NamedTuple):
    """All that one step of a generative term reads, on the device."""

    sample: Sample
    labels: Tensor
    confident: Tensor
    ramp: Tensor | None  # the share of its weight that a scheduled loss has in this epoch


class Term(nn.Module):
    """A generative term. `forward` maps (classifier, batch, recipe) to `Losses`."""

    styled = False  # whether it learns from styled views

    def ramp(self, context: EpochContext) -> float | None:
        return None

    def batches(self, context: EpochContext, steps: int) -> Iterator[TermBatch]:
        inputs, recipe, share = context.inputs, context.recipe, self.ramp(context)
        ramp = None if share is None else devices.send(torch.tensor(share), inputs.device)
        count, size = recipe.schedule.generative_batch, recipe.architecture.copy_size
        for sample in inputs.samples(context.pool, steps, count, size, self.styled):
            rows = sample.rows
            yield TermBatch(sample, context.labels[rows], context.confident[rows], ramp)


class Learner(nn.Module):
    """A network in training, with its optimisers.

    `model` must have a submodule named `trunk`, which may have its own learning rate. `term`
    holds the networks that only training needs, and gets a separate optimiser.
    """

    def __init__(
        self, model: nn.Module, term: nn.Module | None, recipe: Recipe, device: torch.device
    ) -> None:
        super().__init__()
        self.model, self.term, self.recipe = model, term, recipe
        # If set, the generative term's backward pass runs there, beside the rest of the step. It
        # draws no random number, and two gradients add up alike in either order.
        self.helper: Executor | None = None
        self._pending: Future[Any] | None = None
        trunk = list(model.get_submodule("trunk").parameters())
        devices.place(self, device, channels_last=True)
        settings = recipe.optimisation
        trunk_lr = settings.lr if settings.trunk_lr is None else settings.trunk_lr
        own = [p for name, p in model.named_parameters() if not name.startswith("trunk.")]
        groups: list[dict[str, Any]] = [{"params": own}, {"params": trunk, "lr": trunk_lr}]
        fused, decay = device.type in ("cpu", "cuda"), settings.weight_decay
        self.optimisers: list[torch.optim.Optimizer] = [
            torch.optim.SGD(groups, settings.lr, momentum=0.9, weight_decay=decay, fused=fused)
            if settings.optimiser == "sgd"
            else torch.optim.AdamW(groups, settings.lr, weight_decay=decay, fused=fused)
        ]
        if term is not None:
            adam = torch.optim.Adam(term.parameters(), settings.generative_lr, fused=fused)
            self.optimisers.append(adam)
        scheduled = self.optimisers if settings.generative_lr_drops else self.optimisers[:1]
        self._initial_lrs = [[group["lr"] for group in each.param_groups] for each in scheduled]
        half = devices.compute_dtype(device) == torch.float16
        self.scaler = torch.amp.GradScaler("cuda", enabled=half)
        if settings.compile and trunk:
            model.get_submodule("trunk").compile()
        ranks.align(self)

    @property
    def classifier(self) -> Classifier:
        assert isinstance(self.model, Classifier)
        return self.model

    def term_batches(self, context: EpochContext | None, steps: int) -> Iterator[TermBatch | None]:
        """The generative term's batch for each step, or None where there is no such term."""
        if context and isinstance(self.term, Term):
            return self.term.batches(context, steps)
        return repeat(None, steps)

    def generative_losses(self, batch: TermBatch | None) -> Losses:
        if self.term is None or batch is None:
            return {}
        terms = self.term(self.classifier, batch, self.recipe)
        if self.helper is None:
            return terms
        self.zero_grad()
        self._pending = self.helper.submit(torch.stack(list(terms.values())).sum().backward)
        return {name: value.detach() for name, value in terms.items()}

    def scale_lr(self, factor: float) -> None:
        for optimiser, lrs in zip(self.optimisers, self._initial_lrs, strict=False):
            for group, lr in zip(optimiser.param_groups, lrs, strict=True):
                group["lr"] = factor * lr

    def backward(self, loss: Tensor) -> None:
        pending, self._pending = self._pending, None
        if pending is None:
            self.zero_grad()
        self.scaler.scale(loss).backward()
        if pending is not None:
            pending.result()

    def update(self) -> None:
        """One optimiser step, by the gradients of the last `backward`."""
        # DistributedDataParallel would not do: it expects one forward pass for each backward pass.
        ranks.average(p.grad for p in self.parameters() if p.grad is not None)
        for optimiser in self.optimisers:
            groups = optimiser.param_groups
            learning = [p for group in groups for p in group["params"] if p.grad is not None]
            if isinstance(optimiser, torch.optim.SGD):
                # If its first step overflowed, fused SGD would go on from momentum never set.
                for p in learning:
                    if not optimiser.state[p]:
                        optimiser.state[p]["momentum_buffer"] = torch.zeros_like(p)
            # Warm-up gives the generative networks no gradient, which the scaler would refuse.
            if learning:
                self.scaler.step(optimiser)
        self.scaler.update()
