"""Images with their patches and boxes, and the windows that the box head reads from them."""

from collections.abc import Sequence
from functools import cached_property, reduce
from typing import NamedTuple

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from cleanlab_cs.dataset.boxes.geometry import around, by_corner, centres, sides
from cleanlab_cs.embedding.patches import Patches
from cleanlab_cs.models.box_heads import CELLS, PIXELS

_LEVELS = 5
_FLAT = 4  # grey levels, so that the noise of a flat window is not blown up
_PRIOR = 20  # images, at which each place's own mean counts as much as that of all places
_SAMPLED = 40_000  # patches, from which the projection is found


class Scene(NamedTuple):
    """Boxes are N × 4, in the pixels of `size`, which are the source's."""

    patches: Patches
    size: np.ndarray
    boxes: np.ndarray  # to judge, and to learn from
    ignored: np.ndarray  # regions where nothing is background, and nothing is missing
    detections: np.ndarray  # of `--predictions`


class Projection(NamedTuple):
    """Onto the patches' main axes, which makes the heads quick, and slow to memorise.

    The mean is each place's own. The heads must not know where a patch lies, or they would learn
    that objects at an image's edge get no box.
    """

    mean: np.ndarray
    axes: np.ndarray

    @classmethod
    def of(cls, scenes: Sequence[Scene], channels: int, whitening: float) -> "Projection":
        rng, each = np.random.default_rng(0), 1 + _SAMPLED // len(scenes)
        total = reduce(np.add, (scene.patches.features() for scene in scenes))
        mean = (total + _PRIOR * total.mean((0, 1)) / len(scenes)) / (len(scenes) + _PRIOR)
        maps = (scene.patches.features() - mean for scene in scenes)
        sample = np.concatenate([rng.choice(m.reshape(-1, m.shape[2]), each) for m in maps])
        variances, axes = np.linalg.eigh(np.cov(sample.T))
        variances = variances[-channels:].clip(1e-9)
        scales = variances ** (-whitening / 2) / np.sqrt((variances ** (1 - whitening)).mean())
        return cls(mean, (axes[:, -channels:] * scales).astype(np.float32))

    def __call__(self, features: np.ndarray) -> Tensor:
        return torch.from_numpy(features - self.mean) @ torch.from_numpy(self.axes)


class Scenes:
    """Several of them, with all their boxes in one array. `image` is each box's scene."""

    def __init__(self, scenes: Sequence[Scene], projection: Projection) -> None:
        self.each, self.sizes = scenes, np.stack([scene.size for scene in scenes])
        self.maps = torch.stack([projection(scene.patches.features()) for scene in scenes])
        self.grid = self.maps.shape[1]
        self.boxes = np.concatenate([scene.boxes for scene in scenes])
        self.image = np.repeat(np.arange(len(scenes)), [len(scene.boxes) for scene in scenes])
        self._pyramids = [_pyramid(scene.patches.pixels) for scene in scenes]

    @cached_property
    def patch_sides(self) -> np.ndarray:
        """For each scene, what a box in patches is multiplied by to be in pixels."""
        return by_corner(self.sizes) / self.grid

    def windows(
        self, image: np.ndarray, boxes: np.ndarray, flips: np.ndarray, context: float
    ) -> tuple[Tensor, Tensor]:
        """The pixels and the patches around each box, stretched to a square, and blank outside."""
        frames = around(centres(boxes), sides(boxes) * context) / by_corner(self.sizes[image])
        frames = np.where(by_corner(flips), frames[:, [2, 3, 0, 1]], frames)
        pixels = self._pixels(image, frames).flatten(1, 2)
        pixels -= torch.full((1, 1, PIXELS**2), PIXELS**-2) @ pixels
        pixels /= pixels.flatten(1).norm(dim=1)[:, None, None] / (3 * PIXELS**2) ** 0.5 + _FLAT
        return pixels.unflatten(1, (PIXELS, PIXELS)), self._patches(image, frames)

    def _pixels(self, image: np.ndarray, frames: np.ndarray) -> Tensor:
        pyramids, steps = [self._pyramids[at] for at in image], sides(frames) / PIXELS
        finest = np.array([levels[0].shape[1::-1] for levels in pyramids])
        # The level on which one step is about one pixel, so that nothing is aliased.
        level = np.log2(1.2 * abs((steps * finest).prod(1)) ** 0.5 + 1e-9).clip(0, _LEVELS - 1)
        pictures = [levels[at] for levels, at in zip(pyramids, level.astype(int), strict=True)]
        size, maps = np.array([p.shape[1::-1] for p in pictures]), np.zeros((len(image), 2, 3))
        maps[:, [0, 1], [0, 1]], maps[:, :, 2] = (
            steps * size,
            (frames[:, :2] + steps / 2) * size - 0.5,
        )
        windows = np.empty((len(image), PIXELS, PIXELS, 3), np.uint8)
        for picture, affine, window in zip(pictures, maps, windows, strict=True):
            flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
            cv2.warpAffine(picture, affine, (PIXELS, PIXELS), window, flags)
        return torch.from_numpy(windows).float()

    def _patches(self, image: np.ndarray, frames: np.ndarray) -> Tensor:
        """Bilinear sampling, as a weighted sum of four rows of one table."""
        shares = frames[:, :2, None] + sides(frames)[:, :, None] * (np.arange(CELLS) + 0.5) / CELLS
        places = (shares * self.grid - 0.5).clip(0, self.grid - 1)
        near = (places.astype(int)[..., None] + [0, 1]).clip(max=self.grid - 1)
        weights = np.stack([1 - places % 1, places % 1], 3) * (abs(shares - 0.5) < 0.5)[..., None]
        down, across = np.s_[:, 1, :, None, :, None], np.s_[:, 0, None, :, None, :]
        rows = (image.reshape(-1, 1, 1, 1, 1) * self.grid + near[down]) * self.grid + near[across]
        weights = (weights[down] * weights[across]).astype(np.float32)
        return F.embedding_bag(
            torch.from_numpy(rows).reshape(-1, 4),
            self.maps.flatten(0, 2),
            per_sample_weights=torch.from_numpy(weights).reshape(-1, 4),
            mode="sum",
        ).view(len(image), CELLS, CELLS, -1)


def bells(boxes: np.ndarray, grid: int, spread: float) -> np.ndarray:
    """N × grid × grid, for boxes in patches: a Gaussian at each one's centre, which peaks at 1."""
    widths = (sides(boxes) * spread).clip(0.4)[:, :, None]
    curves = np.exp(-(((np.arange(grid) + 0.5 - centres(boxes)[:, :, None]) / widths) ** 2) / 2)
    curves = (curves / curves.max(2, keepdims=True)).astype(np.float32)
    return curves[:, 1, :, None] * curves[:, 0, None]


def _pyramid(pixels: np.ndarray) -> list[np.ndarray]:
    levels = [pixels]
    while len(levels) < _LEVELS:
        half = [max(1, side // 2) for side in levels[-1].shape[1::-1]]
        levels.append(cv2.resize(levels[-1], half, interpolation=cv2.INTER_AREA))
    return levels
