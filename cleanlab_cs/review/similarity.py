"""Which images of a run look alike. Rows are the report's."""

from functools import cached_property, lru_cache

import numpy as np
from scipy import sparse

from cleanlab_cs.dataset.arrays import chunks
from cleanlab_cs.run import Run

_NEAREST, _SEARCHED = 200, 5000


class Similarity:
    def __init__(self, run: Run, given: np.ndarray, exemplary: np.ndarray) -> None:
        """`given` indexes `run.labels`, and `exemplary` marks rows that can stand for a class."""
        self.run, self.given, self.exemplary = run, given, exemplary
        self.shown = np.flatnonzero(run.report["embedding_row"].notna())
        self.feature_row = run.report["embedding_row"].fillna(0).to_numpy(int)
        self._report_row = self.shown[np.argsort(self.feature_row[self.shown])]
        self._nearest: dict[int, tuple[np.ndarray, np.ndarray]] = {}
        self._exemplars = lru_cache(32)(self._load_exemplars)

    def nearest(self, rows: list[int]) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each row, its nearest rows (including itself) and their cosine similarities."""
        new = [row for row in dict.fromkeys(rows) if row not in self._nearest]
        width = min(_NEAREST, len(self.shown))
        for part in chunks(len(new), 64):
            every = self._features[self.feature_row[new[part]]] @ self._features.T
            for row, cosines in zip(new[part], every, strict=True):
                best = np.argpartition(-cosines, width - 1)[:width]
                best = best[np.argsort(-cosines[best], kind="stable")]
                self._nearest[row] = self._report_row[best].astype(np.int32), cosines[best]
        return [self._nearest[row] for row in rows]

    def examples(
        self, row: int, label: int, kin: np.ndarray, usable: np.ndarray, count: int
    ) -> list[int]:
        """The nearest confident images of a class. No two are `kin`, nor is any kin to `row`."""
        rows, features = self._exemplars(label)
        rows = rows[np.argsort(-(features @ self._own(row)))]
        rows = rows[usable[rows] & (kin[rows] != kin[row])]
        first = np.sort(np.unique(kin[rows], return_index=True)[1])
        return list(rows[first[:count]].tolist())

    def likeliest_labels(self, row: int) -> list[int]:
        return list(np.argsort(-(self._centres @ self._own(row)), kind="stable").tolist())

    @cached_property
    def _features(self) -> np.ndarray:
        return np.asarray(self.run.features, np.float32)

    @cached_property
    def _centres(self) -> np.ndarray:
        rows = self.shown[self.given[self.shown] >= 0]
        weights = np.where(self.exemplary[rows], 1, 0.01).astype(np.float32)
        shape = len(self.run.labels), len(self._features)
        sums = (
            sparse.csr_array((weights, (self.given[rows], self.feature_row[rows])), shape)
            @ self._features
        )
        return np.asarray(sums / np.linalg.norm(sums, axis=1, keepdims=True).clip(1e-9))

    def _own(self, row: int) -> np.ndarray:
        return np.asarray(self.run.features[self.feature_row[row]], np.float32)

    def _load_exemplars(self, label: int) -> tuple[np.ndarray, np.ndarray]:
        rows = np.flatnonzero(self.exemplary & (self.given == label))
        rows = rows[:: max(1, -(-len(rows) // _SEARCHED))]
        return rows, self.run.features[self.feature_row[rows]].astype(np.float32)
