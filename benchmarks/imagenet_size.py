"""`clean` and the review page on 1.28 million made-up images, against a tenth of them."""

import argparse
import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np

from benchmarks.measure import Cost, nlclean
from benchmarks.scale import cheap_backbone
from benchmarks.synthetic import small_images


def cleaned(source: Path, flags: list[object], results: Path) -> Cost:
    shutil.rmtree(results, ignore_errors=True)
    places = "--cache-dir", results / "cache", "--run-dir", results / "run"
    cost = nlclean("clean", source, "--out", results / "clean", *places, *flags)
    laps = json.loads((results / "run/summary.json").read_bytes())["timings"]
    print(f"{source.name}: {cost}; the audit's stages: {laps}", flush=True)
    return cost


def left_wrong(folder: Path) -> str:
    """By the files' names, which `small_images` explains."""
    files = [(file.parent.name, file.stem) for file in folder.glob("*/*")]
    pictures = {name for _, name in files}
    wrong = sum(label != name.partition("-")[0] for label, name in files)
    return f"{len(pictures):,} pictures, {len(files) - len(pictures):,} copies, {wrong:,} misplaced"


def recall(run: Path) -> float:
    """The share of some images' true nearest neighbours that the approximate search finds."""
    # Late, since an audit's peak memory would start from this process's.
    from cleanlab_cs.verdicts.features import search
    from cleanlab_cs.verdicts.features.neighbours import NEIGHBOURS, WITH_SPARES, nearest

    features = np.load(run / "features.npy").astype(np.float32)
    # The search tunes itself on a few of those that ask, so far more ask than that.
    asking = np.random.default_rng(0).permutation(len(features))[:20_000]
    found, checked = nearest(features, WITH_SPARES, asking=asking).first().rows, asking[:5000]
    true = search.exact(features, features[checked], NEIGHBOURS + 1)[1]
    others = true != checked[:, None]
    return float((true[..., None] == found[: len(checked), None]).any(2)[others].mean())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, default=Path("local/scale"), help="needs 30 GB")
    work = parser.parse_args().work
    work.mkdir(parents=True, exist_ok=True)
    sources = [small_images(work / f"{1000 * each}-images", 1000, each) for each in (128, 1280)]
    results = {source: work / f"{source.name}-results" for source in sources}
    flags = cheap_backbone(work)
    small, large = (cleaned(source, flags, folder) for source, folder in results.items())
    print(f"ten times the images: {large.seconds / small.seconds:.1f} times the time")
    for source, folder in results.items():
        print(f"before: {left_wrong(source)}; after: {left_wrong(folder / 'clean')}")
        print(f"the neighbours' recall: {recall(folder / 'run'):.2%}", flush=True)
        subprocess.run([sys.executable, "-m", "benchmarks.review", folder / "run"], check=True)


if __name__ == "__main__":
    main()
