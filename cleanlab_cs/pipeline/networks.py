"""What judging and exporting need from a trained stage, as plain values."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from torch import Tensor

from cleanlab_cs.methods.cs_isolate import CSIsolate
from cleanlab_cs.methods.parts import selection_of
from cleanlab_cs.methods.readout import Readout, read_out, trunk_features
from cleanlab_cs.models.backbones import Backbone
from cleanlab_cs.models.storage import classifier_weights
from cleanlab_cs.pipeline.depths import TrainData
from cleanlab_cs.training.recipe import Recipe
from cleanlab_cs.training.trainer import Trainer
from cleanlab_cs.verdicts.features.normalising import normalised
from cleanlab_cs.verdicts.labels.initial_scores import candidate_count


class NetworkOutputs(NamedTuple):
    """What one set of networks says of every image."""

    readout: Readout
    features: np.ndarray | None  # from their own backbones, or None if those stayed frozen


@dataclass(frozen=True, kw_only=True)
class FirstNetwork:
    """The network that is exported. Its `features` are the input of its final head."""

    weights: dict[str, Tensor]  # with its backbone
    style_weights: dict[str, Tensor] | None  # CS-Isolate's generative networks
    recipe: Recipe
    readout: Readout
    features: np.ndarray
    test_features: np.ndarray | None
    test_answers: np.ndarray | None  # see `Trainer.test_answers`


def read_outputs(trainer: Trainer, data: TrainData, name: str) -> tuple[NetworkOutputs, np.ndarray]:
    """The outputs, and the first network's features, which go in a scratch file called `name`."""
    width, file = data.width, data.work / f"{name} features"
    selection = selection_of(data.settings.algorithm)
    candidates, content = candidate_count(len(data.given)), data.work / f"{name} content"
    readout = read_out(trainer, selection, data.given, data.held, candidates, content)
    if not isinstance(trainer.learners[0].classifier.trunk, Backbone):
        return NetworkOutputs(readout, None), trunk_features(trainer, width, file, networks=1)
    with data.observer.task("Embedding after training", 1) as advance:
        features = trunk_features(trainer, width, file)
        advance(1)
    return NetworkOutputs(readout, normalised(features)), features[:, :width]


def read_networks(
    trainer: Trainer, data: TrainData, name: str
) -> tuple[NetworkOutputs, FirstNetwork]:
    outputs, features = read_outputs(trainer, data, name)
    first, test_features, test_answers = trainer.learners[0], None, None
    if trainer.eval_set:
        file = data.work / f"{name} test features"
        test_features = trunk_features(trainer, data.width, file, networks=1, test=True)
        test_answers = trainer.test_answers().numpy()
    return outputs, FirstNetwork(
        weights=_copied(classifier_weights(first.classifier, data.pretrained)),
        style_weights=_copied(first.term.state_dict())
        if isinstance(first.term, CSIsolate)
        else None,
        recipe=trainer.recipe,
        readout=outputs.readout,
        features=features,
        test_features=test_features,
        test_answers=test_answers,
    )


def _copied(state: dict[str, Tensor]) -> dict[str, Tensor]:
    return {name: tensor.to("cpu", copy=True) for name, tensor in state.items()}
