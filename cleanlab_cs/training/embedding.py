"""Backbone features and small pixel copies of a dataset: from the cache, or decoded once."""

import contextlib
import copy
import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnxruntime
import torch
from PIL import Image

from cleanlab_cs.dataset import images
from cleanlab_cs.dataset.arrays import chunks, on_disk
from cleanlab_cs.dataset.cache import Cache, recipe_key
from cleanlab_cs.dataset.reading import in_threads
from cleanlab_cs.models.backbones import Backbone
from cleanlab_cs.models.engines import Engine, RuntimeEngine, TorchEngine, choose_engine
from cleanlab_cs.progress import Observer
from cleanlab_cs.training import augment, ranks

COPY_SIZE = 32
_MIRROR = -1  # a view that is no style of the bank
_PROBES = 8
_COMMIT_EVERY = 256


class View(NamedTuple):
    """One picture to embed: an image, by its place in `files`, under a style."""

    image: int
    style: int


@dataclass(frozen=True, kw_only=True)
class Embedded:
    """Memory-mapped rows: first each readable image, in order, then each styled view."""

    features: np.ndarray  # float32, rows × width
    pixels: np.ndarray  # uint8, rows × 3 × COPY_SIZE × COPY_SIZE
    styled: np.ndarray  # for each styled view, its image's row and its style
    files: list[str]  # of the readable images
    failures: dict[int, str]  # why each other image is not, by its place in the input
    computed: int  # views that the cache did not hold

    @property
    def plain(self) -> np.ndarray:
        return self.features[: len(self.files)]


class _Job(NamedTuple):
    image: int
    styles: list[int]


class Embedder:
    def __init__(
        self,
        backbone: Backbone,
        device: torch.device,
        files: list[str],
        digests: list[str],
        cache_folder: Path,
        observer: Observer,
        off: augment.Off = (),
        through_torch: bool = False,
    ) -> None:
        self.backbone, self.files, self.digests, self.observer = backbone, files, digests, observer
        self.off, self.bank = off, augment.style_bank(off)
        recipe = {
            "backbone": backbone.name,
            "weights": backbone.digest(),
            "size": backbone.size,
            "decoder": images.DECODER_VERSION,
            "styles": augment.STYLE_VERSION,
            "runtime": onnxruntime.__version__,
        }
        # Chosen by content, so that neither labels nor file order can change the precision.
        self.by_digest: list[int] = np.unique(digests, return_index=True)[1].tolist()
        probe_key = recipe_key({"probes": [digests[i] for i in self.by_digest[: 4 * _PROBES]]})
        self.engine: Engine = (
            TorchEngine(backbone, device, observer)
            if through_torch
            else choose_engine(
                backbone, device, cache_folder, recipe, self._probe, probe_key, observer
            )
        )
        self.cache = Cache(cache_folder, recipe | {"precision": self.engine.precision})

    def for_other(self, files: list[str], digests: list[str]) -> "Embedder":
        """The same engine and cache, so that the features can be compared."""
        other = copy.copy(self)
        other.files, other.digests, other.by_digest = files, digests, []
        return other

    def styled_views(self) -> list[View]:
        """A tenth of the images (at least 200, at most 5,000), each under one style.

        Both choices come from the image's hash, so any labels, seed or method reuse the views.
        """
        sample = self.by_digest[: int(np.clip(len(self.by_digest) // 10, 200, 5000))]
        return [View(i, 1 + int(self.digests[i][-8:], 16) % augment.STYLES) for i in sample]

    def embed(self, scratch: Path, title: str = "Embedding", again: bool = False) -> Embedded:
        """Every image and the styled views; `again`, only the images, mirrored if that is safe."""
        style = _MIRROR if again and "flips" not in self.off else 0
        views = [View(image, style) for image in range(len(self.files))]
        views += [] if again else self.styled_views()
        features, pixels, failures, computed = self._fill(views, scratch, title)
        kept = np.flatnonzero([view.image not in failures for view in views])
        for part in chunks(len(kept) if failures else 0):
            features[part], pixels[part] = features[kept[part]], pixels[kept[part]]
        readable = kept[kept < len(self.files)]
        styled = np.array([views[row] for row in kept[len(readable) :]], int).reshape(-1, 2)
        styled[:, 0] = np.searchsorted(readable, styled[:, 0])
        return Embedded(
            features=features[: len(kept)],
            pixels=pixels[: len(kept)],
            styled=styled,
            files=[self.files[image] for image in readable],
            failures=failures,
            computed=computed,
        )

    def _fill(
        self, views: list[View], scratch: Path, title: str
    ) -> tuple[np.ndarray, np.ndarray, dict[int, str], int]:
        width, shape = self.backbone.width, (3, COPY_SIZE, COPY_SIZE)
        features = on_disk(scratch / "features", np.float32, (len(views), width))
        pixels = on_disk(scratch / "pixels", np.uint8, (len(views), *shape))
        wanted: dict[str, list[int]] = {}
        rank, world = ranks.index(), ranks.count()
        for row, view in enumerate(views):
            if int(self.digests[view.image][8:16], 16) % world == rank:
                wanted.setdefault(self._key(*view), []).append(row)

        def keep(key: str, entry: bytes) -> None:
            rows = wanted.pop(key)
            features[rows] = np.frombuffer(entry, np.float32, width)
            pixels[rows] = np.frombuffer(entry, np.uint8, offset=4 * width).reshape(shape)

        for key, entry in self.cache.get(list(wanted)):
            keep(key, entry)
        jobs: dict[str, _Job] = {}
        for image, style in (views[rows[0]] for rows in wanted.values()):
            jobs.setdefault(self.digests[image], _Job(image, [])).styles.append(style)
        computed, reasons = len(wanted), dict[str, str]()
        if jobs:
            with self.observer.task(title, len(jobs)) as advance:
                for done, entries in self._compute(list(jobs.values()), reasons):
                    self.cache.put(entries)
                    for key, entry in entries.items():
                        keep(key, entry)
                    advance(done)
        lost = (views[row].image for rows in wanted.values() for row in rows)
        failures = {image: reasons[self.digests[image]] for image in lost}
        ranks.merge(features)
        ranks.merge(pixels)
        failures = dict(sorted(item for own in ranks.from_each(failures) for item in own.items()))
        return features, pixels, failures, sum(ranks.from_each(computed - len(wanted)))

    def _compute(
        self, jobs: list[_Job], reasons: dict[str, str]
    ) -> Iterator[tuple[int, dict[str, bytes]]]:
        """Pieces of finished work, as a count of jobs and their cache entries."""
        in_workers = isinstance(self.engine, RuntimeEngine)
        if isinstance(self.engine, RuntimeEngine):
            self.engine.open()

        def work(job: _Job) -> tuple[list[str], np.ndarray, list[bytes]] | None:
            try:
                square = images.load_square(self.files[job.image], self.backbone.size)
            except images.UnreadableImage as error:
                reasons[self.digests[job.image]] = str(error)
                return None
            views = np.stack([self._view(square, style) for style in job.styles])
            keys = [self._key(job.image, style) for style in job.styles]
            return keys, self.engine(views) if in_workers else views, list(map(_small_copy, views))

        results = in_threads(work, jobs, ahead=0 if in_workers else _COMMIT_EVERY)
        while piece := list(itertools.islice(results, _COMMIT_EVERY // (4 if in_workers else 1))):
            entries = {}
            if decoded := [result for result in piece if result]:
                keys, arrays, copies = zip(*decoded, strict=True)
                stacked = np.concatenate(arrays)
                vectors = stacked if in_workers else self.engine(stacked)
                flat = zip(itertools.chain(*keys), vectors, itertools.chain(*copies), strict=True)
                entries = {key: vector.tobytes() + small for key, vector, small in flat}
            yield len(piece), entries

    def _key(self, image: int, style: int) -> str:
        return ":".join([self.digests[image], str(style), *(self.off if style > 0 else ())])

    def _view(self, square: np.ndarray, style: int) -> np.ndarray:
        if style in (0, _MIRROR):
            return square[:, :, ::-1] if style == _MIRROR else square
        styled = augment.apply_style(torch.from_numpy(square)[None] / 255, self.bank[style, None])
        return styled[0].mul(255).round().byte().numpy()

    def _probe(self) -> np.ndarray:
        squares = [np.full((3, self.backbone.size, self.backbone.size), 128, np.uint8)]
        for image in self.by_digest[: 4 * _PROBES]:
            if len(squares) <= _PROBES:
                with contextlib.suppress(images.UnreadableImage):
                    squares.append(images.load_square(self.files[image], self.backbone.size))
        return np.stack(squares[1:] or squares)


def _small_copy(square: np.ndarray) -> bytes:
    planes, shape = map(Image.fromarray, np.ascontiguousarray(square)), (COPY_SIZE, COPY_SIZE)
    return b"".join(plane.resize(shape, Image.Resampling.BILINEAR).tobytes() for plane in planes)
