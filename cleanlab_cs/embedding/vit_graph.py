"""A plain ViT written straight as an ONNX graph for one image.

It is the same function in fewer and larger operators, and is ready ten times sooner than a graph
that is traced and then quantised.
"""

from typing import Any

import onnx
import torch
from onnx import helper, numpy_helper
from torch import Tensor, nn

from cleanlab_cs.models.backbones import Backbone
from cleanlab_cs.models.patch_maps import PatchMaps
from cleanlab_cs.models.plain_vit import middle_blocks, scaled

_RUNTIME = "com.microsoft"  # the domain of ONNX Runtime's own operators


@torch.no_grad()
def vit_graph(backbone: Backbone, int8: bool, by_token: bool = False) -> onnx.ModelProto:
    """From `image`, 1 × 3 × size × size in 0..1, to `features`, as `with_middle` gives them."""
    net, graph = backbone.net, _Graph(int8, by_token)
    tokens, middle, means = _first_tokens(graph, backbone, net), middle_blocks(backbone), []
    for block in net.blocks:
        tokens = _block(graph, tokens, block, is_last=block is net.blocks[-1])
        if block in middle:
            means.append(graph.add("ReduceMean", _patches(graph, tokens, net), [1], keepdims=0))
    features = graph.add("Flatten", graph.norm(graph.norm(tokens, net.norm), net.fc_norm))
    outputs = graph.add("Concat", features, *means, axis=1)
    return graph.model(backbone.size, outputs, net.embed_dim * (1 + len(means)))


@torch.no_grad()
def patch_graph(backbone: PatchMaps, int8: bool, by_token: bool = False) -> onnx.ModelProto:
    """The same for a plain ViT's `PatchMaps`."""
    net, graph = backbone.net.whole, _Graph(int8, by_token)
    tokens, maps = _first_tokens(graph, backbone, net), []
    for at, block in enumerate(net.blocks[: backbone.blocks[-1] + 1]):
        tokens = _block(graph, tokens, block, is_last=False)
        if at in backbone.blocks:
            maps.append(_patches(graph, tokens, net))
    return graph.model(
        backbone.size, graph.add("Flatten", graph.add("Mean", *maps)), backbone.width
    )


def _first_tokens(graph: "_Graph", backbone: Backbone, net: Any) -> str:
    patches, width = net.patch_embed.proj, net.embed_dim
    image = graph.add("Div", graph.add("Sub", "image", backbone.mean), backbone.std)
    maps = graph.add("Conv", image, *patches.parameters(), strides=patches.stride)
    tokens = graph.add("Transpose", graph.add("Reshape", maps, [1, width, -1]), perm=[0, 2, 1])
    # What timm makes of blank patches is all that it adds: the prefix tokens, and the positions.
    blank = torch.zeros(1, 3, backbone.size, backbone.size)
    offsets = net._pos_embed(torch.zeros_like(net.patch_embed(blank)))
    tokens = graph.add("Pad", tokens, [0, net.num_prefix_tokens, 0, 0, 0, 0])
    return graph.norm(graph.add("Add", tokens, offsets), net.norm_pre)


def _patches(graph: "_Graph", tokens: str, net: Any) -> str:
    normed = graph.add("LayerNormalization", tokens, torch.ones(net.embed_dim))
    first = net.num_prefix_tokens
    return graph.add("Slice", normed, [first], [first + net.patch_embed.num_patches], [1])


def _block(graph: "_Graph", tokens: str, block: Any, is_last: bool) -> str:
    asking = normed = graph.norm(tokens, block.norm1)
    if is_last:  # only the class token is read afterwards, so the others skip most of the block
        tokens, asking = (graph.add("Slice", each, [0], [1], [1]) for each in (tokens, normed))
    qkv, mlp = block.attn.qkv, block.mlp
    parts = map(graph.linear, (asking, normed, normed), qkv.weight.chunk(3), qkv.bias.chunk(3))
    heard = graph.add("MultiHeadAttention", *parts, domain=_RUNTIME, num_heads=block.attn.num_heads)
    tokens = graph.add("Add", tokens, graph.linear(heard, *scaled(block.attn.proj, block.ls1)))
    hidden = graph.linear(graph.norm(tokens, block.norm2), mlp.fc1.weight, mlp.fc1.bias)
    hidden = graph.add("Gelu", hidden, approximate=mlp.act.approximate)
    last = graph.linear_by_token if graph.by_token else graph.linear
    return graph.add("Add", tokens, last(hidden, *scaled(mlp.fc2, block.ls2)))


class _Graph:
    """Each method adds operators, and returns the name of their result."""

    def __init__(self, int8: bool, by_token: bool) -> None:
        self.int8, self.by_token = int8, by_token
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def add(self, operator: str, *inputs: str | Tensor | list[int], **attributes: Any) -> str:
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        result = f"result{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [result], **attributes))
        return result

    def norm(self, tokens: str, layer: Any) -> str:
        if isinstance(layer, nn.Identity):
            return tokens
        return self.add("LayerNormalization", tokens, *layer.parameters(), epsilon=layer.eps)

    def linear(self, tokens: str, weight: Tensor, bias: Tensor) -> str:
        if not self.int8:
            return self.add("Add", self.add("MatMul", tokens, weight.T), bias)
        steps = weight.abs().amax(1).clamp(min=1e-30) / 127  # one for each output channel
        whole = (weight.T / steps).round().to(torch.int8)
        return self.add("DynamicQuantizeMatMul", tokens, whole, steps, "", bias, domain=_RUNTIME)

    def linear_by_token(self, tokens: str, weight: Tensor, bias: Tensor) -> str:
        """Larger ViTs give a few tokens huge values. On one int8 scale, the rest round to 0."""
        peaks = self.add("ReduceMax", self.add("Abs", tokens), [-1])
        peaks = self.add("Max", peaks, torch.tensor(1e-12))
        product = self.linear(self.add("Div", tokens, peaks), weight, torch.zeros_like(bias))
        return self.add("Add", self.add("Mul", product, peaks), bias)

    def model(self, size: int, result: str, width: int) -> onnx.ModelProto:
        graph = helper.make_graph(
            [*self.nodes, helper.make_node("Identity", [result], ["features"])],
            "vit",
            [helper.make_tensor_value_info("image", onnx.TensorProto.FLOAT, [1, 3, size, size])],
            [helper.make_tensor_value_info("features", onnx.TensorProto.FLOAT, [1, width])],
            self.constants,
        )
        versions = [helper.make_opsetid("", 20), helper.make_opsetid(_RUNTIME, 1)]
        return helper.make_model(graph, opset_imports=versions, ir_version=10)

    def _constant(self, value: Tensor | list[int]) -> str:
        name = f"constant{len(self.constants)}"
        self.constants.append(
            numpy_helper.from_array(torch.as_tensor(value).numpy(force=True), name)
        )
        return name
