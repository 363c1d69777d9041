"""Signs that a picture is of none of the classes.

Each is a shortfall against the usual member of the picture's likeliest class: 0 for a typical one,
and 1 where nothing is left. So they mean the same for any dataset and backbone.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import softmax

from cleanlab_cs.dataset.arrays import chunks
from cleanlab_cs.verdicts import cores, discriminant
from cleanlab_cs.verdicts.neighbours import Neighbours, nearest_among
from cleanlab_cs.verdicts.sparse import at

_PULL = 10  # pictures' worth, from a class's own median to the dataset's
_FOLDS = 5


class Signals(NamedTuple):
    off_core: np.ndarray  # far from the nearest members of any class's core
    off_centre: np.ndarray  # and from that core as a whole
    off_core_around: np.ndarray  # its neighbours' `off_core`
    lonely: np.ndarray  # far from its neighbours
    discord_around: np.ndarray  # the labels round it disagree, beyond a border of two classes
    weak: np.ndarray  # a linear discriminant sees no class in it
    unlike_label: np.ndarray  # nor its given class
    surprise: np.ndarray  # its neighbours lack its label, in a dataset where that is rare


class Reading(NamedTuple):
    signals: Signals
    likeliest: np.ndarray  # each picture's nearest class
    agreement: float  # of labels with their neighbours' commonest: 0 at chance, and 1 at best


def topic_signals(
    features: np.ndarray,
    anchored: np.ndarray,
    neighbours: Neighbours,
    given: np.ndarray,
    teaches: np.ndarray,
) -> Reading:
    """Only labels that `teaches` marks reach other pictures."""
    neighbours = nearest_among(features, neighbours, teaches)
    # Where classes are small, most of twenty neighbours would be of other classes.
    sizes = np.bincount(given[teaches])
    k = max(3, int(np.median(sizes[sizes > 0])) // 2)
    rows, cosines = neighbours.rows[:, :k], neighbours.cosines[:, :k]
    votes, parts = given[rows], chunks(len(rows), 512)
    shares = np.concatenate([(votes[p, :, None] == votes[p, None]).mean(2) for p in parts])
    commonest = at(votes, shares.argmax(1))
    accord = shares.max(1) + np.where(votes == commonest[:, None], 0, shares).max(1)
    density = np.concatenate([(anchored[p] * anchored[rows[p]].mean(1)).sum(1) for p in parts])

    agreed = teaches & (given == commonest)
    bodies = cores.main_bodies(features, given, teaches, agreed)
    taught = np.where(teaches, given, -1)
    to_core = cores.to_cores(
        anchored, cores.cores_of(anchored, bodies, rows, density, taught, agreed)
    )
    members = teaches & (given == to_core.label)
    members = members if members.any() else teaches

    def shortfall(values: np.ndarray, least: float, most: float) -> np.ndarray:
        overall = np.median(values[members])
        own = pd.Series(values[members]).groupby(given[members]).agg(["median", "size"])
        usual = (own["median"] * own["size"] + _PULL * overall) / (own["size"] + _PULL)
        usual = usual.reindex(to_core.label, fill_value=overall).to_numpy()
        return (1 - values / np.maximum(usual, 0.05)).clip(least, most)

    def around(values: np.ndarray) -> np.ndarray:
        return (values[rows] * softmax(cosines / 0.1, axis=1)).sum(1)

    own, best = _discriminant_scores(features, given, teaches)
    unsupported = shortfall((votes == given[:, None]).mean(1), 0, 1) * (given >= 0)
    off_core = shortfall(to_core.nearest, -0.5, 1.2)
    signals = Signals(
        off_core=off_core,
        off_centre=shortfall(to_core.mean, -0.5, 1.2),
        off_core_around=around(off_core),
        lonely=shortfall(density, -0.5, 1),
        discord_around=around(shortfall(accord, -0.3, 1)),
        weak=shortfall(best, -0.5, 1),
        unlike_label=shortfall(own, -0.5, 1.3),
        surprise=unsupported * -np.log((unsupported[teaches] > 0.7).mean() + 0.02) / 3,
    )
    theirs, ours = (np.bincount(x[teaches], minlength=len(sizes)) for x in (commonest, given))
    chance = theirs @ ours / teaches.sum() ** 2
    return Reading(
        signals, to_core.label, (agreed[teaches].mean() - chance) / max(1 - chance, 1e-9)
    )


def _discriminant_scores(
    features: np.ndarray, given: np.ndarray, teaches: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Cross-fitted and centred: for the given class, or with none the best, and for the best."""
    own, best = np.zeros(len(given)), np.zeros(len(given))
    fold, classes = np.arange(len(given)) % _FOLDS, given.max() + 1
    teachers = np.flatnonzero(teaches)[:: -(-teaches.sum() // max(50_000, 20 * classes))]
    for number in range(_FOLDS):
        taught, judged = teachers[fold[teachers] != number], np.flatnonzero(fold == number)
        classify = discriminant.from_labels(features[taught], given[taught], classes)
        for rows in (judged[part] for part in chunks(len(judged), 1024)):
            scores = classify(features[rows])
            scores -= scores.mean(1, keepdims=True)
            own[rows], best[rows] = at(scores, given[rows]), scores.max(1)
    return np.where(given >= 0, own, best), best
