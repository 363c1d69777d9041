"""Whole audits of 10,000 images, against plain fp32 embedding and their own backbone's time."""

import argparse
import json
import multiprocessing
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from benchmarks.measure import nlclean

_LABELS = "random1", "aggregate"  # two sets of labels for the same images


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


def backbone_alone(manifest: Path, cache: Path, every: int) -> float:
    """Seconds for the audit's own engine on every core, with the images already decoded."""
    import numpy as np
    import pandas as pd
    import torch

    from cleanlab_cs.dataset.store import ImageStore
    from cleanlab_cs.dataset.threads import batched
    from cleanlab_cs.embedding.embedder import Embedder
    from cleanlab_cs.models.backbones import load_backbone
    from cleanlab_cs.progress import QUIET
    from cleanlab_cs.settings import DEFAULT_BACKBONE

    backbone = load_backbone(DEFAULT_BACKBONE, None, None, on_cpu=True)
    images = ImageStore(manifest.parent, pd.read_csv(manifest)["path"][::every].tolist())
    keys = images.item_keys(map(images.digest, range(len(images))))
    engine = Embedder(backbone, torch.device("cpu"), images, keys, cache, QUIET).engine
    squares = (images.square(image, backbone.size) for image in range(len(images)))
    batches = list(map(np.stack, batched(squares, engine.batch_size)))
    list(engine.map(engine, batches[:4]))
    started = time.perf_counter()
    list(engine.map(engine, batches))
    print(f"the engine: {engine.precision}")
    return every * (time.perf_counter() - started)


def apart(timed: Callable[..., float], *arguments: object, every: int) -> float:
    """In a process of its own, since an audit's peak memory would start from its parent's."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(timed, arguments, {"every": every})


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
    parser.add_argument("--release", type=Path, help="a checkout to compare the second audit with")
    parser.add_argument("--more", action="store_true", help="InstanceGM, a busy core, --thorough")
    args = parser.parse_args()
    first, second = (args.data.resolve() / f"cifar10n/{n}-10k.csv" for n in _LABELS)
    print(f"--help: {sorted(nlclean('--help').seconds for _ in range(5))[2]:.2f} s")
    with tempfile.TemporaryDirectory() as scratch:

        def audit(source: Path, *flags: str, cache: str = "cache", by: Path | None = None) -> float:
            out = Path(tempfile.mkdtemp(dir=scratch), "run")
            places = "--cache-dir", f"{scratch}/{cache}", "--out", out
            cost = nlclean("audit", source, "--device", "cpu", *places, *flags, checkout=by)
            laps = json.loads((out / "summary.json").read_bytes())["timings"]
            print(source.name, *flags, *["by the release"] * bool(by), cost, laps, flush=True)
            return cost.seconds

        def baselines() -> tuple[float, float]:
            alone = apart(backbone_alone, first, Path(scratch, "alone"), every=args.every)
            return apart(plain_embedding, first, every=args.every), alone

        # A shared machine's speed drifts, so the baselines are timed before and after.
        before, cold, after = baselines(), audit(first), baselines()
        plain, alone = map(statistics.mean, zip(before, after, strict=True))
        print(f"plain embedding and the backbone alone: {before} s, then {after} s")
        print(f"cold audit: {plain / cold:.2f} times as fast as plain embedding")
        print(f"cold audit: {cold / alone:.2f} times its backbone's time")
        again = audit(second)
        print(f"second audit: {plain / again:.1f} times as fast as plain embedding", flush=True)
        if args.release:
            theirs = partial(audit, cache="release", by=args.release)
            theirs(first)
            ratio = statistics.median(theirs(second) / audit(second) for _ in range(3))
            print(f"second audit: {ratio:.2f} times as fast as the release's")
        if args.more:
            print(f"InstanceGM: {audit(second, '--method=instancegm') / again:.2f} times the time")
            with one_core_busy():
                print(f"with a core busy: {audit(second) / again:.2f} times the time")
            print(
                f"--thorough: {audit(first, '--thorough', cache='new') / cold:.2f} times the time"
            )


if __name__ == "__main__":
    main()
