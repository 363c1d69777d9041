"""The numbers that shape training, chosen from the data's size so that nobody has to tune."""

from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal

import numpy as np
from annotated_types import Ge, Interval

from cleanlab_cs.settings import Settings

Count = Annotated[int, Interval(ge=1, le=100_000)]
Size = Annotated[int, Interval(ge=2, le=4096)]
Weight = Annotated[float, Ge(0)]
Share = Annotated[float, Interval(ge=0, lt=1)]
Positive = Annotated[float, Interval(gt=0, le=1000)]


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """The defaults are those of the `frozen` depth. docs/recipes.md explains each field."""

    warmup_epochs: Annotated[int, Interval(ge=0, le=10_000)] = 2
    epochs: Count = 6
    least_steps: Count = 20  # an epoch
    least_warmup_steps: Count = 20
    most_steps: Count | None = 60
    batch_size: Size = 128  # B
    generative_batch: Size = 32
    optimiser: Literal["adamw", "sgd"] = "adamw"
    rate: Positive = 0.002
    trunk_rate: Weight | None = None  # where it differs from `rate`
    generative_rate: Positive = 0.001
    rate_drops: tuple[Share, ...] = ()
    generative_rate_drops: bool = True
    weight_decay: Weight = 0.01
    mixup_alpha: Positive = 4.0  # α
    rounds: Count = 3
    passes: Count = 3
    forget_epochs: Count = 1
    compile: bool = False

    selection: Literal["dividemix", "coteaching", "me-momentum", "ce"] | None = None
    dropout: Share = 0.2
    temperature: Annotated[float, Interval(ge=0.1, le=10)] = 0.5  # T
    threshold: Share = 0.5  # τ
    unlabelled_weight: Weight = 25.0  # λ_u
    unlabelled_above: Share = 0.3  # the papers set λ_u to 0 below about this much noise
    confidence_penalty: Weight = 1.0

    colour: bool = True
    flips: bool = True
    rotation: bool = True

    copy_size: Literal[16, 32] = 16
    content_size: Size = 32
    style_size: Size = 32
    elbo_weight: Weight = 0.001
    style_kl_share: Weight = 0.005  # at the paper's 1, a short run's decoder ignores the style
    refinement_weight: Weight = 1.0
    latent_size: Size = 25  # d_z
    reconstruction: Literal["continuous-bernoulli", "squared-error"] = "continuous-bernoulli"
    noisy_label_weight: Weight = 1.0
    label_prior_weight: Weight = 1e-5
    latent_weight: Weight = 0.0768  # the authors' 3e-4 on twice the KL summed over 128 images

    def steps(self, images: int, warming_up: bool = False) -> int:
        """For one pass over `images`, within the floor and the ceiling."""
        least = self.least_warmup_steps if warming_up else self.least_steps
        steps = max(least, -(-images // self.batch_size))
        return min(steps, self.most_steps or steps)


_FIELDS = list(Recipe.__dataclass_fields__)
_SCHEDULE = _FIELDS[: _FIELDS.index("selection")]  # these belong to one stage; the rest, to all


def frozen_recipe(settings: Settings, images: int, classes: int) -> Recipe:
    on_cpu = settings.device == "cpu"
    recipe = Recipe(
        # The generative terms cost the same at any B, so large sets take larger steps, not more.
        batch_size=int(np.clip(images // 32, 64, 1024)),
        content_size=_content_size(classes),
        copy_size=16 if on_cpu else 32,
        generative_batch=32 if on_cpu else 128,
    )
    if settings.selection == "me-momentum":
        recipe = replace(recipe, warmup_epochs=3, epochs=2)  # it runs them many times over
    if settings.train == "frozen":
        return _as_asked(recipe, settings)
    return replace(recipe, **{k: v for k, v in settings.tuning.items() if k not in _SCHEDULE})


def finetune_recipe(frozen: Recipe, settings: Settings, convolutional: bool) -> Recipe:
    """The stage after `frozen`, which was its warm-up."""
    recipe = replace(
        frozen,
        warmup_epochs=0,
        epochs=2 if settings.selection == "me-momentum" else 5,
        rounds=1,
        most_steps=None,
        batch_size=32,
        generative_batch=32,
        rate=0.0005,
        trunk_rate=1e-4 if convolutional else 5e-6,
        mixup_alpha=0.5,  # as the papers have it for a pretrained backbone
    )
    return _as_asked(recipe, settings)


def scratch_recipe(settings: Settings, classes: int) -> Recipe:
    """Nearly all of it comes from `recipes/`, through `settings.tuning`."""
    return _as_asked(Recipe(most_steps=None, content_size=_content_size(classes)), settings)


def dino_recipe(settings: Settings) -> Recipe:
    from_scratch = settings.train == "scratch"
    switches: dict[str, Any] = dict.fromkeys(settings.switched_off, False)
    return Recipe(
        warmup_epochs=0,
        epochs=settings.pretrain_epochs or (500 if from_scratch else 10),
        most_steps=None,
        batch_size=settings.batch_size or 64,
        trunk_rate=1e-3 if from_scratch else 1e-5,
        weight_decay=0.04,
        **switches,
    )


def _content_size(classes: int) -> int:
    return int(np.clip(2 * classes, 32, 256))


def _as_asked(recipe: Recipe, settings: Settings) -> Recipe:
    """A recipe file overrides our choices, and a flag overrides the file."""
    recipe = replace(recipe, **settings.tuning)
    if settings.epochs:
        recipe = replace(recipe, epochs=settings.epochs, least_steps=1, most_steps=None)
    return replace(recipe, batch_size=settings.batch_size or recipe.batch_size)
