"""The papers' small convolutional networks, which work on a 16 or 32 px copy of an image.

At 32 px they are the papers' own. At 16 px they lose their widest stage.
"""

import itertools
import math

import torch
from torch import Tensor, nn


def _widths(size: int) -> list[int]:
    """One stage for each halving, down to 2 × 2."""
    return [32 << stage for stage in range(int(math.log2(size)) - 1)]


def trunk_width(size: int) -> int:
    return _widths(size)[-1] * 2 * 2


def conv_trunk(channels: int, size: int) -> nn.Sequential:
    """N × channels × size × size to N × trunk_width."""
    layers: list[nn.Module] = []
    for before, after in itertools.pairwise([channels, *_widths(size)]):
        layers += [nn.Conv2d(before, after, 3, 2, 1), nn.BatchNorm2d(after), nn.LeakyReLU()]
    return nn.Sequential(*layers, nn.Flatten())


def decoder(latent: int, size: int) -> nn.Sequential:
    """N × latent to N × 3 × size × size, unbounded."""
    widths = [*reversed(_widths(size)), 32]
    layers: list[nn.Module] = [
        nn.Linear(latent, trunk_width(size)),
        nn.Unflatten(1, (widths[0], 2, 2)),
    ]
    for before, after in itertools.pairwise(widths):
        up = nn.ConvTranspose2d(before, after, 3, 2, 1, output_padding=1)
        layers += [up, nn.BatchNorm2d(after), nn.LeakyReLU()]
    return nn.Sequential(*layers, nn.Conv2d(32, 3, 3, padding=1))


def mlp(*widths: int) -> nn.Sequential:
    layers: list[nn.Module] = []
    for before, after in itertools.pairwise(widths):
        layers += [nn.Linear(before, after), nn.LeakyReLU()]
    return nn.Sequential(*layers[:-1])


class ConditionedTrunk(nn.Module):
    """InstanceGM's reading of an image with a label vector, which becomes a fourth channel."""

    def __init__(self, classes: int, size: int) -> None:
        super().__init__()
        self.image = nn.Conv2d(3, 3, 1)
        self.plane = nn.Sequential(nn.Linear(classes, size**2), nn.Unflatten(1, (1, size, size)))
        self.trunk = conv_trunk(4, size)

    def forward(self, images: Tensor, labels: Tensor) -> Tensor:
        return self.trunk(torch.cat([self.image(images), self.plane(labels)], dim=1))
