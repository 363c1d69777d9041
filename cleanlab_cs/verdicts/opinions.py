"""What the other images say about each image's class, without its own label or its copies'."""

import numpy as np
from scipy import sparse
from scipy.special import softmax

from cleanlab_cs.dataset.arrays import chunks
from cleanlab_cs.verdicts.neighbours import Neighbours

_FOLDS, _SHRINKAGE = 10, 0.4
_LANDMARKS, _KERNEL_WIDTH, _RIDGE = 1200, 1.5, 0.5
_VOTE_TEMPERATURE = 0.1


class Panel:
    """Three judges of the same features.

    Each takes `targets`, a sparse N × C table of soft labels whose empty rows teach nothing,
    and returns N × K scores for `candidates`, higher for a likelier class.
    """

    def __init__(
        self,
        unit: np.ndarray,
        neighbours: Neighbours,
        original: np.ndarray,
        teaches: np.ndarray,
        candidates: np.ndarray,
    ) -> None:
        """`original` is the row that stands for each row's copies. Only such rows may teach."""
        self.unit, self.original, self.candidates = unit, original, candidates
        self.teachers = np.flatnonzero(teaches)
        self.fold = np.zeros(len(unit), int)
        self.fold[self.teachers] = np.arange(len(self.teachers)) % _FOLDS
        self.scatter = [self._scatter(self._taught_in(fold)) for fold in range(_FOLDS)]

        weights = softmax(neighbours.cosines / _VOTE_TEMPERATURE, axis=1)
        voters = original[neighbours.rows]
        weights *= voters != original[:, None]
        self.ballots = table(voters, weights, len(unit))

        chosen = np.random.default_rng(0).permutation(self.teachers)[:_LANDMARKS]
        self.landmarks = unit[chosen]
        self.solver, self.leverage = self._prepare_ridge()

    def discriminant(self, targets: sparse.csr_array) -> np.ndarray:
        """Shrunken linear discriminant analysis, cross-fitted. Its far tail is the most telling."""
        scores = np.empty(self.candidates.shape, np.float32)
        sums, sizes, scatter = targets.T @ self.unit, targets.sum(0), sum(self.scatter)
        for fold in range(_FOLDS):
            out = self._taught_in(fold)
            size = np.maximum(sizes - targets[out].sum(0), 0)[:, None] + 1e-3
            means = (sums - targets[out].T @ self.unit[out]) / size
            within = scatter - self.scatter[fold] - means.T @ (means * size)
            ridge = _SHRINKAGE * max(np.trace(within), 1e-3) / len(within) * np.eye(len(within))
            shrunk = ((1 - _SHRINKAGE) * within + ridge) / size.sum()
            weights = np.linalg.solve(shrunk, means.T).astype(np.float32)
            offsets = (means.T * weights).sum(0) / 2
            judged = np.flatnonzero(self.fold[self.original] == fold)
            for rows in (judged[part] for part in chunks(len(judged), 1024)):
                scores[rows] = self._at(rows, self.unit[rows] @ weights - offsets)
        return scores

    def kernel_ridge(self, targets: sparse.csr_array) -> np.ndarray:
        """Gaussian-kernel ridge regression through landmarks, with exact leave-one-out."""
        mean = targets.sum(0) / len(self.teachers)
        moments = np.zeros((targets.shape[1], len(self.landmarks)))
        for rows in (self.teachers[part] for part in chunks(len(self.teachers))):
            kernel = self._kernel(rows).astype(np.float64)
            moments += targets[rows].T @ kernel - np.outer(mean, kernel.sum(0))
        weights = (self.solver @ moments.T).astype(np.float32)
        scores = np.empty(self.candidates.shape, np.float32)
        for part in chunks(len(scores), 1024):
            own = self.original[part]
            fitted = self._at(part, self._kernel(own) @ weights + mean)
            leverage = self.leverage[own, None]
            scores[part] = (fitted - leverage * self._at(part, targets[own].toarray())) / (
                1 - leverage
            )
        return scores

    def vote(self, targets: sparse.csr_array) -> np.ndarray:
        """The log of the neighbours' soft labels, weighted by nearness."""
        shares = np.empty(self.candidates.shape, np.float32)
        for part in chunks(len(shares), 1024):
            shares[part] = self._at(part, (self.ballots[part] @ targets).toarray())
        return np.log(shares + 0.1 / targets.shape[1])

    def _prepare_ridge(self) -> tuple[np.ndarray, np.ndarray]:
        """The matrix from kernel moments to weights, and each teacher's pull on its own score."""
        among = np.exp(_KERNEL_WIDTH * (self.landmarks.astype(float) @ self.landmarks.T - 1))
        normal = _RIDGE * (among + 1e-3 * np.eye(len(among)))
        parts = [self.teachers[part] for part in chunks(len(self.teachers))]
        for rows in parts:
            kernel = self._kernel(rows).astype(np.float64)
            normal += kernel.T @ kernel
        root = np.linalg.inv(np.linalg.cholesky(normal))
        leverage = np.zeros(len(self.unit), np.float32)
        for rows in parts:
            leverage[rows] = np.square(self._kernel(rows) @ root.T.astype(np.float32)).sum(1)
        return root.T @ root, leverage.clip(0, 0.99)

    def _kernel(self, rows: np.ndarray) -> np.ndarray:
        return np.exp(_KERNEL_WIDTH * (self.unit[rows] @ self.landmarks.T - 1))

    def _taught_in(self, fold: int) -> np.ndarray:
        return self.teachers[self.fold[self.teachers] == fold]

    def _scatter(self, rows: np.ndarray) -> np.ndarray:
        return (self.unit[rows].T @ self.unit[rows]).astype(np.float64)

    def _at(self, rows: np.ndarray | slice, by_class: np.ndarray) -> np.ndarray:
        return np.take_along_axis(by_class, self.candidates[rows], 1)


def table(columns: np.ndarray, values: np.ndarray, width: int) -> sparse.csr_array:
    """N × K columns and values as a sparse N × width table."""
    starts = np.arange(0, columns.size + 1, columns.shape[1])
    result = sparse.csr_array(
        (values.astype(np.float32).ravel(), columns.flatten(), starts), (len(columns), width)
    )
    result.eliminate_zeros()
    return result
