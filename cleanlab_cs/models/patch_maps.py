"""A backbone that gives a grid of patch features for each image, and not one vector."""

from typing import Any

import torch
from torch import Tensor, nn

from cleanlab_cs.errors import InputError
from cleanlab_cs.models.backbones import Backbone
from cleanlab_cs.models.plain_vit import is_plain_vit

_COARSEST = 16  # pixels a patch


class PatchMaps(Backbone):
    """Its features are `grid` × `grid` × `channels`, flattened: the mean of a few blocks' patches.

    A transformer's last quarter is left out. It knows little more of where things are.
    """

    def __init__(self, whole: Backbone) -> None:
        try:
            with torch.no_grad():
                blank = torch.zeros(1, 3, whole.size, whole.size)
                maps = whole.net.forward_intermediates(blank, intermediates_only=True)
        except (AttributeError, NotImplementedError) as error:
            raise InputError(
                f"--backbone {whole.name} does not give its patches' features, which --boxes "
                "needs. Choose another, or leave the flag out."
            ) from error
        if len({each.shape for each in maps}) == 1:
            blocks = sorted({max(len(maps) * quarters // 4 - 1, 0) for quarters in (2, 3)})
        else:
            fine = [at for at, each in enumerate(maps) if each.shape[2] >= whole.size // _COARSEST]
            blocks = fine[-1:] or [0]
        super().__init__(whole.name, _Patches(whole.net, blocks), whole.size)
        self.blocks, self.of_plain_vit = blocks, is_plain_vit(whole)
        self.channels, self.grid = maps[blocks[0]].shape[1:3]


class _Patches(nn.Module):
    def __init__(self, whole: Any, blocks: list[int]) -> None:
        super().__init__()
        self.whole, self.blocks, self.pretrained_cfg = whole, blocks, whole.pretrained_cfg

    def forward(self, images: Tensor) -> Tensor:
        maps = self.whole.forward_intermediates(
            images, self.blocks, stop_early=True, intermediates_only=True
        )
        patches = torch.stack(maps).permute(0, 1, 3, 4, 2)
        return nn.functional.layer_norm(patches, patches.shape[-1:]).mean(0)
