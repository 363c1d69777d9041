"""The papers' pre-activation ResNet-18 for 32 px images, with the interface of a timm model."""

import itertools

import torch.nn.functional as F
from torch import Tensor, nn

WIDTHS = {"preact_resnet18": 64, "preact_resnet18_narrow": 16}  # of the first stage
CONFIG = {
    "input_size": (3, 32, 32),
    "mean": (0.4914, 0.4822, 0.4465),
    "std": (0.2023, 0.1994, 0.2010),
}


class Block(nn.Module):
    def __init__(self, before: int, after: int) -> None:
        super().__init__()
        stride = after // before
        self.norm = nn.BatchNorm2d(before)
        self.main = nn.Sequential(
            nn.Conv2d(before, after, 3, stride, 1, bias=False),
            nn.BatchNorm2d(after),
            nn.ReLU(inplace=True),
            nn.Conv2d(after, after, 3, 1, 1, bias=False),
        )
        self.skip = nn.Conv2d(before, after, 1, stride, bias=False) if stride > 1 else nn.Identity()

    def forward(self, maps: Tensor) -> Tensor:
        # As in DivideMix, the skip path too starts from the activated maps.
        activated = F.relu(self.norm(maps), inplace=True)
        return self.main(activated) + self.skip(activated)


class PreActResNet(nn.Module):
    pretrained_cfg = CONFIG

    def __init__(self, width: int) -> None:
        super().__init__()
        widths = [width, *(width << stage for stage in range(4) for _ in range(2))]
        self.layers = nn.Sequential(
            nn.Conv2d(3, width, 3, 1, 1, bias=False),
            nn.BatchNorm2d(width),
            nn.ReLU(inplace=True),
            *itertools.starmap(Block, itertools.pairwise(widths)),
        )

    def forward_features(self, images: Tensor) -> Tensor:
        return self.layers(images)

    def forward_head(self, maps: Tensor) -> Tensor:
        return maps.mean((2, 3))

    def forward(self, images: Tensor) -> Tensor:
        return self.forward_head(self.forward_features(images))
