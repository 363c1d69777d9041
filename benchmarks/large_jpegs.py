"""The time that 12 megapixels add to an image's audit, here and in another checkout."""

import argparse
import statistics
import tempfile
from pathlib import Path

from benchmarks.cases import read_rows
from benchmarks.measure import nlclean
from benchmarks.synthetic import photographs


def cold_seconds(source: Path, checkout: Path | None) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        places = "--cache-dir", f"{scratch}/cache", "--out", f"{scratch}/run"
        return nlclean("audit", source, *places, "--method=ce", checkout=checkout).seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--against", type=Path, help="a checkout of another version")
    parser.add_argument("--images", type=int, default=600)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--work", type=Path, default=Path("local/large"), help="3 MB an image")
    args = parser.parse_args()
    rows = read_rows(args.data / "imagewoof/noisy25.csv").sample(args.images, random_state=0)
    originals = [(Path(path), label) for path, label in rows.itertuples(index=False)]
    small, large = (
        photographs(args.work.resolve() / f"{args.images} at {w} px", originals, (w, w * 3 // 4))
        for w in (256, 4000)
    )
    added = {checkout: [] for checkout in (None, args.against)}
    for _ in range(args.repeats):
        for checkout, times in added.items():
            extra = cold_seconds(large, checkout) - cold_seconds(small, checkout)
            times.append(round(1000 * extra / args.images, 1))
    for checkout, times in added.items():
        print(f"{checkout or 'this one'}: {statistics.median(times)} ms an image, from {times}")


if __name__ == "__main__":
    main()
