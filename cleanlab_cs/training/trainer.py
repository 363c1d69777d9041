"""The epoch loop and the batch loop that every method shares."""

import math
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from cleanlab_cs.errors import InputError
from cleanlab_cs.models import devices, ranks
from cleanlab_cs.progress import LOG, Observer
from cleanlab_cs.training import checkpoints
from cleanlab_cs.training.cuda_graphs import Replayed
from cleanlab_cs.training.inputs import Inputs
from cleanlab_cs.training.learner import EpochContext, Learner, Losses
from cleanlab_cs.training.recipe import Recipe

Batch = TypeVar("Batch")


class EvalSet(NamedTuple):
    """The images of `--test`. No choice ever depends on them."""

    inputs: Inputs
    labels: Tensor  # -1 for a class that is not audited


@dataclass(kw_only=True)
class Trainer:
    """Trains the networks of one stage of a run. Its own tensors stay on the CPU."""

    inputs: Inputs
    labels: Tensor  # a class for every image, or -1
    trusted: Tensor  # for every image: a person has confirmed the label
    pool: Tensor  # the rows to learn from
    classes: int
    learners: list[Learner]
    new_learner: Callable[[], Learner]
    recipe: Recipe
    seed: int
    checkpoint: Path
    eval_set: EvalSet | None = None
    early_epoch: int | None = None  # the epoch after which a copy is kept for `rewind`
    stage: str = "frozen"  # the name of its table in a recipe file
    title: str = "Training"
    observer: Observer = LOG
    helper: Executor | None = None  # another core, where a step itself uses only one
    history: checkpoints.History = field(default_factory=list)
    memory: checkpoints.Memory = field(default_factory=dict)
    _totals: dict[str, list[Tensor]] = field(default_factory=dict)

    def start(self) -> None:
        """Resume from the checkpoint, if there is one."""
        self.history, self.memory = checkpoints.restore(self.checkpoint, self.learners)

    def epochs(self) -> Iterator[int]:
        """Yield each epoch that is still to do, with the learning rate set for it."""
        total = self.recipe.schedule.warmup_epochs + self.recipe.schedule.epochs
        with self.observer.task(self.title, total - len(self.history)) as advance:
            for epoch in range(len(self.history), total):
                with self.epoch():
                    self.step_lr(epoch / total)
                    yield epoch
                advance(1)

    @contextmanager
    def epoch(self) -> Iterator[None]:
        """Seed one epoch, and afterwards log its losses and save a checkpoint.

        Each epoch has its own seed, so a resumed run gives the same result as an unbroken one.
        """
        entropy = [self.seed, len(self.history), ranks.index()]
        torch.manual_seed(np.random.SeedSequence(entropy).generate_state(1)[0])
        self._totals = {}
        yield
        means = {name: torch.stack(values).mean().item() for name, values in self._totals.items()}
        if not all(map(math.isfinite, means.values())):
            lr, trunk_lr = self.recipe.optimisation.lr, self.recipe.optimisation.trunk_lr
            rates = f"lr = {lr}" + f" and trunk_lr = {trunk_lr}" * bool(trunk_lr)
            # A rate outside a stage's table reaches only the last stage.
            raise InputError(
                f"Training diverged in epoch {len(self.history) + 1}, at {rates}. Give a lower "
                f"rate under [{self.stage}] in a --recipe file."
            )
        self.history.append(means | self.evaluate())
        if len(self.history) == self.early_epoch:
            for number, learner in enumerate(self.learners):
                state = learner.model.state_dict()
                self.memory[f"early {number}"] = {k: v.cpu().clone() for k, v in state.items()}
        if ranks.index() == 0:
            checkpoints.save(self.checkpoint, self.learners, self.history, self.memory)

    def rewind(self) -> bool:
        """Put the networks back as they were after `early_epoch`, if training got so far."""
        if "early 0" not in self.memory:
            return False
        for number, learner in enumerate(self.learners):
            learner.model.load_state_dict(self.memory[f"early {number}"])
        return True

    def log(self, name: str, value: float) -> None:
        """Log a figure beside this epoch's losses."""
        self._totals.setdefault(name, []).append(torch.tensor(value, dtype=torch.float64))

    def step_lr(self, progress: float) -> None:
        for learner in self.learners:
            learner.scale_lr(
                0.1 ** sum(progress >= drop for drop in self.recipe.optimisation.lr_drops)
            )

    def epoch_context(self, confident: Tensor, epoch: int | None = None) -> EpochContext:
        self.log("confident_images", int(confident[self.pool].sum()))
        return EpochContext(
            inputs=self.inputs,
            recipe=self.recipe,
            pool=self.pool,
            labels=self.labels.to(self.inputs.device),
            confident=confident.to(self.inputs.device),
            epoch=epoch,
        )

    def steps(self, rows: Tensor, warming_up: bool = False) -> int:
        """The steps of an epoch over `rows`. In each step, every rank takes one batch."""
        return self.recipe.schedule.steps(-(-len(rows) // ranks.count()), warming_up)

    def taken(self, values: Tensor, batches: list[Tensor]) -> Iterator[Tensor]:
        """Each batch's rows of `values`, on the device."""
        return (devices.send(values[rows], self.inputs.device) for rows in batches)

    def fit(
        self,
        learners: list[Learner],
        batches: Iterable[Batch],
        losses: Callable[[Batch], list[Losses]],
    ) -> None:
        """Give each learner one optimiser step for each batch. No step waits for the GPU.

        `batches` does all the sampling and scheduling. That leaves `losses` with tensors of the
        same shapes in every step, so it can be compiled, or replayed as one CUDA graph.
        """
        if self.recipe.optimisation.compile:
            losses = torch.compile(losses, dynamic=False)
        for learner in learners:
            learner.train()
            learner.helper = None if self.recipe.optimisation.compile else self.helper
        names = list[str]()

        def with_gradients(batch: Batch) -> Tensor:
            with devices.autocast(self.inputs.device, self.inputs.dtype):
                each = losses(batch)
            names[:] = [name for terms in each for name in terms]
            values = [torch.stack(list(terms.values())) for terms in each]
            for learner, own in zip(learners, values, strict=True):
                learner.backward(own.sum())
            return torch.cat(values).detach()

        step = Replayed(with_gradients, self.inputs.device) if self._replays() else with_gradients
        for batch in batches:
            values = step(batch)
            for name, value in zip(names, values, strict=True):
                self._totals.setdefault(name, []).append(value)
            for learner in learners:
                learner.update()
        for learner in learners:
            learner.helper = None
            ranks.align(learner.eval())

    def _replays(self) -> bool:
        """Only what has been run on a card: one GPU, in bf16."""
        asked, inputs = self.recipe.optimisation, self.inputs
        is_tried = inputs.device.type == "cuda" and inputs.dtype == torch.bfloat16
        return asked.cuda_graphs and not asked.compile and is_tried and ranks.count() == 1

    def predict(self, learner: Learner, rows: Tensor) -> Iterator[tuple[Tensor, Tensor]]:
        """Content factors and logits of plain images, a batch at a time, on the device."""
        classifier = learner.eval().classifier
        for content in scan(
            self.inputs, rows, lambda x: classifier.content(classifier.features(x))
        ):
            with torch.no_grad():
                logits = classifier.head(content)
            yield content, logits

    def per_sample_loss(self, learner: Learner, rows: Tensor) -> tuple[np.ndarray, np.ndarray]:
        """The cross-entropy of each row's given label, and whether it is the learner's answer."""
        labels, done, losses, agrees = self.labels[rows].to(self.inputs.device), 0, [], []
        for _, logits in self.predict(learner, rows):
            given, done = labels[done : done + len(logits)], done + len(logits)
            losses.append(F.cross_entropy(logits, given, reduction="none"))
            agrees.append(logits.argmax(1) == given)
        return torch.cat(losses).cpu().numpy(), torch.cat(agrees).cpu().numpy()

    def evaluate(self) -> dict[str, float]:
        """Test accuracy of the first network, and of all networks' logits summed."""
        if self.eval_set is None:
            return {}
        labels = self.eval_set.labels[self.eval_set.labels >= 0, None]
        alone, together = (self.test_answers() == labels).double().mean(0).tolist()
        return {"test_accuracy": alone, "test_accuracy_of_both_networks": together}

    def test_answers(self) -> Tensor:
        """N × 2: the class that the first network predicts, and that of all networks together.

        Test images of a class that is not audited are left out.
        """
        assert self.eval_set is not None

        def answers(images: Tensor) -> Tensor:
            logits = torch.stack([learner.eval().classifier(images) for learner in self.learners])
            return torch.stack([logits[0].argmax(1), logits.sum(0).argmax(1)], dim=1)

        rows = (self.eval_set.labels >= 0).nonzero()[:, 0]
        return torch.cat(list(scan(self.eval_set.inputs, rows, answers))).long().cpu()


def scan(inputs: Inputs, rows: Tensor, network: Callable[[Tensor], Tensor]) -> Iterator[Tensor]:
    """`network`'s float32 output for plain images, a batch at a time, shared among the ranks."""
    parts = rows.split(inputs.scoring_batch * ranks.count())
    shares = inputs.views([ranks.share(part) for part in parts], "plain")
    for part, (plain,) in zip(parts, shares, strict=True):
        with torch.no_grad(), devices.autocast(inputs.device, inputs.dtype):
            output = network(plain).float()
        yield ranks.gather(output, len(part))
