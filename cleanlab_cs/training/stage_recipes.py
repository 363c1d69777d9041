"""Each stage's recipe, chosen from the data's size so that nobody has to tune."""

from typing import Any

import numpy as np

from cleanlab_cs.settings import SCRATCH_BACKBONE, Settings
from cleanlab_cs.training.recipe import STAGE_KEYS, Recipe

_LARGEST_BATCH = 1024
_LARGE, _FEW_STEPS = 5000, 12  # on a CPU, a set this large needs only 12 steps an epoch


def frozen_recipe(settings: Settings, images: int, classes: int) -> Recipe:
    recipe = _on_features(settings, images, classes)
    if settings.device == "cpu" and images >= _LARGE:
        batch = min(images // _FEW_STEPS, _LARGEST_BATCH)
        recipe = recipe.with_values(batch_size=batch, least_steps=_FEW_STEPS)
    if settings.train == "frozen":
        return _as_asked(recipe, settings, "frozen")
    whole_run = {key: value for key, value in settings.tuning.items() if key not in STAGE_KEYS}
    return recipe.with_values(whole_run | _own_table(settings, "frozen"))


def finetune_recipe(settings: Settings, images: int, classes: int, convolutional: bool) -> Recipe:
    """Fine-tuning follows the frozen stage, so it needs no warm-up of its own."""
    recipe = _on_features(settings, images, classes).with_values(
        warmup_epochs=0,
        epochs=2 if settings.algorithm.selection == "me-momentum" else 5,
        unlabelled_ramp=0,  # the frozen stage has been through both schedules
        refinement_from=0,
        refinement_until=0,
        rounds=1,
        most_steps=None,
        batch_size=32,
        generative_batch=32,
        lr=0.0005,
        trunk_lr=1e-4 if convolutional else 5e-6,
        mixup_alpha=0.5,  # as the papers have it for a pretrained backbone
        cuda_graphs=False,
    )
    return _as_asked(recipe, settings, "finetune")


def scratch_recipe(settings: Settings, classes: int) -> Recipe:
    """Nearly all of it comes from `recipes/`, through `settings.tuning`."""
    recipe = Recipe().with_values(
        most_steps=None,
        content_size=_content_size(classes),
        cuda_graphs=settings.backbone == SCRATCH_BACKBONE,
    )
    return _as_asked(recipe, settings, "scratch")


def dino_recipe(settings: Settings) -> Recipe:
    from_scratch = settings.train == "scratch"
    recipe = Recipe().with_values(
        dict.fromkeys(settings.switched_off, False),
        warmup_epochs=0,
        epochs=500 if from_scratch else 10,
        most_steps=None,
        batch_size=64,
        trunk_lr=1e-3 if from_scratch else 1e-5,
        weight_decay=0.04,
        cuda_graphs=False,
    )
    flags = _given(epochs=settings.pretrain_epochs, batch_size=settings.batch_size)
    return recipe.with_values(_own_table(settings, "dino") | flags)


def _on_features(settings: Settings, images: int, classes: int) -> Recipe:
    on_cpu = settings.device == "cpu"
    recipe = Recipe().with_values(
        # The generative terms cost the same at any B, so large sets take larger steps, not more.
        batch_size=int(np.clip(images // 20, 64, _LARGEST_BATCH)),
        content_size=_content_size(classes),
        copy_size=16 if on_cpu else 32,
        generative_batch=32 if on_cpu else 128,
    )
    if settings.algorithm.selection == "me-momentum":  # it runs its epochs many times over
        return recipe.with_values(warmup_epochs=3, epochs=2)
    return recipe


def _content_size(classes: int) -> int:
    return int(np.clip(2 * classes, 32, 256))


def _as_asked(recipe: Recipe, settings: Settings, stage: str) -> Recipe:
    """Apply the user's choices to the last stage's recipe.

    The recipe file overrides our values, its table for this stage overrides the rest of the file,
    and flags override everything. With `--epochs`, each epoch is one full pass over the data.
    """
    whole_passes = {"least_steps": 1, "most_steps": None} if settings.epochs else {}
    flags = _given(epochs=settings.epochs, batch_size=settings.batch_size)
    return recipe.with_values(settings.tuning | whole_passes | _own_table(settings, stage) | flags)


def _own_table(settings: Settings, stage: str) -> dict[str, Any]:
    return settings.stage_tuning.get(stage, {})


def _given(**flags: int | None) -> dict[str, Any]:
    return {name: value for name, value in flags.items() if value}
