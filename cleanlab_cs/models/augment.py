"""Batched augmentation on the images' own device, and CS-Isolate's replayable styles.

A style is one row of uniform draws. Applying the row is deterministic, so it can be replayed
on any image, and every image of a batch can have its own.
"""

import math
from enum import IntEnum, auto

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

STYLES = 1000  # style 0 is the identity; 1 to STYLES are drawn
STYLE_VERSION = 1  # part of the cache key: raise it when a style could look different

_PAD = 4 / 32  # of a side, as the papers' 4 px on 32 px
_RGB_TO_YIQ = ((0.299, 0.587, 0.114), (0.596, -0.274, -0.322), (0.211, -0.523, 0.312))
_YIQ_TO_RGB = tuple(map(tuple, np.linalg.inv(_RGB_TO_YIQ).tolist()))


class Draw(IntEnum):
    """A style's columns. 0.5 leaves an amount unchanged, and 1 turns a switch off."""

    CROP_X = 0
    CROP_Y = auto()
    SHIFT_X = auto()
    SHIFT_Y = auto()
    SCALE = auto()
    ANGLE = auto()
    GAIN = auto()
    OFFSET = auto()
    BRIGHTNESS = auto()
    CONTRAST = auto()
    SATURATION = auto()
    HUE = auto()
    FLIP = auto()
    AFFINE = auto()
    LIGHT = auto()
    JITTER = auto()
    GREY = auto()


Off = tuple[str, ...]  # the names of augmentations that a recipe has switched off
_NEUTRAL: dict[str, dict[Draw, float]] = {
    "colour": {Draw.LIGHT: 1, Draw.JITTER: 1, Draw.GREY: 1},
    "flips": {Draw.FLIP: 1},
    "rotation": {Draw.ANGLE: 0.5},
}
# DINO's colour jitter is (0.4, 0.4, 0.2, 0.1): these shares of a style's.
_CROP_JITTER = {Draw.BRIGHTNESS: 0.5, Draw.CONTRAST: 0.5, Draw.SATURATION: 0.25, Draw.HUE: 0.5}


def style_bank(off: Off = ()) -> Tensor:
    """(1 + STYLES) × draws. The same in every run, so that runs share cached styled views."""
    bank = np.random.RandomState(STYLE_VERSION).random_sample((1 + STYLES, len(Draw)))
    bank[0, : Draw.FLIP], bank[0, Draw.FLIP :] = 0.5, 1
    return _without(torch.from_numpy(bank).float(), off)


def weak(images: Tensor, off: Off = ()) -> Tensor:
    """DivideMix's view: pad, crop and flip."""
    draws = _fresh(images, off)
    draws[:, Draw.AFFINE].fill_(1)
    return _move(images, draws)


def strong(images: Tensor, off: Off = ()) -> Tensor:
    """A fresh style for each image."""
    return apply_style(images, _fresh(images, off))


def crops(images: Tensor, count: int, area: tuple[float, float], size: int, off: Off) -> Tensor:
    """DINO's views, (count · N) × 3 × size × size: a random part, flipped and recoloured."""
    images = images.repeat(count, 1, 1, 1)
    draws = _fresh(images, off)
    draws[:, Draw.LIGHT].fill_(1)
    for which, strength in _CROP_JITTER.items():
        draws[:, which] = 0.5 + strength * (draws[:, which] - 0.5)
    share = area[0] + (area[1] - area[0]) * draws[:, Draw.SCALE]
    aspect = (4 / 3) ** (2 * draws[:, Draw.SHIFT_X] - 1)
    centres = (2 * torch.arange(size, device=images.device) + 1) / size - 1

    def axis(extent: Tensor, which: Draw) -> Tensor:
        extent = extent.sqrt().clamp(max=1)[:, None]
        return extent * centres + (1 - extent) * (2 * draws[:, which, None] - 1)

    x, y = axis(share * aspect, Draw.CROP_X), axis(share / aspect, Draw.CROP_Y)
    x = torch.where(draws[:, Draw.FLIP, None] < 0.5, x.flip(1), x)
    grid = torch.stack(torch.broadcast_tensors(x[:, None, :], y[:, :, None]), dim=-1)
    # The same as `border` padding, which Apple's GPUs lack.
    edge = 1 - 1 / images.shape[-1]
    return _recolour(F.grid_sample(images, grid.clamp(-edge, edge), align_corners=False), draws)


def apply_style(images: Tensor, draws: Tensor) -> Tensor:
    """N × 3 × H × W in 0..1, and N rows of draws, to the same shape and range."""
    return _recolour(_move(images, draws), draws)


def small_copy(images: Tensor, size: int) -> Tensor:
    """Shrink images to the size that the generative networks work on."""
    return F.interpolate(images, size=(size, size), mode="bilinear", antialias=True).clamp(0, 1)


def _fresh(images: Tensor, off: Off) -> Tensor:
    return _without(torch.rand(len(images), len(Draw), device=images.device), off)


def _without(draws: Tensor, off: Off) -> Tensor:
    for name in off:
        for which, neutral in _NEUTRAL[name].items():
            draws[:, which].fill_(neutral)
    return draws


def _amount(draws: Tensor, which: Draw, limit: float, switch: Draw, odds: float) -> Tensor:
    """Uniform in ±limit where the switch is on, and 0 elsewhere; N × 1 × 1."""
    return ((2 * draws[:, which] - 1) * limit * (draws[:, switch] < odds)).view(-1, 1, 1)


def _move(images: Tensor, draws: Tensor) -> Tensor:
    """Affine with a reflected border, zero padding and crop, then flip, in one resampling."""
    height, width = images.shape[2:]

    def cropped(side: int, which: Draw, sign: Tensor | int) -> Tensor:
        centres = (2 * torch.arange(side, device=images.device) + 1) / side - 1
        whole_pixels = ((2 * draws[:, which, None] - 1) * _PAD * side).round()
        return sign * centres + 2 * whole_pixels / side

    x = cropped(width, Draw.CROP_X, 1 - 2 * (draws[:, Draw.FLIP, None] < 0.5).float())[:, None, :]
    y = cropped(height, Draw.CROP_Y, 1)[:, :, None]
    inside = ((x.abs() < 1) & (y.abs() < 1))[:, None]

    angle = _amount(draws, Draw.ANGLE, math.pi / 4, Draw.AFFINE, 0.5)
    scale = 1 + _amount(draws, Draw.SCALE, 0.1, Draw.AFFINE, 0.5)
    x = x - 2 * _amount(draws, Draw.SHIFT_X, 0.0625, Draw.AFFINE, 0.5)
    y = y - 2 * _amount(draws, Draw.SHIFT_Y, 0.0625, Draw.AFFINE, 0.5)
    cos, sin = angle.cos() / scale, angle.sin() / scale
    grid = torch.stack([cos * x - sin * y, sin * x + cos * y], dim=-1)
    return F.grid_sample(images, grid, padding_mode="reflection", align_corners=False) * inside


def _recolour(images: Tensor, draws: Tensor) -> Tensor:
    def light(which: Draw) -> Tensor:
        return _amount(draws, which, 0.2, Draw.LIGHT, 0.5)[:, None]

    def jitter(which: Draw, limit: float) -> Tensor:
        return _amount(draws, which, limit, Draw.JITTER, 0.8)[:, None]

    images = (images * (1 + light(Draw.GAIN)) + light(Draw.OFFSET)).clamp(0, 1)
    images = (images * (1 + jitter(Draw.BRIGHTNESS, 0.8))).clamp(0, 1)
    mean = _mix(images.split(1, 1), _RGB_TO_YIQ[0]).mean((2, 3), keepdim=True)
    images = (mean + (images - mean) * (1 + jitter(Draw.CONTRAST, 0.8))).clamp(0, 1)
    # In YIQ, saturation scales the chroma plane, hue turns it, and greyscale removes it.
    luma, i, q = (_mix(images.split(1, 1), row) for row in _RGB_TO_YIQ)
    chroma = (1 + jitter(Draw.SATURATION, 0.8)) * (draws[:, Draw.GREY] >= 0.2).view(-1, 1, 1, 1)
    turn = jitter(Draw.HUE, 0.2 * 2 * math.pi)
    cos, sin = chroma * turn.cos(), chroma * turn.sin()
    planes = (luma, cos * i - sin * q, sin * i + cos * q)
    return torch.cat([_mix(planes, row) for row in _YIQ_TO_RGB], dim=1).clamp(0, 1)


def _mix(planes: tuple[Tensor, ...], weights: tuple[float, ...]) -> Tensor:
    # Python numbers, since a constant tensor would be a copy to the device on every step.
    return planes[0] * weights[0] + planes[1] * weights[1] + planes[2] * weights[2]
