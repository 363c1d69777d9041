"""The labelled sets that quality is measured on. docs/results.md describes the data folder."""

from pathlib import Path
from typing import NamedTuple

import pandas as pd

import cleanlab_cs


class Case(NamedTuple):
    manifest: str
    noise: str = ""  # planted by `nlclean corrupt`, anew for each seed
    rate: float = 0
    sizes: dict[str, int] | int | None = None  # images to keep of each class


NARROW = "preact_resnet18_narrow"
CLEAN = "cifar10n/truth-10k.csv"
CASES = {
    "aggregate-10k": Case("cifar10n/aggregate-10k.csv"),
    "random1-10k": Case("cifar10n/random1-10k.csv"),
    "worst-10k": Case("cifar10n/worst-10k.csv"),
    "aggregate": Case("cifar10n/aggregate.csv"),
    "random1": Case("cifar10n/random1.csv"),
    "worst": Case("cifar10n/worst.csv"),
    "random1-1k": Case("cifar10n/random1-1k.csv"),
    "random1-longtail": Case("cifar10n/random1-longtail.csv"),
    "cifar100n": Case("cifar100n/noisy-10k.csv"),
    "woof-noisy5": Case("imagewoof/noisy5.csv"),
    "woof-noisy25": Case("imagewoof/noisy25.csv"),
    "clean-10k": Case(CLEAN),
    "fashion-sym20": Case("fashion/sym20-5k.csv"),
    "satellite": Case("dirt/satellite.csv"),
    "idn-20": Case(CLEAN, "idn", 0.2, 300),
    "idn-40": Case(CLEAN, "idn", 0.4, 300),
    "pair-15": Case(CLEAN, "pair", 0.15, 300),
    "pair-30": Case(CLEAN, "pair", 0.3, 300),
    "symmetric-2": Case(CLEAN, "symmetric", 0.02, 300),
    "two-classes": Case(CLEAN, "symmetric", 0.1, {"cat": 900, "dog": 90}),
    "30-a-class": Case(CLEAN, "symmetric", 0.2, 30),
}


def read_rows(manifest: Path) -> pd.DataFrame:
    """With whole paths, so that the rows can be written to another folder."""
    rows = pd.read_csv(manifest, dtype=str)
    return rows.assign(path=[str(manifest.parent / path) for path in rows["path"]])


def truth_of(manifest: Path) -> Path:
    """The file with a manifest's true labels: its own, or else its folder's."""
    own = manifest.with_suffix(".truth.csv")
    return own if own.exists() else manifest.with_name("truth.csv")


def prepare(case: Case, data: Path, scratch: Path, seed: int) -> tuple[Path, Path]:
    """The manifest to audit, and the one with the true labels."""
    manifest = data / case.manifest
    if not case.noise:
        return manifest, truth_of(manifest)
    rows = read_rows(manifest).sample(frac=1, random_state=seed)
    wanted = rows["label"].map(case.sizes) if isinstance(case.sizes, dict) else case.sizes
    rows = rows[rows.groupby("label").cumcount() < wanted]
    truth, noisy = scratch / "truth.csv", scratch / "noisy.csv"
    rows.to_csv(truth, index=False)
    cleanlab_cs.corrupt(truth, noise=case.noise, rate=case.rate, out=noisy, seed=seed)
    return noisy, truth


def fashion_truth(data: Path, scratch: Path, most: int = 5000) -> Path:
    """The true labels of the images in `sym20-5k`."""
    rows, chosen = (read_rows(data / f"fashion/{name}.csv") for name in ("truth", "sym20-5k"))
    rows[rows["path"].isin(chosen["path"][:most])].to_csv(
        file := scratch / "truth.csv", index=False
    )
    return file
