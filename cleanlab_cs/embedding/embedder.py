"""Backbone features and small pixel copies of a dataset: from the cache, or decoded once."""

import contextlib
import heapq
from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
import onnxruntime
import torch

from cleanlab_cs.dataset.arrays import chunks, on_disk, release
from cleanlab_cs.dataset.bulk import decode_all
from cleanlab_cs.dataset.decoding import DECODER_VERSION, UnreadableImage
from cleanlab_cs.dataset.measures import MEASURES, MEASURES_VERSION
from cleanlab_cs.dataset.store import ImageStore, ItemKey
from cleanlab_cs.dataset.threads import batched
from cleanlab_cs.embedding.cache import Cache, recipe_key
from cleanlab_cs.embedding.choosing import choose_engine, plain_engine
from cleanlab_cs.embedding.preparing import COPY_SIZE, Prepared, prepare, small_copy
from cleanlab_cs.embedding.thumbnails import thumbnail_cache
from cleanlab_cs.errors import InputError
from cleanlab_cs.models import augment, ranks
from cleanlab_cs.models.backbones import Backbone
from cleanlab_cs.models.plain_vit import middle_blocks
from cleanlab_cs.progress import Observer, tracked

Variants = Literal["plain", "styled", "mirrored"]

_MIRROR = -1  # a view that is no style of the bank
_PROBES = 8
_COMMITS, _A_COMMIT = 100, (64, 4096)  # the cache is written this often, but of so many views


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

    def take(self, rows: np.ndarray) -> "Embeddings":
        """The plain views of those images, in memory."""
        arrays = {name: getattr(self, name)[rows] for name in ("features", "middle", "pixels")}
        keys = [self.keys[row] for row in rows]
        return replace(
            self, **arrays, styled=self.styled[:0], images=self.images.take(rows), keys=keys
        )


class Job(NamedTuple):
    """An image, and the styles in which to embed it. Style 0 leaves it as it is."""

    key: ItemKey
    styles: list[int]


class _View(NamedTuple):
    key: ItemKey
    style: int
    prepared: Prepared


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
        probed = _by_key(keys, 4 * _PROBES)
        probe_key = recipe_key({"probes": [keys[image] for image in probed]})
        probe = partial(_probe, images.take(probed), backbone.size)
        self.engine = (
            plain_engine(backbone, device, observer)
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
        styled = _by_key(keys, styled_count(len(set(keys)))) if views == "styled" else []
        of_view = np.array([*range(len(images)), *styled], int)
        styles = np.array([style] * len(images) + [style_of(keys[image]) for image in styled], int)
        arrays, failures, computed = self._fill(images, keys, of_view, styles, scratch, title)
        kept = np.flatnonzero(~np.isin(of_view, list(failures)))
        for part in chunks(len(kept) if failures else 0):
            for array in arrays.values():
                array[part] = array[kept[part]]
                release(array)
        readable, others = np.split(kept, [len(images) - len(failures)])
        return Embeddings(
            **{name: array[: len(kept)] for name, array in arrays.items()},
            styled=np.c_[np.searchsorted(readable, of_view[others]), styles[others]],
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
        again = images.take(lacking.values())
        results = tracked(self._prepared(again), len(again), "Measuring", self.observer)
        for image, (key, result) in enumerate(zip(lacking, results, strict=True)):
            if isinstance(result, UnreadableImage):
                raise InputError(f"{again.location(image)} changed: {result}. Repeat the command.")
            found[key] = result.measures
        self.measured.put({key: found[key] for key in lacking})
        return np.frombuffer(b"".join(found[key] for key in keys), MEASURES)

    def lacking(self, keys: list[ItemKey]) -> list[ItemKey]:
        """Those whose plain view is not in the cache."""
        known = dict(self.cache.get([self._entry_key(key, 0) for key in keys]))
        return [key for key in keys if self._entry_key(key, 0) not in known]

    def compute(
        self, prepared: Iterable[tuple[Job, Prepared]], expected: int
    ) -> Generator[dict[str, bytes], None, None]:
        """Embed about `expected` views. Their entries are yielded as they reach the cache."""

        def embedded(views: list[_View]) -> list[tuple[_View, bytes]]:
            squares = np.stack([self._square(view) for view in views])
            features, middle = np.split(self.engine(squares), [self.backbone.width], axis=1)
            smalls = (
                small_copy(square) if view.style else view.prepared.small_copy
                for view, square in zip(views, squares, strict=True)
            )
            parts = zip(views, features, middle.astype(np.float16), smalls, strict=True)
            return [
                (view._replace(prepared=view.prepared._replace(square=b"")), b"".join(entry))
                for view, *entry in parts
            ]

        views = (_View(job.key, style, each) for job, each in prepared for style in job.styles)
        batches = self.engine.map(embedded, batched(views, self.engine.batch_size))
        size = int(np.clip(expected // _COMMITS, *_A_COMMIT))
        for piece in batched((each for batch in batches for each in batch), size):
            of_files = {view.key: view.prepared for view, _ in piece}
            self.measured.put({key: each.measures for key, each in of_files.items()})
            self.thumbnails.put(
                {k: each.thumbnail for k, each in of_files.items() if each.thumbnail}
            )
            entries = {self._entry_key(view.key, view.style): entry for view, entry in piece}
            self.cache.put(entries)
            yield entries

    def _fill(
        self,
        images: ImageStore,
        keys: list[ItemKey],
        of_view: np.ndarray,
        styles: np.ndarray,
        scratch: Path,
        title: str,
    ) -> tuple[dict[str, np.ndarray], dict[int, UnreadableImage], int]:
        """An array for each field of an entry, the failures, and how many views were computed."""
        fields = {name: self.entry[name] for name in self.entry.names or ()}
        arrays = {
            name: on_disk(scratch / name, field.base.type, (len(styles), *field.shape))
            for name, field in fields.items()
        }
        wanted: dict[str, int] = {}  # the first row with each entry, of this rank's share
        first, rank, world = np.arange(len(styles)), ranks.index(), ranks.count()
        for row, (image, style) in enumerate(zip(of_view.tolist(), styles.tolist(), strict=True)):
            if world == 1 or int(keys[image][8:16], 16) % world == rank:
                first[row] = wanted.setdefault(self._entry_key(keys[image], style), row)

        def keep(entries: dict[str, bytes]) -> None:
            rows = [wanted.pop(key) for key in entries]
            records = np.frombuffer(b"".join(entries.values()), self.entry)
            for name, array in arrays.items():
                array[rows] = records[name]
                release(array)

        for entries in batched(self.cache.get(list(wanted)), _A_COMMIT[1]):
            keep(dict(entries))
        computed, reasons = len(wanted), dict[str, UnreadableImage]()
        if wanted:
            rows = np.fromiter(wanted.values(), int)
            prepared = self._readable(images, keys, of_view[rows], styles[rows], reasons)
            total, shown = len(np.unique(of_view[rows])), 0
            with (
                self.observer.task(title, total) as advance,
                contextlib.closing(self.compute(prepared, computed)) as pieces,
            ):
                for new in pieces:
                    keep(new)
                    done = total - total * len(wanted) // computed  # in images, and not views
                    advance(done - shown)
                    shown = done
        repeated = np.flatnonzero(first != np.arange(len(first)))
        for array in arrays.values():
            for part in chunks(len(repeated)):
                array[repeated[part]] = array[first[repeated[part]]]
                release(array)
            ranks.merge(array)
        reasons = {key: why for own in ranks.all_gather_object(reasons) for key, why in own.items()}
        failures = {image: reasons[key] for image, key in enumerate(keys) if key in reasons}
        return arrays, failures, sum(ranks.all_gather_object(computed - len(wanted)))

    def _readable(
        self,
        images: ImageStore,
        keys: list[ItemKey],
        of_view: np.ndarray,
        styles: np.ndarray,
        reasons: dict[str, UnreadableImage],
    ) -> Iterator[tuple[Job, Prepared]]:
        """Each image of those views, in storage order. A failure goes into `reasons` instead."""
        by_image = np.argsort(of_view, kind="stable")
        chosen, starts = np.unique(of_view[by_image], return_index=True)
        ends, styles = np.r_[starts[1:], len(styles)], styles[by_image]
        order = images.take(chosen).storage_order()
        for at, result in zip(order, self._prepared(images.take(chosen[order])), strict=True):
            if isinstance(result, UnreadableImage):
                reasons[keys[chosen[at]]] = result
            else:
                yield Job(keys[chosen[at]], styles[starts[at] : ends[at]].tolist()), result

    def _prepared(self, images: ImageStore) -> Iterator[Prepared | UnreadableImage]:
        return decode_all(images, partial(prepare, size=self.backbone.size))

    def _entry_key(self, key: ItemKey, style: int) -> str:
        return ":".join([key, str(style), *(self.off if style > 0 else ())])

    def _square(self, view: _View) -> np.ndarray:
        size, style = self.backbone.size, view.style
        square = np.frombuffer(view.prepared.square, np.uint8).reshape(3, size, size)
        if style in (0, _MIRROR):
            return square[:, :, ::-1] if style == _MIRROR else square
        styled = augment.apply_style(torch.tensor(square)[None] / 255, self.bank[style, None])
        return styled[0].mul(255).round().byte().numpy()


def styled_count(images: int) -> int:
    """So many get a styled view: those with the least keys. Any labels, seed or method reuse it."""
    return int(np.clip(images // 25, 200, 5000))


def style_of(key: ItemKey) -> int:
    return 1 + int(key[-8:], 16) % augment.STYLES


def _by_key(keys: list[ItemKey], most: int) -> list[int]:
    """A position for each of the least keys. No label or file name can change that choice."""
    first = dict(zip(reversed(keys), reversed(range(len(keys))), strict=True))
    return [first[key] for key in heapq.nsmallest(most, first)]


def _probe(images: ImageStore, size: int) -> np.ndarray:
    squares: list[np.ndarray] = []
    for image in range(len(images)):
        if len(squares) < _PROBES:
            with contextlib.suppress(UnreadableImage):
                squares.append(images.square(image, size))
    return np.stack(squares or [np.full((3, size, size), 128, np.uint8)])
