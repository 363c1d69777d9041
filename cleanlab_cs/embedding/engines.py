"""The fastest faithful way to run a frozen backbone: ONNX Runtime on a CPU, torch on a GPU.

OpenVINO is not used. With static int8 scales it is a tenth faster, but further from fp32 on
photographs, and it adds 190 MB. Fused operators and shared input scales gain nothing here.
"""

import shutil
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnxruntime
import timm
import torch

from cleanlab_cs import atomic
from cleanlab_cs.dataset.digests import file_digest
from cleanlab_cs.embedding.cache import Cache, recipe_key
from cleanlab_cs.models import devices
from cleanlab_cs.models.backbones import Backbone
from cleanlab_cs.models.plain_vit import is_plain_vit, with_middle
from cleanlab_cs.progress import Observer

# A faster precision is used if its features of a few images agree this well with torch's. These
# limits are rules of thumb.
MEAN_COSINE, LEAST_COSINE = 0.97, 0.90
_GRAPH_VERSION = f"5 on timm {timm.__version__} and torch {torch.__version__}"
_BY_TOKEN = "int8 by token"


class RuntimeEngine:
    """One single-threaded call an image, made from as many threads as there are cores.

    Dynamic int8 takes its scales from the whole batch, so only a batch of one gives an image
    an embedding that does not depend on its neighbours. It is no slower.
    """

    def __init__(self, backbone: Backbone, precision: str, folder: Path, recipe: dict) -> None:
        self.backbone, self.precision, self.folder = backbone, precision, folder
        self.key = recipe_key(recipe | {"precision": precision, "graph": _GRAPH_VERSION})
        self._session: onnxruntime.InferenceSession | None = None
        self._opening = threading.Lock()

    def __call__(self, images: np.ndarray) -> np.ndarray:
        """uint8, N × 3 × size × size, to float32 rows: the features, then any patch means."""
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
            write_graph(self.backbone, self.precision != "fp32", self.precision == _BY_TOKEN, made)
            file = self.folder / f"graph-{self.key}-{file_digest(made)}.onnx"
            with atomic.writing(file) as partial:
                shutil.copyfile(made, partial)
        return file


class TorchEngine:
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

    def _embed(self, batch: torch.Tensor) -> torch.Tensor:
        with devices.autocast(self.device, devices.compute_dtype(self.device)):
            images = devices.as_images(devices.send(batch, self.device))
            return with_middle(self.backbone, images).float()


Engine = RuntimeEngine | TorchEngine


def choose_engine(
    backbone: Backbone,
    device: torch.device,
    folder: Path,
    recipe: dict,
    probe: Callable[[], np.ndarray],
    probe_key: str,
    observer: Observer,
) -> Engine:
    """On a CPU: int8 where it agrees with torch on the `probe` images, else fp32, else torch."""
    eager = TorchEngine(backbone, device, observer)
    if device.type != "cpu":
        return eager
    names = ("int8", _BY_TOKEN, "fp32") if is_plain_vit(backbone) else ("int8", "fp32")
    engines = {name: RuntimeEngine(backbone, name, folder, recipe) for name in names}
    memory = Cache(folder, recipe | {"holds": "precision checks", "graph": _GRAPH_VERSION})
    finding = dict(memory.get([probe_key])).get(probe_key)
    if finding is None:
        with observer.task("Preparing the backbone", 1) as advance:
            finding = "\n".join(_first_faithful(engines, eager, probe())).encode()
            advance(1)
        memory.put({probe_key: finding})
    precision, *reasons = finding.decode().split("\n")
    if reasons and precision != _BY_TOKEN:  # which is all but as fast
        observer.notice(f"Embedding in {precision}: {'; '.join(reasons)}.")
    return engines.get(precision, eager)


def cosines(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    lengths = np.linalg.norm(first, axis=1) * np.linalg.norm(second, axis=1)
    return (first * second).sum(1) / np.maximum(lengths, 1e-12)


def _first_faithful(
    engines: dict[str, RuntimeEngine], eager: TorchEngine, images: np.ndarray
) -> list[str]:
    """The precision to use, then why each faster one was passed over."""
    width = eager.backbone.width
    reference, reasons = eager(images)[:, :width], []
    for name, engine in engines.items():
        if name == "int8" and not eager.backbone.is_mostly_linear():
            reasons.append("int8 does not suit convolutional networks")
            continue
        try:
            agreement = cosines(engine(images)[:, :width], reference)
        except (OSError, MemoryError):
            raise  # the machine's fault, so not a finding to remember
        except Exception as error:  # the exporter and the runtime each have their own errors
            reasons.append(f"ONNX Runtime cannot run it in {name} ({type(error).__name__})")
            continue
        if agreement.mean() >= MEAN_COSINE and agreement.min() >= LEAST_COSINE:
            return [name, *reasons]
        reasons.append(f"{name} disagrees with torch here (cosine {agreement.min():.2f})")
    return ["fp32 through torch", *reasons]
