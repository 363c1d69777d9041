"""Which device a run uses, and in what precision."""

import os
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import torch
from torch import Tensor, nn

from cleanlab_cs.errors import InputError
from cleanlab_cs.progress import Observer


def choose_device(name: str, observer: Observer) -> torch.device:
    """`auto` is CUDA, then Apple's MPS, then the CPU."""
    name = name.lower()
    if name == "auto":
        if not torch.cuda.is_available():
            return torch.device("mps" if torch.backends.mps.is_available() else "cpu")
        if obstacle := _obstacle(torch.device("cuda")):
            observer.notice(f"Using the CPU: {obstacle}")
        return torch.device("cpu" if obstacle else "cuda")
    if not re.fullmatch(r"cpu|mps|cuda(:\d{1,2})?", name):
        raise InputError(f"--device {name!r} is not known. Use auto, cpu, cuda, cuda:N or mps.")
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise InputError(
            f"--device {name}: PyTorch finds no such CUDA GPU on this machine. "
            "Use --device cpu, or leave the flag out."
        )
    if device.type == "mps" and not torch.backends.mps.is_available():
        raise InputError("--device mps: this machine has no Apple GPU. Use --device cpu.")
    if device.type == "cuda" and (obstacle := _obstacle(device)):
        raise InputError(f"--device {name}: {obstacle} Or use --device cpu.")
    return device


def _obstacle(device: torch.device) -> str | None:
    """PyTorch calls an old card available even where it was built with no kernels for it."""
    if device.index is None and "LOCAL_RANK" in os.environ:  # or every rank would claim the first
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]) % torch.cuda.device_count())
    try:
        torch.ones(1, device=device).add_(1).item()
    except RuntimeError as error:
        reason = str(error).strip().splitlines()[0]
        return f"this PyTorch cannot use the GPU ({reason}). Install a build that supports it."
    return None


def compute_dtype(device: torch.device) -> torch.dtype:
    if device.type != "cuda":
        return torch.float32
    native = torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.bfloat16 if native else torch.float16


def backbone_dtype(device: torch.device) -> torch.dtype:
    """The precision for training a whole backbone, which is bf16 on a CPU that supports it."""
    return torch.bfloat16 if device.type == "cpu" and has_bf16() else compute_dtype(device)


def has_bf16() -> bool:
    return torch.cpu._is_avx512_bf16_supported()


def has_amx() -> bool:
    """Whether the CPU has Intel's matrix instructions, and the system lets us use them."""
    return torch.cpu._is_amx_tile_supported() and torch.cpu._init_amx()


def trains_in_bf16(network: nn.Module, size: int) -> bool:
    """Whether a CPU's bf16 gives `network`, in eval mode, right gradients for images of `size`.

    Where a strided convolution's input is narrower than its stride, oneDNN returns garbage as the
    weights' gradient. To leave a margin, any that gives a single pixel counts.
    """
    sides: list[int] = []
    hooks = [
        layer.register_forward_hook(lambda _, __, output: sides.append(min(output.shape[-2:])))
        for layer in network.modules()
        if isinstance(layer, nn.Conv2d) and max(layer.stride) > 1
    ]
    with torch.no_grad():
        network(next(network.parameters()).new_zeros(1, 3, size, size))
    for hook in hooks:
        hook.remove()
    return 1 not in sides


def autocast(device: torch.device, dtype: torch.dtype) -> AbstractContextManager[object]:
    if dtype == torch.float32:
        return nullcontext()
    # The cache is off: it would keep weights that a step's first passes cast with no gradient.
    return torch.autocast(device.type, dtype, cache_enabled=False)


@contextmanager
def one_thread() -> Iterator[None]:
    """Limit torch to one thread. In small steps, more threads only wait for each other."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def place(module: Any, device: torch.device, channels_last: bool = False) -> None:
    """Move `module` to `device`. Its layout is channels-last on CUDA, and on a CPU if asked."""
    module.to(device)
    if device.type == "cuda" or (channels_last and device.type == "cpu"):
        module.to(memory_format=torch.channels_last)


def send(tensor: Tensor, device: torch.device) -> Tensor:
    """Copy to `device` without making the host wait for it."""
    if device.type == "cuda" and tensor.device.type == "cpu":
        return tensor.pin_memory().to(device, non_blocking=True)
    return tensor.to(device)


def as_images(pixels: Tensor) -> Tensor:
    """uint8, N × 3 × H × W, to floats in 0..1, in the layout that the device prefers."""
    layout = torch.channels_last if pixels.is_cuda else torch.contiguous_format
    return pixels.to(torch.float32, memory_format=layout).div_(255)


def is_out_of_memory(error: RuntimeError) -> bool:
    """Apple's GPUs raise a plain RuntimeError, which only its message tells apart."""
    return isinstance(error, torch.OutOfMemoryError) or "MPS backend out of memory" in str(error)


def smaller_batch(size: int, least: int, observer: Observer) -> int:
    """The batch size to try after the device ran out of memory at `size`."""
    if size <= least:
        raise InputError(
            f"The GPU is out of memory even at a batch of {size}. "
            "Use a smaller --image-size or --backbone, or --device cpu."
        )
    torch.cuda.empty_cache()
    size = max(least, size // 2)
    observer.notice(f"The GPU ran out of memory. Going on with a batch of {size}.")
    return size
