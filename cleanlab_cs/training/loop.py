"""The one epoch loop and the one batch loop, which every method drives."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from cleanlab_cs.models import devices
from cleanlab_cs.progress import LOG, Observer
from cleanlab_cs.training import checkpoints
from cleanlab_cs.training.inputs import Inputs
from cleanlab_cs.training.learner import Learner, Losses
from cleanlab_cs.training.recipe import Recipe

Batch = TypeVar("Batch")


@dataclass(kw_only=True)
class Training:
    """One stage of a run. Tensors here are on the host."""

    inputs: Inputs
    labels: Tensor  # a class for every image, or -1
    trusted: Tensor  # for every image: a person has confirmed the label
    pool: Tensor  # the rows to learn from
    classes: int
    learners: list[Learner]
    recipe: Recipe
    seed: int
    checkpoint: Path
    title: str = "Training"
    observer: Observer = LOG
    history: checkpoints.History = field(default_factory=list)
    _totals: dict[str, list[Tensor]] = field(default_factory=dict)

    def start(self) -> None:
        """Take up the checkpoint, if there is one."""
        self.history = checkpoints.restore(self.checkpoint, self.learners)

    def epochs(self) -> Iterator[int]:
        """The epochs still to do. Each has its own seed, so a resumed run repeats a whole one."""
        total = self.recipe.warmup_epochs + self.recipe.epochs
        with self.observer.task(self.title, total - len(self.history)) as advance:
            for epoch in range(len(self.history), total):
                torch.manual_seed(np.random.SeedSequence([self.seed, epoch]).generate_state(1)[0])
                self._totals = {}
                yield epoch
                means = {k: torch.stack(v).mean().item() for k, v in self._totals.items()}
                self.history.append(means)
                checkpoints.save(self.checkpoint, self.learners, self.history)
                advance(1)

    def fit(
        self, learner: Learner, batches: Iterable[Batch], losses: Callable[[Batch], Losses]
    ) -> None:
        """One step a batch. Nothing here waits for the device."""
        learner.train()
        for batch in batches:
            with devices.autocast(self.inputs.device):
                terms = losses(batch)
            learner.step(torch.stack(list(terms.values())).sum())
            for name, value in terms.items():
                self._totals.setdefault(name, []).append(value.detach())
        learner.eval()

    def read(self, learner: Learner, rows: Tensor) -> Iterator[tuple[Tensor, Tensor]]:
        """Content factors and logits of plain images, a batch at a time, on the device."""
        classifier = learner.eval().classifier
        for part in rows.split(self.inputs.scoring_batch):
            with torch.no_grad(), devices.autocast(self.inputs.device):
                content = classifier.content(classifier.features(self.inputs.plain(part)))
                logits = classifier.head(content)
            yield content.float(), logits.float()

    def label_losses(self, learner: Learner, rows: Tensor) -> np.ndarray:
        """The cross-entropy of each row's given label."""
        labels = self.labels[rows].to(self.inputs.device).split(self.inputs.scoring_batch)
        pairs = zip(self.read(learner, rows), labels, strict=True)
        losses = [F.cross_entropy(logits, given, reduction="none") for (_, logits), given in pairs]
        return torch.cat(losses).cpu().numpy()


def shuffled_batches(rows: Tensor, steps: int, size: int) -> list[Tensor]:
    """`steps` batches, going round `rows` as often as that takes. Empty ones if there are none."""
    if not len(rows):
        return [rows] * steps
    size = min(size, len(rows))
    rounds = [rows[torch.randperm(len(rows))] for _ in range(-(-steps * size // len(rows)))]
    return list(torch.cat(rounds)[: steps * size].split(size))
