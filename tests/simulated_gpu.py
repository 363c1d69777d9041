"""A CUDA card that computes on the CPU, and raises where a real one would raise or wait.

A tensor is on the GPU if its storage is marked. Arithmetic stays in fp32, since CUDA's autocast
passes over what are really CPU tensors. Torch's modes see only the thread that entered them.
"""

from collections import Counter
from contextlib import contextmanager
from weakref import WeakSet

import pytest
import torch
from torch import Tag, Tensor
from torch.optim import Optimizer
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

CPU, CUDA = torch.device("cpu"), torch.device("cuda", 0)
_FROM_HOST_DATA = (torch.tensor, torch.as_tensor, torch.asarray, Tensor.new_tensor)
_INDEXING = ("index", "index_put", "index_put_", "_index_put_impl_")
_TAKE_A_CPU_SCALAR = ("fill_", "masked_fill", "masked_fill_", *_INDEXING)  # as pointwise ones do
_READ_VALUES = {Tag.data_dependent_output, Tag.dynamic_output_shape}


class Fault(AssertionError):
    """Not CUDA's RuntimeError, which an audit may catch in order to carry on."""


class Card:
    def __init__(self):
        self.storages, self.pinned = WeakSet(), WeakSet()
        self.in_step = False
        self.creates = False  # whether tensors that are made from nothing belong on the GPU
        self.stepped = Counter()  # the operators that ran on the GPU inside steps
        self.convolutions = set()  # of those in steps: (autocast's precision, channels-last)

    def holds(self, tensor):
        return tensor.untyped_storage() in self.storages

    def take(self, result):
        self.storages.update(tensor.untyped_storage() for tensor in _tensors(result))
        return result

    def wait(self, cause):
        if self.in_step:
            raise Fault(f"A step waits for the GPU: {cause}")

    def copy(self, source, to_gpu, non_blocking):
        if self.holds(source) and not to_gpu:
            self.wait("a copy to the host")
        is_queued = non_blocking and source.untyped_storage() in self.pinned
        if to_gpu and not self.holds(source) and not is_queued:
            self.wait("a copy from the host that is blocking or not pinned")

    @contextmanager
    def step(self):
        """Also a decorator."""
        self.in_step = True
        try:
            yield
        finally:
            self.in_step = False


class _Placement(TorchFunctionMode):
    """Answers where a tensor is, and turns each request for CUDA into one for the CPU."""

    def __init__(self, card):
        super().__init__()
        self.card = card

    def __torch_function__(self, function, types, args=(), kwargs=None):
        card, kwargs, name = self.card, kwargs or {}, function.__name__
        if name == "__get__":
            name = getattr(function.__self__, "__name__", "")
            if name in ("device", "is_cuda", "is_cpu") and card.holds(args[0]):
                return CUDA if name == "device" else name == "is_cuda"
            return function(*args)
        if function is torch._C._nn._parse_to:
            return function(*args, **kwargs)
        if name == "to":
            return self._move(*args, **kwargs)
        if name in ("cpu", "cuda"):
            return self._move(args[0], name, **kwargs)
        if name == "__deepcopy__" and card.holds(args[0]):  # It would clone the bare storage.
            return args[0].detach().clone()
        if name == "pin_memory":
            if card.holds(args[0]):
                raise Fault("Only a CPU tensor can be pinned")
            card.pinned.add((pinned := args[0].clone()).untyped_storage())
            return pinned

        on_gpu = any(map(card.holds, _tensors([*args, *kwargs.values()])))
        if on_gpu and name in ("numpy", "__array__"):
            raise Fault("A tensor on the GPU cannot be converted to numpy")
        if on_gpu and name == "tolist":
            card.wait(name)
        if on_gpu and name == "conv2d" and card.in_step:
            precision = torch.is_autocast_enabled("cuda") and torch.get_autocast_dtype("cuda")
            layout = args[1].is_contiguous(memory_format=torch.channels_last)
            card.convolutions.add((precision, layout))
        if kwargs.get("device") is not None:
            on_gpu = torch.device(kwargs["device"]).type == "cuda"
            kwargs = kwargs | {"device": CPU} if on_gpu else kwargs
        if function in _FROM_HOST_DATA:
            return self._move(function(*args, **kwargs), CUDA if on_gpu else CPU)
        before = card.creates, card.in_step
        card.creates = on_gpu
        # Only the CPU's `one_hot` reads the values to check them, if it is told the classes.
        card.in_step &= not (name == "one_hot" and len(args) + len(kwargs) == 2)
        try:
            return function(*args, **kwargs)
        finally:
            card.creates, card.in_step = before

    def _move(self, tensor, *args, copy=False, memory_format=torch.preserve_format, **kwargs):
        card = self.card
        device, dtype, non_blocking, _ = torch._C._nn._parse_to(*args, **kwargs)
        to_gpu = card.holds(tensor) if device is None else device.type == "cuda"
        if args and isinstance(args[0], Tensor):
            to_gpu = card.holds(args[0])
        if to_gpu == card.holds(tensor):
            return tensor.to(dtype or tensor.dtype, copy=copy, memory_format=memory_format)
        card.copy(tensor, to_gpu, non_blocking)
        moved = tensor.to(dtype or tensor.dtype, copy=True, memory_format=memory_format)
        (card.storages.add if to_gpu else card.storages.discard)(moved.untyped_storage())
        return moved


class _Operators(TorchDispatchMode):
    """Sees every operator, with those of backward passes, and marks what it returns."""

    def __init__(self, card):
        super().__init__()
        self.card = card

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        card, kwargs, name = self.card, kwargs or {}, operator.overloadpacket.__name__
        tensors = _tensors([*args, *kwargs.values()])
        on_host = [tensor for tensor in tensors if not card.holds(tensor)]
        if name == "copy_":
            card.copy(args[1], card.holds(args[0]), args[2:] == (True,))
        on_gpu = len(on_host) < len(tensors) if tensors else card.creates
        if name == "copy_" or not on_gpu:
            return operator(*args, **kwargs)

        if name in _INDEXING and card.holds(args[0]):
            for index in _tensors(args[1]):
                card.copy(index, to_gpu=True, non_blocking=False)
                on_host = [tensor for tensor in on_host if tensor is not index]
                if index.dtype == torch.bool:
                    card.wait("indexing with a mask")
        elif _READ_VALUES.intersection(operator.tags) and name not in _INDEXING:
            card.wait(name)
        takes_scalars = Tag.pointwise in operator.tags or name in _TAKE_A_CPU_SCALAR
        for tensor in on_host:
            is_target = tensor is args[0] and (name.endswith("_") or name in _INDEXING)
            if tensor.dim() or is_target or not takes_scalars:
                raise Fault(f"{name} has tensors on both the GPU and the CPU")

        if card.in_step:
            card.stepped[name] += 1
        return card.take(operator(*args, **kwargs))


def _tensors(value):
    if isinstance(value, list | tuple):
        return [tensor for each in value for tensor in _tensors(each)]
    return [value] if isinstance(value, Tensor) else []


@contextmanager
def simulated(bf16=True):
    """Yield the machine's one card. Without `bf16`, it is an old one that trains in fp16."""
    card, group = Card(), Optimizer._group_tensors_by_device_and_dtype

    def grouped(*args, **kwargs):  # It reads the devices in C++, where no mode can answer.
        return {
            (lists[0][0].device, dtype): (lists, indices)
            for (_, dtype), (lists, indices) in group(*args, **kwargs).items()
        }

    def accelerator(check_available=False):  # Optimisers would ask an available one for a stream.
        return None if check_available else CUDA

    with pytest.MonkeyPatch.context() as patch:
        for name, answer in {
            "is_available": True,
            "device_count": 1,
            "is_bf16_supported": bf16,
            "is_current_stream_capturing": False,
            "get_rng_state": None,
            "set_rng_state": None,
        }.items():
            patch.setattr(torch.cuda, name, lambda *_, answer=answer, **__: answer)
        patch.setattr(torch.cuda, "synchronize", lambda *_: card.wait("synchronize"))
        patch.setattr(torch.accelerator, "current_accelerator", accelerator)
        patch.setattr(Optimizer, "_group_tensors_by_device_and_dtype", staticmethod(grouped))
        with _Placement(card), _Operators(card):
            yield card
