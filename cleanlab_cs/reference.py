"""The reference of a run with `--against`, as it was when the batch was judged."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cleanlab_cs import atomic
from cleanlab_cs.dataset.manifest import Manifest, SourceDetails
from cleanlab_cs.dataset.storage.files import Files
from cleanlab_cs.dataset.storage.places import stored_place

ROWS, EXAMPLES = "reference.parquet", "reference.npz"
_OWN = "source:"  # before each of the source's other columns


def store(
    folder: Path, reference: Manifest, rows: np.ndarray, features: np.ndarray
) -> dict[str, Any]:
    """Write it with the features of some `rows`, and return the summary's part about it."""
    with atomic.writing(folder / ROWS) as scratch:
        reference.rows.join(reference.extra.add_prefix(_OWN)).to_parquet(scratch, index=False)
    with atomic.writing(folder / EXAMPLES) as scratch, scratch.open("wb") as stream:
        np.savez(stream, rows=rows, features=features.astype(np.float16))
    return {
        "source": str(reference.source),
        "root": str(reference.root),
        "layout": reference.layout,
        "reading": asdict(reference.reading),
        "source_digest": reference.source_digest(),
        "images": len(reference.rows),
        "labels": sorted(reference.labels()),
    }


def restored(table: pd.DataFrame, about: dict[str, Any], files: Files) -> Manifest:
    own = [name for name in table if name.startswith(_OWN)]
    return Manifest(
        source=stored_place(about["source"]),
        root=stored_place(about["root"]),
        rows=table.drop(columns=own),
        extra=table[own].rename(columns=lambda name: name.removeprefix(_OWN)),
        layout=about["layout"],
        files=files,
        reading=SourceDetails(**about["reading"]),
    )
