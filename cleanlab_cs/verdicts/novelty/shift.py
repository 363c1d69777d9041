"""Whether a batch as a whole looks unlike its reference. Its mix of classes does not count."""

from typing import NamedTuple

import numpy as np
from sklearn.metrics import roc_auc_score

from cleanlab_cs.verdicts.features import discriminant
from cleanlab_cs.verdicts.novelty.batch import Batch

_FEWEST, _FOLDS, _MOST = 20, 4, 2000
_TOLD_APART, _FAR = 0.8, 1.5


class Shift(NamedTuple):
    """Both are None for a batch too small to tell."""

    auc: float | None  # of a classifier that tells new images from old ones of the same class
    novelty: float | None  # of the median image

    @property
    def is_unlike(self) -> bool:
        return (self.auc or 0) > _TOLD_APART or (self.novelty or 0) > _FAR


def shift_of(batch: Batch) -> Shift:
    rng = np.random.default_rng(0)
    rows = np.flatnonzero(batch.counted & np.isin(batch.predicted, batch.old_labels))
    if len(rows) < _FEWEST:
        return Shift(None, None)
    rows = rng.permutation(rows)[:_MOST]
    # Each new image is set against a few old ones of its class, or as many as there are.
    pairs = [
        (own, rng.permutation(np.flatnonzero(batch.old_labels == label))[: 4 * len(own)])
        for label in np.unique(batch.predicted[rows])
        for own in [rows[batch.predicted[rows] == label]]
    ]
    ours, theirs = (
        (batch.texture, batch.old_texture)
        if batch.texture.size
        else (batch.features, batch.old_features)
    )
    sides = [np.r_[ours[new], theirs[old]].astype(np.float32) for new, old in pairs]
    features = np.concatenate([both - both.mean(0) for both in sides])
    is_new = np.concatenate([np.arange(len(new) + len(old)) < len(new) for new, old in pairs])
    scores, fold = np.empty(len(is_new)), np.empty(len(is_new), int)
    fold[np.argsort(is_new, kind="stable")] = np.arange(len(is_new)) % _FOLDS
    for number in range(_FOLDS):
        tell = discriminant.from_labels(features[fold != number], 1 * is_new[fold != number], 2)
        scores[fold == number] = tell(features[fold == number]) @ (-1, 1)
    return Shift(float(roc_auc_score(is_new, scores)), float(np.median(batch.novelty[rows])))
