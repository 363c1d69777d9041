"""Tracing a module into one self-contained ONNX graph."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import onnx
import torch
from torch import nn


def trace(module: nn.Module, size: int, outputs: list[str], any_batch: bool) -> onnx.ModelProto:
    """A graph from `image`, N × 3 × size × size. N is 1 unless `any_batch`."""
    # A batch of one would be baked into the graph as a constant.
    example = torch.rand(2 if any_batch else 1, 3, size, size, generator=torch.Generator())
    with quietly():
        program = torch.onnx.export(
            module,
            (example,),
            input_names=["image"],
            output_names=outputs,
            dynamic_shapes=({0: "batch"},) if any_batch else None,
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    graph: onnx.ModelProto = program.model_proto
    # The exporter's notes hold stack traces, and with them this machine's paths.
    for node in graph.graph.node:
        del node.metadata_props[:]
    del graph.graph.metadata_props[:]
    return graph


@contextmanager
def quietly() -> Iterator[None]:
    """The exporter and the quantiser advise their own developers on every call."""
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(before)
