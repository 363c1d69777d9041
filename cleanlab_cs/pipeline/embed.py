"""Embedding: each readable image's features and measures."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch

from cleanlab_cs.dataset.arrays import on_disk, release
from cleanlab_cs.dataset.bulk import decode_all
from cleanlab_cs.dataset.classes import class_indices, trainable
from cleanlab_cs.dataset.decoding import UnreadableImage
from cleanlab_cs.dataset.manifest import Manifest
from cleanlab_cs.dataset.measures import MEASURES
from cleanlab_cs.dataset.scanning import with_failures
from cleanlab_cs.dataset.store import ImageStore, ItemKey
from cleanlab_cs.embedding.embedder import Embedder, Embeddings, Variants
from cleanlab_cs.embedding.preparing import COPY_SIZE, prepare
from cleanlab_cs.errors import InputError
from cleanlab_cs.models import ranks
from cleanlab_cs.models.backbones import Backbone
from cleanlab_cs.pipeline.read import settled
from cleanlab_cs.progress import Observer, tracked
from cleanlab_cs.settings import Settings
from cleanlab_cs.verdicts.features.mixing import Mixer
from cleanlab_cs.verdicts.features.normalising import normalised
from cleanlab_cs.verdicts.labels.evidence import ThoroughFeatures, Votes

_MEASURED_AT = 168  # pixels, as with the default backbone on a CPU


class EmbeddedTestSet(NamedTuple):
    """Arrays have one row for each readable image."""

    embeddings: Embeddings
    labels: np.ndarray  # -1 for a class that is not audited
    digests: np.ndarray
    listed: int  # rows in its source


@dataclass(frozen=True, kw_only=True)
class EmbeddedDataset:
    """`rows` and every array have one row for each readable image."""

    manifest: Manifest  # with the images that failed to decode marked
    rows: pd.DataFrame
    classes: list[str]
    labels: np.ndarray  # class indices, or -1
    embeddings: Embeddings  # the backbone's own output, to train on
    features: np.ndarray  # centred and of length 1, to judge with
    measures: np.ndarray  # see `dataset/measures.py`
    test: EmbeddedTestSet | None = None
    mixer: Mixer | None = None  # what made `features`, if they have the middle blocks' in them
    thorough: ThoroughFeatures | None = None  # with `--thorough`

    @cached_property
    def trainable(self) -> np.ndarray:
        """The mask of the labelled rows that a model may learn from."""
        return trainable(self.manifest)[self.rows.index].to_numpy()

    @cached_property
    def votes(self) -> Votes | None:
        cast = self.manifest.votes
        return None if cast is None else Votes.of(cast, self.rows.index, self.classes)

    def with_computed(self, earlier: int) -> "EmbeddedDataset":
        """So many of the views that came from the cache were put there by this same run."""
        computed = min(len(self.embeddings.features), self.embeddings.computed + earlier)
        return replace(self, embeddings=replace(self.embeddings, computed=computed))


def embed(
    manifest: Manifest,
    test_set: Manifest | None,
    settings: Settings,
    backbone: Backbone,
    cache: Path,
    work: Path,
    observer: Observer,
) -> EmbeddedDataset:
    device, from_scratch = torch.device(settings.device), settings.train == "scratch"
    # Random features serve only to find copies, so they are not worth keeping or speeding up.
    folder, off = work / "cache" if from_scratch else cache, settings.switched_off
    embedder = Embedder(
        backbone, device, *present_images(manifest), folder, observer, off, from_scratch
    )
    views: Variants = "styled" if settings.has_classes else "plain"
    embeddings = embedder.embed(*present_images(manifest), work / "images", views=views)
    measures = ranks.on_rank_zero(lambda: embedder.measures(embeddings.images, embeddings.keys))
    data = _dataset(manifest, embeddings, measures, settings)
    if test_set:
        return replace(data, test=_embed_test_set(test_set, embedder, data.classes, work))
    return data


def with_features(
    manifest: Manifest, features: np.ndarray, settings: Settings, work: Path, observer: Observer
) -> EmbeddedDataset:
    """`features` are the user's, one for each manifest row. Copies and defects need pixels too."""
    (images, keys), size = present_images(manifest), settings.image_size or _MEASURED_AT
    pixels = on_disk(work / "pixels", np.uint8, (len(images), 3, COPY_SIZE, COPY_SIZE))
    measures, failures, readable = list[bytes](), dict[int, UnreadableImage](), list[int]()
    prepared = decode_all(images, partial(prepare, size=size))
    results = tracked(prepared, len(images), "Decoding images", observer)
    for image, result in enumerate(results):
        if isinstance(result, UnreadableImage):
            failures[image] = result
        else:
            pixels[len(readable)].flat = np.frombuffer(result.small_copy, np.uint8)
            measures.append(result.measures)
            readable.append(image)
    embeddings = Embeddings(
        features=features[np.flatnonzero(manifest.present())[readable]],
        middle=np.empty((len(readable), 0), np.float16),
        pixels=pixels[: len(readable)],
        styled=np.empty((0, 2), int),
        images=images.take(readable),
        keys=[keys[image] for image in readable],
        failures=failures,
        computed=0,
        precision="given",
    )
    return _dataset(manifest, embeddings, np.frombuffer(b"".join(measures), MEASURES), settings)


def _dataset(
    manifest: Manifest, embeddings: Embeddings, measures: np.ndarray, settings: Settings
) -> EmbeddedDataset:
    """Images that failed to decode may leave a class too small, so classes are settled again."""
    manifest = without_failures(manifest, embeddings)
    manifest, classes = settled(manifest, settings)
    rows, features = manifest.rows[manifest.present()], normalised(embeddings.plain)
    release(embeddings.features)
    return EmbeddedDataset(
        manifest=manifest,
        rows=rows,
        classes=classes,
        labels=class_indices(rows["label"], classes),
        embeddings=embeddings,
        features=features,
        measures=measures,
    )


def _embed_test_set(
    manifest: Manifest, embedder: Embedder, classes: list[str], work: Path
) -> EmbeddedTestSet:
    embeddings = embedder.embed(*present_images(manifest), work / "test", "Embedding the test set")
    rows = manifest.rows[without_failures(manifest, embeddings).present()]
    labels = class_indices(rows["label"], classes)
    if not (labels >= 0).any():
        raise InputError(
            f"--test {manifest.source} has no readable image. Run nlclean check on it."
        )
    return EmbeddedTestSet(embeddings, labels, rows["digest"].to_numpy(), len(manifest.rows))


def present_images(manifest: Manifest) -> tuple[ImageStore, list[ItemKey]]:
    present = manifest.select(manifest.present())
    images = present.images()
    return images, images.item_keys(present.rows["digest"])


def without_failures(manifest: Manifest, embeddings: Embeddings) -> Manifest:
    rows = manifest.rows.index[manifest.present()]
    return with_failures(manifest, {rows[at]: why for at, why in embeddings.failures.items()})
