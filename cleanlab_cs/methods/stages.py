"""From embedded images to two trained networks: the frozen stage, then perhaps fine-tuning."""

import copy
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from cleanlab_cs.methods.table import TABLE
from cleanlab_cs.models import devices
from cleanlab_cs.models.backbones import Backbone
from cleanlab_cs.models.classifier import Classifier
from cleanlab_cs.progress import Observer
from cleanlab_cs.settings import Settings
from cleanlab_cs.training.embedding import Embedded
from cleanlab_cs.training.inputs import CachedInputs, ImageInputs, Inputs
from cleanlab_cs.training.learner import Learner
from cleanlab_cs.training.loop import Training
from cleanlab_cs.training.recipe import finetune_recipe, frozen_recipe


def train(
    settings: Settings,
    backbone: Backbone,
    embedded: Embedded,
    labels: np.ndarray,
    trusted: np.ndarray,
    pool: np.ndarray,
    work: Path,
    observer: Observer,
) -> Training:
    """`settings` are resolved. `labels` count from 0, and every class has a row in `pool`."""
    device, method = torch.device(settings.device), TABLE[settings.method]
    classes = int(labels.max()) + 1
    recipe = frozen_recipe(settings, len(pool), classes, on_cpu=device.type == "cpu")
    centre = torch.from_numpy(embedded.plain[pool[:: -(-len(pool) // 10_000)]].mean(0))

    def new_learner() -> Learner:
        classifier = Classifier(centre, classes, recipe.content_size, recipe.dropout)
        term = method.term and method.term(recipe, len(centre), classes, len(labels))
        return Learner(classifier, term, recipe, device)

    with torch.random.fork_rng([device] if device.type == "cuda" else []):
        torch.manual_seed(settings.seed)
        training = Training(
            inputs=inputs_for(embedded, backbone, device, "frozen"),
            labels=torch.tensor(labels),
            trusted=torch.tensor(trusted),
            pool=torch.tensor(pool),
            classes=classes,
            learners=[new_learner(), new_learner()],
            recipe=recipe,
            seed=settings.seed,
            checkpoint=work / "frozen.safetensors",
            observer=observer,
        )
        _run(training, settings)
        if settings.train == "finetune":
            training = _unfrozen(training, settings, backbone, embedded)
            _run(training, settings)
    return training


def inputs_for(embedded: Embedded, backbone: Backbone, device: torch.device, depth: str) -> Inputs:
    if depth == "frozen":
        return CachedInputs(embedded.features, embedded.pixels, embedded.styled, device)
    return ImageInputs(embedded.files, backbone.size, device)


def _unfrozen(
    frozen: Training, settings: Settings, backbone: Backbone, embedded: Embedded
) -> Training:
    """The same networks, each with a backbone of its own in front."""
    device = frozen.inputs.device
    recipe = finetune_recipe(frozen.recipe, settings, not backbone.is_mostly_linear())
    for learner in frozen.learners:
        learner.classifier.trunk = copy.deepcopy(backbone)
    return replace(
        frozen,
        inputs=inputs_for(embedded, backbone, device, "finetune"),
        learners=[Learner(old.classifier, old.term, recipe, device) for old in frozen.learners],
        recipe=recipe,
        checkpoint=frozen.checkpoint.with_stem("finetune"),
        title="Fine-tuning",
    )


def _run(training: Training, settings: Settings) -> None:
    while True:
        training.start()
        try:
            return TABLE[settings.method].select(training)
        except torch.OutOfMemoryError:
            pass  # handled below, once the failed step's tensors are free
        size = devices.smaller_batch(training.recipe.batch_size, 2, training.observer)
        generative = min(training.recipe.generative_batch, max(size, 32))
        training.recipe = replace(training.recipe, batch_size=size, generative_batch=generative)
        training.inputs.scoring_batch = min(training.inputs.scoring_batch, 4 * size)
