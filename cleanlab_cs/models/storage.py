"""A run's classifier on disk, backbone and all, as safetensors."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save
from torch import Tensor

from cleanlab_cs import atomic
from cleanlab_cs.errors import InputError
from cleanlab_cs.models.backbones import Backbone, build_backbone, definition_of
from cleanlab_cs.models.classifier import Classifier
from cleanlab_cs.models.randomness import own_generator

_DEFINITION = "config.json"


def classifier_weights(classifier: Classifier, backbone: Backbone | None) -> dict[str, Tensor]:
    """A classifier with no trunk of its own gets the frozen `backbone` in front."""
    state = classifier.state_dict()
    if backbone and not isinstance(classifier.trunk, Backbone):
        state |= backbone.state_dict(prefix="trunk.")
    return state


def save_weights(state: dict[str, Tensor], file: Path, backbone: Backbone | None = None) -> None:
    """A `local-dir:` or `hf-hub:` backbone's definition is saved too, since its source may go."""
    definition = backbone and definition_of(backbone.name)
    tensors = {name: tensor.cpu().contiguous().clone() for name, tensor in state.items()}
    with atomic.writing(file) as scratch:
        scratch.write_bytes(save(tensors, {_DEFINITION: definition} if definition else None))


def load_classifier(
    file: Path, backbone: str, size: int, kind: type[Classifier] = Classifier
) -> Classifier:
    """From images in 0..1 to logits, on the CPU."""
    with own_generator(), stored_weights(file) as state, safe_open(file, "pt") as stored:
        with tempfile.TemporaryDirectory() as folder:
            if definition := (stored.metadata() or {}).get(_DEFINITION):
                Path(folder, "config.json").write_text(definition, "utf-8")
            trunk = build_backbone(f"local-dir:{folder}" if definition else backbone, size)
        classifier = kind.shaped_like(state, trunk)
        classifier.load_state_dict(state)
    return classifier.eval()


@contextmanager
def stored_weights(file: Path) -> Iterator[dict[str, Tensor]]:
    """Yield the file's tensors. If they do not load in the block, the file is called damaged."""
    try:
        yield load_file(file)
    except (OSError, KeyError, RuntimeError, SafetensorError) as error:
        raise InputError(
            f"{file} is missing or damaged. Copy the run again, or audit again."
        ) from error
