"""The command line of a benchmark whose parts each take the data and a scratch folder."""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path


def run_parts(description: str | None, *every: Callable[[Path, Path], None]) -> None:
    parts = {part.__name__: part for part in every}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path)
    parser.add_argument("--parts", nargs="*", choices=parts, default=list(parts))
    args = parser.parse_args()
    for name in args.parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](args.data.resolve(), Path(scratch))
