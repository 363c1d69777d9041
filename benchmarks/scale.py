"""`check` and an audit on 50,000 made-up images in 1,000 classes."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from PIL import Image

from benchmarks.measure import Cost, nlclean
from benchmarks.synthetic import small_images

_CHEAP_WEIGHTS = """
import sys, timm, torch, safetensors.torch
torch.manual_seed(0)
safetensors.torch.save_file(timm.create_model("test_resnet").state_dict(), sys.argv[1])
"""


def cold_audit(source: Path, *flags: object, keep: Path | None = None) -> Cost:
    with tempfile.TemporaryDirectory() as scratch:
        out = keep or Path(scratch, "run")
        cost = nlclean("audit", source, "--cache-dir", f"{scratch}/cache", "--out", out, *flags)
        summary = json.loads((out / "summary.json").read_text())
        page = (out / "report.html").stat().st_size / 1e6
    flagged = summary["counts"]["label_issues"]
    print(
        f"{source.name}: {cost}; {flagged} flagged; page {page:.1f} MB; {summary['timings']}",
        flush=True,
    )
    return cost


def cheap_backbone(work: Path) -> list[object]:
    """A very small network with random weights, so that everything but the backbone shows."""
    subprocess.run([sys.executable, "-c", _CHEAP_WEIGHTS, work / "cheap.safetensors"], check=True)
    return [
        "--backbone",
        "test_resnet",
        "--weights",
        work / "cheap.safetensors",
        "--image-size",
        32,
    ]


def classes(work: Path) -> None:
    """Keeps its run, for `benchmarks.review`."""
    keep = work / time.strftime("run-%H%M%S")
    cold_audit(small_images(work / "1000-classes", 1000, 50), *cheap_backbone(work), keep=keep)


def check(work: Path) -> None:
    folder = small_images(work / "1000-classes", 1000, 50)
    for _ in range(2):  # the first pass only fills the system's file cache
        started = time.perf_counter()
        for file in folder.glob("*/*.png"):
            with Image.open(file) as image:
                image.load()
        bare = time.perf_counter() - started
    cost = nlclean("check", folder)
    print(
        f"check: {cost}; a bare Pillow loop {bare:.2f} s; {cost.seconds / bare:.2f} times the time"
    )


def main() -> None:
    parts = {part.__name__: part for part in (check, classes)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, default=Path("local/scale"), help="needs 1 GB")
    parser.add_argument("--parts", nargs="*", choices=parts, default=list(parts))
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    for name in args.parts:
        parts[name](args.work)


if __name__ == "__main__":
    main()
