"""Speed and F1 at both depths on Imagewoof, with no network. `make gpu-check` runs it."""

import argparse
import tempfile
from pathlib import Path

import torch

import cleanlab_cs
from benchmarks.speed import plain_embedding


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with noisy25.csv and truth.csv")
    parser.add_argument("--weights", type=Path, required=True, help="DINOv2 ViT-S/14")
    parser.add_argument("--device", default="cuda")
    args = parser.parse_args()
    if args.device == "cuda" and not torch.cuda.is_available():
        parser.error("PyTorch finds no CUDA GPU on this machine")
    source = args.data / "noisy25.csv"
    print(torch.cuda.get_device_name() if args.device == "cuda" else args.device)
    baseline = plain_embedding(source, args.device, args.weights)
    print(f"plain fp32 embedding: {baseline:.1f} s")
    with tempfile.TemporaryDirectory() as scratch:
        for depth, epochs in (("frozen", None), ("finetune", 2)):
            for method in ("cs-isolate-dm", "instancegm"):
                run = cleanlab_cs.audit(
                    source,
                    method=method,
                    train=depth,
                    epochs=epochs,
                    device=args.device,
                    weights=args.weights,
                    cache_dir=Path(scratch, "cache"),
                    out=Path(scratch, f"{depth}-{method}"),
                )
                f1, times = (
                    cleanlab_cs.score(args.data / "truth.csv", run=run).f1,
                    run.summary["timings"],
                )
                print(
                    f"{depth} {method}: F1 {f1:.1%}, {sum(times.values()) / baseline:.2f} of the "
                    f"baseline's time, {times}"
                )


if __name__ == "__main__":
    main()
