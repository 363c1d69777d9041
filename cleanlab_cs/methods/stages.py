"""The stages: DINO, frozen, fine-tuning and from scratch. Each runs one `Training`."""

import copy
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np
import torch

from cleanlab_cs.errors import InputError
from cleanlab_cs.methods.dino import Dino, dino
from cleanlab_cs.methods.table import method_for
from cleanlab_cs.models import devices
from cleanlab_cs.models.backbones import Backbone, build_backbone
from cleanlab_cs.models.classifier import Classifier
from cleanlab_cs.progress import Observer
from cleanlab_cs.settings import Settings
from cleanlab_cs.training import ranks
from cleanlab_cs.training import recipe as recipes
from cleanlab_cs.training.embedding import Embedded
from cleanlab_cs.training.inputs import CachedInputs, ImageInputs, Inputs
from cleanlab_cs.training.learner import Learner
from cleanlab_cs.training.loop import Exam, Training
from cleanlab_cs.training.recipe import Recipe

Result = TypeVar("Result")


@dataclass(frozen=True, kw_only=True)
class Course:
    """What every stage learns from. `settings` are resolved."""

    settings: Settings
    backbone: Backbone
    embedded: Embedded
    labels: np.ndarray  # from 0, or -1
    trusted: np.ndarray
    pool: np.ndarray
    test: tuple[Embedded, np.ndarray] | None  # images, and their labels
    work: Path
    observer: Observer

    @property
    def device(self) -> torch.device:
        return torch.device(self.settings.device)

    @property
    def classes(self) -> int:
        return int(self.labels.max()) + 1


def frozen(course: Course) -> Training:
    pool = course.pool
    recipe = recipes.frozen_recipe(course.settings, len(pool), course.classes)
    centre = torch.from_numpy(course.embedded.plain[pool[:: -(-len(pool) // 10_000)]].mean(0))
    return _train(course, "frozen", recipe, lambda _: _learner(course, recipe, centre))


def finetune(course: Course, start: Training) -> Training:
    """Copies of the frozen stage's networks, each with a backbone of its own in front."""
    convolutional = not course.backbone.is_mostly_linear()
    recipe = recipes.finetune_recipe(start.recipe, course.settings, convolutional)

    def learner(number: int) -> Learner:
        classifier, term = copy.deepcopy(
            (start.learners[number].classifier, start.learners[number].term)
        )
        classifier.trunk = copy.deepcopy(course.backbone)
        return Learner(classifier, term, recipe, course.device)

    return _train(course, "finetune", recipe, learner)


def scratch(course: Course) -> Training:
    recipe, backbone = recipes.scratch_recipe(course.settings, course.classes), course.backbone

    def learner(_: int) -> Learner:
        if course.settings.pretrain:
            return _learner(course, recipe, None, copy.deepcopy(backbone))
        return _learner(course, recipe, None, build_backbone(backbone.name, backbone.size))

    return _train(course, "scratch", recipe, learner)


def pretrain(course: Course) -> tuple[Backbone, Training]:
    """The backbone after DINO on the pool's images."""
    recipe, backbone = recipes.dino_recipe(course.settings), course.backbone

    def learner(_: int) -> Learner:
        centre = None if course.settings.train == "scratch" else torch.zeros(backbone.width)
        student = Classifier(backbone.width, 2, 2, centre=centre, trunk=copy.deepcopy(backbone))
        return Learner(student, Dino(student, backbone.width), recipe, course.device)

    return _run(replace(course, test=None), "dino", recipe, learner, 1, dino)


def _learner(
    course: Course, recipe: Recipe, centre: torch.Tensor | None, trunk: Backbone | None = None
) -> Learner:
    width, classes = course.backbone.width, course.classes
    classifier = Classifier(width, classes, recipe.content_size, recipe.dropout, centre, trunk)
    make = method_for(course.settings.method, recipe).term
    term = make(recipe, width, classes, len(course.labels)) if make else None
    return Learner(classifier, term, recipe, course.device)


def _train(
    course: Course, stage: str, recipe: Recipe, learner: Callable[[int], Learner]
) -> Training:
    selection = method_for(course.settings.method, recipe).selection
    return _run(course, stage, recipe, learner, selection.networks, selection.train)[1]


def _run(
    course: Course,
    stage: str,
    recipe: Recipe,
    learner: Callable[[int], Learner],
    networks: int,
    train: Callable[[Training], Result],
) -> tuple[Result, Training]:
    def inputs_for(embedded: Embedded) -> Inputs:
        if stage == "frozen":
            return CachedInputs(embedded.features, embedded.pixels, embedded.styled, course.device)
        off = course.settings.switched_off
        return ImageInputs(embedded.files, course.backbone.size, course.device, off)

    inputs, test = inputs_for(course.embedded), course.test
    exam = Exam(inputs_for(test[0]), torch.tensor(test[1])) if test else None
    with torch.random.fork_rng([course.device] if course.device.type == "cuda" else []):
        while True:
            torch.manual_seed(course.settings.seed)
            training = Training(
                inputs=inputs,
                labels=torch.tensor(course.labels),
                trusted=torch.tensor(course.trusted),
                pool=torch.tensor(course.pool),
                classes=course.classes,
                learners=[learner(number) for number in range(networks)],
                new_learner=partial(learner, 0),
                recipe=recipe,
                seed=course.settings.seed,
                checkpoint=course.work / f"{stage}.safetensors",
                exam=exam,
                title={"finetune": "Fine-tuning", "dino": "Pre-training"}.get(stage, "Training"),
                observer=course.observer,
            )
            training.start()
            try:
                return train(training), training
            except torch.OutOfMemoryError:
                del training  # handled below, once the failed step's tensors are free
            recipe = _smaller(recipe, course.observer)
            for each in (inputs, *([exam.inputs] if exam else [])):
                each.scoring_batch = min(each.scoring_batch, 4 * recipe.batch_size)


def _smaller(recipe: Recipe, observer: Observer) -> Recipe:
    if ranks.count() > 1:  # the other ranks would go on with the larger batch
        raise InputError(
            f"A GPU ran out of memory at a batch of {recipe.batch_size}. Give a lower --batch-size."
        )
    size = devices.smaller_batch(recipe.batch_size, 2, observer)
    generative = min(recipe.generative_batch, max(size, 32))
    return replace(recipe, batch_size=size, generative_batch=generative)
