"""The ways to train: frozen, fine-tuning, from scratch, and DINO. Each runs one `Trainer`."""

import copy
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np
import torch

from cleanlab_cs.embedding.embedder import Embeddings
from cleanlab_cs.errors import InputError
from cleanlab_cs.methods.dino import Dino, Student, dino, local_side
from cleanlab_cs.methods.parts import new_term, selection_of
from cleanlab_cs.models import devices, ranks
from cleanlab_cs.models.backbones import Backbone, build_backbone
from cleanlab_cs.models.classifier import Classifier
from cleanlab_cs.models.randomness import own_generator
from cleanlab_cs.progress import Observer
from cleanlab_cs.settings import Settings
from cleanlab_cs.training import stage_recipes
from cleanlab_cs.training.checkpoints import History
from cleanlab_cs.training.inputs import CachedInputs, ImageInputs, Inputs
from cleanlab_cs.training.learner import Learner
from cleanlab_cs.training.recipe import Recipe
from cleanlab_cs.training.trainer import EvalSet, Trainer

Result = TypeVar("Result")
Sets = tuple[Inputs, EvalSet | None]

_TITLES = {"finetune": "Fine-tuning", "dino": "Pre-training"}
_SMALL_STEP = 200_000  # logits
_LATEST_EARLY_EPOCH = 30  # the longest warm-up of DivideMix's authors


@dataclass(frozen=True, kw_only=True)
class TrainData:
    """What every stage learns from. `settings` are resolved."""

    settings: Settings
    pretrained: Backbone | None  # None with `--embeddings`, which allows `frozen` alone
    embeddings: Embeddings
    labels: np.ndarray  # from 0, or -1
    given: np.ndarray  # the labels to judge, which are those before any review
    trusted: np.ndarray  # a mask of the labels that people have confirmed
    pool: np.ndarray  # the rows to learn from
    held: np.ndarray  # a mask: see `held_out_labels.held_mask`
    test: tuple[Embeddings, np.ndarray] | None  # images, and their labels
    work: Path
    observer: Observer

    @property
    def device(self) -> torch.device:
        return torch.device(self.settings.device)

    @property
    def backbone(self) -> Backbone:
        assert self.pretrained is not None
        return self.pretrained

    @property
    def width(self) -> int:
        return int(self.embeddings.features.shape[1])

    @property
    def classes(self) -> int:
        return int(self.labels.max()) + 1


def frozen(data: TrainData) -> Trainer:
    pool = data.pool
    recipe = stage_recipes.frozen_recipe(data.settings, len(pool), data.classes)
    centre = torch.from_numpy(data.embeddings.plain[pool[:: -(-len(pool) // 10_000)]].mean(0))
    sets = _inputs(data, cached=True)
    is_small = data.classes * recipe.schedule.batch_size <= _SMALL_STEP
    with own_generator(data.device), devices.one_thread() if is_small else nullcontext():
        return _train(data, sets, "frozen", recipe, lambda _: _learner(data, recipe, centre))


def finetune(data: TrainData, start: Trainer, pools: Sequence[np.ndarray]) -> Iterator[Trainer]:
    """For each pool, copies of the frozen stage's networks, each with a backbone in front."""
    convolutional = not data.backbone.is_mostly_linear()
    recipe = stage_recipes.finetune_recipe(
        data.settings, len(start.pool), data.classes, convolutional
    )

    def learner(number: int) -> Learner:
        classifier, term = copy.deepcopy(
            (start.learners[number].classifier, start.learners[number].term)
        )
        classifier.trunk = copy.deepcopy(data.backbone)
        return Learner(classifier, term, recipe, data.device)

    sets = _inputs(data, cached=False)
    for number, pool in enumerate(pools):
        yield _train(replace(data, pool=pool), sets, f"finetune {number}", recipe, learner)


def scratch(data: TrainData) -> Trainer:
    recipe, backbone = stage_recipes.scratch_recipe(data.settings, data.classes), data.backbone

    def learner(_: int) -> Learner:
        if data.settings.pretrain:
            return _learner(data, recipe, None, copy.deepcopy(backbone))
        return _learner(data, recipe, None, build_backbone(backbone.name, backbone.size))

    return _train(data, _inputs(data, cached=False), "scratch", recipe, learner)


def pretrain(data: TrainData) -> tuple[Backbone, History]:
    """The backbone after DINO on the pool's images."""
    recipe, backbone = stage_recipes.dino_recipe(data.settings), data.backbone

    def learner(_: int) -> Learner:
        student = Student(copy.deepcopy(backbone), pretrained=data.settings.train != "scratch")
        return Learner(student, Dino(student), recipe, data.device)

    sets = _inputs(replace(data, test=None), cached=False, smallest=local_side(backbone))
    teacher, trainer = _run(data, sets, "dino", recipe, learner, 1, dino)
    return teacher, trainer.history


def _learner(
    data: TrainData, recipe: Recipe, centre: torch.Tensor | None, trunk: Backbone | None = None
) -> Learner:
    width, classes = data.width, data.classes
    classifier = Classifier(
        width, classes, recipe.architecture.content_size, recipe.architecture.dropout, centre, trunk
    )
    term = new_term(data.settings.algorithm, recipe, width, classes, len(data.labels))
    return Learner(classifier, term, recipe, data.device)


def _train(
    data: TrainData, sets: Sets, stage: str, recipe: Recipe, learner: Callable[[int], Learner]
) -> Trainer:
    selection = selection_of(data.settings.algorithm)
    return _run(data, sets, stage, recipe, learner, selection.networks, selection.train)[1]


def _inputs(data: TrainData, cached: bool, smallest: int | None = None) -> Sets:
    """`smallest` is the least size at which the backbone will see an image, if not its own."""

    def inputs_for(embeddings: Embeddings) -> Inputs:
        if cached:
            return CachedInputs(
                embeddings.features, embeddings.pixels, embeddings.styled, data.device
            )
        backbone, off = data.backbone, data.settings.switched_off
        inputs = ImageInputs(embeddings.images, backbone.size, data.device, off)
        is_cpu_bf16 = data.device.type == "cpu" and inputs.dtype == torch.bfloat16
        if is_cpu_bf16 and not devices.trains_in_bf16(backbone, smallest or backbone.size):
            inputs.dtype = torch.float32
        return inputs

    test = data.test
    eval_set = EvalSet(inputs_for(test[0]), torch.tensor(test[1])) if test else None
    return inputs_for(data.embeddings), eval_set


def _run(
    data: TrainData,
    sets: Sets,
    stage: str,
    recipe: Recipe,
    learner: Callable[[int], Learner],
    networks: int,
    train: Callable[[Trainer], Result],
) -> tuple[Result, Trainer]:
    inputs, eval_set = sets
    early = max(1, min(recipe.schedule.warmup_epochs, _LATEST_EARLY_EPOCH))
    has_spare_core = (
        stage == "frozen" and data.device.type == "cpu" and torch.get_num_threads() == 1
    )
    with own_generator(data.device), ThreadPoolExecutor(1) as helper:
        while True:
            torch.manual_seed(data.settings.seed)
            trainer = Trainer(
                inputs=inputs,
                labels=torch.tensor(data.labels),
                trusted=torch.tensor(data.trusted),
                pool=torch.tensor(data.pool),
                classes=data.classes,
                learners=[learner(number) for number in range(networks)],
                new_learner=partial(learner, 0),
                recipe=recipe,
                seed=data.settings.seed,
                checkpoint=data.work / f"{stage}.safetensors",
                eval_set=eval_set,
                early_epoch=early if stage == "scratch" else None,
                stage=stage.split()[0],
                title=_TITLES.get(stage.split()[0], "Training"),
                observer=data.observer,
                helper=helper if has_spare_core else None,
            )
            trainer.start()
            try:
                return train(trainer), trainer
            except RuntimeError as error:
                if not devices.is_out_of_memory(error):
                    raise
                del trainer  # handled below, once the failed step's tensors are free
            recipe = _smaller(recipe, data.observer)
            for each in (inputs, *([eval_set.inputs] if eval_set else [])):
                each.scoring_batch = min(each.scoring_batch, 4 * recipe.schedule.batch_size)


def _smaller(recipe: Recipe, observer: Observer) -> Recipe:
    batch = recipe.schedule.batch_size
    if ranks.count() > 1:  # the other ranks would go on with the larger batch
        raise InputError(
            f"A GPU ran out of memory at a batch of {batch}. Give a lower --batch-size."
        )
    size = devices.smaller_batch(batch, 2, observer)
    generative = min(recipe.schedule.generative_batch, max(size, 32))
    return recipe.with_values(batch_size=size, generative_batch=generative)
