"""Two figures that need a large GPU: the speed of embedding, and one paper's accuracy."""

import argparse
import gzip
import tempfile
from pathlib import Path

import numpy as np
import torch
from PIL import Image

import cleanlab_cs

_PUBLISHED = 0.9440  # CS-Isolate-DM on Fashion-MNIST at 40% instance-dependent noise


def unpack(source: Path, part: str, folder: Path, most: int) -> Path:
    def array(name: str, header: int) -> np.ndarray:
        packed = (source / f"{part}-{name}-ubyte.gz").read_bytes()
        return np.frombuffer(gzip.decompress(packed), np.uint8, offset=header)

    images = array("images-idx3", 16).reshape(-1, 28, 28)[:most]
    for number, (image, label) in enumerate(zip(images, array("labels-idx1", 8), strict=False)):
        (folder / str(label)).mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(folder / f"{label}/{number}.png")
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fashion", type=Path, help="a folder with Fashion-MNIST's four .gz files")
    parser.add_argument("--weights", type=Path, help="DINOv2 ViT-S/14, if there is no network")
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--images", type=int, default=60_000, help="fewer, for a trial")
    parser.add_argument("--epochs", type=int, help="fewer than the paper's, for a trial")
    args = parser.parse_args()
    on_gpu = args.device.startswith("cuda")
    print(torch.cuda.get_device_name(args.device) if on_gpu else args.device)
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        train, test = (unpack(args.fashion, p, scratch / p, args.images) for p in ("train", "t10k"))
        cleanlab_cs.corrupt(train, noise="idn", rate=0.4, out=(noisy := scratch / "noisy.csv"))
        shared = {"device": args.device, "cache_dir": scratch / "cache"}
        flags = {"train": "frozen", "method": "ce", "image_size": 224, "weights": args.weights}
        summary = cleanlab_cs.audit(noisy, out=scratch / "frozen", **flags, **shared).summary
        rate = summary["embedding"]["computed"] / summary["timings"]["embedding"]
        print(f"the embedding stage at 224 px: {rate:,.0f} images a second")
        flags = {"recipe": "fashion-mnist", "epochs": args.epochs, "test": test}
        summary = cleanlab_cs.audit(noisy, out=scratch / "run", **flags, **shared).summary
    epochs = summary["epochs"]
    accuracy = np.mean([each["test_accuracy_of_both_networks"] for each in epochs[-10:]])
    print(f"{len(epochs)} epochs took {summary['timings']['training']:.0f} s")
    print(f"test accuracy over the last ten epochs: {accuracy:.2%}; published, {_PUBLISHED:.2%}")


if __name__ == "__main__":
    main()
