"""Embedding a batch beside its reference, and choosing the old images that have a say."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from cleanlab_cs.dataset.classes import MIN_CLASS_SIZE, class_indices, settle_classes, trainable
from cleanlab_cs.dataset.joining import side_by_side
from cleanlab_cs.dataset.manifest import Manifest
from cleanlab_cs.embedding.embedder import Embedder
from cleanlab_cs.models.backbones import Backbone
from cleanlab_cs.pipeline import references
from cleanlab_cs.pipeline.embed import EmbeddedDataset, present_images, without_failures
from cleanlab_cs.progress import Observer
from cleanlab_cs.settings import Settings
from cleanlab_cs.verdicts.copies.proposals import alike_in_layout
from cleanlab_cs.verdicts.features.normalising import anchored, normaliser_of
from cleanlab_cs.verdicts.novelty.distances import Distances, distances
from cleanlab_cs.verdicts.novelty.new_classes import NewClass, corrections, new_classes

_SAMPLED, _A_CLASS = 3000, 40  # old images in all, or of each class. They only bound time.


@dataclass(frozen=True, kw_only=True)
class EmbeddedBatch:
    """`both` has some of the reference's images, and then every readable one of the batch.

    Those old images are a random sample, and all that are near a new one. So beyond one search,
    the work does not grow with the reference.
    """

    batch: Manifest
    reference: Manifest
    both: EmbeddedDataset  # in which a misspelt label has the index of the class that it means
    anchored: np.ndarray
    is_new: np.ndarray
    is_sampled: np.ndarray
    train_mask: np.ndarray  # the reference's training images, and the images of new classes
    distances: Distances
    new_classes: list[NewClass]

    @cached_property
    def new(self) -> EmbeddedDataset:
        """The batch by itself."""
        both, rows = self.both, np.flatnonzero(self.is_new)
        return replace(
            both,
            manifest=self.batch,
            rows=self.batch.rows[self.batch.present()],
            labels=both.labels[rows],
            embeddings=both.embeddings.take(rows),
            features=both.features[rows],
            measures=both.measures[rows],
        )


def embed(
    batch: Manifest,
    reference: Manifest,
    settings: Settings,
    backbone: Backbone,
    cache: Path,
    work: Path,
    observer: Observer,
) -> EmbeddedBatch:
    # The engine is tried on the reference alone, so that no batch can change what it chooses.
    device = torch.device(settings.device)
    embedder = Embedder(backbone, device, *present_images(reference), cache, observer)
    joined = side_by_side(reference, batch)
    embeddings = embedder.embed(*present_images(joined), work / "images")
    joined, count = without_failures(joined, embeddings), len(reference.rows)
    reference, batch = _marked(reference, joined.rows[:count]), _marked(batch, joined.rows[count:])
    references.require_an_image(batch)
    old_classes, rows = settle_classes(reference)[1], joined.rows[joined.present()]
    old, labels = int(reference.present().sum()), rows["label"].to_numpy(object)

    with observer.task("Searching the reference", 1) as advance:
        space = anchored(embeddings.plain, old)
        far = distances(space, old)
        found = new_classes(rows["label"][old:], reference.labels(), labels[far.near], far.novelty)
        added = [c.label for c in found if c.images >= MIN_CLASS_SIZE and not c.is_misspelt]
        of_added = rows["label"].isin(added).to_numpy()
        train_mask = of_added.copy()
        train_mask[:old] = (trainable(reference) & reference.rows["label"].isin(old_classes))[
            reference.present()
        ]
        sample = _sample(np.flatnonzero(train_mask[:old]), labels)
        identical = np.flatnonzero(rows["digest"][:old].isin(rows["digest"][old:]))
        parts = sample, far.near.ravel(), identical, alike_in_layout(embeddings.pixels, old)
        chosen = np.r_[np.unique(np.concatenate(parts)), old : len(rows)]
        far = distances(space, old, np.flatnonzero(of_added)) if added else far
        advance(1)

    classes, embeddings = sorted([*old_classes, *added]), embeddings.take(chosen)
    meant = corrections(found)
    is_new, is_sampled, rows = chosen >= old, np.isin(chosen, sample), rows.iloc[chosen]
    unjudged = (batch.rows["status"] == "ok") & ~batch.rows["label"].replace(meant).isin(classes)
    both = EmbeddedDataset(
        manifest=joined,
        rows=rows,
        classes=classes,
        labels=class_indices(rows["label"].replace(meant), classes),
        embeddings=embeddings,
        features=normaliser_of(embeddings.plain[is_sampled])(embeddings.plain),
        measures=embedder.measures(embeddings.images, embeddings.keys),
    )
    return EmbeddedBatch(
        batch=batch.marked(
            unjudged, "too_few", f"its class has fewer than {MIN_CLASS_SIZE} images"
        ),
        reference=reference,
        both=both,
        anchored=space[chosen],
        is_new=is_new,
        is_sampled=is_sampled,
        train_mask=train_mask[chosen],
        distances=far,
        new_classes=found,
    )


def _marked(manifest: Manifest, rows: pd.DataFrame) -> Manifest:
    return manifest.assign(status=rows["status"].to_numpy(), note=rows["note"].to_numpy())


def _sample(rows: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """A random sample, and more of any class that it has too few of."""
    shuffled = np.random.default_rng(0).permutation(rows)
    place = pd.Series(labels[shuffled]).groupby(labels[shuffled]).cumcount().to_numpy()
    return np.sort(shuffled[(np.arange(len(rows)) < _SAMPLED) | (place < _A_CLASS)])
