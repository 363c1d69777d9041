"""An epoch of the CIFAR-10 recipe for both networks, against the same steps done plainly.

Plainly means as the authors' code does: eager fp32, with each image augmented by itself on the
CPU, in a DataLoader. Only time is measured, so the pictures are noise.
"""

import argparse
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from joblib import cpu_count
from PIL import Image
from torch.utils.data import DataLoader, Dataset, RandomSampler
from torchvision.transforms import v2

from benchmarks.synthetic import small_images
from cleanlab_cs.dataset.store import ImageStore
from cleanlab_cs.methods.dividemix import co_divide, mixmatch_epoch
from cleanlab_cs.methods.parts import new_term
from cleanlab_cs.methods.table import METHODS
from cleanlab_cs.models.backbones import build_backbone
from cleanlab_cs.models.classifier import Classifier
from cleanlab_cs.settings import Settings
from cleanlab_cs.training.inputs import ImageInputs, Inputs, Sample
from cleanlab_cs.training.learner import Learner
from cleanlab_cs.training.recipe import Recipe
from cleanlab_cs.training.recipe_files import with_recipe
from cleanlab_cs.training.stage_recipes import scratch_recipe
from cleanlab_cs.training.trainer import Trainer

_CLASSES, _KEPT = 10, 0.8
_WEAK = [v2.RandomCrop(32, padding=4), v2.RandomHorizontalFlip()]
_STRONG = [
    v2.RandomApply([v2.RandomAffine(45, (0.0625, 0.0625), (0.9, 1.1))]),
    *_WEAK,
    v2.RandomApply([v2.ColorJitter(0.2, 0.2)]),
    v2.RandomApply([v2.ColorJitter(0.8, 0.8, 0.8, 0.2)], 0.8),
    v2.RandomGrayscale(0.2),
]


class Pictures(Dataset):
    def __init__(self, pixels: np.ndarray, steps: list) -> None:
        self.pixels = pixels
        self.transform = v2.Compose([*steps, v2.PILToTensor(), v2.ToDtype(torch.float32, True)])

    def __len__(self) -> int:
        return len(self.pixels)

    def __getitem__(self, row: int) -> torch.Tensor:
        return self.transform(Image.fromarray(self.pixels[row]))


class PlainInputs:
    """As many images as are asked for, though not the same rows: a loader must work ahead."""

    dtype, off, scoring_batch = torch.float32, (), 128

    def __init__(self, files: list[str], device: torch.device, batch: int) -> None:
        self.device = device
        pixels = np.stack([Image.open(file) for file in files])
        kinds = {"plain": [], "weak": _WEAK, "strong": _STRONG}
        self.take = {k: self._loading(Pictures(pixels, steps), batch) for k, steps in kinds.items()}

    def views(self, batches: Sequence[torch.Tensor], *kinds: str) -> Iterator[list[torch.Tensor]]:
        return ([self.take[kind](rows) for kind in kinds] for rows in batches)

    def samples(
        self, pool: torch.Tensor, steps: int, count: int, size: int, styled: bool
    ) -> Iterator[Sample]:
        rows = pool[:count].to(self.device)
        for (views,) in self.views([rows] * steps, "strong" if styled else "weak"):
            yield Sample(rows, rows, views, views)

    def _loading(self, pictures: Pictures, batch: int) -> Callable[[torch.Tensor], torch.Tensor]:
        endless = RandomSampler(pictures, replacement=True, num_samples=10**9)
        workers = max(1, min(5, cpu_count() // 3))
        loader: Iterator = iter(DataLoader(pictures, batch, sampler=endless, num_workers=workers))

        def take(rows: torch.Tensor) -> torch.Tensor:
            batches = [next(loader) for _ in range(-(-len(rows) // batch))]
            return torch.cat(batches)[: len(rows)].to(self.device)

        return take


def epoch_seconds(inputs: Inputs, recipe: Recipe, method: str, images: int) -> float:
    """Scoring and training, for both networks, after a few steps that are not timed."""

    def learner() -> Learner:
        trunk = build_backbone("preact_resnet18", 32)
        classifier = Classifier(
            trunk.width, _CLASSES, recipe.architecture.content_size, trunk=trunk
        )
        term = new_term(METHODS[method], recipe, trunk.width, _CLASSES, images)
        made = Learner(classifier, term, recipe, inputs.device)
        if isinstance(inputs, PlainInputs):
            made.to(memory_format=torch.contiguous_format)
        return made

    rows = torch.arange(images)
    trainer = Trainer(
        inputs=inputs,
        labels=rows % _CLASSES,
        trusted=rows < 0,
        pool=rows,
        classes=_CLASSES,
        learners=[learner(), learner()],
        new_learner=learner,
        recipe=recipe,
        seed=0,
        checkpoint=Path(),
    )
    for most_steps in (4, None):
        trainer.recipe = recipe.with_values(least_steps=1, most_steps=most_steps)
        started = time.perf_counter()
        for own, peer in (trainer.learners, trainer.learners[::-1]):
            co_divide(trainer, peer)
            clean = (rows < _KEPT * images).float()
            mixmatch_epoch(trainer, own, peer, clean, 50, method == "cs-isolate-dm")
        own.classifier.content.bias.sum().item()  # waits for the device
    return time.perf_counter() - started


def compare(device: torch.device, images: int, method: str, compiled: bool) -> None:
    recipe = scratch_recipe(with_recipe(Settings(method=method), "cifar10"), _CLASSES)
    with tempfile.TemporaryDirectory() as scratch:
        folder = small_images(Path(scratch, "images"), _CLASSES, images // _CLASSES)
        files = [str(file) for file in folder.glob("*/*")]
        ours, theirs = (
            ImageInputs(ImageStore(folder, files), 32, device),
            PlainInputs(files, device, recipe.schedule.batch_size),
        )
    plain = epoch_seconds(theirs, recipe.with_values(cuda_graphs=False), method, len(files))
    print(f"{method}, {len(files):,} images, plain: {plain:.1f} s", flush=True)
    ways = [
        {},
        *[{"cuda_graphs": False}] * (device.type == "cuda"),
        *[{"compile": True}] * compiled,
    ]
    for way in ways:
        seconds = epoch_seconds(ours, recipe.with_values(way), method, len(files))
        print(f"ours, {ours.dtype}, {way}: {seconds:.1f} s, {plain / seconds:.2f} times as fast")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--images", type=int, default=640)
    parser.add_argument(
        "--method", choices=["cs-isolate-dm", "instancegm"], default="cs-isolate-dm"
    )
    parser.add_argument("--compile", action="store_true", help="also with torch.compile")
    args = parser.parse_args()
    compare(torch.device(args.device), args.images, args.method, args.compile)


if __name__ == "__main__":
    main()
