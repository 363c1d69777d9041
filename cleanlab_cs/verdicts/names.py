"""`--use-names`: what a vision-language model makes of the class names, owing nothing to labels.

A picture's `fit` to a name is its cosine to it, less its mean cosine to some empty phrases.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from sklearn.cluster import KMeans

from cleanlab_cs.verdicts.label_issues import Verdicts
from cleanlab_cs.verdicts.off_topic import Topics
from cleanlab_cs.verdicts.pictures import Pictures

Look = Callable[[np.ndarray], np.ndarray]  # from pictures to their vectors
Read = Callable[[list[str]], np.ndarray]  # and from texts

_DECOYS = [
    "something",
    "an object",
    "a thing",
    "class 7",
    "category b",
    "n01234567",
    "00042",
    "xq zrb",
]
_FILLER = {"class", "label", "category", "type", "group", "cluster", "folder", "id", "cls"}
_CLUSTER_SIZE, _MOST_CLUSTERS, _SAMPLE, _SECOND_SAMPLE = 60, 8, 5, 15
_DOUBTFUL_SHARE, _DOUBTFUL_ODDS, _MOST_DOUBTFUL = 0.15, -2, 3000
_LEAST_FIT, _AGREEING, _SWAPPING, _MOST_STRAYS = 0.025, 0.35, 0.6, 0.4
_SUBGROUP_SHARE, _SMALLEST_SUBGROUP, _MISFIT, _GOOD_FIT = 0.8, 10, 0.3, 0.7  # of the usual fit
_PRIOR_WEIGHT, _FIT_WEIGHT, _EVEN_FIT = 0.65, 7.6, 0.5  # fitted on the flowers of docs/results.md
_SURE = 0.9  # an overruled label is never surer than this


class Subgroup(NamedTuple):
    label: int
    images: int
    looks_like: int  # or -1 for none of the classes


@dataclass(frozen=True, kw_only=True)
class Findings:
    log_odds: np.ndarray  # for each picture, that it is off topic
    labels: np.ndarray  # for each row: the given class, or the one that the names put in its place
    agreement: np.ndarray  # for each class: the share of its sample that fits its own name best
    trusted: np.ndarray  # for each name
    swapped: dict[int, int]  # the name that a class's pictures really fit
    subgroups: list[Subgroup]


def consult(
    pictures: Pictures,
    topics: Topics,
    given: np.ndarray,
    teaches: np.ndarray,
    texts: list[str],
    read: Read,
    look: Look,
) -> Findings:
    """The model sees a sample of each cluster, and then the doubtful pictures."""
    classes, worded = len(texts), np.array([has_words(text) for text in texts])
    unchanged = Findings(
        log_odds=topics.log_odds,
        labels=given,
        agreement=np.zeros(classes),
        trusted=np.zeros(classes, bool),
        swapped={},
        subgroups=[],
    )
    if not worded.any():
        return unchanged
    vectors = read(
        [f"a photo of {re.sub('_+', ' ', text).strip(' .')}." for text in texts + _DECOYS]
    )

    def fits(chosen: np.ndarray) -> np.ndarray:
        """To each name, and last to the best empty phrase, which a name must beat."""
        cosines = look(chosen) @ vectors.T
        cosines -= cosines[:, classes:].mean(1, keepdims=True)
        named = np.where(worded, cosines[:, :classes], -1)
        return np.c_[named, cosines[:, classes:].max(1) - 0.005]

    folder = given[pictures.first]
    clusters = _clusters(pictures.features, folder, teaches[pictures.first])
    sample = np.concatenate([members[:_SAMPLE] for members in clusters])
    sampled = fits(sample)
    agreement, meaning, usual = _meanings(sampled, folder[sample], classes)
    trusted = ~np.isnan(usual)
    if not trusted.any():
        return replace(unchanged, agreement=agreement)

    def relative(values: np.ndarray) -> np.ndarray:
        return np.nan_to_num(values[:, :classes] / usual, nan=-np.inf)

    log_odds, doubtful = topics.log_odds.copy(), _doubtful(topics, trusted[meaning])
    if len(doubtful):
        best = relative(fits(doubtful)).max(1).clip(-0.2, 1.2)
        log_odds[doubtful] = _PRIOR_WEIGHT * log_odds[doubtful] + _FIT_WEIGHT * (_EVEN_FIT - best)
    labels, sizes = np.where(given >= 0, meaning[given], -1), dict[tuple[int, int], int]()
    for members in clusters:
        own = meaning[folder[members[0]]]
        if (
            not trusted[own]
            or (other := _misnamed(members, own, lambda m: relative(fits(m)))) is None
        ):
            continue
        rows = np.isin(pictures.of_row, members) & (given == folder[members[0]])
        if other < 0:
            log_odds[members] = np.maximum(log_odds[members], np.log(_SURE / (1 - _SURE)))
        else:
            labels[rows] = other
        key = int(folder[members[0]]), other
        sizes[key] = sizes.get(key, 0) + int(rows.sum())
    return Findings(
        log_odds=log_odds,
        labels=labels,
        agreement=agreement,
        trusted=trusted,
        swapped={label: int(name) for label, name in enumerate(meaning) if label != name},
        subgroups=[Subgroup(label, size, other) for (label, other), size in sizes.items()],
    )


def has_words(text: str) -> bool:
    """False of `n02086240` and `class_3`."""
    words = re.findall(r"[^\W\d_]+", text.casefold())
    return any(word not in _FILLER and (len(word) > 1 or not word.isascii()) for word in words)


def against_given(verdicts: Verdicts, overruled: np.ndarray, given: np.ndarray) -> Verdicts:
    """`verdicts` are on the labels that the names chose. The user asks about the given ones."""
    changed, stands = overruled != given, verdicts.error_probability <= 0.5
    to_given = np.where(verdicts.alternative == given, verdicts.alternative_probability, 0)
    theirs = stands | (verdicts.alternative == given)
    chance = np.where(theirs, 1 - verdicts.error_probability, verdicts.alternative_probability)
    return replace(
        verdicts,
        error_probability=np.where(changed, _SURE * (1 - to_given), verdicts.error_probability),
        alternative=np.where(changed & theirs, overruled, verdicts.alternative),
        alternative_probability=np.where(changed, _SURE * chance, verdicts.alternative_probability),
    )


def _clusters(features: np.ndarray, folder: np.ndarray, teaches: np.ndarray) -> list[np.ndarray]:
    """Each class's pictures, by look. Members are shuffled, with those that teach first."""
    clusters, rng = [], np.random.default_rng(0)
    for label in np.unique(folder[folder >= 0]):
        members = rng.permutation(np.flatnonzero(folder == label))
        members = members[np.argsort(~teaches[members], kind="stable")]
        fitted = members[: np.clip(teaches[members].sum(), 1, 5000)]
        count = int(
            np.clip(len(fitted) // _CLUSTER_SIZE, min(2, len(fitted) // 20 + 1), _MOST_CLUSTERS)
        )
        which = (
            KMeans(count, n_init=3, random_state=0).fit(features[fitted]).predict(features[members])
        )
        clusters += [members[which == number] for number in np.unique(which)]
    return clusters


def _meanings(fits: np.ndarray, folder: np.ndarray, classes: int) -> tuple[np.ndarray, ...]:
    """Each class's agreement and the name that it fits, and each trusted name's usual fit."""
    best = fits.argmax(1)
    agreement, meaning, usual = np.zeros(classes), np.arange(classes), np.full(classes, np.nan)
    leans = {}
    for label in np.unique(folder).tolist():
        shares = (
            np.bincount(best[folder == label], minlength=classes + 1)[:classes]
            / (folder == label).sum()
        )
        agreement[label] = shares[label]
        if shares.max() >= _SWAPPING and shares.argmax() != label:
            leans[label] = int(shares.argmax())
    # One class leaning to another's name shows only the model's limits. A ring of them is a swap.
    while loose := [
        label for label, name in leans.items() if name not in leans or label not in leans.values()
    ]:
        leans = {label: name for label, name in leans.items() if label not in loose}
    meaning[list(leans)] = list(leans.values())
    for label, name in enumerate(meaning):
        own, chose = folder == label, best == name
        if own.any() and chose[own].mean() >= _AGREEING and chose[~own].mean() <= _MOST_STRAYS:
            fit = np.median(fits[own & chose, name])
            usual[name] = fit if fit >= _LEAST_FIT else np.nan
    if np.isnan(usual[list(leans)]).any():
        meaning, usual[list(leans)] = np.arange(classes), np.nan
    return agreement, meaning, usual


def _doubtful(topics: Topics, has_name: np.ndarray) -> np.ndarray:
    """A picture of a class whose name is ignored would fit no name, so it is not asked about."""
    asked = np.flatnonzero(has_name[topics.likeliest] & np.isfinite(topics.log_odds))
    wanted = max(int(_DOUBTFUL_SHARE * len(asked)), (topics.log_odds[asked] > _DOUBTFUL_ODDS).sum())
    return asked[np.argsort(-topics.log_odds[asked], kind="stable")[: min(wanted, _MOST_DOUBTFUL)]]


def _misnamed(members: np.ndarray, own: int, relative_fits: Look) -> int | None:
    """The name that a whole cluster fits in place of its own, -1 for none, or None if it fits."""
    for size in (_SAMPLE, _SECOND_SAMPLE):
        fits = relative_fits(members[:size])
        if len(members) < _SMALLEST_SUBGROUP or (fits[:, own] < _MISFIT).mean() < _SUBGROUP_SHARE:
            return None
    usual = np.median(fits, axis=0)
    return int(usual.argmax()) if usual.max() >= _GOOD_FIT else -1
