"""An audit's settings. Building them checks each value, and that the flags go together."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cleanlab_cs.errors import InputError, require_choice, require_range
from cleanlab_cs.methods.table import DEFAULT_METHOD, METHODS, Method

DEPTHS = ("auto", "frozen", "finetune", "scratch")
DEFAULT_BACKBONE, SCRATCH_BACKBONE = "vit_small_patch14_dinov2", "preact_resnet18"
THOROUGH_BACKBONE = "vit_base_patch14_dinov2"
BOX_IMAGE_SIZE = 448


@dataclass(frozen=True, kw_only=True)
class Settings:
    """`None` means that the run chooses; `summary.json` records what it chose."""

    method: str = DEFAULT_METHOD
    backbone: str | None = None
    train: str = "auto"
    image_size: int | None = None
    epochs: int | None = None
    batch_size: int | None = None
    device: str = "auto"
    seed: int = 0
    weights: Path | None = None
    thorough: bool = False
    pretrain: str | None = None
    pretrain_epochs: int | None = None
    use_names: bool = False
    no_labels: bool = False
    tags: bool = False
    boxes: bool = False
    predictions: Path | None = None
    embeddings: Path | None = None
    auto_depth: bool = False  # `train` was `auto`, so fine-tuning may be skipped
    thorough_if_noisy: bool = False  # `clean` was left to choose
    tuning: dict[str, Any] = field(default_factory=dict)  # a recipe file's values
    stage_tuning: dict[str, dict[str, Any]] = field(default_factory=dict)  # and its stage tables

    def __post_init__(self) -> None:
        require_choice("--method", self.method, tuple(METHODS))
        require_choice("--train", self.train, DEPTHS)
        require_range("--image-size", self.image_size, 16, 1024)
        require_range("--epochs", self.epochs, 1, 10_000)
        require_range("--batch-size", self.batch_size, 2, 65_536)
        require_range("--seed", self.seed, 0, 2**32 - 1)
        if self.weights is not None and not self.weights.is_file():
            raise InputError(f"--weights {self.weights} is not a file. Check the path.")
        if self.pretrain is not None:
            require_choice("--pretrain", self.pretrain, ("dino",))
        require_range("--pretrain-epochs", self.pretrain_epochs, 1, 10_000)
        if self.train == "scratch" and self.weights:
            raise InputError("--train scratch does not use --weights. Leave one of them out.")
        if self.thorough and (self.train == "scratch" or self.pretrain or self.no_labels):
            raise InputError(
                "--thorough does not go with --train scratch, --pretrain or --no-labels. Leave "
                "one of them out."
            )
        if self.use_names and self.train == "scratch":
            raise InputError(
                "--use-names needs pretrained features, and --train scratch has none. Leave one "
                "of them out."
            )
        about_a_backbone = (self.backbone, self.weights, self.thorough, self.pretrain)
        if self.embeddings and (any(about_a_backbone) or self.train in DEPTHS[2:]):
            raise InputError(
                "--embeddings takes the backbone's place, so --backbone, --weights, --thorough, "
                "--pretrain and --train do not apply. Leave them out."
            )
        if self.no_labels and (self.use_names or self.pretrain or self.train in DEPTHS[2:]):
            raise InputError(
                "--no-labels trains nothing and has no classes, so --use-names, --train and "
                "--pretrain do not apply. Leave them out."
            )

        if self.predictions and not self.boxes:
            raise InputError("--predictions has no effect alone. Add --boxes.")
        if self.tags or self.boxes:
            self._refuse_what_needs_classes()

    def _refuse_what_needs_classes(self) -> None:
        given = {
            "--no-labels": self.no_labels,
            f"--method {self.method}": self.method != DEFAULT_METHOD,
            f"--train {self.train}": self.train in DEPTHS[2:],
            "--epochs": self.epochs,
            "--batch-size": self.batch_size,
            "--recipe": self.tuning or self.stage_tuning,
            "--pretrain": self.pretrain,
            "--thorough": self.thorough,
            "--use-names": self.use_names,
        }
        if self.boxes and self.embeddings:
            raise InputError(
                "--embeddings does not go with --boxes, which needs a feature for each patch of an "
                "image, and not one for the whole. Leave one of them out."
            )
        kind, each = ("--boxes", "box") if self.boxes else ("--tags", "tag")
        for flag in filter(given.get, given):
            raise InputError(
                f"{flag} does not go with {kind}, which judges each {each} on frozen features and "
                "trains no classifier, since the methods assume one class for each image. Leave "
                "one of them out."
            )

    @property
    def has_classes(self) -> bool:
        return not (self.no_labels or self.tags or self.boxes)

    @property
    def algorithm(self) -> Method:
        return METHODS[self.method].with_parts(*map(self.tuning.get, ("selection", "strong_view")))

    @property
    def switched_off(self) -> tuple[str, ...]:
        """The augmentations that would destroy this dataset's labels."""
        return tuple(k for k in ("colour", "flips", "rotation") if not self.tuning.get(k, True))
