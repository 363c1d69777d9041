"""A run's classifier on disk, backbone and all, as safetensors."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor

from cleanlab_cs import atomic
from cleanlab_cs.errors import InputError
from cleanlab_cs.models.backbones import Backbone, build_backbone
from cleanlab_cs.models.classifier import Classifier


def classifier_weights(classifier: Classifier, backbone: Backbone | None) -> dict[str, Tensor]:
    """A classifier with no trunk of its own gets the frozen `backbone` in front."""
    state = classifier.state_dict()
    if backbone and not isinstance(classifier.trunk, Backbone):
        state |= backbone.state_dict(prefix="trunk.")
    return state


def save_weights(state: dict[str, Tensor], file: Path) -> None:
    with atomic.writing(file) as scratch:
        scratch.write_bytes(save({k: v.cpu().contiguous().clone() for k, v in state.items()}))


def load_classifier(file: Path, backbone: str, size: int) -> Classifier:
    """From images in 0..1 to logits, on the CPU."""
    trunk = build_backbone(backbone, size)
    with stored_weights(file) as state:
        classifier = Classifier.shaped_like(state, trunk)
        classifier.load_state_dict(state)
    return classifier.eval()


@contextmanager
def stored_weights(file: Path) -> Iterator[dict[str, Tensor]]:
    """For a block that loads them into a network."""
    try:
        yield load_file(file)
    except (OSError, KeyError, RuntimeError, SafetensorError) as error:
        raise InputError(
            f"{file} is missing or damaged. Copy the run again, or audit again."
        ) from error
