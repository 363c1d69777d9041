"""Grad-CAM (Selvaraju et al., 2017): where in an image a network's output comes from."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from cleanlab_cs.models.backbones import Backbone


def grad_cam(maps: Tensor, gradients: Tensor) -> Tensor:
    """H × W in 0..1: ReLU(Σ_k α_k A_k), where α_k is map k's gradient. Both are K × H × W.

    Before average pooling α_k is the same in every cell, as Grad-CAM has it. Elsewhere each cell
    keeps its own (Draelos and Carin, 2020): the mean lights up a transformer's background.
    """
    heat = (gradients * maps).sum(0).relu().detach()
    return heat / heat.max().clamp(min=1e-12)


def backbone_heat(backbone: Backbone, image: Tensor, score: Callable[[Tensor], Tensor]) -> Tensor:
    """For one 3 × size × size image, and a `score` of the backbone's 1 × width features."""
    net: Any = backbone.net
    seen: list[Tensor] = []
    # A class token reads the patches in the last block, so its outputs for them go nowhere.
    last = (
        getattr(net.blocks[-1], "norm1", None)
        if hasattr(net, "cls_token") and hasattr(net, "blocks")
        else None
    )
    hook = last and last.register_forward_hook(lambda _module, _inputs, out: seen.append(out))
    try:
        pixels = ((image[None] - backbone.mean) / backbone.std).requires_grad_()
        final = net.forward_features(pixels)
    finally:
        if hook:
            hook.remove()
    layer = seen[-1] if seen else final
    (gradients,) = torch.autograd.grad(score(net.forward_head(final).flatten(1)), layer)
    return grad_cam(_as_maps(layer[0], net), _as_maps(gradients[0], net))


def _as_maps(layer: Tensor, net: Any) -> Tensor:
    if layer.ndim == 3:
        return layer.permute(2, 0, 1) if getattr(net, "output_fmt", "") == "NHWC" else layer
    side = int((len(layer) - getattr(net, "num_prefix_tokens", 0)) ** 0.5)
    return layer[-(side**2) :].T.unflatten(1, (side, side))
