"""Finishes reading a container: its files are hashed, and the new ones embedded, in one pass."""

from pathlib import Path

import torch

from cleanlab_cs.dataset.decoding import UnreadableImage
from cleanlab_cs.dataset.store import ImageStore, attempt
from cleanlab_cs.embedding.embedder import Embedder
from cleanlab_cs.embedding.streaming import digest_and_embed
from cleanlab_cs.models import ranks
from cleanlab_cs.models.backbones import Backbone
from cleanlab_cs.pipeline.read import Datasets, hashed
from cleanlab_cs.progress import QUIET, Observer
from cleanlab_cs.settings import Settings

_FIRST = 16  # the images on which the engine is tried, since no key is known yet


def hash_and_embed(
    datasets: Datasets,
    settings: Settings,
    backbone: Backbone | None,
    cache: Path,
    observer: Observer,
) -> Datasets:
    """The features go to the cache, where the next stage finds them."""
    if datasets.is_hashed or not backbone or settings.train == "scratch" or ranks.count() > 1:
        return hashed(datasets, settings, observer)
    device, off, computed = torch.device(settings.device), settings.switched_off, 0

    def digests(images: ImageStore) -> list[str | UnreadableImage]:
        nonlocal computed
        tried = [attempt(images.digest, image) for image in range(min(_FIRST, len(images)))]
        read = {image: digest for image, digest in enumerate(tried) if isinstance(digest, str)}
        first = images.take(read)
        keys = first.item_keys(read.values())
        embedder = Embedder(backbone, device, first, keys, cache, observer, off)
        with observer.task("Embedding", len(images)) as advance:
            found, computed = digest_and_embed(embedder, images, settings.has_classes, advance)
        return found

    return hashed(datasets, settings, QUIET, digests)._replace(computed=computed)
