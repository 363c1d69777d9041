"""Fine-tuning, training from scratch, DINO and two ranks, at sizes that two cores can finish."""

import copy
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from sklearn.neighbors import KNeighborsClassifier
from torch.optim.swa_utils import update_bn

import cleanlab_cs
from benchmarks.cases import read_rows
from benchmarks.parts import run_parts
from cleanlab_cs.dataset.scanning import with_digests
from cleanlab_cs.dataset.source import read_source
from cleanlab_cs.pipeline import embed, setup, train
from cleanlab_cs.progress import LOG, LogObserver
from cleanlab_cs.settings import Settings
from cleanlab_cs.training.inputs import ImageInputs

_CPU = torch.device("cpu")
_NARROW = "preact_resnet18_narrow"
_SHORT_RECIPE = f"""
base = "fashion-mnist"
backbone = "{_NARROW}"
image_size = 16
flips = false
rotation = false
optimiser = "adamw"
lr = 0.003
weight_decay = 0.01
warmup_epochs = 15
epochs = 105
lr_drops = [0.8]
least_steps = 1
least_warmup_steps = 1
mixup_alpha = 1
copy_size = 16
generative_batch = 32
"""


class Relay(LogObserver):
    """Hands one run's fine-tuning checkpoint to the next, whose first epochs would repeat it."""

    def __init__(self, kept: Path, run: Path) -> None:
        super().__init__()
        self.kept, self.checkpoint = kept, run / ".work/finetune.safetensors"

    @contextmanager
    def task(self, title, total):
        if title == "Training" and self.kept.exists():
            shutil.copy(self.kept, self.checkpoint)
        yield lambda _done: None
        if title == "Fine-tuning":
            shutil.copy(self.checkpoint, self.kept)


def by_epochs(source: Path, scratch: Path, **flags: object) -> None:
    for epochs in range(6):
        out = scratch / str(epochs)
        depth = {"train": "finetune", "epochs": epochs} if epochs else {"train": "frozen"}
        relay = Relay(scratch / "kept.safetensors", out)
        run = cleanlab_cs.audit(source, out=out, observer=relay, **depth, **flags)
        score = cleanlab_cs.score(source.with_name("truth.csv"), run=run)
        print(f"{depth}: F1 {score.f1:.1%}, {run.summary['finetuning']}", flush=True)


def finetune_resnet(data: Path, scratch: Path) -> None:
    by_epochs(data / "fashion/sym20-5k.csv", scratch, backbone="resnet18.a1_in1k", image_size=64)


def finetune_default(data: Path, scratch: Path) -> None:
    by_epochs(data / "cifar10n/random1-1k.csv", scratch, image_size=112)


def fashion_truth(data: Path, scratch: Path, most: int = 5000) -> Path:
    """The true labels of the images in `sym20-5k`."""
    rows, chosen = (read_rows(data / f"fashion/{name}.csv") for name in ("truth", "sym20-5k"))
    rows[rows["path"].isin(chosen["path"][:most])].to_csv(
        file := scratch / "truth.csv", index=False
    )
    return file


def from_scratch(data: Path, scratch: Path) -> None:
    """Few images and many epochs, since `ce` suffers only once it has had time to memorise."""
    truth, test = fashion_truth(data, scratch, 1000), data / "fashion/test.csv"
    noisy, recipe = scratch / "noisy.csv", scratch / "recipe.toml"
    cleanlab_cs.corrupt(truth, noise="idn", rate=0.4, out=noisy)
    recipe.write_text(_SHORT_RECIPE)
    answers = pd.read_csv(test, dtype=str).set_index("path")["label"]
    for method in ("ce", "cs-isolate-dm", "instancegm", "dividemix"):
        run = cleanlab_cs.audit(noisy, out=scratch / method, method=method, recipe=recipe)
        # Once, at the end: --test after every epoch would take longer than the training.
        said = cleanlab_cs.predict(cleanlab_cs.export(scratch / f"{method}.onnx", run=run), test)
        print(
            f"{method}: test accuracy {(said['label'] == said['path'].map(answers)).mean():.1%}, "
            f"F1 {cleanlab_cs.score(truth, run=run).f1:.1%}, "
            f"{run.summary['timings']['training']:.0f} s",
            flush=True,
        )


def dino(data: Path, scratch: Path) -> None:
    """A collapsed network gives every image one feature, so its effective rank is near 1."""
    manifest = with_digests(read_source(fashion_truth(data, scratch)), LOG)
    flags = {"train": "scratch", "backbone": _NARROW, "image_size": 16, "pretrain_epochs": 10}
    settings, backbone = setup.resolve(Settings(pretrain="dino", **flags), _CPU)

    def measure(name: str, backbone) -> embed.EmbeddedDataset:
        found = embed.embed(manifest, None, settings, backbone, scratch, scratch / name, LOG)
        features, labels = found.features, found.rows["label"].to_numpy()
        accuracy = KNeighborsClassifier(20).fit(features[1000:], labels[1000:])
        spectrum = np.linalg.svd(features, compute_uv=False)
        spectrum /= spectrum.sum()
        print(
            f"{name}: 20-neighbour accuracy {accuracy.score(features[:1000], labels[:1000]):.1%}, "
            f"effective rank {np.exp(-(spectrum * np.log(spectrum + 1e-12)).sum()):.0f} "
            f"of {features.shape[1]}",
            flush=True,
        )
        return found

    start = measure("random", backbone)
    # Batch statistics adapt with no learning at all, so DINO must beat that too.
    adapted, images = copy.deepcopy(backbone), ImageInputs(start.embeddings.images, 16, _CPU)
    update_bn(map(images.plain, torch.arange(len(start.rows)).split(250)), adapted)
    measure("random, with the images' batch statistics", adapted)
    measure("after DINO", train.pretrain(start, backbone, settings, scratch, LOG)[0])


def two_ranks(data: Path, scratch: Path) -> None:
    source = data / "cifar10n/random1-1k.csv"
    for count in ("1", "2"):
        launch = ["-m", "torch.distributed.run", "--standalone", "--nproc-per-node", count]
        words = ["-m", "cleanlab_cs", "audit", source, "--device", "cpu", "--out", scratch / count]
        subprocess.run([sys.executable, *launch, *words], check=True, capture_output=True)
        run = cleanlab_cs.Run(scratch / count)
        once = sorted(run.report["path"]) == sorted(pd.read_csv(source)["path"])
        f1 = cleanlab_cs.score(source.with_name("truth.csv"), run=run).f1
        print(f"{count} ranks: F1 {f1:.1%}; every image once: {once}", flush=True)


if __name__ == "__main__":
    run_parts(__doc__, finetune_resnet, finetune_default, from_scratch, dino, two_ranks)
