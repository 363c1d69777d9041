"""PyTorch has one random generator for the process, so threads that draw from it take turns."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import torch

_TURN = threading.RLock()


@contextmanager
def own_generator(device: torch.device | None = None) -> Iterator[None]:
    """For building or training networks. Afterwards the generator is as it was."""
    with _TURN, torch.random.fork_rng([device] if device and device.type == "cuda" else []):
        yield
