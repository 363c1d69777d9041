"""Everything but the backbone: 20,000 JPEGs, against a Pillow loop, and on one core against all."""

import argparse
import csv
import json
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from joblib import cpu_count
from PIL import Image

from benchmarks.measure import nlclean
from benchmarks.scale import cheap_backbone
from benchmarks.synthetic import mosaics


def pillow_loop(folder: Path) -> float:
    def load(file: Path) -> None:
        with Image.open(file) as image:
            image.convert("RGB").resize((32, 32))

    started = time.perf_counter()
    with ThreadPoolExecutor(cpu_count()) as pool:
        list(pool.map(load, folder.glob("*/*.jpg")))
    return time.perf_counter() - started


def audit(folder: Path, flags: list[object], cores: int = 0) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        places = "--cache-dir", f"{scratch}/cache", "--out", f"{scratch}/run"
        cost = nlclean("audit", folder, "--device", "cpu", *places, *flags, cores=cores)
        laps = json.loads(Path(scratch, "run/summary.json").read_bytes())["timings"]
    print(f"on {cores or cpu_count()} of {cpu_count()} cores: {cost}; {laps}", flush=True)
    return cost.seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--work", type=Path, default=Path("local/scale"), help="needs 1 GB")
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    with (args.data / "cifar10n/truth.csv").open(encoding="utf-8") as table:
        tiles = [(args.data / "cifar10n" / r["path"], r["label"]) for r in csv.DictReader(table)]
    folder, flags = mosaics(args.work / "20000-mosaics", tiles, 20_000), cheap_backbone(args.work)
    for file in folder.glob("*/*.jpg"):  # so that each run finds them in the system's file cache
        file.read_bytes()
    rounds = [
        (pillow_loop(folder), audit(folder, flags), audit(folder, flags, cores=1))
        for _ in range(args.repeats)
    ]
    loop, on_all, on_one = map(statistics.median, zip(*rounds, strict=True))
    print(f"the Pillow loop: {loop:.1f} s; the audit: {on_all / loop:.2f} times that")
    print(f"{cpu_count()} cores against one: {on_one / on_all:.2f} times as fast")


if __name__ == "__main__":
    main()
