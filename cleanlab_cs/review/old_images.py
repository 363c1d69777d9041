"""A reference's images, which the page shows beside a batch's and never asks about.

The page knows images by row, so these are numbered on from the report's last row.
"""

from functools import lru_cache
from typing import Any

import numpy as np

from cleanlab_cs.dataset.classes import class_indices
from cleanlab_cs.dataset.manifest import Manifest
from cleanlab_cs.dataset.store import ImageStore
from cleanlab_cs.run import Run


class OldImages:
    def __init__(self, run: Run, reference: Manifest) -> None:
        self._run, self._rows, self._first = run, reference.rows, len(run.report)
        self._store, self._examples = reference.images(), run.reference_examples["rows"]
        self._features = run.reference_examples["features"].astype(np.float32)
        self._labels = class_indices(self._rows["label"].iloc[self._examples], run.labels)

    def image(self, row: int) -> tuple[ImageStore, int] | None:
        at = row - self._first
        return (self._store, at) if 0 <= at < len(self._store) else None

    def original(self, row: int) -> dict[str, Any]:
        """The old image that a row of the report repeats."""
        at = int(self._run.rows["copy_of"].iat[row])
        return {"row": self._first + at, "is": "old copy", "split": self._rows["split"].iat[at]}

    def examples(self, row: int, label: int, count: int) -> list[int]:
        """Those of a class that are most like the row."""
        order = self._nearest(row)
        return list(
            (self._first + self._examples[order[self._labels[order] == label][:count]]).tolist()
        )

    def likeliest_labels(self, row: int) -> list[int]:
        seen = self._labels[self._nearest(row)].tolist()
        return list(dict.fromkeys([*seen, *range(len(self._run.labels))]))

    def _nearest(self, row: int) -> np.ndarray:
        own = self._run.features[self._run.report["embedding_row"].iat[row]].astype(np.float32)
        return np.argsort(-(self._features @ own), kind="stable")


@lru_cache(2)
def old_images(run: Run) -> OldImages | None:
    return OldImages(run, run.reference) if run.reference else None
