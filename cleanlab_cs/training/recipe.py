"""The numbers that shape one stage of training, by concern. See docs/reference/recipes.md.

The defaults are those of the `frozen` stage. Files and `summary.json` name a value by its own key
alone, so no key may appear under two concerns.
"""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields, replace
from typing import Annotated, Any, Literal, get_type_hints

from annotated_types import Ge, Interval

Count = Annotated[int, Interval(ge=1, le=100_000)]
Epoch = Annotated[int, Interval(ge=0, le=10_000)]
Size = Annotated[int, Interval(ge=2, le=4096)]
Weight = Annotated[float, Ge(0)]
Share = Annotated[float, Interval(ge=0, lt=1)]
Positive = Annotated[float, Interval(gt=0, le=1000)]

STAGES = ("dino", "frozen", "finetune", "scratch")
ALIASES = {  # keys that recipe files and stored runs may hold
    "rate": "lr",
    "trunk_rate": "trunk_lr",
    "rate_drops": "lr_drops",
    "generative_rate": "generative_lr",
    "generative_rate_drops": "generative_lr_drops",
}


@dataclass(frozen=True, kw_only=True)
class Schedule:
    warmup_epochs: Epoch = 2
    epochs: Count = 6
    least_steps: Count = 20  # in each epoch
    least_warmup_steps: Count = 20
    most_steps: Count | None = 60
    batch_size: Size = 128  # B
    generative_batch: Size = 32
    rounds: Count = 3
    passes: Count = 3
    forget_epochs: Count = 1
    unlabelled_ramp: Epoch = 2  # epochs after warm-up until λ_u is whole
    refinement_from: Epoch = 5  # the refinement loss has no weight before this epoch
    refinement_until: Epoch = 8  # its weight rises towards 1 until this epoch, then is 0.001

    def steps(self, images: int, warming_up: bool = False) -> int:
        """The steps of one pass over `images`, kept between the least and the most allowed."""
        least = self.least_warmup_steps if warming_up else self.least_steps
        steps = max(least, -(-images // self.batch_size))
        return min(steps, self.most_steps or steps)


@dataclass(frozen=True, kw_only=True)
class Optimisation:
    optimiser: Literal["adamw", "sgd"] = "adamw"
    lr: Positive = 0.002
    trunk_lr: Weight | None = None  # where it differs from `lr`
    generative_lr: Positive = 0.001
    lr_drops: tuple[Share, ...] = ()
    generative_lr_drops: bool = True
    weight_decay: Weight = 0.01
    mixup_alpha: Positive = 4.0  # α
    compile: bool = False
    cuda_graphs: bool = True  # off where one of timm's backbones learns, as that is untried


@dataclass(frozen=True, kw_only=True)
class LabelSelection:
    selection: Literal["dividemix", "coteaching", "me-momentum", "ce"] | None = None
    strong_view: bool | None = None  # in DivideMix; by default, with CS-Isolate alone
    temperature: Annotated[float, Interval(ge=0.1, le=10)] = 0.5  # T
    threshold: Share = 0.5  # τ
    unlabelled_weight: Weight = 25.0  # λ_u
    unlabelled_above: Share = 0.3  # the papers set λ_u to 0 below about this much noise
    confidence_penalty: Weight = 1.0


@dataclass(frozen=True, kw_only=True)
class Augmentation:
    colour: bool = True
    flips: bool = True
    rotation: bool = True

    @property
    def switched_off(self) -> tuple[str, ...]:
        """The augmentations that the recipe turns off, since they would change a label."""
        return tuple(name for name, is_on in asdict(self).items() if not is_on)


@dataclass(frozen=True, kw_only=True)
class Architecture:
    dropout: Share = 0.2
    copy_size: Literal[16, 32] = 16
    content_size: Size = 32
    final_head: bool = True  # export a head fitted to the verdict's soft labels
    cross_fit: bool = True  # fine-tune twice, on halves, so that each half judges the other


@dataclass(frozen=True, kw_only=True)
class CSIsolateTerm:
    style_size: Size = 32
    elbo_weight: Weight = 0.001
    style_kl_share: Weight = 0.005  # at the paper's 1, a short run's decoder ignores the style
    refinement_weight: Weight = 1.0


@dataclass(frozen=True, kw_only=True)
class InstanceGMTerm:
    latent_size: Size = 25  # d_z
    reconstruction: Literal["continuous-bernoulli", "squared-error"] = "continuous-bernoulli"
    noisy_label_weight: Weight = 1.0
    label_prior_weight: Weight = 1e-5
    latent_weight: Weight = 0.0768  # the authors' 3e-4 on twice the KL summed over 128 images


@dataclass(frozen=True, kw_only=True)
class Recipe:
    schedule: Schedule = Schedule()
    optimisation: Optimisation = Optimisation()
    label_selection: LabelSelection = LabelSelection()
    augmentation: Augmentation = Augmentation()
    architecture: Architecture = Architecture()
    cs_isolate: CSIsolateTerm = CSIsolateTerm()
    instancegm: InstanceGMTerm = InstanceGMTerm()

    def with_values(self, values: Mapping[str, Any] | None = None, **more: Any) -> "Recipe":
        recipe = self
        for key, value in {**(values or {}), **more}.items():
            concern = _CONCERN_OF[name := ALIASES.get(key, key)]
            recipe = replace(
                recipe, **{concern: replace(getattr(recipe, concern), **{name: value})}
            )
        return recipe

    def values(self) -> dict[str, Any]:
        return {key: value for part in asdict(self).values() for key, value in part.items()}


def with_aliases(values: dict[str, Any]) -> dict[str, Any]:
    """For `summary.json`, whose readers may know a value by either name."""
    return values | {alias: values[key] for alias, key in ALIASES.items() if key in values}


def _keys(*concerns: Any) -> dict[str, Any]:
    return {k: v for each in concerns for k, v in get_type_hints(each, include_extras=True).items()}


_CONCERN_OF = {key: concern.name for concern in fields(Recipe) for key in _keys(concern.type)}
KEY_TYPES = _keys(*(concern.type for concern in fields(Recipe)))
STAGE_KEYS = frozenset(_keys(Schedule, Optimisation))  # other keys cannot differ between stages
