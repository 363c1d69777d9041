"""The numbers that shape training, chosen from the data's size so that nobody has to tune."""

from dataclasses import dataclass, replace

import numpy as np

from cleanlab_cs.settings import Settings


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """The defaults are those of the `frozen` depth. Symbols are the papers'."""

    warmup_epochs: int = 2
    epochs: int = 6
    least_steps: int = 20  # an epoch
    least_warmup_steps: int = 20
    most_steps: int | None = 60
    batch_size: int = 128  # B
    rate: float = 0.002
    trunk_rate: float = 0.0
    weight_decay: float = 0.01
    dropout: float = 0.2
    content_size: int = 32

    mixup_alpha: float = 4.0  # α
    temperature: float = 0.5  # T
    threshold: float = 0.5  # τ
    unlabelled_weight: float = 25.0  # λ_u, where much of the data is rejected
    confidence_penalty: float = 1.0

    copy_size: int = 16
    generative_batch: int = 32
    generative_rate: float = 0.001
    style_size: int = 32
    elbo_weight: float = 0.001
    refinement_weight: float = 1.0
    latent_size: int = 25  # d_z

    def steps(self, images: int, warming_up: bool = False) -> int:
        """For one pass over `images`, within the floor and the ceiling."""
        least = self.least_warmup_steps if warming_up else self.least_steps
        steps = max(least, -(-images // self.batch_size))
        return min(steps, self.most_steps or steps)


def frozen_recipe(settings: Settings, images: int, classes: int, on_cpu: bool) -> Recipe:
    recipe = Recipe(
        # The generative terms cost the same at any B, so large sets take larger steps, not more.
        batch_size=int(np.clip(images // 32, 64, 1024)),
        content_size=int(np.clip(2 * classes, 32, 256)),
        copy_size=16 if on_cpu else 32,
        generative_batch=32 if on_cpu else 128,
    )
    return _with_flags(recipe, settings) if settings.train == "frozen" else recipe


def finetune_recipe(frozen: Recipe, settings: Settings, convolutional: bool) -> Recipe:
    """The stage after `frozen`, which was its warm-up."""
    recipe = replace(
        frozen,
        warmup_epochs=0,
        epochs=5,
        most_steps=None,
        batch_size=32,
        generative_batch=32,
        rate=0.0005,
        trunk_rate=1e-4 if convolutional else 5e-6,
        mixup_alpha=0.5,  # as the papers have it for a pretrained backbone
    )
    return _with_flags(recipe, settings)


def _with_flags(recipe: Recipe, settings: Settings) -> Recipe:
    if settings.batch_size:
        recipe = replace(recipe, batch_size=settings.batch_size)
    if settings.epochs:
        recipe = replace(recipe, epochs=settings.epochs, least_steps=1, most_steps=None)
    return recipe
