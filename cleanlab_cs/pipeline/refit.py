"""A new classifier on a run's trunk. Nothing else of the run's own classifier is used."""

import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch

from cleanlab_cs.dataset.manifest import Manifest
from cleanlab_cs.embedding.cache import UnusableCache
from cleanlab_cs.embedding.embedder import Embedder, Embeddings
from cleanlab_cs.errors import InputError
from cleanlab_cs.models import devices
from cleanlab_cs.models.backbones import Backbone, load_backbone
from cleanlab_cs.models.classifier import FINAL, Classifier
from cleanlab_cs.models.randomness import own_generator
from cleanlab_cs.pipeline.choose_features import helpful_mixer
from cleanlab_cs.pipeline.embed import present_images
from cleanlab_cs.pipeline.finish import head_weights
from cleanlab_cs.pipeline.model_file import stored_classifier
from cleanlab_cs.progress import Observer
from cleanlab_cs.run import Run
from cleanlab_cs.training.recipe import Architecture
from cleanlab_cs.verdicts.features.normalising import Normaliser, main_axes, normalised
from cleanlab_cs.verdicts.features.sparse import table
from cleanlab_cs.verdicts.labels import initial_scores
from cleanlab_cs.verdicts.labels.final_head import FinalHead, fit_final_head

# From the training images' embeddings and their centred features, a final head's tensors.
FitHead = Callable[[Embeddings, np.ndarray], dict[str, torch.Tensor]]


def refit(
    run: Run, training: Manifest, labels: np.ndarray, is_own_trunk: bool, observer: Observer
) -> Classifier:
    """`labels` are class indices for the rows of `training`, and every class has an image."""

    def fit_head(embeddings: Embeddings, features: np.ndarray) -> dict[str, torch.Tensor]:
        # The audit's own trial read labels that may now be held out, so it is made again.
        mixer = helpful_mixer(embeddings, normalised(features), labels, np.arange(len(labels)))
        head_features = mixer(embeddings.plain, embeddings.middle) if mixer else features
        return head_weights(_head(head_features, labels, int(labels.max()) + 1), mixer)

    return on_trunk_of(run, training, Classifier, fit_head, is_own_trunk, observer)


def on_trunk_of(
    run: Run,
    training: Manifest,
    kind: type[Classifier],
    fit_head: FitHead,
    is_own_trunk: bool,
    observer: Observer,
) -> Classifier:
    trunk, size = _trunk_of(run)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as work:
        try:
            # Weights that exist only in this run stay out of the shared cache.
            embeddings = _embeddings(run, trunk, training, is_own_trunk, Path(work), observer)
        except UnusableCache as error:
            observer.notice(
                f"The audit's cache cannot be used ({error.__cause__}), so the model is made "
                "without it."
            )
            embeddings = _embeddings(run, trunk, training, True, Path(work, "again"), observer)
        classifier = on_trunk(trunk, size, embeddings, kind, fit_head, observer)
        del embeddings  # its arrays are mapped from files in `work`
    return classifier


def on_trunk(
    trunk: Backbone,
    content_size: int,
    embeddings: Embeddings,
    kind: type[Classifier],
    fit_head: FitHead,
    observer: Observer,
) -> Classifier:
    with observer.task("Fitting the classifier", 1) as advance, own_generator():
        centre = embeddings.plain.mean(0, np.float64).astype(np.float32)
        features = Normaliser(centre, None)(embeddings.plain)  # as `Classifier.prepared` does
        head = fit_head(embeddings, features)
        outputs = len(head[f"{FINAL}offsets"])
        classifier = kind(trunk.width, outputs, content_size, 0, torch.tensor(centre), trunk.cpu())
        classifier.add_final_head(head)
        # The run's content layer learnt from labels that may now be held out.
        weight = torch.tensor(_content_weights(features, content_size))
        classifier.content.load_state_dict({"weight": weight, "bias": torch.zeros(content_size)})
        advance(1)
    return classifier.eval()


def _trunk_of(run: Run) -> tuple[Backbone, int]:
    """With the width of the content layer. A batch's run has no classifier to take them from."""
    if about := run.summary["reference"]:
        settings, weights = run.summary["settings"], about["weights"] and Path(about["weights"])
        trunk = load_backbone(settings["backbone"], settings["image_size"], weights, True)
        return trunk, Architecture().content_size
    stored = stored_classifier(run)
    assert isinstance(stored.trunk, Backbone)
    return stored.trunk, stored.content.out_features


def _embeddings(
    run: Run,
    trunk: Backbone,
    training: Manifest,
    without_cache: bool,
    work: Path,
    observer: Observer,
) -> Embeddings:
    settings, images = run.summary["settings"], training.images()
    device = devices.choose_device("cpu" if settings["device"] == "cpu" else "auto", observer)
    # With the audit's backbone name and images, the embedder finds the audit's cached features.
    trunk.name = settings["backbone"]
    if run.reference:
        probed = present_images(run.reference)
    else:
        read = np.flatnonzero(run.report["embedding_row"].notna())
        audited = run.store.take(read)
        probed = audited, audited.item_keys(run.files["digest"].iloc[read])
    cache = work / "cache" if without_cache else images.files.cache
    embedder = Embedder(trunk, device, *probed, cache, observer, through_torch=without_cache)
    embeddings = embedder.embed(images, images.item_keys(training.rows["digest"]), work / "images")
    for image, error in embeddings.failures.items():
        raise InputError(
            f"The model cannot learn from {images.location(image)}: {error}. "
            "Repair or remove the file, and audit again."
        )
    return embeddings


def _head(features: np.ndarray, labels: np.ndarray, classes: int) -> FinalHead:
    every = np.ones(len(labels), bool)
    candidates = initial_scores.by_discriminant(normalised(features), labels, every, classes)[0]
    hard = table(labels[:, None], every[:, None], classes)
    return fit_final_head(features, np.arange(len(labels)), labels, hard, candidates)[0]


def _content_weights(features: np.ndarray, count: int) -> np.ndarray:
    """count × width: the principal axes of centred features, and zeros if there are fewer."""
    axes = main_axes(features, count).T[::-1]
    return np.pad(axes, ((0, count - len(axes)), (0, 0)))
