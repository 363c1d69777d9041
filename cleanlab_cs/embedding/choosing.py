"""Choosing the fastest faithful engine, by a short trial that the cache remembers."""

import json
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch

from cleanlab_cs.embedding.cache import Cache
from cleanlab_cs.embedding.engines import (
    BY_TOKEN,
    GRAPH_VERSION,
    CpuEngine,
    Engine,
    GpuEngine,
    RuntimeEngine,
    TorchCpuEngine,
)
from cleanlab_cs.models import devices
from cleanlab_cs.models.backbones import Backbone
from cleanlab_cs.models.patch_maps import PatchMaps
from cleanlab_cs.models.plain_vit import is_plain_vit
from cleanlab_cs.progress import Observer

# A lower precision is used if its features of a few images agree this well with fp32's. These
# limits are rules of thumb, as are the numbers below.
MEAN_COSINE, LEAST_COSINE = 0.97, 0.90
SMALL_BACKBONE = 1_000_000  # parameters; with fewer, decoding takes longer than any engine
# Timings vary by a third on a busy machine, and another engine gives slightly other results. So an
# engine must be this much faster to beat one that is usually faster on such a CPU.
_CLEAR_LEAD = 1.5
_TIMINGS, _MAPS_A_BATCH = 3, 16
_BF16, _FP32 = "cpu-bfloat16", "cpu-float32"


def plain_engine(backbone: Backbone, device: torch.device, observer: Observer) -> Engine:
    """Torch as it is, with no trial."""
    if device.type != "cpu":
        return GpuEngine(backbone, device, observer)
    devices.place(backbone, device)
    return TorchCpuEngine(backbone, torch.float32)


def choose_engine(
    backbone: Backbone,
    device: torch.device,
    folder: Path,
    recipe: dict,
    probe: Callable[[], np.ndarray],
    probe_key: str,
    observer: Observer,
) -> Engine:
    """The speeds are found once for a backbone, and the agreement once for each set of `probe`s."""
    plain = plain_engine(backbone, device, observer)
    is_small = sum(each.numel() for each in backbone.parameters()) < SMALL_BACKBONE
    if not isinstance(plain, CpuEngine) or is_small:
        return plain
    usual = _usual_order(backbone)
    engines: dict[str, CpuEngine] = {
        name: RuntimeEngine(backbone, name, folder, recipe) for name in ("int8", BY_TOKEN, "fp32")
    }
    engines |= {_BF16: TorchCpuEngine(backbone, torch.bfloat16), _FP32: plain}
    memory = Cache(folder, recipe | {"holds": "trials", "graph": GRAPH_VERSION, "engines": usual})
    known = {key: json.loads(value) for key, value in memory.get(["order", probe_key])}
    if probe_key not in known:
        with observer.task("Preparing the backbone", 1) as advance, devices.one_thread():
            images = probe()
            if "order" not in known:
                known["order"] = _by_speed([engines[name] for name in usual], images)
            known[probe_key] = _first_faithful([engines[n] for n in known["order"]], plain, images)
            advance(1)
        memory.put({key: json.dumps(value).encode() for key, value in known.items()})
    precision, *reasons = known[probe_key]
    if reasons and precision in ("fp32", _FP32):  # the others are all but as fast as each other
        observer.notice(f"Embedding in fp32: {'; '.join(reasons)}.")
    return engines[precision]


def patch_engine(
    backbone: PatchMaps,
    precision: str,
    device: torch.device,
    folder: Path,
    recipe: dict,
    observer: Observer,
) -> Engine:
    """In the `precision` that the same network's own trial chose, which spares a slower one."""
    plain = plain_engine(backbone, device, observer)
    if isinstance(plain, GpuEngine):
        plain.batch_size = _MAPS_A_BATCH
    elif precision == _BF16:
        return TorchCpuEngine(backbone, torch.bfloat16)
    elif precision != _FP32 and backbone.of_plain_vit:
        return RuntimeEngine(backbone, precision, folder, recipe)
    return plain


def cosines(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    lengths = np.linalg.norm(first, axis=1) * np.linalg.norm(second, axis=1)
    return (first * second).sum(1) / np.maximum(lengths, 1e-12)


def _usual_order(backbone: Backbone) -> list[str]:
    """The precisions that may suit this backbone and CPU, with the usually fastest first."""
    int8 = ["int8", BY_TOKEN] if is_plain_vit(backbone) else ["int8"] * backbone.is_mostly_linear()
    if devices.has_amx():
        return [_BF16, *int8, "fp32"]
    return [*int8, *[_BF16] * devices.has_bf16(), "fp32"]


def _by_speed(engines: list[CpuEngine], images: np.ndarray) -> list[str]:
    """The same order, unless the first has a rival that is clearly faster on this machine."""
    order, first = [engine.precision for engine in engines], engines[0]
    rival = next((each for each in engines if type(each) is not type(first)), None)
    rival = rival or TorchCpuEngine(first.backbone, torch.float32)
    batch, seconds = np.resize(images, (first.batch_size, *images.shape[1:])), []
    try:
        # In turns, so that other work on the machine slows both. The first call builds each.
        for engine in [first, rival] * (1 + _TIMINGS):
            started = time.perf_counter()
            engine(batch)
            seconds.append(time.perf_counter() - started)
    except (OSError, MemoryError):
        raise  # the machine's fault, so not a finding to remember
    except Exception:  # `_first_faithful` meets it again, if it matters
        return order
    is_overtaken = min(seconds[::2]) > _CLEAR_LEAD * min(seconds[1::2])
    return list(dict.fromkeys([rival.precision] * is_overtaken + order))


def _first_faithful(engines: list[CpuEngine], plain: CpuEngine, images: np.ndarray) -> list[str]:
    """The precision to use, then why each faster one was passed over."""
    width = plain.backbone.width
    reference, reasons = plain(images)[:, :width], []
    for engine in engines:
        name = engine.precision
        try:
            agreement = cosines(engine(images)[:, :width], reference)
        except (OSError, MemoryError):
            raise
        except Exception as error:  # torch, the exporter and the runtime have their own errors
            reasons.append(f"it does not run in {name} ({type(error).__name__})")
            continue
        if agreement.mean() >= MEAN_COSINE and agreement.min() >= LEAST_COSINE:
            return [name, *reasons]
        reasons.append(f"{name} disagrees with torch here (cosine {agreement.min():.2f})")
    return [_FP32, *reasons]
