"""The exported classifier's head, trained on the verdict's soft labels.

Kernel ridge regression, a linear discriminant and a logistic regression are each cross-fitted,
and added up in the shares that best predict the labels which they did not see.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import log_softmax

from cleanlab_cs.dataset.arrays import chunks
from cleanlab_cs.verdicts.features.discriminant import Discriminant
from cleanlab_cs.verdicts.features.logistic import fit_logistic
from cleanlab_cs.verdicts.features.normalising import Normaliser, normaliser_of
from cleanlab_cs.verdicts.features.parallel import on_all_cores
from cleanlab_cs.verdicts.features.sparse import at, table
from cleanlab_cs.verdicts.labels.constants import CONSTANTS
from cleanlab_cs.verdicts.labels.ensemble import Ensemble

# These were chosen by hand, on the cases of `benchmarks/exported.py`.
_FOLDS, _LOGISTIC, _LEAST_TARGET = 3, {"C": 15, "max_iter": 30}, 0.15
# The given labels' share of the targets falls as the noise rate rises. Where few labels are
# doubted, many of those are only hard images, which still show what the class looks like.
_NOISE, _GIVEN_SHARE = (0.03, 0.1), (0.8, 0)
_GUESSED_WEIGHT = 0.5  # the sample weight of an image that had no label
_PLAUSIBLE = 0.02  # a label less likely than this keeps less of that share


class FinalHead(NamedTuple):
    """logits = exp(γ (x · landmarks − 1)) · kernel_weights + x · weights + offsets."""

    normaliser: Normaliser  # which gives x
    landmarks: np.ndarray
    kernel_weights: np.ndarray
    weights: np.ndarray
    offsets: np.ndarray

    def answers(self, features: np.ndarray) -> np.ndarray:
        parts = chunks(len(features), 1024)
        return np.hstack(list(on_all_cores(lambda p: self.logits(features[p]).argmax(1), parts)))

    def logits(self, features: np.ndarray) -> np.ndarray:
        x = self.normaliser(features)
        kernel = np.exp(CONSTANTS.kernel_gamma * (x @ self.landmarks.T - 1))
        return kernel @ self.kernel_weights + x @ self.weights + self.offsets

    def arrays(self) -> dict[str, np.ndarray]:
        """As `models.classifier.KernelHead` names them."""
        named = self._asdict() | self.normaliser._asdict() | {"width": CONSTANTS.kernel_gamma}
        del named["normaliser"]
        return {name: np.asarray(a, np.float32) for name, a in named.items() if a is not None}


def targets_of(soft_labels: sparse.csr_array, labels: np.ndarray) -> sparse.csr_array:
    """The soft labels, drawn towards the given ones where the noise is low. -1 is no label."""
    known = labels >= 0
    given = table(labels.clip(0)[:, None], known[:, None], soft_labels.shape[1])
    chance = given.multiply(soft_labels).sum(1)
    share = np.interp(1 - chance[known].mean(), _NOISE, _GIVEN_SHARE)
    shares = share * np.minimum(chance / _PLAUSIBLE, 1)[:, None]
    return (soft_labels.multiply(1 - shares) + given.multiply(shares)).tocsr()


def fit_final_head(
    features: np.ndarray,
    train_rows: np.ndarray,
    labels: np.ndarray,
    soft_labels: sparse.csr_array,
    candidates: np.ndarray,
) -> tuple[FinalHead, np.ndarray]:
    """The head, and each training row's class as predicted by a head that did not see it.

    `train_rows` are rows of `features`. The later arguments have a row for each of them.
    """
    targets = targets_of(soft_labels, labels)
    normaliser, count = normaliser_of(features), len(train_rows)
    trained = np.concatenate([normaliser(features[train_rows[part]]) for part in chunks(count)])
    ensemble = Ensemble(trained, np.ones(count, bool), np.arange(count), candidates, CONSTANTS)
    logistic, by_logistic = _bagged_logistic(trained, targets, candidates, labels < 0)
    cross_fitted = np.stack(
        [ensemble.kernel_ridge(targets), ensemble.linear.scores(targets), by_logistic]
    )
    shares = _best_shares(cross_fitted, targets[np.arange(count)[:, None], candidates].toarray())
    (weights, mean), line = ensemble.ridge.fit(targets), ensemble.linear.whole(targets)
    parts = (
        shares[0] * weights,
        shares[1] * line.weights + shares[2] * logistic.weights,
        shares[0] * mean - shares[1] * line.offsets - shares[2] * logistic.offsets,
    )
    landmarks = ensemble.ridge.landmarks
    head = FinalHead(normaliser, landmarks, *(part.astype(np.float32) for part in parts))
    return head, at(candidates, np.tensordot(shares, cross_fitted, 1).argmax(1))


def _bagged_logistic(
    features: np.ndarray, targets: sparse.csr_array, candidates: np.ndarray, guessed: np.ndarray
) -> tuple[Discriminant, np.ndarray]:
    """The mean of one fit for each fold, and each row's scores by the fit that left it out."""
    cells, scores, fits = targets.tocoo(), np.empty(candidates.shape, np.float32), []
    for fold in range(_FOLDS):
        used = (cells.row % _FOLDS != fold) & (cells.data >= _LEAST_TARGET)
        rows, labels = cells.row[used], cells.col[used]
        weights = cells.data[used] * np.where(guessed[rows], _GUESSED_WEIGHT, 1)
        classify = fit_logistic(features, rows, labels, targets.shape[1], weights, **_LOGISTIC)
        fits.append(classify)
        left_out = np.arange(fold, len(features), _FOLDS)
        for rows in (left_out[part] for part in chunks(len(left_out), 1024)):
            scores[rows] = np.take_along_axis(classify(features[rows]), candidates[rows], 1)
    return Discriminant(*(np.mean(part, axis=0) for part in zip(*fits, strict=True))), scores


def _best_shares(scores: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """The factors on several N × K `scores` whose sum best predicts the soft `targets`."""
    every = -(-targets.size // CONSTANTS.sampled_cells)
    scores, targets = scores[:, ::every], targets[::every]
    scores = scores - scores.mean(2, keepdims=True)
    spreads = scores.std((1, 2)).clip(1e-6)
    scores, totals = scores / spreads[:, None, None], targets.sum(1, keepdims=True)

    def loss(shares: np.ndarray) -> tuple[float, np.ndarray]:
        logs = log_softmax(np.tensordot(shares.astype(np.float32), scores, 1), axis=1)
        slopes = ((totals * np.exp(logs) - targets) * scores).sum((1, 2), dtype=float)
        return -(targets * logs).sum(dtype=float) / len(targets), slopes / len(targets)

    bounds = [(0.05, 5)] * len(scores)  # with no overlap at all, the best would be infinite
    return minimize(loss, np.ones(len(scores)), jac=True, bounds=bounds).x / spreads
