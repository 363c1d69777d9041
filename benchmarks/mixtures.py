"""Small datasets with known junk, mixed from the features of sets that have none."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from cleanlab_cs.evaluation import noise

_JUNK_SHARES = (0, 0, 0.01, 0.03, 0.08, 0.2)
_FLIP_RATES = (0, 0.05, 0.2)
_CLASS_SIZES = (30, 100, 300)
_MOST_IMAGES = 3000


class Pool(NamedTuple):
    """A set to draw from. Arrays have a row for each image."""

    features: np.ndarray  # the backbone's own output
    truth: np.ndarray  # class numbers
    given: np.ndarray  # the set's noisy labels
    subject: str  # two pools of one subject share classes, so neither is junk for the other


class Mixture(NamedTuple):
    features: np.ndarray
    given: np.ndarray
    is_junk: np.ndarray


def mixtures(pools: list[Pool], count: int, seed: int = 0) -> Iterator[Mixture]:
    for number in range(count):
        yield mixture(pools[number % len(pools)], pools, np.random.default_rng([seed, number]))


def mixture(pool: Pool, pools: list[Pool], rng: np.random.Generator) -> Mixture:
    """Some classes of `pool`, with wrong labels, and with junk under random labels.

    Two times in three, the junk is of the pool's other classes, and so is much like the real
    images. Otherwise it comes from a pool of another subject.
    """
    available = pool.truth.max() + 1
    classes = rng.choice(available, rng.integers(4, round(0.8 * available) + 1), replace=False)
    size = min(rng.choice(_CLASS_SIZES), _MOST_IMAGES // len(classes))
    rows = np.concatenate(
        [rng.permutation(np.flatnonzero(pool.truth == c))[:size] for c in classes]
    )
    number = np.full(available, -1)
    number[classes] = np.arange(len(classes))
    truth, given = number[pool.truth[rows]], number[pool.given[rows]]
    if rng.random() < 0.5:
        given = np.where(given >= 0, given, truth)
    else:
        given = noise.symmetric(truth, len(classes), rng.choice(_FLIP_RATES), rng)

    if rng.random() < 2 / 3:
        strangers = pool.features[number[pool.truth] < 0]
    else:
        others = [other for other in pools if other.subject != pool.subject]
        strangers = others[rng.integers(len(others))].features
    share = rng.choice(_JUNK_SHARES)
    junk = strangers[rng.permutation(len(strangers))[: round(len(rows) * share / (1 - share))]]
    return Mixture(
        features=np.r_[pool.features[rows], junk],
        given=np.r_[given, rng.integers(len(classes), size=len(junk))],
        is_junk=np.arange(len(rows) + len(junk)) >= len(rows),
    )


def random_parts(whole: Mixture, size: int, classes: int, count: int) -> Iterator[Mixture]:
    """Every other part has as many images of each class, and the rest are drawn uniformly."""
    for number in range(count):
        rng = np.random.default_rng([size, classes, number])
        chosen = rng.permutation(np.unique(whole.given))[:classes]
        rows = rng.permutation(np.flatnonzero(np.isin(whole.given, chosen)))
        if number % 2:
            rows = rows[pd.Series(rows).groupby(whole.given[rows]).cumcount() < size / len(chosen)]
        features, given, is_junk = (array[rows[:size]] for array in whole)
        yield Mixture(features, np.unique(given, return_inverse=True)[1], is_junk)


def thinned(whole: Mixture, count: int, seed: int = 0) -> Iterator[Mixture]:
    """Samples of a set with real junk, which keep none of it, half as much, or as much."""
    for number in range(count):
        rng = np.random.default_rng([seed, number])
        kept = rng.uniform(0.5, 1) * np.where(whole.is_junk, (0, 0.5, 1)[number % 3], 1)
        rows = rng.random(len(kept)) < kept
        yield Mixture(*(array[rows] for array in whole))
