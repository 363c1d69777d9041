"""A linear discriminant's scores for each image, from a fit that left the image out."""

import numpy as np
from scipy import sparse

from cleanlab_cs.dataset.arrays import chunks
from cleanlab_cs.verdicts.features import discriminant
from cleanlab_cs.verdicts.features.discriminant import Discriminant


class CrossFitted:
    """It can be fitted to many `targets`: sparse soft labels, with a row for each of `features`."""

    def __init__(
        self,
        features: np.ndarray,
        train_rows: np.ndarray,
        judged: np.ndarray,
        candidates: np.ndarray,
        folds: int,
    ) -> None:
        """For each row of `candidates`, `judged` holds its row in `features`."""
        self.features, self.judged, self.candidates = features, judged, candidates
        self.left_out = [train_rows[fold::folds] for fold in range(folds)]
        self.fold = np.zeros(len(features), int)
        self.fold[train_rows] = np.arange(len(train_rows)) % folds
        self.scatter = [discriminant.scatter(features[rows]) for rows in self.left_out]

    def scores(self, targets: sparse.csr_array) -> np.ndarray:
        """N × K scores for the candidates, higher for a likelier class."""
        scores = np.empty(self.candidates.shape, np.float32)
        sums, sizes, scatter = targets.T @ self.features, targets.sum(0), sum(self.scatter)
        for fold, out in enumerate(self.left_out):
            theirs = targets[out]
            classify = discriminant.from_moments(
                sums - theirs.T @ self.features[out],
                sizes - theirs.sum(0),
                scatter - self.scatter[fold],
            )
            judged = np.flatnonzero(self.fold[self.judged] == fold)
            for rows in (judged[part] for part in chunks(len(judged), 1024)):
                by_class = classify(self.features[self.judged[rows]])
                scores[rows] = np.take_along_axis(by_class, self.candidates[rows], 1)
        return scores

    def whole(self, targets: sparse.csr_array) -> Discriminant:
        """Fitted on all training rows, with no fold left out."""
        sums, scatter = targets.T @ self.features, np.sum(self.scatter, axis=0)
        return discriminant.from_moments(sums, targets.sum(0), scatter)
