"""One network with its generative term and its optimisers."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from cleanlab_cs.models import devices
from cleanlab_cs.models.classifier import Classifier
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
    progress: float  # the share of the run that is done


class Learner(nn.Module):
    """`term`, if any, is a module from (classifier, lesson) to `Losses`."""

    def __init__(
        self, classifier: Classifier, term: nn.Module | None, recipe: Recipe, device: torch.device
    ) -> None:
        super().__init__()
        self.classifier, self.term = classifier, term
        devices.place(self, device)
        own = [*classifier.content.parameters(), *classifier.head.parameters()]
        groups = [
            {"params": own, "lr": recipe.rate},
            {"params": list(classifier.trunk.parameters()), "lr": recipe.trunk_rate},
        ]
        fused = device.type in ("cpu", "cuda")
        self.optimisers: list[torch.optim.Optimizer] = [
            torch.optim.AdamW(groups, weight_decay=recipe.weight_decay, fused=fused)
        ]
        if term is not None:
            adam = torch.optim.Adam(term.parameters(), recipe.generative_rate, fused=fused)
            self.optimisers.append(adam)
        half = devices.compute_dtype(device) == torch.float16
        self.scaler = torch.amp.GradScaler("cuda", enabled=half)

    def generative_losses(self, lesson: Lesson) -> Losses:
        return self.term(self.classifier, lesson) if self.term is not None else {}

    def step(self, loss: Tensor) -> None:
        self.zero_grad()
        self.scaler.scale(loss).backward()
        for optimiser in self.optimisers:
            # Warm-up gives the generative networks no gradient, which the scaler would refuse.
            if optimiser.param_groups[0]["params"][0].grad is not None:
                self.scaler.step(optimiser)
        self.scaler.update()
