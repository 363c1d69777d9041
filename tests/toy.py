"""A small training problem, built straight from arrays."""

import numpy as np
import torch
from making import picture

from cleanlab_cs.methods.parts import new_term, selection_of
from cleanlab_cs.methods.table import METHODS
from cleanlab_cs.models import augment
from cleanlab_cs.models.classifier import Classifier
from cleanlab_cs.training.inputs import CachedInputs
from cleanlab_cs.training.learner import Learner
from cleanlab_cs.training.recipe import Recipe
from cleanlab_cs.training.trainer import Trainer

IMAGES, CLASSES = 120, 3
TRUTH = torch.arange(IMAGES) % CLASSES
PIXELS = (
    torch.tensor(np.stack([picture(n % CLASSES, n, 32) for n in range(IMAGES)])).permute(0, 3, 1, 2)
    / 255
)


def features(images):
    """Like a backbone's, they show both the look of a view and, through any style, its class."""
    kinds = torch.eye(CLASSES).repeat(len(images) // CLASSES, 48 // CLASSES)
    return torch.nn.functional.avg_pool2d(images, 8).flatten(1) + 0.15 * kinds


def styled(styles):
    return augment.apply_style(PIXELS, augment.style_bank()[styles])


def trainer(method, folder, device="cpu", **changes):
    """A third of the labels are wrong."""
    torch.manual_seed(0)
    device, styles = torch.device(device), 1 + torch.arange(IMAGES)
    views = torch.cat([PIXELS, styled(styles)])
    pairs = np.stack([np.arange(IMAGES), styles], axis=1)
    inputs = CachedInputs(features(views).numpy(), (views * 255).byte().numpy(), pairs, device)
    recipe = (
        Recipe().with_values(batch_size=32, epochs=4, least_steps=8, rounds=1).with_values(changes)
    )
    centre, shape = features(PIXELS).mean(0), recipe.architecture

    def learner():
        classifier = Classifier(48, CLASSES, shape.content_size, shape.dropout, centre)
        return Learner(
            classifier, new_term(METHODS[method], recipe, 48, CLASSES, IMAGES), recipe, device
        )

    rows = torch.arange(IMAGES)
    return Trainer(
        inputs=inputs,
        labels=torch.where(rows < 40, (TRUTH + 1 + rows // 3 % 2) % CLASSES, TRUTH),
        trusted=torch.zeros(IMAGES, dtype=torch.bool),
        pool=rows,
        classes=CLASSES,
        learners=[learner() for _ in range(selection_of(METHODS[method]).networks)],
        new_learner=learner,
        recipe=recipe,
        seed=0,
        checkpoint=folder / "checkpoint.safetensors",
    )
