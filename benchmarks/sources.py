"""Cold audits of the same pictures from each kind of source, as ratios to the folder's."""

import argparse
import os
import shutil
import tempfile
import time
from pathlib import Path

from benchmarks import measure
from benchmarks.cases import read_rows
from benchmarks.s3_server import CREDENTIALS, Seaweed, proxy
from benchmarks.scale import cheap_backbone
from cleanlab_cs.dataset.parquet_writing import write_parquet
from cleanlab_cs.dataset.source import read_source
from cleanlab_cs.progress import QUIET

_DELAY = 0.03


def compare_sources(
    manifest: Path, images: int, work: Path, weed: str, flags: list[object]
) -> None:
    for path, label in read_rows(manifest)[:images].itertuples(index=False):
        (work / "folder" / label).mkdir(parents=True, exist_ok=True)
        shutil.copy(path, work / "folder" / label)
    shutil.make_archive(str(work / "images"), "zip", folder := work / "folder")
    write_parquet(read_source(folder, observer=QUIET), work / "images.parquet", QUIET)
    (work / "server").mkdir()
    server = Seaweed(weed, work / "server")
    server.start()
    try:
        server.client().mkdir("bucket")
        files = {f"bucket/{f.relative_to(folder)}": f.read_bytes() for f in folder.glob("*/*")}
        server.client().pipe(files)
        with proxy(server.port, lambda _: time.sleep(_DELAY)) as address:
            os.environ.update(CREDENTIALS, AWS_ENDPOINT_URL=address)
            costs = []
            for n, source in enumerate([folder, *sorted(work.glob("images.*")), "s3://bucket"]):
                places = ["--out", work / f"run {n}", "--cache-dir", work / f"cache {n}"]
                costs.append(cost := measure.nlclean("audit", source, *places, *flags))
                print(
                    f"{images:,} images from {Path(source).name}: {cost}; "
                    f"{cost.seconds / costs[0].seconds:.2f} times the folder's time, and "
                    f"{cost.gigabytes / costs[0].gigabytes:.2f} times its memory",
                    flush=True,
                )
    finally:
        server.stop()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--weed", default="local/seaweedfs/bin/weed", help="from make s3-check")
    parser.add_argument("--images", type=int, default=1000)
    parser.add_argument("--cheap", action="store_true", help="a tiny backbone, to see memory alone")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        flags = [*cheap_backbone(Path(scratch)), "--method", "ce"] if args.cheap else []
        manifest = args.data.resolve() / "cifar10n/random1-10k.csv"
        compare_sources(manifest, args.images, Path(scratch), args.weed, flags)


if __name__ == "__main__":
    main()
