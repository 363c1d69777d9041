"""A backbone as an ONNX file for embedding, in int8 or fp32."""

from pathlib import Path

import onnx

from cleanlab_cs.embedding.vit_graph import patch_graph, vit_graph
from cleanlab_cs.models import onnx_graph
from cleanlab_cs.models.backbones import Backbone
from cleanlab_cs.models.patch_maps import PatchMaps
from cleanlab_cs.models.plain_vit import is_plain_vit


def write_graph(backbone: Backbone, int8: bool, by_token: bool, file: Path) -> None:
    if isinstance(backbone, PatchMaps):
        onnx.save(patch_graph(backbone, int8, by_token), file)
    elif is_plain_vit(backbone):
        onnx.save(vit_graph(backbone, int8, by_token), file)
    else:
        graph = onnx_graph.trace(backbone, backbone.size, ["features"], any_batch=False)
        (_quantise if int8 else onnx.save)(graph, file)


def _quantise(graph: onnx.ModelProto, file: Path) -> None:
    from onnxruntime.quantization import QuantType, quantize_dynamic  # slow to import

    del graph.graph.value_info[:]  # the exporter's shapes contradict the quantiser's
    with onnx_graph.quietly():
        quantize_dynamic(
            graph,
            file,
            op_types_to_quantize=["MatMul"],
            per_channel=True,
            weight_type=QuantType.QInt8,
            extra_options={"DefaultTensorType": onnx.TensorProto.FLOAT},
        )
