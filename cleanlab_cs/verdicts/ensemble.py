"""What the other images say about each image's class, without its own label or its copies'."""

import numpy as np
from scipy import sparse
from scipy.special import softmax

from cleanlab_cs.dataset.arrays import chunks
from cleanlab_cs.verdicts import discriminant
from cleanlab_cs.verdicts.constants import Constants
from cleanlab_cs.verdicts.discriminant import Discriminant
from cleanlab_cs.verdicts.neighbours import Neighbours
from cleanlab_cs.verdicts.sparse import table


class Ensemble:
    """Two classifiers on the same features.

    Each takes `targets`, a sparse pictures × C table of soft labels whose empty rows teach nothing,
    and returns N × K scores for `candidates`, higher for a likelier class.
    """

    def __init__(
        self,
        features: np.ndarray,
        teaches: np.ndarray,
        judged: np.ndarray,
        candidates: np.ndarray,
        constants: Constants,
    ) -> None:
        """`judged` is the picture of each row of `candidates`."""
        self.features, self.judged, self.candidates = features, judged, candidates
        self.constants, self.teachers = constants, np.flatnonzero(teaches)
        self.fold = np.zeros(len(features), int)
        self.fold[self.teachers] = np.arange(len(self.teachers)) % constants.folds
        folds = range(constants.folds)
        self.scatter = [discriminant.scatter(features[self._taught_in(fold)]) for fold in folds]

        chosen = np.random.default_rng(0).permutation(self.teachers)[: constants.landmarks]
        self.landmarks = features[chosen]
        self._kept: np.ndarray | None = None
        if len(features) * len(chosen) <= constants.kept_kernel_cells:
            self._kept = self._kernel(np.arange(len(features)))
        self.solver, self.leverage = self._prepare_ridge()

    def discriminant(self, targets: sparse.csr_array) -> np.ndarray:
        """Shrunken linear discriminant analysis, cross-fitted. Its far tail is the most telling."""
        scores = np.empty(self.candidates.shape, np.float32)
        sums, sizes, scatter = targets.T @ self.features, targets.sum(0), sum(self.scatter)
        for fold in range(self.constants.folds):
            out = self._taught_in(fold)
            classify = discriminant.from_moments(
                sums - targets[out].T @ self.features[out],
                sizes - targets[out].sum(0),
                scatter - self.scatter[fold],
                self.constants.shrinkage,
            )
            judged = np.flatnonzero(self.fold[self.judged] == fold)
            for rows in (judged[part] for part in chunks(len(judged), 1024)):
                scores[rows] = self._at(rows, classify(self.features[self.judged[rows]]))
        return scores

    def kernel_ridge(self, targets: sparse.csr_array) -> np.ndarray:
        """Gaussian-kernel ridge regression through landmarks, with exact leave-one-out."""
        weights, mean = self.ridge_weights(targets)
        scores = np.empty(self.candidates.shape, np.float32)
        for part in chunks(len(scores), 1024):
            own = self.judged[part]
            fitted = self._at(part, self._kernel(own) @ weights + mean)
            leverage = self.leverage[own, None]
            scores[part] = (fitted - leverage * self._at(part, targets[own].toarray())) / (
                1 - leverage
            )
        return scores

    def ridge_weights(self, targets: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
        """Landmarks × C weights, and C offsets, from all the teachers."""
        mean = targets.sum(0) / len(self.teachers)
        moments = np.zeros((targets.shape[1], len(self.landmarks)))
        for rows in (self.teachers[part] for part in chunks(len(self.teachers), 1024)):
            kernel = self._kernel(rows).astype(np.float64)
            moments += targets[rows].T @ kernel - np.outer(mean, kernel.sum(0))
        return (self.solver @ moments.T).astype(np.float32), mean

    def whole_discriminant(self, targets: sparse.csr_array) -> Discriminant:
        """From all the teachers."""
        sums, scatter = targets.T @ self.features, np.sum(self.scatter, axis=0)
        return discriminant.from_moments(sums, targets.sum(0), scatter, self.constants.shrinkage)

    def _prepare_ridge(self) -> tuple[np.ndarray, np.ndarray]:
        """The matrix from kernel moments to weights, and each teacher's pull on its own score."""
        among = np.exp(
            self.constants.kernel_width * (self.landmarks.astype(float) @ self.landmarks.T - 1)
        )
        normal = self.constants.ridge * (among + 1e-3 * np.eye(len(among)))
        parts = [self.teachers[part] for part in chunks(len(self.teachers))]
        for rows in parts:
            kernel = self._kernel(rows).astype(np.float64)
            normal += kernel.T @ kernel
        root = np.linalg.inv(np.linalg.cholesky(normal))
        leverage = np.zeros(len(self.features), np.float32)
        for rows in parts:
            leverage[rows] = np.square(self._kernel(rows) @ root.T.astype(np.float32)).sum(1)
        return root.T @ root, leverage.clip(0, 0.99)

    def _kernel(self, rows: np.ndarray) -> np.ndarray:
        if self._kept is not None:
            return self._kept[rows]
        kernel = self.features[rows] @ self.landmarks.T
        kernel -= 1
        kernel *= self.constants.kernel_width
        return np.exp(kernel, out=kernel)

    def _taught_in(self, fold: int) -> np.ndarray:
        return self.teachers[self.fold[self.teachers] == fold]

    def _at(self, rows: np.ndarray | slice, by_class: np.ndarray) -> np.ndarray:
        return np.take_along_axis(by_class, self.candidates[rows], 1)


class Vote:
    """The third opinion: the log of the neighbours' soft labels, weighted by nearness."""

    def __init__(
        self,
        neighbours: Neighbours,
        judged: np.ndarray,
        candidates: np.ndarray,
        constants: Constants,
    ) -> None:
        weights = softmax(neighbours.cosines / constants.vote_temperature, axis=1)
        weights *= neighbours.rows != np.arange(len(weights))[:, None]
        self.ballots = table(neighbours.rows, weights, len(weights))
        self.judged, self.candidates = judged, candidates

    def __call__(self, targets: sparse.csr_array) -> np.ndarray:
        shares = np.empty(self.candidates.shape, np.float32)
        for part in chunks(len(shares), 1024):
            by_class = (self.ballots[self.judged[part]] @ targets).toarray()
            shares[part] = np.take_along_axis(by_class, self.candidates[part], 1)
        return np.log(shares + 0.1 / targets.shape[1])
