"""Labels with known errors, and many kinds of classifier's out-of-sample probabilities for them."""

import tempfile
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier

from benchmarks.cases import truth_of

CLASS_COUNTS = (2, 3, 5, 10)
# They see features whose variances add up to one.
CLASSIFIERS = {
    "logistic": LogisticRegression(C=1),
    "timid": LogisticRegression(C=0.01),
    "unpenalised": LogisticRegression(C=1000),
    "neighbours": KNeighborsClassifier(10),
    "forest": RandomForestClassifier(30, max_features=3, random_state=0),
    "network": MLPClassifier([48], learning_rate_init=0.03, max_iter=40, random_state=0),
    "true labels": LogisticRegression(C=10),  # the only one that does not learn the given labels
}
_CIFAR = "cat dog deer horse bird frog airplane ship automobile truck"
# Each set's classes, with look-alikes side by side, and the manifests that hold people's errors.
_IMAGES = {
    "cifar10n/truth-10k.csv": (_CIFAR, ("aggregate-10k.csv", "random1-10k.csv", "worst-10k.csv")),
    "labelme/truth.csv": (
        "street insidecity tallbuilding highway coast opencountry forest mountain",
        ("majority.csv",),
    ),
    "imagewoof/truth.csv": (
        "n02088364 n02089973 n02087394 n02115641 n02099601 n02093754 n02096294 n02086240 "
        "n02105641 n02111889",
        (),
    ),
    "fashion/sym20-5k.csv": (
        "shirt t-shirt pullover coat dress trouser bag sandal sneaker ankle-boot",
        (),
    ),
    "dirt/satellite.csv": (
        "Highway River PermanentCrop AnnualCrop HerbaceousVegetation Pasture Forest SeaLake "
        "Industrial Residential",
        (),
    ),
}


class Labelled(NamedTuple):
    source: str
    noise: str  # none, symmetric, by class or people
    features: np.ndarray
    truth: np.ndarray
    given: np.ndarray


class Images(NamedTuple):
    """Classes are numbered in the order of `_IMAGES`."""

    name: str
    features: np.ndarray
    truth: np.ndarray
    by_people: list[np.ndarray]


def image_sets(data: Path) -> list[Images]:
    from benchmarks.junk_examples import embedded  # imports torch

    sets = []
    for name, (classes, others) in _IMAGES.items():
        manifest = data / name
        with tempfile.TemporaryDirectory() as scratch:
            images = embedded(manifest, scratch)
            features = PCA(48, random_state=0).fit_transform(images.features)
        truth, *by_people = (
            pd.Index(classes.split()).get_indexer(
                pd.read_csv(file, index_col="path")["label"][images.rows["path"]]
            )
            for file in (truth_of(manifest), *map(manifest.with_name, others))
        )
        sets.append(Images(manifest.parent.name, features, truth, by_people))
    return sets


def gaussians(classes: int, rng: np.random.Generator) -> Labelled:
    """Centres are 2 to 5 standard deviations apart, at which 16% to 0.6% of a pair overlap."""
    rows = rng.choice([300, 1000, 3000, 20_000], p=[0.2, 0.35, 0.37, 0.08])
    apart, shares = rng.choice([2, 3, 4, 5]), np.geomspace(1, rng.choice([1, 1, 0.2]), classes)
    truth = rng.choice(classes, rows, p=shares / shares.sum())
    centres = np.eye(classes, 16) + rng.choice([0, 0.1]) * rng.normal(size=(classes, 16))
    features = apart / np.sqrt(2) * centres[truth] + rng.normal(size=(rows, 16))
    return with_flips(f"Gaussians {apart} apart", features, truth, rng)


def planted(images: Images, classes: int, rng: np.random.Generator) -> Labelled:
    """The first classes of the set, which are the most alike."""
    rows = rng.permutation(np.flatnonzero(images.truth < classes))[:3000]
    return with_flips(images.name, images.features[rows], images.truth[rows], rng)


def by_people(images: Images, classes: int, rng: np.random.Generator) -> Labelled:
    given = images.by_people[rng.integers(len(images.by_people))]
    first = rng.choice([start for start in (0, 2, 4) if start == 0 or start + classes <= 7])
    inside = (np.minimum(given, images.truth) >= first) & (
        np.maximum(given, images.truth) < first + classes
    )
    rows = rng.permutation(np.flatnonzero(inside))[:4000]
    truth, given = images.truth[rows] - first, given[rows] - first
    return Labelled(images.name, "people", images.features[rows], truth, given)


def with_flips(
    source: str, features: np.ndarray, truth: np.ndarray, rng: np.random.Generator
) -> Labelled:
    """In noise by class, each class has a rate of its own and favours a few wrong labels."""
    classes, rate = truth.max() + 1, rng.choice([0, 0.05, 0.1, 0.2, 0.4])
    noise = rng.choice(["symmetric", "by class"]) if rate else "none"
    rates, wrong = np.full(classes, rate), 1 - np.eye(classes)
    if noise == "by class":
        rates = (rates * rng.uniform(0.2, 1.8, classes)).clip(0, 0.42)
        wrong *= rng.gamma(0.3, size=wrong.shape) + 1e-9
    transition = np.diag(1 - rates) + rates[:, None] * wrong / wrong.sum(1, keepdims=True)
    given = (transition.cumsum(1)[truth] > rng.random((len(truth), 1))).argmax(1)
    return Labelled(source, str(noise), features, truth, given)


def probabilities(labelled: Labelled, classifier: str) -> np.ndarray:
    features = labelled.features / np.sqrt(labelled.features.var(0).sum())
    labels = labelled.truth if classifier == "true labels" else labelled.given
    folds = StratifiedKFold(4, shuffle=True, random_state=0)
    with warnings.catch_warnings(action="ignore"):
        return cross_val_predict(
            CLASSIFIERS[classifier], features, labels, cv=folds, method="predict_proba"
        )


def draw(number: int, sets: list[Images]) -> tuple[Labelled, str]:
    """The numbered case, and the name of its classifier."""
    rng = np.random.default_rng(number)
    classes, kind = CLASS_COUNTS[number % 4], number // 4 % 5
    if kind < 2:
        labelled = gaussians(classes, rng)
    elif kind < 4:
        labelled = planted(sets[rng.integers(len(sets))], classes, rng)
    else:
        labelled = by_people(sets[rng.choice(2, p=[0.8, 0.2])], classes, rng)
    quick = len(labelled.truth) <= 5000
    names = [name for name in CLASSIFIERS if quick or name not in ("forest", "network")]
    return labelled, str(rng.choice(names))
