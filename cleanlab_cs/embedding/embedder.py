"""Backbone features and small pixel copies of a dataset: from the cache, or decoded once."""

import contextlib
import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from queue import SimpleQueue
from typing import Literal, NamedTuple

import numpy as np
import onnxruntime
import torch
from PIL import Image

from cleanlab_cs.dataset.arrays import chunks, on_disk
from cleanlab_cs.dataset.decoding import DECODER_VERSION, UnreadableImage
from cleanlab_cs.dataset.measures import MEASURES, MEASURES_VERSION
from cleanlab_cs.dataset.store import ImageStore, ItemKey
from cleanlab_cs.dataset.threads import in_threads
from cleanlab_cs.embedding.cache import Cache, recipe_key
from cleanlab_cs.embedding.engines import Engine, RuntimeEngine, TorchEngine, choose_engine
from cleanlab_cs.embedding.thumbnails import thumbnail_cache, thumbnail_of
from cleanlab_cs.errors import InputError
from cleanlab_cs.models import augment, ranks
from cleanlab_cs.models.backbones import Backbone
from cleanlab_cs.models.plain_vit import middle_blocks
from cleanlab_cs.progress import Observer

Variants = Literal["plain", "styled", "mirrored"]

COPY_SIZE = 32
_MIRROR = -1  # a view that is no style of the bank
_PROBES = 8
_COMMIT_EVERY = 256


class Variant(NamedTuple):
    """One view to embed: an image, by its position in the store, under a style."""

    image: int
    style: int


@dataclass(frozen=True, kw_only=True)
class Embeddings:
    """Memory-mapped rows: first each readable image, in order, then each styled view."""

    features: np.ndarray  # float32, rows × width
    middle: np.ndarray  # float16, rows × 0 or more: see `plain_vit.with_middle`
    pixels: np.ndarray  # uint8, rows × 3 × COPY_SIZE × COPY_SIZE
    styled: np.ndarray  # for each styled view, its image's row and its style
    images: ImageStore  # the readable ones
    keys: list[ItemKey]  # one for each of those
    failures: dict[int, UnreadableImage]  # why each other is not, by its position in the input
    computed: int  # views that the cache did not hold
    precision: str

    @property
    def plain(self) -> np.ndarray:
        return self.features[: len(self.images)]


class _Job(NamedTuple):
    image: int
    key: ItemKey
    styles: list[int]


class Embedder:
    """One backbone, engine and cache, so that all that it embeds can be compared."""

    def __init__(
        self,
        backbone: Backbone,
        device: torch.device,
        images: ImageStore,
        keys: list[ItemKey],
        cache_folder: Path,
        observer: Observer,
        off: augment.Off = (),
        through_torch: bool = False,
    ) -> None:
        """The engine's precision is chosen on a few of `images`."""
        self.backbone, self.observer = backbone, observer
        self.off, self.bank = off, augment.style_bank(off)
        recipe = {
            "backbone": backbone.name,
            "weights": backbone.digest(),
            "size": backbone.size,
            "decoder": DECODER_VERSION,
            "styles": augment.STYLE_VERSION,
            "runtime": onnxruntime.__version__,
        }
        probed = _by_key(keys)[: 4 * _PROBES]
        probe_key = recipe_key({"probes": [keys[image] for image in probed]})
        probe = partial(_probe, images.take(probed), backbone.size)
        self.engine: Engine = (
            TorchEngine(backbone, device, observer)
            if through_torch
            else choose_engine(backbone, device, cache_folder, recipe, probe, probe_key, observer)
        )
        middle = len(middle_blocks(backbone))
        self.entry = np.dtype(
            [
                ("features", np.float32, (backbone.width,)),
                ("middle", np.float16, (middle * backbone.width,)),
                ("pixels", np.uint8, (3, COPY_SIZE, COPY_SIZE)),
            ]
        )
        kind = {"precision": self.engine.precision} | ({"middle": middle} if middle else {})
        self.cache = Cache(cache_folder, recipe | kind)
        # Measures have their own cache, since they hold for any backbone of this input size.
        kept_by = {"size": backbone.size, "decoder": DECODER_VERSION, "measures": MEASURES_VERSION}
        self.measured = Cache(cache_folder, kept_by)
        self.thumbnails = thumbnail_cache(cache_folder)

    def embed(
        self,
        images: ImageStore,
        keys: list[ItemKey],
        scratch: Path,
        title: str = "Embedding",
        views: Variants = "plain",
    ) -> Embeddings:
        """`styled` adds styled views of some images. `mirrored` applies only if flips are safe."""
        style = _MIRROR if views == "mirrored" and "flips" not in self.off else 0
        wanted = [Variant(image, style) for image in range(len(images))]
        wanted += _styled_views(keys) if views == "styled" else []
        arrays, failures, computed = self._fill(images, keys, wanted, scratch, title)
        kept = np.flatnonzero([view.image not in failures for view in wanted])
        for part in chunks(len(kept) if failures else 0):
            for array in arrays.values():
                array[part] = array[kept[part]]
        readable = kept[kept < len(images)]
        styled = np.array([wanted[row] for row in kept[len(readable) :]], int).reshape(-1, 2)
        styled[:, 0] = np.searchsorted(readable, styled[:, 0])
        return Embeddings(
            **{name: array[: len(kept)] for name, array in arrays.items()},
            styled=styled,
            images=images.take(readable),
            keys=[keys[image] for image in readable],
            failures=failures,
            computed=computed,
            precision=self.engine.precision,
        )

    def measures(self, images: ImageStore, keys: list[ItemKey]) -> np.ndarray:
        """`MEASURES` of readable images. Embedding has left them in the cache, as a rule."""
        found = dict(self.measured.get(keys))
        lacking = {key: image for image, key in enumerate(keys) if key not in found}
        again, size = images.take(lacking.values()), self.backbone.size
        with self.observer.task("Measuring", len(again)) as advance:
            for image, (key, result) in enumerate(
                zip(lacking, again.map(lambda i: again.decoded(i, size).measures()), strict=True)
            ):
                if isinstance(result, UnreadableImage):
                    raise InputError(
                        f"{again.location(image)} changed: {result}. Repeat the command."
                    )
                found[key] = result.tobytes()
                advance(1)
        self.measured.put({key: found[key] for key in lacking})
        return np.frombuffer(b"".join(found[key] for key in keys), MEASURES)

    def _fill(
        self,
        images: ImageStore,
        keys: list[ItemKey],
        views: list[Variant],
        scratch: Path,
        title: str,
    ) -> tuple[dict[str, np.ndarray], dict[int, UnreadableImage], int]:
        """An array for each field of an entry, the failures, and how many views were computed."""
        fields = {name: self.entry[name] for name in self.entry.names or ()}
        arrays = {
            name: on_disk(scratch / name, field.base.type, (len(views), *field.shape))
            for name, field in fields.items()
        }
        wanted: dict[str, list[int]] = {}
        rank, world = ranks.index(), ranks.count()
        for row, view in enumerate(views):
            if int(keys[view.image][8:16], 16) % world == rank:
                wanted.setdefault(self._entry_key(keys[view.image], view.style), []).append(row)

        def keep(key: str, entry: bytes) -> None:
            rows, record = wanted.pop(key), np.frombuffer(entry, self.entry)
            for name, array in arrays.items():
                array[rows] = record[name]

        for key, entry in self.cache.get(list(wanted)):
            keep(key, entry)
        jobs: dict[str, _Job] = {}
        for image, style in (views[rows[0]] for rows in wanted.values()):
            jobs.setdefault(keys[image], _Job(image, keys[image], [])).styles.append(style)
        computed, reasons = len(wanted), dict[str, UnreadableImage]()
        if jobs:
            listed = list(jobs.values())
            order = images.take(job.image for job in listed).storage_order()
            with self.observer.task(title, len(jobs)) as advance:
                for done, entries in self._compute(images, [listed[n] for n in order], reasons):
                    self.cache.put(entries)
                    for key, entry in entries.items():
                        keep(key, entry)
                    advance(done)
        lost = (views[row].image for rows in wanted.values() for row in rows)
        failures = {image: reasons[keys[image]] for image in lost}
        for array in arrays.values():
            ranks.merge(array)
        failures = dict(
            sorted(item for own in ranks.all_gather_object(failures) for item in own.items())
        )
        return arrays, failures, sum(ranks.all_gather_object(computed - len(wanted)))

    def _compute(
        self, images: ImageStore, jobs: list[_Job], reasons: dict[str, UnreadableImage]
    ) -> Iterator[tuple[int, dict[str, bytes]]]:
        """Pieces of finished work, as a count of jobs and their cache entries."""
        measured: SimpleQueue[tuple[str, bytes, bytes | None]] = SimpleQueue()
        in_workers = isinstance(self.engine, RuntimeEngine)
        if isinstance(self.engine, RuntimeEngine):
            self.engine.open()

        def work(job: _Job) -> tuple[list[str], np.ndarray, list[bytes]] | None:
            try:
                decoded = images.decoded(job.image, self.backbone.size)
            except UnreadableImage as error:
                reasons[job.key] = error
                return None
            square = decoded.square(self.backbone.size)
            measured.put((job.key, decoded.measures().tobytes(), thumbnail_of(*decoded)))
            views = np.stack([self._view(square, style) for style in job.styles])
            entry_keys = [self._entry_key(job.key, style) for style in job.styles]
            return (
                entry_keys,
                self.engine(views) if in_workers else views,
                list(map(small_copy, views)),
            )

        results = in_threads(work, jobs, ahead=0 if in_workers else _COMMIT_EVERY)
        while piece := list(itertools.islice(results, _COMMIT_EVERY // (4 if in_workers else 1))):
            entries = {}
            if decoded := [result for result in piece if result]:
                entry_keys, arrays, copies = zip(*decoded, strict=True)
                stacked = np.concatenate(arrays)
                vectors = stacked if in_workers else self.engine(stacked)
                flat = zip(
                    itertools.chain(*entry_keys), vectors, itertools.chain(*copies), strict=True
                )
                entries = {key: self._packed(vector) + small for key, vector, small in flat}
            taken = [measured.get() for _ in range(measured.qsize())]
            self.measured.put({key: measures for key, measures, _ in taken})
            self.thumbnails.put({key: small for key, _, small in taken if small})
            yield len(piece), entries

    def _packed(self, vector: np.ndarray) -> bytes:
        features, middle = np.split(vector, [self.backbone.width])
        return features.tobytes() + middle.astype(np.float16).tobytes()

    def _entry_key(self, key: ItemKey, style: int) -> str:
        return ":".join([key, str(style), *(self.off if style > 0 else ())])

    def _view(self, square: np.ndarray, style: int) -> np.ndarray:
        if style in (0, _MIRROR):
            return square[:, :, ::-1] if style == _MIRROR else square
        styled = augment.apply_style(torch.from_numpy(square)[None] / 255, self.bank[style, None])
        return styled[0].mul(255).round().byte().numpy()


def _by_key(keys: list[ItemKey]) -> list[int]:
    """One position for each distinct key, in an order that no label or file name can change."""
    return list(np.unique(keys, return_index=True)[1].tolist())


def _styled_views(keys: list[ItemKey]) -> list[Variant]:
    """One image in 25 (at least 200, at most 5,000), each under one style.

    Both choices come from the image's key, so any labels, seed or method reuse the views.
    """
    distinct = _by_key(keys)
    sample = distinct[: int(np.clip(len(distinct) // 25, 200, 5000))]
    return [Variant(image, 1 + int(keys[image][-8:], 16) % augment.STYLES) for image in sample]


def _probe(images: ImageStore, size: int) -> np.ndarray:
    squares: list[np.ndarray] = []
    for image in range(len(images)):
        if len(squares) < _PROBES:
            with contextlib.suppress(UnreadableImage):
                squares.append(images.square(image, size))
    return np.stack(squares or [np.full((3, size, size), 128, np.uint8)])


def small_copy(square: np.ndarray) -> bytes:
    planes, shape = map(Image.fromarray, np.ascontiguousarray(square)), (COPY_SIZE, COPY_SIZE)
    return b"".join(plane.resize(shape, Image.Resampling.BILINEAR).tobytes() for plane in planes)
