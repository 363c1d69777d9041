"""Fine-tuning, DINO and two ranks, at sizes that two cores can finish."""

import copy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from sklearn.neighbors import KNeighborsClassifier
from torch.optim.swa_utils import update_bn

import cleanlab_cs
from benchmarks.cases import NARROW, fashion_truth
from benchmarks.parts import run_parts
from cleanlab_cs.dataset.scanning import with_digests
from cleanlab_cs.dataset.source import read_source
from cleanlab_cs.pipeline import embed, setup, train
from cleanlab_cs.progress import LOG
from cleanlab_cs.settings import Settings
from cleanlab_cs.training.inputs import ImageInputs

_CPU = torch.device("cpu")


def against_frozen(source: Path, scratch: Path, **flags: object) -> None:
    for depth in ("frozen", "finetune"):
        run = cleanlab_cs.audit(source, out=scratch / depth, train=depth, **flags)
        score = cleanlab_cs.score(source.with_name("truth.csv"), run=run)
        print(f"{depth}: F1 {score.f1:.1%}, {run.summary['finetuning']}", flush=True)


def finetune_resnet(data: Path, scratch: Path) -> None:
    against_frozen(
        data / "fashion/sym20-5k.csv", scratch, backbone="resnet18.a1_in1k", image_size=64
    )


def finetune_default(data: Path, scratch: Path) -> None:
    against_frozen(data / "cifar10n/random1-1k.csv", scratch, image_size=112)


def dino(data: Path, scratch: Path) -> None:
    """A collapsed network gives every image one feature, so its effective rank is near 1."""
    manifest = with_digests(read_source(fashion_truth(data, scratch)), LOG)
    flags = {"train": "scratch", "backbone": NARROW, "image_size": 16, "pretrain_epochs": 10}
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
    update_bn(images.views(torch.arange(len(start.rows)).split(250), "plain"), adapted)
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
    run_parts(__doc__, finetune_resnet, finetune_default, dino, two_ranks)
