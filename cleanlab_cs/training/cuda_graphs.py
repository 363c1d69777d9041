"""Replaying a training step as one CUDA graph. A fast card otherwise waits for Python."""

from collections.abc import Callable
from typing import Generic, TypeVar

import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves, tree_map_only

Batch = TypeVar("Batch")

_EAGER_STEPS = 2  # CUDA's libraries set themselves up in these, which a graph cannot record


class Replayed(Generic[Batch]):
    """Like `step`, which takes tensors of the same shapes each time, and must not wait.

    Each replay writes the gradients into the tensors that the recording left on the weights.
    """

    def __init__(self, step: Callable[[Batch], Tensor], device: torch.device) -> None:
        self._step, self._device, self._calls = step, device, 0
        self._recorded: tuple[torch.cuda.CUDAGraph, list[Tensor], Tensor] | None = None

    def __call__(self, batch: Batch) -> Tensor:
        self._calls += 1
        if self._calls <= _EAGER_STEPS:
            return self._step(batch)
        with torch.cuda.device(self._device):
            graph, inputs, output = self._recorded = self._recorded or self._record(batch)
            for held, new in zip(inputs, _tensors(batch), strict=True):
                held.copy_(new)
            graph.replay()
        return output.clone()

    def _record(self, batch: Batch) -> tuple[torch.cuda.CUDAGraph, list[Tensor], Tensor]:
        graph, held = torch.cuda.CUDAGraph(), tree_map_only(Tensor, Tensor.clone, batch)
        with torch.cuda.graph(graph, capture_error_mode="thread_local"):
            output = self._step(held)
        return graph, _tensors(held), output


def _tensors(batch: object) -> list[Tensor]:
    return [leaf for leaf in tree_leaves(batch) if isinstance(leaf, Tensor)]
