"""The processes that `torchrun` started, if it did. With one process, nothing here does anything.

Every rank must make the same calls in the same order. Only the first touches the run's folder.
"""

import os
import platform
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, TypeVar

import numpy as np
import torch
import torch.distributed as dist
from torch import Tensor, nn

from cleanlab_cs.dataset.arrays import chunks
from cleanlab_cs.errors import InputError

Result = TypeVar("Result")

_PATIENCE = timedelta(hours=24)  # the others wait while the first judges a million images


def count() -> int:
    return dist.get_world_size() if dist.is_available() and dist.is_initialized() else 1


def index() -> int:
    return dist.get_rank() if count() > 1 else 0


@contextmanager
def joined(device: torch.device) -> Iterator[torch.device]:
    """Join the process group, and yield this rank's own device."""
    if "TORCHELASTIC_RUN_ID" not in os.environ or os.environ["WORLD_SIZE"] == "1":
        yield device
        return
    if device.type == "cuda":
        if int(os.environ["LOCAL_WORLD_SIZE"]) > (gpus := torch.cuda.device_count()):
            raise InputError(f"There are more ranks than GPUs. Use --nproc-per-node {gpus}.")
        torch.cuda.set_device(device := torch.device("cuda", int(os.environ["LOCAL_RANK"])))
    elif device.type != "cpu":
        raise InputError(f"Ranks cannot share the {device} device. Use --device cpu.")
    backend = "cpu:gloo,cuda:nccl" if device.type == "cuda" else "gloo"
    dist.init_process_group(backend, timeout=_PATIENCE)
    try:
        yield device
    finally:
        dist.destroy_process_group()


def on_rank_zero(work: Callable[[], Result]) -> Result:
    """The first rank does `work`, and all get its result or its refusal."""
    if count() == 1:
        return work()
    outcome: list[Any] = [None]
    if index() == 0:
        try:
            outcome = [work()]
        except InputError as refusal:
            outcome = [refusal]
    dist.broadcast_object_list(outcome)
    if isinstance(outcome[0], InputError):
        raise outcome[0]
    return outcome[0]


def all_gather_object(value: Result) -> list[Result]:
    values = [value] * count()
    if count() > 1:
        dist.all_gather_object(values, value)
    return values


def own_machine() -> str | None:
    """This machine's name, if the ranks are on several."""
    return platform.node() if len(set(all_gather_object(platform.node()))) > 1 else None


def share(rows: Tensor) -> Tensor:
    """This rank's part of `rows`. All parts have one length, so the last may repeat a row."""
    size = -(-len(rows) // count())
    return rows[torch.arange(index() * size, (index() + 1) * size).clamp(max=len(rows) - 1)]


def gather(part: Tensor, length: int) -> Tensor:
    """Put together the results that the ranks computed for their `share` of `length` rows."""
    if count() == 1:
        return part
    parts = [torch.empty_like(part) for _ in range(count())]
    dist.all_gather(parts, part.contiguous())
    return torch.cat(parts)[:length]


def merge(array: np.ndarray) -> None:
    """Each rank has filled its own rows and left the rest zero. Now each gets them all."""
    for part in chunks(len(array) if count() > 1 else 0):
        dist.all_reduce(torch.from_numpy(array[part]))


def average(tensors: Iterable[Tensor]) -> None:
    """Replace each tensor by its mean over the ranks, in a single all-reduce."""
    if count() > 1:
        tensors = list(tensors)
        flat = torch.cat([tensor.flatten() for tensor in tensors]).div_(count())
        dist.all_reduce(flat)
        for tensor, mean in zip(tensors, flat.split([t.numel() for t in tensors]), strict=True):
            tensor.copy_(mean.view(tensor.shape))


def align(module: nn.Module) -> None:
    """Give every rank the first one's weights and batch statistics."""
    if count() > 1:
        for tensor in module.state_dict().values():
            dist.broadcast(first := tensor.contiguous(), 0)
            tensor.copy_(first)
