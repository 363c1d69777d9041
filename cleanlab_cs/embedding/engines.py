"""The ways to run a frozen backbone. `choosing.py` picks one.

Each maps uint8 images, N × 3 × size × size, to float32 rows: the features, then any patch means.

OpenVINO is not used. With static int8 scales it is a tenth faster, but further from fp32 on
photographs, and it adds 190 MB.
"""

import copy
import shutil
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import onnxruntime
import timm
import torch
from torch import Tensor

from cleanlab_cs import atomic
from cleanlab_cs.dataset.digests import file_digest
from cleanlab_cs.dataset.threads import Item, Result, in_threads
from cleanlab_cs.embedding.cache import recipe_key
from cleanlab_cs.embedding.vit_fused import FusedViT
from cleanlab_cs.models import devices
from cleanlab_cs.models.backbones import Backbone
from cleanlab_cs.models.plain_vit import is_plain_vit, with_middle
from cleanlab_cs.progress import Observer

GRAPH_VERSION = f"5 on timm {timm.__version__} and torch {torch.__version__}"
BY_TOKEN = "int8 by token"
_BATCH_PIXELS = 8 * 168**2  # a larger batch no longer fits in a core's own cache


class CpuEngine:
    """Each core runs batches of its own, which is faster than all cores sharing one."""

    precision: str

    def __init__(self, backbone: Backbone) -> None:
        self.backbone = backbone
        self.batch_size = int(np.clip(_BATCH_PIXELS // backbone.size**2, 1, 96))
        self._opening = threading.Lock()

    def __call__(self, images: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def map(self, work: Callable[[Item], Result], batches: Iterable[Item]) -> Iterator[Result]:
        """`work` is what calls this engine."""
        with devices.one_thread():
            yield from in_threads(work, batches, ahead=1)


class RuntimeEngine(CpuEngine):
    """ONNX Runtime, with one call an image.

    Dynamic int8 takes its scales from the whole batch, so only a batch of one gives an image
    an embedding that does not depend on its neighbours. It is no slower.
    """

    def __init__(self, backbone: Backbone, precision: str, folder: Path, recipe: dict) -> None:
        super().__init__(backbone)
        self.precision, self.folder = precision, folder
        self.key = recipe_key(recipe | {"precision": precision, "graph": GRAPH_VERSION})
        self._session: onnxruntime.InferenceSession | None = None

    def __call__(self, images: np.ndarray) -> np.ndarray:
        session = self.open()
        inputs = ({"image": image[None].astype(np.float32) / 255} for image in images)
        return np.concatenate([session.run(None, feed)[0] for feed in inputs])

    def open(self) -> onnxruntime.InferenceSession:
        """Not before it is needed: an audit that finds everything cached never pays for it."""
        with self._opening:
            if self._session is None:
                options = onnxruntime.SessionOptions()
                options.intra_op_num_threads = 1
                options.log_severity_level = 3
                self._session = onnxruntime.InferenceSession(
                    self._graph(), options, providers=["CPUExecutionProvider"]
                )
            return self._session

    def _graph(self) -> Path:
        # A graph's name ends in its own hash, so damage shows.
        for file in self.folder.glob(f"graph-{self.key}-*.onnx"):
            if file.stem.endswith(file_digest(file)):
                return file
            file.unlink(missing_ok=True)
        from cleanlab_cs.embedding.graph_files import write_graph  # onnx is slow to import

        with tempfile.TemporaryDirectory() as scratch:
            made = Path(scratch, "graph.onnx")
            write_graph(self.backbone, self.precision != "fp32", self.precision == BY_TOKEN, made)
            file = self.folder / f"graph-{self.key}-{file_digest(made)}.onnx"
            with atomic.writing(file) as partial:
                shutil.copyfile(made, partial)
        return file


class TorchCpuEngine(CpuEngine):
    """Torch, on batches that are filled up to one size, since another size rounds differently."""

    def __init__(self, backbone: Backbone, dtype: torch.dtype) -> None:
        super().__init__(backbone)
        self.dtype, self.precision = dtype, f"cpu-{str(dtype).split('.')[1]}"
        self._network: Callable[[Tensor], Tensor] | None = None

    def __call__(self, images: np.ndarray) -> np.ndarray:
        network = self.open()
        filled = np.pad(images, [(0, -len(images) % self.batch_size), *[(0, 0)] * 3])
        batches = torch.from_numpy(filled).split(self.batch_size)
        with torch.inference_mode():
            floats = (each.to(torch.float32, memory_format=torch.channels_last) for each in batches)
            return torch.cat([network(each.div_(255)) for each in floats]).numpy()[: len(images)]

    def open(self) -> Callable[[Tensor], Tensor]:
        with self._opening:
            if self._network is None:
                self._network = self._built()
            return self._network

    def _built(self) -> Callable[[Tensor], Tensor]:
        if self.dtype == torch.float32:
            return partial(with_middle, self.backbone)
        if is_plain_vit(self.backbone):
            return FusedViT(self.backbone, self.dtype, self.batch_size)
        own = copy.deepcopy(self.backbone).to(self.dtype)
        devices.place(own, torch.device("cpu"), channels_last=True)
        return lambda images: own(images.to(self.dtype)).float()


class GpuEngine:
    def __init__(self, backbone: Backbone, device: torch.device, observer: Observer) -> None:
        self.backbone, self.device, self.observer = backbone, device, observer
        self.precision = f"{device.type}-{str(devices.compute_dtype(device)).split('.')[1]}"
        self.batch_size = 256 if device.type == "cuda" else 32
        devices.place(backbone, device)

    @torch.inference_mode()
    def __call__(self, images: np.ndarray) -> np.ndarray:
        while True:
            try:
                batches = torch.from_numpy(images).split(self.batch_size)
                return torch.cat([self._embed(batch) for batch in batches]).cpu().numpy()
            except RuntimeError as error:
                if not devices.is_out_of_memory(error):
                    raise
                self.batch_size = devices.smaller_batch(self.batch_size, 1, self.observer)

    def map(self, work: Callable[[Item], Result], batches: Iterable[Item]) -> Iterator[Result]:
        return map(work, batches)

    def _embed(self, batch: torch.Tensor) -> torch.Tensor:
        with devices.autocast(self.device, devices.compute_dtype(self.device)):
            images = devices.as_images(devices.send(batch, self.device))
            return with_middle(self.backbone, images).float()


Engine = CpuEngine | GpuEngine
