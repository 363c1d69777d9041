"""A plain ViT on oneDNN's fused kernels, for a CPU that has instructions for bf16.

It is the same function as `with_middle`. Its weights are laid out for the kernels once, and each
activation and residual is applied while the product is still in the cache.
"""

import copy
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from cleanlab_cs.models.backbones import Backbone
from cleanlab_cs.models.plain_vit import first_tokens, middle_blocks, patches_of, scaled


class FusedViT:
    """These are the operators that `torch.compile` itself emits, but they need no compiler."""

    @torch.no_grad()
    def __init__(self, backbone: Backbone, dtype: torch.dtype, batch_size: int) -> None:
        self.backbone, self.dtype, self.middle = backbone, dtype, middle_blocks(backbone)
        net: Any = backbone.net
        rows = batch_size * (net.patch_embed.num_patches + net.num_prefix_tokens)

        def packed(weight: Tensor, bias: Tensor) -> tuple[Tensor, Tensor]:
            return torch.ops.mkldnn._reorder_linear_weight(weight.to(dtype), rows), bias.to(dtype)

        self.layers = [
            (
                copy.deepcopy(block.norm1).to(dtype),
                packed(block.attn.qkv.weight, block.attn.qkv.bias),
                packed(*scaled(block.attn.proj, block.ls1)),
                copy.deepcopy(block.norm2).to(dtype),
                packed(block.mlp.fc1.weight, block.mlp.fc1.bias),
                packed(*scaled(block.mlp.fc2, block.ls2)),
            )
            for block in net.blocks
        ]

    def __call__(self, images: Tensor) -> Tensor:
        net: Any = self.backbone.net
        linear, means = torch.ops.mkldnn._linear_pointwise, []
        with torch.autocast("cpu", self.dtype, enabled=self.dtype != torch.float32):
            tokens = first_tokens(self.backbone, images).to(self.dtype)
        for block, (norm1, qkv, proj, norm2, fc1, fc2) in zip(net.blocks, self.layers, strict=True):
            every = linear(norm1(tokens), *qkv, "none", [], "")
            asking, *others = every.unflatten(2, (3, block.attn.num_heads, -1)).permute(
                2, 0, 3, 1, 4
            )
            if block is net.blocks[-1]:  # only the class token is read afterwards
                tokens, asking = tokens[:, :1].contiguous(), asking[:, :, :1]
            heard = F.scaled_dot_product_attention(asking, *others).transpose(1, 2).flatten(2)
            tokens = linear.binary(heard, tokens, *proj, "add")
            hidden = linear(norm2(tokens), *fc1, "gelu", [], block.mlp.act.approximate)
            tokens = linear.binary(hidden, tokens, *fc2, "add")
            if block in self.middle:
                means.append(patches_of(net, tokens.float()).mean(1))
        return torch.cat([net.fc_norm(net.norm(tokens[:, 0].float())), *means], dim=1)
