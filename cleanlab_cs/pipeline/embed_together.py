"""The features that `compare` needs: every source's images in one array, with copies grouped."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from cleanlab_cs.dataset.manifest import Manifest
from cleanlab_cs.dataset.store import ImageStore
from cleanlab_cs.embedding.embedder import Embedder
from cleanlab_cs.errors import InputError
from cleanlab_cs.evaluation.compare import Labelled
from cleanlab_cs.models import devices
from cleanlab_cs.pipeline import setup
from cleanlab_cs.pipeline.find_copies import find_copies
from cleanlab_cs.progress import Observer
from cleanlab_cs.settings import Settings
from cleanlab_cs.verdicts.features.normalising import normalised


class Together(NamedTuple):
    """Arrays have a row for each distinct file."""

    features: np.ndarray
    representative: np.ndarray  # the row that stands for each row's copies
    similar: np.ndarray  # the same for its copies and their near relatives
    sources: list[Labelled]


def embed_together(
    manifests: list[Manifest], settings: Settings, cache: Path, work: Path, observer: Observer
) -> Together:
    usable = [manifest.select(manifest.rows["status"] == "ok") for manifest in manifests]
    rows = pd.concat([manifest.rows for manifest in usable], keys=range(len(usable)))
    first = np.flatnonzero(~rows["digest"].duplicated())
    images = ImageStore.joined([manifest.images() for manifest in usable]).take(first)
    digests = rows["digest"].iloc[first].tolist()
    keys = images.item_keys(digests)

    device = devices.choose_device(settings.device, observer)
    backbone = setup.resolve(settings, device)[1]
    assert backbone is not None
    embedder = Embedder(backbone, device, images, keys, cache, observer)
    embeddings = embedder.embed(images, keys, work)
    digests = [digest for at, digest in enumerate(digests) if at not in embeddings.failures]
    place, labels = pd.Index(digests).get_indexer(rows["digest"]), pd.factorize(rows["label"])[0]
    sources = []
    for number, manifest in enumerate(manifests):
        own = (rows.index.get_level_values(0) == number) & (place >= 0)
        if not own.any():
            raise InputError(
                f"{manifest.source} has no readable image with a label. Run nlclean check on it."
            )
        sources.append(Labelled(place[own], labels[own]))
    features = normalised(embeddings.plain)
    copies = find_copies(embeddings, features, digests, None, cache, observer)[0]
    return Together(features, copies.representative, copies.similar, sources)
