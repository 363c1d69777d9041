"""One network with its generative term and its optimisers."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from cleanlab_cs.models import devices
from cleanlab_cs.models.classifier import Classifier
from cleanlab_cs.training import ranks
from cleanlab_cs.training.inputs import Inputs
from cleanlab_cs.training.recipe import Recipe

Losses = dict[str, Tensor]  # weighted terms, by name; a step minimises their sum


@dataclass(frozen=True, kw_only=True)
class Lesson:
    """What a selection method tells a generative term for one epoch."""

    inputs: Inputs
    recipe: Recipe
    pool: Tensor  # every training row, on the host
    labels: Tensor  # for every image, on the device
    confident: Tensor  # likewise: whether the peer takes the label for clean
    progress: float | None  # the share of the run that is done, where L_ref applies


class Learner(nn.Module):
    """`term`, if any, is a module from (classifier, lesson) to `Losses`."""

    def __init__(
        self, classifier: Classifier, term: nn.Module | None, recipe: Recipe, device: torch.device
    ) -> None:
        super().__init__()
        self.classifier, self.term = classifier, term
        trunk = list(classifier.trunk.parameters())
        devices.place(self, device, channels_last=bool(trunk))
        trunk_rate = recipe.rate if recipe.trunk_rate is None else recipe.trunk_rate
        own = [*classifier.content.parameters(), *classifier.head.parameters()]
        groups: list[dict[str, Any]] = [{"params": own}, {"params": trunk, "lr": trunk_rate}]
        fused, decay = device.type in ("cpu", "cuda"), recipe.weight_decay
        self.optimisers: list[torch.optim.Optimizer] = [
            torch.optim.SGD(groups, recipe.rate, momentum=0.9, weight_decay=decay, fused=fused)
            if recipe.optimiser == "sgd"
            else torch.optim.AdamW(groups, recipe.rate, weight_decay=decay, fused=fused)
        ]
        if term is not None:
            adam = torch.optim.Adam(term.parameters(), recipe.generative_rate, fused=fused)
            self.optimisers.append(adam)
        scheduled = self.optimisers if recipe.generative_rate_drops else self.optimisers[:1]
        self._rates = [[group["lr"] for group in each.param_groups] for each in scheduled]
        half = devices.compute_dtype(device) == torch.float16
        self.scaler = torch.amp.GradScaler("cuda", enabled=half)
        if recipe.compile and trunk:
            classifier.trunk.compile()
        ranks.align(self)

    def generative_losses(self, lesson: Lesson) -> Losses:
        return self.term(self.classifier, lesson) if self.term is not None else {}

    def scale_rates(self, factor: float) -> None:
        for optimiser, rates in zip(self.optimisers, self._rates, strict=False):
            for group, rate in zip(optimiser.param_groups, rates, strict=True):
                group["lr"] = factor * rate

    def step(self, loss: Tensor) -> None:
        self.zero_grad()
        self.scaler.scale(loss).backward()
        # Directly, since DistributedDataParallel expects one forward pass for each backward.
        ranks.average(p.grad for p in self.parameters() if p.grad is not None)
        for optimiser in self.optimisers:
            # Warm-up gives the generative networks no gradient, which the scaler would refuse.
            if any(p.grad is not None for group in optimiser.param_groups for p in group["params"]):
                self.scaler.step(optimiser)
        self.scaler.update()
