"""Clumps: new images that look like each other and like nothing in the reference.

A clump is grown from each suspect image. An image belongs if few of the reference's images are as
near to the other members, the more so if it is novel or its label is surprising.
"""

import numpy as np

from cleanlab_cs.verdicts.novelty.batch import Batch

_FEWEST, _USUAL_SIZE, _MOST_CLUMPS = 5, 10, 5
_POOL, _SEEDS, _ROUNDS = (40, 400), 40, 7
_OUTRANKED = 0.03  # the share of a class's worth of old images that a member lies behind, as a rule
_CONVINCING = 15  # the sum of the members' log-likelihood ratios
_COHESION = 0.5  # of a class's, or the members are only junk of many kinds


def find_clumps(batch: Batch, suspicion: np.ndarray) -> np.ndarray:
    """Each image's clump, from 1, or 0. `suspicion` is its own log-likelihood ratio for one."""
    clump, counted = np.zeros(len(suspicion), int), np.flatnonzero(batch.counted)
    size = int(np.clip(len(counted) // 4, *_POOL))
    pool = counted[np.argsort(-suspicion[counted], kind="stable")[:size]]
    among, to_old = (batch.features[pool] @ f.T for f in (batch.features[pool], batch.old_features))
    least = _COHESION * np.median(
        [_cohesion(batch.old_anchored[batch.old_labels == c]) for c in np.unique(batch.old_labels)]
    )
    # Where the batch has much of a class, its images lie close together by chance.
    new, old = (
        np.bincount(x, minlength=batch.classes)
        for x in (batch.predicted[counted], batch.old_labels)
    )
    crowding = (new - _USUAL_SIZE / 2) * len(batch.old_labels) / old.clip(1)
    own = suspicion[pool] - np.log(
        crowding[batch.predicted[pool]].clip(max(len(counted), 4 * _USUAL_SIZE))
    )

    def is_like_a_class(members: np.ndarray) -> bool:
        return len(members) >= _FEWEST and _cohesion(batch.anchored[pool[members]]) > least

    for number in range(1, 1 + _MOST_CLUMPS):
        free = np.where(clump[pool] == 0, own, -np.inf)
        seeds = np.flatnonzero(clump[pool] == 0)[:_SEEDS]
        grown = [each for seed in seeds for each in _grow(seed, among, to_old, free, batch.classes)]
        good = [each for each in grown if each[0] > _CONVINCING and is_like_a_class(each[1])]
        if not good:
            break
        clump[pool[max(good, key=lambda each: each[0])[1]]] = number
    return clump


def _grow(
    seed: int, among: np.ndarray, to_old: np.ndarray, own: np.ndarray, classes: int
) -> list[tuple[float, np.ndarray]]:
    """The score and the members at each step. `among` and `to_old` are cosines."""
    members, steps, old = np.argsort(-among[seed])[: _FEWEST - 1], [], to_old.shape[1]
    for _ in range(_ROUNDS):
        theirs, ours = to_old[members].sum(0), among[members].sum(0)
        behind = old - np.searchsorted(np.sort(theirs), ours)
        # A member is measured against the others alone.
        behind[members] = (theirs - to_old[members] > ours[members, None] - 1).sum(1)
        usual = _OUTRANKED / classes
        ratios = own + np.log(max(_USUAL_SIZE, len(members)) * usual / (behind / old + usual) ** 2)
        steps.append((float(ratios[members].sum()), members))
        best = np.argsort(-ratios)[: len(members) + max(3, len(members) // 2)]
        best = best[ratios[best] > 0]
        if len(best) < _FEWEST - 2 or set(best) == set(members):
            break
        members = best
    return steps


def _cohesion(features: np.ndarray) -> float:
    """The mean cosine between two of the rows."""
    count = len(features)
    return float((np.square(features.sum(0)).sum() - count) / max(count**2 - count, 1))
