"""Datasets with consistent errors, and others without, made from the features of real sets."""

import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans

from benchmarks.junk_examples import embedded, true_labels
from cleanlab_cs.evaluation import noise
from cleanlab_cs.verdicts.features.groups import duplicate_groups
from cleanlab_cs.verdicts.features.mixing import mixer_of
from cleanlab_cs.verdicts.features.normalising import normalised
from cleanlab_cs.verdicts.labels.evidence import Evidence

# Each source's manifest, whether people gave its labels, and its share of the cases.
SOURCES = {
    "cifar10": ("cifar10n/aggregate-10k.csv", True, 0.12),
    "cifar10-worst": ("cifar10n/worst-10k.csv", True, 0.08),
    "cifar100": ("cifar100n/noisy-10k.csv", True, 0.24),
    "imagewoof": ("imagewoof/truth.csv", False, 0.12),
    "satellite": ("dirt/satellite.csv", False, 0.12),
    "fashion": ("fashion/sym20-5k.csv", False, 0.15),
    "labelme": ("labelme/majority.csv", True, 0.11),
    "products": ("products/truth.csv", False, 0.06),
}
_FEWEST = 8  # images of a class


class Source(NamedTuple):
    plain: np.ndarray  # the backbone's output
    middle: np.ndarray
    truth: np.ndarray
    given: np.ndarray


class Case(NamedTuple):
    kind: str  # of its errors: none, random, planted or human
    features: np.ndarray
    truth: np.ndarray
    given: np.ndarray

    def evidence(self) -> Evidence:
        count = len(self.given)
        return Evidence(
            features=self.features,
            groups=duplicate_groups(self.features, np.arange(count)),
            given=self.given,
            classes=int(self.truth.max()) + 1,
            confirmed=np.full(count, -1),
            off_topic=np.zeros(count, bool),
        )


def load_source(data: Path, name: str) -> Source:
    manifest = data / SOURCES[name][0]
    with tempfile.TemporaryDirectory() as scratch:
        images = embedded(manifest, scratch)
        rows = np.flatnonzero(~images.rows["digest"].duplicated())
        truth = pd.Index(images.classes).get_indexer(true_labels(manifest, images))
        arrays = images.embeddings.plain, images.embeddings.middle, truth, images.labels
        return Source._make(np.array(each[rows]) for each in arrays)


def planted(
    features: np.ndarray, truth: np.ndarray, rate: float, classes: int, rng: np.random.Generator
) -> np.ndarray:
    """Labels in which one k-means cluster of so many classes errs at that rate.

    A class is cut into two to four clusters. The wrong label is the cluster's nearest other class.
    """
    given = truth.copy()
    means = normalised(np.stack([features[truth == c].mean(0) for c in range(truth.max() + 1)]))
    for spoilt in rng.permutation(len(means))[:classes]:
        rows = np.flatnonzero(truth == spoilt)
        cluster = KMeans(rng.integers(2, 5), n_init=1, random_state=0).fit_predict(features[rows])
        part = rows[cluster == rng.choice(cluster)]
        likeness = np.where(
            np.arange(len(means)) == spoilt, -np.inf, means @ features[part].mean(0)
        )
        given[part[rng.random(len(part)) < rate]] = likeness.argmax()
    return given


def random_case(source: Source, has_crowd: bool, rng: np.random.Generator) -> Case | None:
    """A part of the source with some kind of error. None if a class came out too small."""
    kind = str(
        rng.choice(["none", "random", "planted", "planted", "human" if has_crowd else "none"])
    )
    given = source.given if kind == "human" else source.truth
    rows, number = _part(source, given, rng)
    truth, given, classes = number[source.truth[rows]], number[given[rows]], number.max() + 1
    if min(np.bincount(each, minlength=classes).min() for each in (truth, given)) < _FEWEST:
        return None
    plain, middle = source.plain[rows], source.middle[rows].astype(np.float32)
    # The middle blocks alone stand for a weak backbone.
    view = rng.choice(["plain", "mixed", "middle"], p=[0.6, 0.28, 0.12])
    if view == "mixed":
        features = mixer_of(plain, middle)(plain, middle)
    else:
        features = normalised(plain if view == "plain" else middle)
    if kind == "planted":
        spoilt = rng.integers(1, max(2, classes // 2))
        given = planted(features, truth, rng.uniform(0.3, 0.6), spoilt, rng)
    if kind == "random" or (kind == "planted" and rng.random() < 0.3):
        rate = rng.choice([0.03, 0.08, 0.2] if kind == "random" else [0.03, 0.08])
        given = noise.symmetric(given, classes, rate, rng)
    return Case(kind, features, truth, given)


def _part(
    source: Source, given: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Some rows, and each class's new number or -1.

    The classes are often look-alikes, sometimes of unequal sizes, and now and then merged in pairs
    so that one Gaussian cannot describe them.
    """
    available = source.truth.max() + 1
    means = normalised(
        np.stack([source.plain[source.truth == c].mean(0) for c in range(available)])
    )
    count = (
        available
        if available <= 10 and rng.random() < 0.6
        else rng.integers(2, min(available, 20) + 1)
    )
    alike = np.argsort(-means @ means[rng.integers(available)])
    chosen = (alike if rng.random() < 0.7 else rng.permutation(available))[:count]
    number = np.full(available, -1)
    merged = count >= 6 and rng.random() < 0.15
    number[chosen] = rng.permutation(count) % (count // 2 if merged else count)
    kept = np.exp(-rng.random(available) * rng.choice([0, 2, 3.5], p=[0.6, 0.25, 0.15]))
    wanted = rng.random(len(given)) < (kept / kept[chosen].max())[source.truth]
    rows = np.flatnonzero(wanted & (number[source.truth] >= 0) & (number[given] >= 0))
    return rng.permutation(rows)[: rng.choice([400, 800, 1500, 2500])], number
