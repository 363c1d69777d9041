"""Whole audits of 10,000 images, against plain eager fp32 timm embedding alone."""

import argparse
import multiprocessing
import tempfile
import time
from pathlib import Path

from benchmarks.measure import nlclean


def plain_embedding(
    manifest: Path, device: str = "cpu", weights: Path | None = None, every: int = 1
) -> float:
    """Seconds for what a cleanlab user does first, not counting imports or loading the model.

    Each image costs the same, so one in `every` can be timed in place of all.
    """
    import pandas as pd  # late: see `apart`
    import torch
    from PIL import Image
    from torchvision.transforms import v2

    from cleanlab_cs.models.backbones import load_backbone
    from cleanlab_cs.settings import DEFAULT_BACKBONE

    backbone = load_backbone(DEFAULT_BACKBONE, None, weights, on_cpu=device == "cpu").to(device)
    resize = v2.Resize((backbone.size,) * 2, v2.InterpolationMode.BICUBIC)
    paths = [manifest.parent / path for path in pd.read_csv(manifest)["path"][::every]]
    started = time.perf_counter()
    with torch.inference_mode():
        for start in range(0, len(paths), 32):
            images = [resize(Image.open(path).convert("RGB")) for path in paths[start : start + 32]]
            batch = torch.stack([v2.functional.pil_to_tensor(image) for image in images])
            backbone(batch.to(device) / 255).cpu()
    return every * (time.perf_counter() - started)


def apart(manifest: Path, every: int) -> float:
    """In a process of its own, since an audit's peak memory would start from its parent's."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(plain_embedding, (manifest,), {"every": every})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--every", type=int, default=1, help="time the baseline on 1 image in N")
    args = parser.parse_args()
    first, second = (args.data / f"cifar10n/{n}-10k.csv" for n in ("random1", "aggregate"))
    print(f"--help: {sorted(nlclean('--help').seconds for _ in range(5))[2]:.2f} s")
    before = apart(first, args.every)
    with tempfile.TemporaryDirectory() as scratch:
        shared = ("--device", "cpu", "--cache-dir", f"{scratch}/cache", "--out")
        costs = {
            "cold audit": nlclean("audit", first, *shared, f"{scratch}/1"),
            "second audit, other labels": nlclean("audit", second, *shared, f"{scratch}/2"),
            "the same with InstanceGM": nlclean(
                "audit", second, "--method=instancegm", *shared, f"{scratch}/3"
            ),
        }
    print(*(f"{name}: {cost}" for name, cost in costs.items()), sep="\n", flush=True)
    after = apart(first, args.every)
    baseline = (before + after) / 2  # a shared machine's speed drifts
    print(f"plain embedding alone: {baseline:.0f} s ({before:.0f} before, {after:.0f} after)")
    for name, cost in costs.items():
        print(f"{name}: {baseline / cost.seconds:.2f} times as fast")


if __name__ == "__main__":
    main()
