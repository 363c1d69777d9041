"""Two small networks on frozen patches: one finds objects, and one looks at a single box."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

PIXELS, CELLS = 32, 8  # the side of a box's window, in pixels and in patches
RIGHT, LOOSE, BACKGROUND = range(3)


class CentreHead(nn.Module):
    """For each patch, whether an object of any class is centred there, and that object's box.

    It sees only a few patches around, so it cannot learn which objects were left without a box.
    """

    def __init__(self, channels: int, width: int, blocks: int) -> None:
        super().__init__()
        self.first = nn.Sequential(nn.Conv2d(channels, width, 1), nn.ReLU())
        self.blocks = nn.ModuleList(_conv(width, width, dilation=1 + at) for at in range(blocks))
        self.last = nn.Conv2d(width, 5, 3, padding=1)
        self.last.weight.data *= 0.1
        self.last.bias = nn.Parameter(torch.tensor([-3.0, 0, 0, 1, 1]))

    def forward(self, maps: Tensor) -> tuple[Tensor, Tensor]:
        """N × side × side × channels to logits, and to corners that are counted in patches."""
        hidden = self.first(maps.permute(0, 3, 1, 2))
        for block in self.blocks:
            hidden = hidden + block(hidden)
        logits, shift, log_size = self.last(hidden).float().permute(0, 2, 3, 1).split([1, 2, 2], 3)
        steps, size = torch.arange(maps.shape[1]) + 0.5, log_size.clamp(max=5).exp()
        centre = torch.stack(torch.meshgrid(steps, steps, indexing="xy"), 2)
        centre = centre + shift * size.detach().clamp(min=2) / 4
        return logits[..., 0], torch.cat([centre - size / 2, centre + size / 2], 3)


class BoxHead(nn.Module):
    """Whether a box is right, loose or on the background, and how far each side should move.

    Patches tell what is there, but are too coarse to show an edge, so it also reads the pixels.
    """

    def __init__(self, channels: int, width: int) -> None:
        super().__init__()
        half = width // 2
        self.pixels = nn.Sequential(_conv(3, half, 2, 4), _conv(half, half), _conv(half, width, 2))
        self.patches, self.gate = nn.Conv2d(channels, width, 1), nn.Conv2d(width, width, 1)
        self.both = nn.Sequential(
            _conv(width, width),
            _conv(width, width, 2),
            nn.Flatten(),
            nn.Linear(width * (CELLS // 2) ** 2, 7),
        )

    def forward(self, pixels: Tensor, patches: Tensor) -> tuple[Tensor, Tensor]:
        """Windows, with channels last, to three logits and to `geometry.offsets`."""
        patches = patches[..., -self.patches.in_channels :]
        patches = self.patches(patches.permute(0, 3, 1, 2))
        # Each patch is weighed by the middle ones, so that the box's own object stands out.
        middle = patches[:, :, 2:-2, 2:-2].mean((2, 3), keepdim=True)
        patches = F.relu(patches + patches * self.gate(middle))
        result = self.both(self.pixels(pixels.permute(0, 3, 1, 2)) + patches).float()
        return result[:, :3], result[:, 3:]


def _conv(
    inputs: int, outputs: int, stride: int = 1, size: int = 3, dilation: int = 1
) -> nn.Module:
    layer = nn.Conv2d(inputs, outputs, size, stride, dilation, dilation, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs), nn.ReLU())
