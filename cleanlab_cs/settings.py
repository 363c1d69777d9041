"""An audit's flags, checked when built."""

from dataclasses import dataclass
from pathlib import Path

from cleanlab_cs.errors import InputError, some

METHODS = ("cs-isolate-dm", "instancegm", "dividemix", "ce")
DEPTHS = ("auto", "frozen", "finetune")
DEFAULT_BACKBONE = "vit_small_patch14_dinov2"


@dataclass(frozen=True, kw_only=True)
class Settings:
    """`None` means that the run chooses; `summary.json` records what it chose."""

    method: str = METHODS[0]
    backbone: str = DEFAULT_BACKBONE
    train: str = "auto"
    image_size: int | None = None
    epochs: int | None = None
    batch_size: int | None = None
    device: str = "auto"
    seed: int = 0
    weights: Path | None = None
    thorough: bool = False

    def __post_init__(self) -> None:
        require_choice("--method", self.method, METHODS)
        require_choice("--train", self.train, DEPTHS)
        require_range("--image-size", self.image_size, 16, 1024)
        require_range("--epochs", self.epochs, 1, 10_000)
        require_range("--batch-size", self.batch_size, 2, 65_536)
        require_range("--seed", self.seed, 0, 2**32 - 1)
        if self.weights is not None and not self.weights.is_file():
            raise InputError(f"--weights {self.weights} is not a file. Check the path.")


def require_choice(flag: str, value: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise InputError(f"{flag} {value!r} is not known. Choose from {some(choices, 12)}.")


def require_range(flag: str, value: float | None, low: float, high: float) -> None:
    if value is not None and not low <= value <= high:
        raise InputError(f"{flag} {value} is out of range. Give a value from {low:,} to {high:,}.")
