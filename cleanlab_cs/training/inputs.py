"""What a method trains on: cached features or pixels, through one interface.

`rows` are always indices on the CPU, and results are always on the device.
"""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Literal, NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor

from cleanlab_cs.dataset.arrays import release
from cleanlab_cs.dataset.store import ImageStore
from cleanlab_cs.dataset.threads import batched, in_threads
from cleanlab_cs.models import augment
from cleanlab_cs.models.devices import as_images, backbone_dtype, compute_dtype, send

_DEVICE_BYTES = 2 << 30  # an array up to this size lives on the GPU
_DECODED_BYTES = 2 << 30  # a set up to this size is decoded once, a larger one at every use
_PIXELS_AT_ONCE = 4 << 20

View = Literal["plain", "weak", "strong"]


class Sample(NamedTuple):
    """A batch for a generative term, all on the device."""

    rows: Tensor
    styles: Tensor
    inputs: Tensor  # for the classifier
    pixels: Tensor  # the same views, small, in 0..1


class Inputs(Protocol):
    device: torch.device
    dtype: torch.dtype  # for the networks to compute in
    off: augment.Off
    scoring_batch: int

    def views(self, batches: Sequence[Tensor], *kinds: View) -> Iterator[list[Tensor]]:
        """For each batch of rows, yield one tensor for each of the `kinds` of augmentation."""

    def samples(
        self, pool: Tensor, steps: int, count: int, size: int, styled: bool
    ) -> Iterator[Sample]:
        """Yield random rows of `pool`, each in a stored style if `styled`, or weakly augmented."""


class CachedInputs:
    """Rows of `features` and `pixels` are the plain images, then one for each styled view.

    The classifier's dropout stands in for the weak view, and an image with no cached styled
    view has the identity style.
    """

    scoring_batch = 4096
    off: augment.Off = ()  # augmentations that are switched off were left out of the cache too

    def __init__(
        self, features: np.ndarray, pixels: np.ndarray, styled: np.ndarray, device: torch.device
    ) -> None:
        """`styled` has an (image, style) pair for each of the last rows."""
        self.device, self.dtype = device, compute_dtype(device)
        self.features, self.pixels = _resident(features, device), _resident(pixels, device)
        self._mapped, images = pixels, len(features) - len(styled)
        pairs = torch.as_tensor(styled, dtype=torch.long).reshape(-1, 2)
        self.styled_row = torch.arange(images)
        self.styled_row[pairs[:, 0]] = images + torch.arange(len(pairs))
        self.style_of_row = torch.cat([torch.zeros(images, dtype=torch.long), pairs[:, 1]])

    def views(self, batches: Sequence[Tensor], *kinds: View) -> Iterator[list[Tensor]]:
        for rows in batches:
            stored = (self.styled_row[rows] if kind == "strong" else rows for kind in kinds)
            yield [_take(self.features, each, self.device) for each in stored]

    def samples(
        self, pool: Tensor, steps: int, count: int, size: int, styled: bool
    ) -> Iterator[Sample]:
        with_style = pool[self.styled_row[pool] != pool]
        for _ in range(steps):
            rows = stored = draw(pool, count)
            if styled and len(with_style):
                # Few images have a styled view, so they get half of the batch.
                chosen, rest = draw(with_style, count // 2), rows[count // 2 :]
                rows, stored = torch.cat([chosen, rest]), torch.cat([self.styled_row[chosen], rest])
            release(self._mapped)  # or scattered reads would bring it all into memory
            yield Sample(
                send(rows, self.device),
                send(self.style_of_row[stored], self.device),
                _take(self.features, stored, self.device),
                augment.small_copy(as_images(_take(self.pixels, stored, self.device)), size),
            )


class ImageInputs:
    """A small set lives on the device as uint8. A large one is decoded ahead of its use."""

    def __init__(
        self, images: ImageStore, size: int, device: torch.device, off: augment.Off = ()
    ) -> None:
        self.images, self.size, self.device, self.off = images, size, device, off
        self.dtype, self.bank = backbone_dtype(device), augment.style_bank(off).to(device)
        pixels = (128 if device.type == "cuda" else 8) * 224**2
        self.scoring_batch = int(np.clip(pixels // size**2, 32, 2048))
        self.decoded: Tensor | None = None
        if len(images) * 3 * size**2 <= _DECODED_BYTES:
            decoded = np.empty((len(images), 3, size, size), np.uint8)
            batches = torch.arange(len(images)).split(512)
            for rows, squares in zip(batches, self._decode(batches), strict=True):
                decoded[rows.numpy()] = squares
            self.decoded = _resident(decoded, device)

    def views(self, batches: Sequence[Tensor], *kinds: View) -> Iterator[list[Tensor]]:
        made = {"weak": augment.weak, "strong": augment.strong}
        groups = self._grouped(batches)
        for group, plain in zip(groups, self._plain(list(map(torch.cat, groups))), strict=True):
            whole = [plain if kind == "plain" else made[kind](plain, self.off) for kind in kinds]
            sizes = list(map(len, group))
            yield from map(list, zip(*(views.split(sizes) for views in whole), strict=True))

    def samples(
        self, pool: Tensor, steps: int, count: int, size: int, styled: bool
    ) -> Iterator[Sample]:
        joined = list(map(torch.cat, self._grouped(draw(pool, steps * count).split(count))))
        for rows, plain in zip(joined, self._plain(joined), strict=True):
            bank = len(self.bank) if styled else 1
            styles = torch.randint(bank, (len(rows),), device=self.device)
            if styled:
                views = augment.apply_style(plain, self.bank[styles])
            else:
                views = augment.weak(plain, self.off)
            whole = send(rows, self.device), styles, views, augment.small_copy(views, size)
            yield from map(Sample, *(each.split(count) for each in whole))

    def _grouped(self, batches: Sequence[Tensor]) -> list[list[Tensor]]:
        """A GPU augments many small batches at once, in the time that it needs for one."""
        pixels = self.size**2 * max([1, *map(len, batches)])
        together = _PIXELS_AT_ONCE // pixels if self.device.type == "cuda" else 1
        return list(batched(batches, max(1, together)))

    def _plain(self, batches: Sequence[Tensor]) -> Iterator[Tensor]:
        if self.decoded is not None:
            return (as_images(_take(self.decoded, rows, self.device)) for rows in batches)
        squares = map(torch.from_numpy, self._decode(batches))
        return (as_images(send(each, self.device)) for each in squares)

    def _decode(self, batches: Sequence[Tensor]) -> Iterator[np.ndarray]:
        """Threads work on the next two batches while the caller uses this one."""
        wanted = (row for rows in batches for row in rows.tolist())
        ahead = 2 * max(map(len, batches), default=0)
        squares = in_threads(lambda row: self.images.square(row, self.size), wanted, ahead)
        return (np.stack(list(islice(squares, len(rows)))) for rows in batches)


def draw(pool: Tensor, count: int) -> Tensor:
    return pool[torch.randint(len(pool), (count,))]


def _resident(array: np.ndarray, device: torch.device) -> Tensor:
    tensor = torch.from_numpy(array)
    return tensor.to(device) if array.nbytes <= _DEVICE_BYTES else tensor


def _take(store: Tensor, rows: Tensor, device: torch.device) -> Tensor:
    return send(store.index_select(0, send(rows, store.device)), device)
