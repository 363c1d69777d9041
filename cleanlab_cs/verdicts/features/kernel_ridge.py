"""Gaussian-kernel ridge regression through landmarks, with exact leave-one-out."""

from functools import reduce
from operator import iadd

import numpy as np
from scipy import sparse
from scipy.linalg.lapack import dtrtri

from cleanlab_cs.dataset.arrays import chunks
from cleanlab_cs.verdicts.features.parallel import for_each, on_all_cores


class KernelRidge:
    """The work that depends on the features alone is done once, for any number of targets."""

    def __init__(
        self,
        features: np.ndarray,
        train_rows: np.ndarray,
        *,
        gamma: float,
        ridge: float,
        landmarks: int,
        most_rows: int,
        kept_cells: int,
    ) -> None:
        """It learns from a sample of `most_rows`, and keeps a kernel of up to `kept_cells`."""
        self._features, self._gamma = features, gamma
        shuffled = np.random.default_rng(0).permutation(train_rows)
        self.landmarks = features[shuffled[:landmarks]]
        self._rows = np.sort(shuffled[:most_rows])
        self._kept: np.ndarray | None = None
        if len(features) * len(self.landmarks) <= kept_cells:
            kept = np.empty((len(features), len(self.landmarks)), np.float32)
            for_each(lambda part: np.copyto(kept[part], self._kernel(part)), _parts(len(kept)))
            self._kept = kept
        self._solver, self._leverage = self._prepared(ridge)

    def fit(self, targets: sparse.csr_array | np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Landmarks × C weights, and C offsets. `targets` has a row for each row of features."""
        targets = targets[self._rows]
        mean = targets.sum(0) / len(self._rows)

        def moments_of(part: slice) -> np.ndarray:
            kernel = self._kernel(self._rows[part]).astype(np.float64)
            return targets[part].T @ kernel - np.outer(mean, kernel.sum(0))

        moments = reduce(iadd, on_all_cores(moments_of, _parts(len(self._rows))))
        return (self._solver @ moments.T).astype(np.float32), mean

    def left_out(
        self, rows: np.ndarray, weights: np.ndarray, mean: np.ndarray, targets: np.ndarray
    ) -> np.ndarray:
        """What a fit would predict for each of `rows`, had it not seen that row's `targets`."""
        leverage = self._leverage[rows, None]
        return (self._kernel(rows) @ weights + mean - leverage * targets) / (1 - leverage)

    def _prepared(self, ridge: float) -> tuple[np.ndarray, np.ndarray]:
        """The matrix from kernel moments to weights, and each row's leverage on its own score."""
        among = np.exp(self._gamma * (self.landmarks.astype(float) @ self.landmarks.T - 1))
        parts = [self._rows[part] for part in _parts(len(self._rows))]

        def products(rows: np.ndarray) -> np.ndarray:
            kernel = self._kernel(rows).astype(np.float64)
            return kernel.T @ kernel

        penalty = ridge * (among + 1e-3 * np.eye(len(among)))
        normal = reduce(iadd, on_all_cores(products, parts), penalty)
        root, _ = dtrtri(np.linalg.cholesky(normal), lower=1)
        leverage, whiten = np.zeros(len(self._features), np.float32), root.T.astype(np.float32)

        def measure(rows: np.ndarray) -> None:
            leverage[rows] = np.square(self._kernel(rows) @ whiten).sum(1)

        for_each(measure, parts)
        return root.T @ root, leverage.clip(0, 0.99)

    def _kernel(self, rows: np.ndarray | slice) -> np.ndarray:
        if self._kept is not None:
            return self._kept[rows]
        kernel = self._features[rows] @ self.landmarks.T
        kernel -= 1
        kernel *= self._gamma
        return np.exp(kernel, out=kernel)


def _parts(rows: int) -> list[slice]:
    return chunks(rows, 2048)
