"""Signs that an image is of none of the classes.

Each compares the image with the usual member of its nearest class. It is 0 for a typical member,
and about 1 for an image with nothing in common, so it means the same for any dataset and backbone.
Every number in this file was chosen by hand, on the off-topic sets that docs/results.md names.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import softmax

from cleanlab_cs.dataset.arrays import chunks
from cleanlab_cs.verdicts.features import discriminant
from cleanlab_cs.verdicts.features.groups import DuplicateGroups
from cleanlab_cs.verdicts.features.neighbours import nearest_among
from cleanlab_cs.verdicts.features.parallel import for_each, on_all_cores
from cleanlab_cs.verdicts.features.sparse import at
from cleanlab_cs.verdicts.off_topic import cores

_PULL = 10  # a class's median is drawn towards the dataset's, as if by this many images
_FOLDS = 5


class Signals(NamedTuple):
    """Each has a value for every image. A higher one is more suspect."""

    off_core: np.ndarray  # it is far from the nearest members of any class's core
    off_centre: np.ndarray  # it is far from that core as a whole
    off_core_around: np.ndarray  # its neighbours' mean `off_core`
    lonely: np.ndarray  # it is far from its neighbours
    discord_around: np.ndarray  # the labels near it disagree more than on a border of two classes
    weak: np.ndarray  # a linear discriminant scores every class low
    unlike_label: np.ndarray  # the discriminant scores its given class low
    surprise: np.ndarray  # its neighbours lack its label, in a dataset where that is rare


class TopicEvidence(NamedTuple):
    """Arrays have a row for each duplicate group."""

    signals: Signals
    likeliest: np.ndarray  # the class whose core is nearest
    agreement: float  # of labels with their neighbours' commonest: 0 at chance, and 1 at best
    train_mask: np.ndarray
    copies: np.ndarray  # the number of files in the group
    classes: int


def topic_evidence(
    groups: DuplicateGroups, anchored: np.ndarray, given: np.ndarray, train_mask: np.ndarray
) -> TopicEvidence:
    """All arrays have a row for each group. Only labels in `train_mask` affect other images."""
    features = groups.features
    neighbours = nearest_among(features, groups.with_spares, train_mask)
    # Where classes are small, most of twenty neighbours would be of other classes.
    sizes = np.bincount(given[train_mask])
    k = max(3, int(np.median(sizes[sizes > 0])) // 2)
    rows, cosines = neighbours.rows[:, :k], neighbours.cosines[:, :k]
    votes, parts = given[rows], chunks(len(rows), 512)

    def by_parts(work: Callable[[slice], np.ndarray]) -> np.ndarray:
        return np.concatenate(list(on_all_cores(work, parts)))

    shares = by_parts(lambda p: (votes[p, :, None] == votes[p, None]).mean(2))
    commonest = at(votes, shares.argmax(1))
    accord = shares.max(1) + np.where(votes == commonest[:, None], 0, shares).max(1)
    density = by_parts(lambda p: (anchored[p] * anchored[rows[p]].mean(1)).sum(1))

    agreed = train_mask & (given == commonest)
    bodies = cores.main_bodies(features, given, train_mask, agreed)
    trained = np.where(train_mask, given, -1)
    to_core = cores.to_cores(
        anchored, cores.cores_of(anchored, bodies, rows, density, trained, agreed)
    )
    members = train_mask & (given == to_core.label)
    members = members if members.any() else train_mask

    def shortfall(values: np.ndarray, least: float, most: float) -> np.ndarray:
        overall = np.median(values[members])
        own = pd.Series(values[members]).groupby(given[members]).agg(["median", "size"])
        usual = (own["median"] * own["size"] + _PULL * overall) / (own["size"] + _PULL)
        usual = usual.reindex(to_core.label, fill_value=overall).to_numpy()
        return (1 - values / np.maximum(usual, 0.05)).clip(least, most)

    def around(values: np.ndarray) -> np.ndarray:
        return (values[rows] * softmax(cosines / 0.1, axis=1)).sum(1)

    own, best = _discriminant_scores(features, given, train_mask)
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
        surprise=unsupported * -np.log((unsupported[train_mask] > 0.7).mean() + 0.02) / 3,
    )
    theirs, ours = (np.bincount(x[train_mask], minlength=len(sizes)) for x in (commonest, given))
    chance = theirs @ ours / train_mask.sum() ** 2
    return TopicEvidence(
        signals=signals,
        likeliest=to_core.label,
        agreement=(agreed[train_mask].mean() - chance) / max(1 - chance, 1e-9),
        train_mask=train_mask,
        copies=np.bincount(groups.of_row),
        classes=int(np.count_nonzero(sizes)),
    )


def _discriminant_scores(
    features: np.ndarray, given: np.ndarray, train_mask: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Cross-fitted scores for the given class and the best. With no label, both are the best."""
    own, best = np.zeros(len(given)), np.zeros(len(given))
    fold, classes = np.arange(len(given)) % _FOLDS, given.max() + 1
    train_rows = np.flatnonzero(train_mask)[:: -(-train_mask.sum() // max(50_000, 20 * classes))]

    def score(number: int) -> None:
        trained, judged = train_rows[fold[train_rows] != number], np.flatnonzero(fold == number)
        classify = discriminant.from_labels(features[trained], given[trained], classes)
        for rows in (judged[part] for part in chunks(len(judged), 1024)):
            scores = classify(features[rows])
            scores -= scores.mean(1, keepdims=True)
            own[rows], best[rows] = at(scores, given[rows]), scores.max(1)

    for_each(score, range(_FOLDS))
    return np.where(given >= 0, own, best), best
