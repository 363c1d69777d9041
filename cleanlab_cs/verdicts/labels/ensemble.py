"""What the other images say about each image's class, without its own label or its copies'."""

from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.special import softmax

from cleanlab_cs.dataset.arrays import chunks
from cleanlab_cs.verdicts.features.cross_fitting import CrossFitted
from cleanlab_cs.verdicts.features.groups import DuplicateGroups
from cleanlab_cs.verdicts.features.neighbours import Neighbours
from cleanlab_cs.verdicts.features.sparse import table
from cleanlab_cs.verdicts.labels.constants import Constants
from cleanlab_cs.verdicts.labels.temperature import target_factor


def predictor(
    groups: DuplicateGroups,
    group: np.ndarray,
    candidates: np.ndarray,
    train_rows: np.ndarray,
    classes: int,
    constants: Constants,
) -> Callable[[np.ndarray], np.ndarray]:
    """A function from the soft labels of `train_rows` to the ensemble's scores for every row.

    A row is a (duplicate group, label) pair, and `group` holds each row's group.
    """
    pooling = pooling_of(group[train_rows], len(groups.first))
    ensemble = Ensemble(groups.features, pooling.sum(1) > 0, group, candidates, constants)
    vote = Vote(groups.neighbours, group, candidates, constants)

    def predict(soft: np.ndarray) -> np.ndarray:
        def scaled(scores: np.ndarray) -> np.ndarray:
            scores = scores - scores.mean(1, keepdims=True)
            return scores * target_factor(scores[train_rows], soft)

        targets = pooling @ table(candidates[train_rows], soft * (soft > 1e-3), classes)
        return scaled(
            constants.discriminant_weight * scaled(ensemble.linear.scores(targets))
            + constants.kernel_weight * scaled(ensemble.kernel_ridge(targets))
            + constants.vote_weight * vote(targets)
        )

    return predict


def pooling_of(group: np.ndarray, groups: int) -> sparse.csr_array:
    """It turns a table of rows into one of groups, so a group is learnt from once, by its mean."""
    shares = 1 / np.bincount(group)[group].astype(np.float32)
    return sparse.csr_array((shares, (group, np.arange(len(group)))), (groups, len(group)))


class Ensemble:
    """Two classifiers on the same features: `linear`, and kernel ridge regression.

    Each takes `targets`, a sparse table of soft labels with a row for each row of `features`. It
    returns N × K scores for `candidates`, where a higher score means a likelier class.
    """

    def __init__(
        self,
        features: np.ndarray,
        train_mask: np.ndarray,
        judged: np.ndarray,
        candidates: np.ndarray,
        constants: Constants,
    ) -> None:
        """For each row of `candidates`, `judged` holds its row in `features`."""
        self.features, self.judged, self.candidates = features, judged, candidates
        self.constants, self.train_rows = constants, np.flatnonzero(train_mask)
        self.linear = CrossFitted(features, self.train_rows, judged, candidates, constants.folds)

        chosen = np.random.default_rng(0).permutation(self.train_rows)[: constants.landmarks]
        self.landmarks = features[chosen]
        self._kept: np.ndarray | None = None
        if len(features) * len(chosen) <= constants.kept_kernel_cells:
            self._kept = self._kernel(np.arange(len(features)))
        self.solver, self.leverage = self._prepare_ridge()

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
        """Landmarks × C weights, and C offsets, fitted on all training rows."""
        mean = targets.sum(0) / len(self.train_rows)
        moments = np.zeros((targets.shape[1], len(self.landmarks)))
        for rows in (self.train_rows[part] for part in chunks(len(self.train_rows), 1024)):
            kernel = self._kernel(rows).astype(np.float64)
            moments += targets[rows].T @ kernel - np.outer(mean, kernel.sum(0))
        return (self.solver @ moments.T).astype(np.float32), mean

    def _prepare_ridge(self) -> tuple[np.ndarray, np.ndarray]:
        """The matrix from kernel moments to weights, and each row's leverage on its own score."""
        among = np.exp(
            self.constants.kernel_gamma * (self.landmarks.astype(float) @ self.landmarks.T - 1)
        )
        normal = self.constants.ridge * (among + 1e-3 * np.eye(len(among)))
        parts = [self.train_rows[part] for part in chunks(len(self.train_rows))]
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
        kernel *= self.constants.kernel_gamma
        return np.exp(kernel, out=kernel)

    def _at(self, rows: np.ndarray | slice, by_class: np.ndarray) -> np.ndarray:
        return np.take_along_axis(by_class, self.candidates[rows], 1)


class Vote:
    """The ensemble's third member: the log of the neighbours' soft labels, weighted by nearness."""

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
