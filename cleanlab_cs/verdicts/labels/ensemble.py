"""What the other images say about each image's class, without its own label or its copies'."""

from collections.abc import Callable
from functools import reduce
from operator import iadd

import numpy as np
from scipy import sparse
from scipy.linalg.lapack import dtrtri
from scipy.special import softmax

from cleanlab_cs.dataset.arrays import chunks
from cleanlab_cs.verdicts.features.cross_fitting import CrossFitted
from cleanlab_cs.verdicts.features.groups import DuplicateGroups
from cleanlab_cs.verdicts.features.neighbours import Neighbours
from cleanlab_cs.verdicts.features.parallel import for_each, on_all_cores
from cleanlab_cs.verdicts.features.sparse import alike_in_candidates, among_needed, table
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
        self.constants, train_rows = constants, np.flatnonzero(train_mask)
        self.linear = CrossFitted(features, train_rows, judged, candidates, constants.folds)

        shuffled = np.random.default_rng(0).permutation(train_rows)
        self.landmarks = features[shuffled[: constants.landmarks]]
        self.ridge_rows = np.sort(shuffled[: constants.ridge_rows])
        self._kept: np.ndarray | None = None
        if len(features) * len(self.landmarks) <= constants.kept_kernel_cells:
            kept = np.empty((len(features), len(self.landmarks)), np.float32)
            for_each(lambda part: np.copyto(kept[part], self._kernel(part)), _parts(len(kept)))
            self._kept = kept
        self.solver, self.leverage = self._prepare_ridge()

    def kernel_ridge(self, targets: sparse.csr_array) -> np.ndarray:
        """Gaussian-kernel ridge regression through landmarks, with exact leave-one-out."""
        weights, mean = self.ridge_weights(targets)
        scores, by_class = np.empty(self.candidates.shape, np.float32), weights.T.copy()

        def score(rows: np.ndarray) -> None:
            own = self.judged[rows]
            needed, places = among_needed(self.candidates[rows], len(by_class))
            fitted = self._kernel(own) @ by_class[needed].T + mean[needed]
            leverage = self.leverage[own, None]
            held_out = (fitted - leverage * targets[own].toarray()[:, needed]) / (1 - leverage)
            scores[rows] = np.take_along_axis(held_out, places, 1)

        for_each(score, alike_in_candidates(self.candidates))
        return scores

    def ridge_weights(self, targets: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
        """Landmarks × C weights, and C offsets, with no row left out."""
        targets = targets[self.ridge_rows]
        mean = targets.sum(0) / len(self.ridge_rows)

        def moments_of(part: slice) -> np.ndarray:
            kernel = self._kernel(self.ridge_rows[part]).astype(np.float64)
            return targets[part].T @ kernel - np.outer(mean, kernel.sum(0))

        moments = reduce(iadd, on_all_cores(moments_of, _parts(len(self.ridge_rows))))
        return (self.solver @ moments.T).astype(np.float32), mean

    def _prepare_ridge(self) -> tuple[np.ndarray, np.ndarray]:
        """The matrix from kernel moments to weights, and each row's leverage on its own score."""
        among = np.exp(
            self.constants.kernel_gamma * (self.landmarks.astype(float) @ self.landmarks.T - 1)
        )
        parts = [self.ridge_rows[part] for part in _parts(len(self.ridge_rows))]

        def products(rows: np.ndarray) -> np.ndarray:
            kernel = self._kernel(rows).astype(np.float64)
            return kernel.T @ kernel

        penalty = self.constants.ridge * (among + 1e-3 * np.eye(len(among)))
        normal = reduce(iadd, on_all_cores(products, parts), penalty)
        root, _ = dtrtri(np.linalg.cholesky(normal), lower=1)
        leverage, whiten = np.zeros(len(self.features), np.float32), root.T.astype(np.float32)

        def measure(rows: np.ndarray) -> None:
            leverage[rows] = np.square(self._kernel(rows) @ whiten).sum(1)

        for_each(measure, parts)
        return root.T @ root, leverage.clip(0, 0.99)

    def _kernel(self, rows: np.ndarray | slice) -> np.ndarray:
        if self._kept is not None:
            return self._kept[rows]
        kernel = self.features[rows] @ self.landmarks.T
        kernel -= 1
        kernel *= self.constants.kernel_gamma
        return np.exp(kernel, out=kernel)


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

        def count(part: slice) -> None:
            by_class = (self.ballots[self.judged[part]] @ targets).toarray()
            shares[part] = np.take_along_axis(by_class, self.candidates[part], 1)

        for_each(count, _parts(len(shares)))
        return np.log(shares + 0.1 / targets.shape[1])


def _parts(rows: int) -> list[slice]:
    return chunks(rows, 2048)
