"""Whole audits of 10,000 images, against plain eager fp32 timm embedding alone."""

import argparse
import json
import multiprocessing
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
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


@contextmanager
def one_core_busy() -> Iterator[None]:
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as process:
        try:
            yield
        finally:
            process.kill()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--every", type=int, default=1, help="time the baseline on 1 image in N")
    parser.add_argument("--thorough", action="store_true", help="also a cold audit with that flag")
    args = parser.parse_args()
    first, second = (args.data / f"cifar10n/{n}-10k.csv" for n in ("random1", "aggregate"))
    print(f"--help: {sorted(nlclean('--help').seconds for _ in range(5))[2]:.2f} s")
    baselines, costs = [apart(first, args.every)], {}
    with tempfile.TemporaryDirectory() as scratch:

        def audit(name: str, source: Path, *flags: str, cache: str = "cache") -> None:
            places = "--cache-dir", f"{scratch}/{cache}", "--out", f"{scratch}/{name}"
            costs[name] = nlclean("audit", source, "--device", "cpu", *places, *flags)
            laps = json.loads(Path(scratch, name, "summary.json").read_bytes())["timings"]
            print(f"{name}: {costs[name]}; {laps}", flush=True)

        audit("cold audit", first)
        baselines.append(apart(first, args.every))
        audit("second audit", second)
        audit("second audit with InstanceGM", second, "--method=instancegm")
        with one_core_busy():
            audit("second audit with a core busy", second)
        if args.thorough:
            audit("cold audit with --thorough", first, "--thorough", cache="another")
    baselines.append(apart(first, args.every))
    baseline = statistics.mean(baselines)  # a shared machine's speed drifts
    print(f"plain embedding alone: {baseline:.0f} s, the mean of {list(map(round, baselines))}")
    for name, cost in costs.items():
        alone = costs[name.partition(" with ")[0]].seconds
        print(f"{name}: {baseline / cost.seconds:.2f} times as fast", end="")
        print(f"; {cost.seconds / alone:.2f} times the usual time" if " with " in name else "")


if __name__ == "__main__":
    main()
