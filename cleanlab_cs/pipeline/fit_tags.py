"""Fits the classifier of tags: for the run's own file, and for `--model`."""

from functools import partial

import numpy as np
import torch

from cleanlab_cs.dataset.manifest import Manifest
from cleanlab_cs.embedding.embedder import Embeddings
from cleanlab_cs.models.backbones import Backbone
from cleanlab_cs.models.classifier import Classifier
from cleanlab_cs.models.tag_classifier import SCALE, TagClassifier
from cleanlab_cs.pipeline import refit
from cleanlab_cs.pipeline.finish import head_weights
from cleanlab_cs.pipeline.judge_tags import features_of, states_of
from cleanlab_cs.progress import Observer
from cleanlab_cs.reports.findings import TagFindings
from cleanlab_cs.run import Run
from cleanlab_cs.training.recipe import Architecture
from cleanlab_cs.verdicts.tags.head import fit_tag_head


def of_audit(
    backbone: Backbone, embeddings: Embeddings, found: TagFindings, observer: Observer
) -> Classifier:
    learnt, size = embeddings.take(found.train_rows), Architecture().content_size
    fit_head = partial(_head, found.corrected)
    return refit.on_trunk(backbone, size, learnt, TagClassifier, fit_head, observer)


def of_dataset(run: Run, training: Manifest, names: list[str], observer: Observer) -> Classifier:
    fit_head = partial(_head, states_of(training, training.rows.index, names))
    return refit.on_trunk_of(run, training, TagClassifier, fit_head, False, observer)


def _head(
    states: np.ndarray, embeddings: Embeddings, centred: np.ndarray
) -> dict[str, torch.Tensor]:
    mixed, mixer = features_of(embeddings)
    head, scale = fit_tag_head(mixed if mixer else centred, states)
    scaling = {SCALE + name: torch.from_numpy(array) for name, array in scale._asdict().items()}
    return head_weights(head, mixer) | scaling
