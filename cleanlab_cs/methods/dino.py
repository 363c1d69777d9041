"""DINO (Caron et al., 2021), InstanceGM-SS's first stage: a backbone learns with no labels.

A student sees crops of an image, and learns to say what a slow average of itself, the teacher,
says of the other crops.
"""

import copy
import math
from itertools import count

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from cleanlab_cs.models import augment, ranks
from cleanlab_cs.models.backbones import Backbone
from cleanlab_cs.models.devices import send
from cleanlab_cs.training.learner import Losses
from cleanlab_cs.training.sampling import shuffled_batches
from cleanlab_cs.training.trainer import Trainer

_GLOBAL_CROPS, _LOCAL_CROPS, _LOCAL_SIDE = 2, 6, 96 / 224
# The temperatures and momenta are those of Caron et al. (2021).
_STUDENT_TEMPERATURE, _TEACHER_TEMPERATURES, _WARMING_EPOCHS = 0.1, (0.04, 0.07), 50
_TEACHER_MOMENTUM, _CENTRE_MOMENTUM = 0.996, 0.9
_BOTTLENECK = 256


class Head(nn.Module):
    """Cosines between a projection of the features and learnt prototypes."""

    def __init__(self, width: int) -> None:
        super().__init__()
        hidden = min(2048, 4 * width)
        self.project = nn.Sequential(
            *(nn.Linear(width, hidden), nn.BatchNorm1d(hidden), nn.GELU()),
            *(nn.Linear(hidden, hidden), nn.BatchNorm1d(hidden), nn.GELU()),
            nn.Linear(hidden, _BOTTLENECK),
        )
        self.prototypes = nn.Parameter(torch.randn(2 * hidden, _BOTTLENECK) * 0.02)

    def forward(self, features: Tensor) -> Tensor:
        return F.linear(F.normalize(self.project(features)), F.normalize(self.prototypes)).float()


class Student(nn.Module):
    """The backbone that learns. A pretrained one keeps its batch statistics."""

    def __init__(self, trunk: Backbone, pretrained: bool) -> None:
        super().__init__()
        self.trunk, self.pretrained = trunk, pretrained

    def train(self, mode: bool = True) -> "Student":
        super().train(mode)
        self.trunk.train(mode and not self.pretrained)
        return self


class Dino(nn.Module):
    """The student's head, the teacher and the centre."""

    centre: Tensor

    def __init__(self, student: Student) -> None:
        super().__init__()
        self.head = Head(student.trunk.width)
        self.teacher = copy.deepcopy(student).requires_grad_(False)
        self.teacher_head = copy.deepcopy(self.head).requires_grad_(False)
        self.register_buffer("centre", torch.zeros(len(self.head.prototypes)))

    def forward(
        self, student: Student, large: Tensor, small: Tensor, temperature: Tensor
    ) -> Tensor:
        """`large` and `small` are the batch's crops, one crop of every image after another."""
        images = len(large) // _GLOBAL_CROPS
        with torch.no_grad():
            taught = self.teacher_head(self.teacher.trunk(large))
            targets = ((taught - self.centre) / temperature).softmax(1)
            ranks.average([mean := taught.mean(0)])
            self.centre.lerp_(mean, 1 - _CENTRE_MOMENTUM)
        said = self.head(torch.cat([student.trunk(large), student.trunk(small)]))
        return dino_loss(said.unflatten(0, (-1, images)), targets.unflatten(0, (-1, images)))

    @torch.no_grad()
    def follow(self, student: Student, momentum: float) -> None:
        ours = [*self.teacher.trunk.parameters(), *self.teacher_head.parameters()]
        theirs = [*student.trunk.parameters(), *self.head.parameters()]
        for weight, target in zip(ours, theirs, strict=True):
            weight.lerp_(target, 1 - momentum)


def dino_loss(said: Tensor, targets: Tensor) -> Tensor:
    """Mean cross-entropy over pairs of different crops. Both are crops × images × prototypes."""
    logs = (said / _STUDENT_TEMPERATURE).log_softmax(2)
    # For each of the teacher's crops, the sum over all of the student's, less the same crop.
    others = logs.sum(0) - logs[: len(targets)]
    return -(targets * others).sum(2).mean() / (len(said) - 1)


def crop_areas(size: int) -> tuple[tuple[float, float], tuple[float, float]]:
    """The least and most of an image that a global crop shows, and the same for a local one.

    From 128 px they are the paper's. Of a tiny image, those would show a few pixels.
    """

    def share(tiny: float, paper: float) -> float:
        return float(np.interp(size, (32, 128), (tiny, paper)))

    return (share(0.7, 0.14), 1.0), (share(0.2, 0.05), share(0.5, 0.14))


def local_side(trunk: Backbone) -> int:
    """The size at which the student sees a local crop."""
    side = round(_LOCAL_SIDE * trunk.size)
    return side if trunk.accepts(side) else trunk.size


def dino(trainer: Trainer) -> Backbone:
    """Train the one learner's trunk, and return the teacher's."""
    (learner,), recipe, inputs = trainer.learners, trainer.recipe, trainer.inputs
    term, student = learner.term, learner.model
    assert isinstance(term, Dino)
    assert isinstance(student, Student)
    trunk = student.trunk
    side = local_side(trunk)
    global_area, local_area = crop_areas(trunk.size)
    steps = trainer.steps(trainer.pool)
    total = steps * recipe.schedule.epochs

    def prepared(step: int, views: list[Tensor]) -> tuple[Tensor, Tensor, Tensor]:
        progress, (images,) = (step + 0.5) / total, views
        fading = (1 + math.cos(math.pi * progress)) / 2
        learner.scale_lr(min(progress / 0.05, 1) * fading)
        term.follow(student, 1 - (1 - _TEACHER_MOMENTUM) * fading)
        large = augment.crops(images, _GLOBAL_CROPS, global_area, trunk.size, inputs.off)
        small = augment.crops(images, _LOCAL_CROPS, local_area, side, inputs.off)
        temperature = float(np.interp(step / steps, (0, _WARMING_EPOCHS), _TEACHER_TEMPERATURES))
        return large, small, send(torch.tensor(temperature), inputs.device)

    def losses(batch: tuple[Tensor, Tensor, Tensor]) -> list[Losses]:
        return [{"dino": term(student, *batch)}]

    for epoch in trainer.epochs():
        batches = shuffled_batches(trainer.pool, steps, recipe.schedule.batch_size)
        drawn = map(prepared, count(epoch * steps), inputs.views(batches, "plain"))
        trainer.fit([learner], drawn, losses)
    return term.teacher.trunk.requires_grad_(True).eval()
