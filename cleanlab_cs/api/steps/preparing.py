"""Before training: the device, the backbone, the embeddings, and the copies among the images."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from cleanlab_cs.dataset.classes import settle_classes
from cleanlab_cs.dataset.manifest import Manifest
from cleanlab_cs.dataset.reading import usable_cores
from cleanlab_cs.errors import InputError
from cleanlab_cs.models.backbones import Backbone, load_backbone, random_backbone
from cleanlab_cs.progress import Observer
from cleanlab_cs.settings import DEFAULT_BACKBONE, SCRATCH_BACKBONE, Settings
from cleanlab_cs.training import ranks
from cleanlab_cs.training.embedding import Embedded, Embedder
from cleanlab_cs.verdicts import duplicates
from cleanlab_cs.verdicts.neighbours import Neighbours, nearest, side_by_side, unit_features

NEIGHBOURS = 20


@dataclass(frozen=True, kw_only=True)
class Data:
    """A dataset, embedded. `rows` and every array have one row for each readable image."""

    manifest: Manifest
    rows: pd.DataFrame
    classes: list[str]
    embedder: Embedder
    embedded: Embedded
    unit: np.ndarray
    neighbours: Neighbours
    original: np.ndarray

    def numbered(self, labels: pd.Series) -> np.ndarray:
        """Class indices, and -1 for any other label."""
        return pd.Index(self.classes).get_indexer(labels).astype(np.int64)


def resolve(settings: Settings, device: torch.device) -> tuple[Settings, Backbone]:
    """Settings with nothing left to choose, and their backbone."""
    torch.set_num_threads(min(torch.get_num_threads(), usable_cores()))
    on_cpu, depth = device.type == "cpu", settings.train
    if depth == "auto":
        depth = "finetune" if device.type == "cuda" else "frozen"
    if depth == "scratch":
        name = settings.backbone or SCRATCH_BACKBONE
        backbone = random_backbone(name, settings.image_size, settings.seed, on_cpu)
    else:
        name = settings.backbone or DEFAULT_BACKBONE
        backbone = load_backbone(name, settings.image_size, settings.weights, on_cpu)
    chosen = replace(
        settings, device=str(device), train=depth, backbone=name, image_size=backbone.size
    )
    return chosen, backbone


def embed(
    manifest: Manifest,
    settings: Settings,
    backbone: Backbone,
    cache: Path,
    work: Path,
    observer: Observer,
    larger: Backbone | None = None,
) -> Data:
    """Images that fail to decode are marked in `manifest`. `larger` serves only the verdicts."""
    device, from_scratch = torch.device(settings.device), settings.train == "scratch"

    def embedder_of(network: Backbone) -> Embedder:
        # Random features serve only to find copies, so they are not worth keeping or speeding up.
        folder, off = work / "cache" if from_scratch else cache, settings.switched_off
        images = _files_and_digests(manifest)
        return Embedder(network, device, *images, folder, observer, off, from_scratch)

    embedder = embedder_of(backbone)
    embedded = embedder.embed(work / "images")
    _mark_failures(manifest, embedded)
    classes, rows = settle_classes(manifest), manifest.rows[manifest.present()]
    features = embedded.plain
    if larger:
        second = embedder_of(larger).embed(work / "again", "Looking again", again=True)
        if second.failures:
            raise InputError(f"Images under {manifest.root} changed. Repeat the command.")
        features = side_by_side(features, second.plain, work / "both")
    unit = unit_features(features)
    with observer.task("Finding neighbours and copies", 1) as advance:
        neighbours = ranks.by_first(lambda: nearest(unit, NEIGHBOURS))
        pixels, digests = embedded.pixels[: len(rows)], rows["digest"].to_numpy()
        original = ranks.by_first(lambda: duplicates.find_originals(digests, neighbours, pixels))
        advance(1)
    return Data(
        manifest=manifest,
        rows=rows,
        classes=classes,
        embedder=embedder,
        embedded=embedded,
        unit=unit,
        neighbours=neighbours,
        original=original,
    )


def embed_test_set(manifest: Manifest, data: Data, work: Path) -> tuple[Embedded, np.ndarray]:
    """Its readable images, and their classes."""
    embedder = data.embedder.for_other(*_files_and_digests(manifest))
    embedded = embedder.embed(work / "test", "Embedding the test set")
    _mark_failures(manifest, embedded)
    labels = data.numbered(manifest.rows["label"][manifest.present()])
    if not (labels >= 0).any():
        raise InputError(
            f"--test {manifest.source} has no readable image. Run nlclean check on it."
        )
    return embedded, labels


def _files_and_digests(manifest: Manifest) -> tuple[list[str], list[str]]:
    present = manifest.present()
    files = [file for file, is_there in zip(manifest.files(), present, strict=True) if is_there]
    return files, manifest.rows["digest"][present].tolist()


def _mark_failures(manifest: Manifest, embedded: Embedded) -> None:
    rows = manifest.rows.index[manifest.present()][list(embedded.failures)]
    manifest.mark(rows, "unreadable", pd.Series(list(embedded.failures.values()), rows, dtype=str))
