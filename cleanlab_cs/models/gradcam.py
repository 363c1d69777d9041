"""Grad-CAM (Selvaraju et al., 2017): where in an image a network's output comes from."""

import math
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import torch
from torch import Tensor, nn

from cleanlab_cs.models.backbones import Backbone
from cleanlab_cs.models.plain_vit import watching_middle


def grad_cam(maps: Tensor, gradients: Tensor) -> Tensor:
    """H × W in 0..1: ReLU(Σ_k α_k A_k), where α_k is map k's gradient. Both are K × H × W.

    Before average pooling α_k is the same in every cell, as Grad-CAM has it. Elsewhere each cell
    keeps its own (Draelos and Carin, 2020): the mean lights up a transformer's background.
    """
    heat = (gradients * maps).sum(0).relu().detach()
    return heat / heat.max().clamp(min=1e-12)


def on_one_scale(heats: list[Tensor], logits: Tensor) -> list[Tensor]:
    """Each class's map, with its peak at the fourth root of its probability over the likeliest's.

    Raw heat cannot be compared: gradients vanish for a class that the image already fits, so a
    wrong class often has the higher peak. The root keeps a class visible until it is far behind.
    """
    peaks = ((logits - logits.max()) / 4).exp()
    return [peak * heat for peak, heat in zip(peaks, heats, strict=True)]


def backbone_heat(
    backbone: Backbone,
    image: Tensor,
    score: Callable[[Tensor], Tensor],
    usual_middle: Tensor | None = None,
) -> Tensor:
    """For one 3 × size × size image, and a `score` of the backbone's 1 × width features.

    With `usual_middle`, the score reads the middle blocks too, as `with_middle` gives them. Each
    of their patches then adds heat by how far it is from that mean of the dataset.
    """
    net: Any = backbone.net
    layers: list[Tensor] = []
    patches: list[Tensor] = []
    hooks = [
        module.register_forward_hook(lambda _module, _inputs, out: layers.append(out))
        for module in net.modules()
        if isinstance(module, nn.LayerNorm)
    ]
    try:
        pixels = ((image[None] - backbone.mean) / backbone.std).requires_grad_()
        with nullcontext() if usual_middle is None else watching_middle(backbone, patches.append):
            final = net.forward_features(pixels)
    finally:
        for hook in hooks:
            hook.remove()
    layers = [each for each in layers if each.ndim == 3 and len(each) == 1 and each.requires_grad]
    layers += [final] if isinstance(final, Tensor) else []
    output = net.forward_head(final).flatten(1)
    middle = []
    if usual_middle is not None:
        middle.append(torch.cat(patches, 2) - usual_middle)
        output = torch.cat([output, middle[0].mean(1) + usual_middle], dim=1)
    total = score(output)
    gradients = torch.autograd.grad(total, middle + layers, materialize_grads=True)
    maps, slopes = ([_as_grid(each[0][0])] if middle else [] for each in (middle, gradients))
    # Use the last layer whose cells affect the score. In a transformer's final layer they do not,
    # since only the class token is read from it.
    for layer, gradient in zip(layers[::-1], gradients[len(middle) :][::-1], strict=True):
        if (slope := _as_maps(gradient[0], net)).shape[1] > 1 and slope.any():
            maps.append(_as_maps(layer[0], net))
            slopes.append(slope)
            break
    if not maps:
        return torch.zeros(1, 1)  # so small an image that one cell holds it all
    return grad_cam(torch.cat(maps), torch.cat(slopes))


def _as_maps(layer: Tensor, net: Any) -> Tensor:
    if layer.ndim == 3:
        return layer.permute(2, 0, 1) if getattr(net, "output_fmt", "") == "NHWC" else layer
    patches = max(len(layer) - getattr(net, "num_prefix_tokens", 0), 1)
    # Some networks add their class token late, or do not declare it.
    side = math.isqrt(patches if math.isqrt(patches) ** 2 == patches else len(layer))
    return _as_grid(layer[len(layer) - side**2 :])


def _as_grid(patches: Tensor) -> Tensor:
    return patches.T.unflatten(1, (math.isqrt(len(patches)), -1))
