"""A plain ViT rewritten for ONNX Runtime: the same function, in fewer and larger operators."""

import copy
from typing import Any

import torch
from timm.layers import Attention, LayerScale, Mlp
from timm.models.vision_transformer import Block, VisionTransformer
from torch import Tensor, nn

from cleanlab_cs.models.backbones import Backbone


def fused_for_runtime(backbone: Backbone) -> Backbone:
    """A copy that only the ONNX exporter can run. Other architectures come back unchanged."""
    if type(backbone.net) is not VisionTransformer or not all(map(_plain, backbone.net.blocks)):
        return backbone
    fused = copy.deepcopy(backbone)
    net = fused.net
    # Only the class token is read after the last block, so the other tokens skip most of it.
    last = net.blocks[-1] if net.global_pool == "token" and net.attn_pool is None else None
    net.blocks = nn.Sequential(*(_FusedBlock(block, block is last) for block in net.blocks))
    return fused.eval()


class _FusedBlock(nn.Module):
    def __init__(self, block: Any, class_token_only: bool) -> None:
        super().__init__()
        self.norm1, self.norm2, self.mlp = block.norm1, block.norm2, block.mlp
        self.heads, self.class_token_only = block.attn.num_heads, class_token_only
        self.out = _scaled(block.attn.proj, block.ls1)
        self.mlp.fc2 = _scaled(block.mlp.fc2, block.ls2)
        qkv = block.attn.qkv
        self.query, self.key, self.value = map(_linear, qkv.weight.chunk(3), qkv.bias.chunk(3))

    def forward(self, tokens: Tensor) -> Tensor:
        asking = normed = self.norm1(tokens)
        if self.class_token_only:
            tokens, asking = tokens[:, :1], normed[:, :1]
        query = self.query(asking)
        attended = torch.onnx.ops.symbolic(
            "com.microsoft::MultiHeadAttention",
            (query, self.key(normed), self.value(normed)),
            {"num_heads": self.heads},
            dtype=query.dtype,
            shape=query.shape,
            version=1,
        )
        tokens = tokens + self.out(attended)
        return tokens + self.mlp(self.norm2(tokens))


def _plain(block: Any) -> bool:
    if type(block) is not Block or type(block.attn) is not Attention or type(block.mlp) is not Mlp:
        return False
    attention: Any = block.attn
    extras = [type(m) for m in attention.children() if not isinstance(m, nn.Identity | nn.Dropout)]
    biased = all(m.bias is not None for m in block.modules() if isinstance(m, nn.Linear))
    return biased and extras == [nn.Linear, nn.Linear]


def _scaled(layer: nn.Linear, scale: nn.Module) -> nn.Linear:
    if not isinstance(scale, LayerScale):
        return layer
    return _linear(layer.weight * scale.gamma[:, None], layer.bias * scale.gamma)


def _linear(weight: Tensor, bias: Tensor) -> nn.Linear:
    layer = nn.Linear(weight.shape[1], weight.shape[0], device="meta")
    layer.weight, layer.bias = (nn.Parameter(t.detach().clone()) for t in (weight, bias))
    return layer
