"""What a method trains on: cached features (`frozen`) or pixels, behind one face.

`rows` are always indices on the host, and results are always on the device.
"""

from collections.abc import Iterable
from typing import NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor

from cleanlab_cs.dataset.arrays import chunks
from cleanlab_cs.dataset.store import ImageStore
from cleanlab_cs.dataset.threads import in_threads
from cleanlab_cs.models import augment
from cleanlab_cs.models.devices import as_images, backbone_dtype, compute_dtype, send

_DEVICE_BYTES = 2 << 30  # an array up to this size lives on the GPU
_DECODED_BYTES = 2 << 30  # pictures up to this size are decoded once; more, on every use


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

    def plain(self, rows: Tensor) -> Tensor:
        """No augmentation."""

    def weak(self, rows: Tensor) -> Tensor: ...

    def strong(self, rows: Tensor) -> Tensor: ...

    def sample(self, pool: Tensor, count: int, size: int, styled: bool) -> Sample:
        """Random rows of `pool`, each under a stored style if `styled`, and else a weak view."""


class CachedInputs:
    """Rows of `features` and `pixels` are the plain images, then one for each styled view.

    The classifier's dropout stands in for the weak view, and an image with no cached styled
    view has the identity style.
    """

    scoring_batch = 4096
    off: augment.Off = ()  # the cached views were made without them

    def __init__(
        self, features: np.ndarray, pixels: np.ndarray, styled: np.ndarray, device: torch.device
    ) -> None:
        """`styled` has an (image, style) pair for each of the last rows."""
        self.device, self.dtype = device, compute_dtype(device)
        self.features, self.pixels = _resident(features, device), _resident(pixels, device)
        images = len(features) - len(styled)
        pairs = torch.as_tensor(styled, dtype=torch.long).reshape(-1, 2)
        self.styled_row = torch.arange(images)
        self.styled_row[pairs[:, 0]] = images + torch.arange(len(pairs))
        self.style_of_row = torch.cat([torch.zeros(images, dtype=torch.long), pairs[:, 1]])
        self._styled_in: tuple[Tensor, Tensor] | None = None

    def plain(self, rows: Tensor) -> Tensor:
        return _take(self.features, rows, self.device)

    weak = plain

    def strong(self, rows: Tensor) -> Tensor:
        return self.plain(self.styled_row[rows])

    def sample(self, pool: Tensor, count: int, size: int, styled: bool) -> Sample:
        rows = stored = draw(pool, count)
        if styled and len(with_style := self._with_style(pool)):
            # Few images have a styled view, so they get half of the batch.
            chosen, rest = draw(with_style, count // 2), rows[count // 2 :]
            rows, stored = torch.cat([chosen, rest]), torch.cat([self.styled_row[chosen], rest])
        pixels = augment.small_copy(as_images(_take(self.pixels, stored, self.device)), size)
        styles = send(self.style_of_row[stored], self.device)
        return Sample(send(rows, self.device), styles, self.plain(stored), pixels)

    def _with_style(self, pool: Tensor) -> Tensor:
        if self._styled_in is None or self._styled_in[0] is not pool:
            self._styled_in = pool, pool[self.styled_row[pool] != pool]
        return self._styled_in[1]


class ImageInputs:
    """A small set lives on the device as uint8. A large one is decoded batch by batch."""

    def __init__(
        self, images: ImageStore, size: int, device: torch.device, off: augment.Off = ()
    ) -> None:
        self.images, self.size, self.device, self.off = images, size, device, off
        self.dtype, self.bank = backbone_dtype(device), augment.style_bank(off).to(device)
        pixels = (128 if device.type == "cuda" else 8) * 224**2
        self.scoring_batch = int(np.clip(pixels // size**2, 32, 2048))
        self._last: tuple[Tensor, Tensor] | None = None
        self.decoded: Tensor | None = None
        if len(images) * 3 * size**2 <= _DECODED_BYTES:
            decoded = np.empty((len(images), 3, size, size), np.uint8)
            for part in chunks(len(images), 512):
                decoded[part] = self._decode(range(len(images))[part])
            self.decoded = _resident(decoded, device)

    def plain(self, rows: Tensor) -> Tensor:
        if self.decoded is not None:
            return as_images(_take(self.decoded, rows, self.device))
        if self._last is None or self._last[0] is not rows:  # a step asks for two views in turn
            squares = self._decode(rows.tolist())
            self._last = rows, send(torch.from_numpy(squares), self.device)
        return as_images(self._last[1])

    def weak(self, rows: Tensor) -> Tensor:
        return augment.weak(self.plain(rows), self.off)

    def strong(self, rows: Tensor) -> Tensor:
        return augment.strong(self.plain(rows), self.off)

    def sample(self, pool: Tensor, count: int, size: int, styled: bool) -> Sample:
        rows = draw(pool, count)
        styles = torch.randint(len(self.bank) if styled else 1, (count,), device=self.device)
        views = (
            augment.apply_style(self.plain(rows), self.bank[styles]) if styled else self.weak(rows)
        )
        return Sample(send(rows, self.device), styles, views, augment.small_copy(views, size))

    def _decode(self, rows: Iterable[int]) -> np.ndarray:
        return np.stack(list(in_threads(lambda row: self.images.square(row, self.size), rows)))


def draw(pool: Tensor, count: int) -> Tensor:
    return pool[torch.randint(len(pool), (count,))]


def _resident(array: np.ndarray, device: torch.device) -> Tensor:
    tensor = torch.from_numpy(array)
    return tensor.to(device) if array.nbytes <= _DEVICE_BYTES else tensor


def _take(store: Tensor, rows: Tensor, device: torch.device) -> Tensor:
    return send(store.index_select(0, send(rows, store.device)), device)
