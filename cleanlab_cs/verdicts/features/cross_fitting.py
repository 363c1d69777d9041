"""A linear discriminant's scores for each image, from a fit that left the image out."""

import numpy as np
from scipy import sparse

from cleanlab_cs.dataset.arrays import chunks
from cleanlab_cs.verdicts.features.discriminant import Discriminant, from_moments, scatter
from cleanlab_cs.verdicts.features.parallel import for_each, on_all_cores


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
        self.scatter = list(on_all_cores(lambda rows: scatter(features[rows]), self.left_out))

    def scores(self, targets: sparse.csr_array) -> np.ndarray:
        """N × K scores for the candidates, higher for a likelier class."""
        scores = np.empty(self.candidates.shape, np.float32)
        sums, sizes, total = targets.T @ self.features, targets.sum(0), sum(self.scatter)

        def score(fold: int) -> None:
            out = self.left_out[fold]
            theirs = targets[out]
            classify = from_moments(
                sums - theirs.T @ self.features[out],
                sizes - theirs.sum(0),
                total - self.scatter[fold],
            )
            judged = np.flatnonzero(self.fold[self.judged] == fold)
            for rows in (judged[part] for part in chunks(len(judged), 1024)):
                by_class = classify(self.features[self.judged[rows]])
                scores[rows] = np.take_along_axis(by_class, self.candidates[rows], 1)

        for_each(score, range(len(self.left_out)))
        return scores

    def whole(self, targets: sparse.csr_array) -> Discriminant:
        """Fitted on all training rows, with no fold left out."""
        return from_moments(targets.T @ self.features, targets.sum(0), np.sum(self.scatter, axis=0))
