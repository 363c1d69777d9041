"""What the other images say about each image's class, without its own label or its copies'."""

from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.special import softmax

from cleanlab_cs.dataset.arrays import chunks
from cleanlab_cs.verdicts.features.cross_fitting import CrossFitted
from cleanlab_cs.verdicts.features.groups import DuplicateGroups
from cleanlab_cs.verdicts.features.kernel_ridge import KernelRidge
from cleanlab_cs.verdicts.features.neighbours import Neighbours
from cleanlab_cs.verdicts.features.parallel import for_each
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
        self.judged, self.candidates = judged, candidates
        train_rows = np.flatnonzero(train_mask)
        self.linear = CrossFitted(features, train_rows, judged, candidates, constants.folds)
        self.ridge = ridge_of(features, train_rows, constants)

    def kernel_ridge(self, targets: sparse.csr_array) -> np.ndarray:
        """Each row is scored by a fit that leaves it out."""
        weights, mean = self.ridge.fit(targets)
        scores, by_class = np.empty(self.candidates.shape, np.float32), weights.T.copy()

        def score(rows: np.ndarray) -> None:
            own = self.judged[rows]
            needed, places = among_needed(self.candidates[rows], len(by_class))
            given = targets[own].toarray()[:, needed]
            held_out = self.ridge.left_out(own, by_class[needed].T, mean[needed], given)
            scores[rows] = np.take_along_axis(held_out, places, 1)

        for_each(score, alike_in_candidates(self.candidates))
        return scores


def ridge_of(features: np.ndarray, train_rows: np.ndarray, constants: Constants) -> KernelRidge:
    return KernelRidge(
        features,
        train_rows,
        gamma=constants.kernel_gamma,
        ridge=constants.ridge,
        landmarks=constants.landmarks,
        most_rows=constants.ridge_rows,
        kept_cells=constants.kept_kernel_cells,
    )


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

        for_each(count, chunks(len(shares), 2048))
        return np.log(shares + 0.1 / targets.shape[1])
