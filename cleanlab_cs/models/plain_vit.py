"""Recognising a plain ViT, whose blocks we can read and write out ourselves."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from timm.layers import Attention, Mlp, PatchEmbed
from timm.models.vision_transformer import Block, VisionTransformer
from torch import Tensor, nn

from cleanlab_cs.models.backbones import Backbone


def is_plain_vit(backbone: Backbone) -> bool:
    net: Any = backbone.net
    return (
        type(net) is VisionTransformer
        and (net.global_pool, net.attn_pool) == ("token", None)
        and type(net.patch_embed) is PatchEmbed
        and not net.patch_embed.dynamic_img_pad
        and _layers(net.patch_embed) == [nn.Conv2d]
        and all(map(_is_plain_block, net.blocks))
        and all(isinstance(n, nn.LayerNorm | nn.Identity) for n in (net.norm, net.fc_norm))
    )


def middle_blocks(backbone: Backbone) -> list[nn.Module]:
    """Those a third and two thirds of the way up a plain ViT. Other networks have none."""
    net: Any = backbone.net
    if not is_plain_vit(backbone) or len(net.blocks) < 3:
        return []
    return [net.blocks[len(net.blocks) * thirds // 3 - 1] for thirds in (1, 2)]


def with_middle(backbone: Backbone, images: Tensor) -> Tensor:
    """The backbone's features, followed by the mean of each middle block's patches.

    Those means tell textures apart better than the class token does.
    """
    if not (middle := middle_blocks(backbone)):
        return backbone(images)
    # Hooks would not do, since several threads may run one backbone at once.
    net: Any = backbone.net
    tokens, means = first_tokens(backbone, images), []
    for block in net.blocks:
        tokens = block(tokens)
        if block in middle:
            means.append(patches_of(net, tokens).mean(1))
    return torch.cat([net.forward_head(net.norm(tokens)), *means], dim=1)


def first_tokens(backbone: Backbone, images: Tensor) -> Tensor:
    """What the first block reads."""
    net: Any = backbone.net
    patches = net.patch_embed((images - backbone.mean) / backbone.std)
    return net.norm_pre(net._pos_embed(patches))


def patches_of(net: Any, tokens: Tensor) -> Tensor:
    return nn.functional.layer_norm(tokens, [net.embed_dim])[:, net.num_prefix_tokens :]


def scaled(layer: nn.Linear, scale: Any) -> tuple[Tensor, Tensor]:
    """The layer's weight and bias, with the layer scale that follows it folded in."""
    if isinstance(scale, nn.Identity):  # timm has had more than one class called LayerScale
        return layer.weight, layer.bias
    return layer.weight * scale.gamma[:, None], layer.bias * scale.gamma


@contextmanager
def watching_middle(backbone: Backbone, keep: Callable[[Tensor], None]) -> Iterator[None]:
    """While this is open, `keep` gets each middle block's patches: N × patches × width."""
    net: Any = backbone.net

    def hook(_block: object, _inputs: object, tokens: Tensor) -> None:
        keep(patches_of(net, tokens))

    with ExitStack() as stack:
        for block in middle_blocks(backbone):
            stack.callback(block.register_forward_hook(hook).remove)
        yield


def _is_plain_block(block: Any) -> bool:
    return (
        type(block) is Block
        and (type(block.attn), type(block.mlp)) == (Attention, Mlp)
        and _layers(block.attn) == [nn.Linear, nn.Linear]
        and _layers(block.mlp) == [nn.Linear, nn.GELU, nn.Linear]
        and isinstance(block.norm1, nn.LayerNorm)
        and all(m.bias is not None for m in block.modules() if isinstance(m, nn.Linear))
    )


def _layers(module: nn.Module) -> list[type]:
    return [type(m) for m in module.children() if not isinstance(m, nn.Identity | nn.Dropout)]
