"""`--use-names`: how well the images fit their class names, according to a vision-language model.

That model owes nothing to the given labels. An image's `fit` to a name is its cosine to that name,
less its mean cosine to some decoy phrases that mean nothing.
"""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from sklearn.cluster import KMeans

from cleanlab_cs.verdicts.features.groups import DuplicateGroups
from cleanlab_cs.verdicts.labels.result import LabelVerdicts
from cleanlab_cs.verdicts.off_topic.judge import WEIGHTS, TopicVerdicts, linear

EmbedImages = Callable[[np.ndarray], np.ndarray]  # from duplicate groups to their vectors
EmbedTexts = Callable[[list[str]], np.ndarray]  # from texts to their vectors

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
_CAMEL_CASE = re.compile(r"(?<=[a-z]{2})(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_CODE = re.compile(r"^(n\d{8}|0\d+) ")  # WordNet's, or a number with a leading zero
_NUMBER = re.compile(r"^((class|label|c) ?)?\d+ ", re.IGNORECASE)
# The numbers below were chosen by hand, on the flowers that docs/results.md names.
# The three fitted ones are in `weights.toml`.
_CLUSTER_SIZE, _MOST_CLUSTERS = 60, 8  # within each class
_SAMPLE, _SECOND_SAMPLE = 5, 15  # images of a cluster: at first, and to confirm a misfit
_DOUBTFUL_SHARE, _DOUBTFUL_ODDS, _MOST_DOUBTFUL = 0.15, -2, 3000  # see `_doubtful`
# A name is trusted if enough of its own class fits it best, and few of the other classes do.
_LEAST_FIT, _AGREEING, _MOST_STRAYS = 0.025, 0.35, 0.4
_SWAPPING = 0.6  # the share of a swapped class that fits the other name best
_SUBGROUP_SHARE, _SMALLEST_SUBGROUP = 0.8, 10
_MISFIT, _GOOD_FIT = 0.3, 0.7  # as shares of a name's usual fit
_SURE = 0.9  # the probability that the names are right where they overrule a label or a topic


class Subgroup(NamedTuple):
    label: int
    images: int
    looks_like: int  # or -1 for none of the classes


@dataclass(frozen=True, kw_only=True)
class NameVerdicts:
    log_odds: np.ndarray  # for each duplicate group, that it is off topic
    best_fit: np.ndarray  # to any name, as a share of the usual; NaN where it was not measured
    labels: np.ndarray  # for each row: the given class, or the one that the names put in its place
    agreement: np.ndarray  # for each class: the share of its sample that fits its own name best
    trusted: np.ndarray  # for each name
    swapped: dict[int, int]  # the name that a class's images really fit
    subgroups: list[Subgroup]


def judge_names(
    groups: DuplicateGroups,
    topics: TopicVerdicts,
    given: np.ndarray,
    train_mask: np.ndarray,
    texts: list[str],
    embed_texts: EmbedTexts,
    embed_images: EmbedImages,
) -> NameVerdicts:
    """The model sees a sample of each cluster, and then the doubtful images."""
    texts = as_words(texts)
    classes, worded = len(texts), np.array([has_words(text) for text in texts])
    unchanged = NameVerdicts(
        log_odds=topics.log_odds,
        best_fit=np.full(len(topics.log_odds), np.nan),
        labels=given,
        agreement=np.zeros(classes),
        trusted=np.zeros(classes, bool),
        swapped={},
        subgroups=[],
    )
    if not worded.any():
        return unchanged
    vectors = embed_texts([f"a photo of {text}." for text in texts + _DECOYS])

    def fits(chosen: np.ndarray) -> np.ndarray:
        """A column for each name, and a last one for the best decoy, which a name must beat."""
        cosines = embed_images(chosen) @ vectors.T
        cosines -= cosines[:, classes:].mean(1, keepdims=True)
        named = np.where(worded, cosines[:, :classes], -1)
        return np.c_[named, cosines[:, classes:].max(1) - 0.005]

    class_of = given[groups.first]
    clusters = _clusters(groups.features, class_of, train_mask[groups.first])
    sample = np.concatenate([members[:_SAMPLE] for members in clusters])
    sampled = fits(sample)
    agreement, meaning, usual = _meanings(sampled, class_of[sample], classes)
    trusted = ~np.isnan(usual)
    if not trusted.any():
        return replace(unchanged, agreement=agreement)

    def relative(values: np.ndarray) -> np.ndarray:
        return np.nan_to_num(values[:, :classes] / usual, nan=-np.inf)

    log_odds, doubtful = topics.log_odds.copy(), _doubtful(topics, trusted[meaning])
    best_fit = unchanged.best_fit
    if len(doubtful):
        best_fit[doubtful] = relative(fits(doubtful)).max(1).clip(-0.2, 1.2)
        log_odds[doubtful] = linear(WEIGHTS["names"], {"log_odds": log_odds, "fit": best_fit})[
            doubtful
        ]
    labels, sizes = np.where(given >= 0, meaning[given], -1), dict[tuple[int, int], int]()
    for members in clusters:
        own = meaning[class_of[members[0]]]
        if (
            not trusted[own]
            or (other := _misnamed(members, own, lambda m: relative(fits(m)))) is None
        ):
            continue
        rows = np.isin(groups.of_row, members) & (given == class_of[members[0]])
        if other < 0:
            log_odds[members] = np.maximum(log_odds[members], np.log(_SURE / (1 - _SURE)))
        else:
            labels[rows] = other
        key = int(class_of[members[0]]), other
        sizes[key] = sizes.get(key, 0) + int(rows.sum())
    return NameVerdicts(
        log_odds=log_odds,
        best_fit=best_fit,
        labels=labels,
        agreement=agreement,
        trusted=trusted,
        swapped={label: int(name) for label, name in enumerate(meaning) if label != name},
        subgroups=[Subgroup(label, size, other) for (label, other), size in sizes.items()],
    )


def as_words(names: list[str]) -> list[str]:
    """The names as a caption would have them: `012.Golden-retriever` is `Golden retriever`.

    SigLIP's tokenizer deletes punctuation and capitals, which would join the words that they part.
    """

    def spaced(name: str) -> str:
        marks = {c for c in name if unicodedata.category(c)[0] in "PS"} - {"'", "\u2019"}
        name = "".join(" " if c in marks else c for c in name.replace("&", " and "))
        return " ".join(_CAMEL_CASE.sub(" ", name).split())

    texts = [spaced(name) for name in names]
    # Numbers only order the folders if every name has one, and differs from the rest without it.
    index = _NUMBER if all(map(_NUMBER.match, texts)) else _CODE
    bare = [index.sub("", text) for text in texts]
    return bare if len(set(bare)) == len(set(texts)) else texts


def has_words(text: str) -> bool:
    """Whether a name may mean something, which `n02086240` and `class_3` do not."""
    words = re.findall(r"[^\W\d_]+", text.casefold())
    return any(word not in _FILLER and (len(word) > 1 or not word.isascii()) for word in words)


def against_given(
    verdicts: LabelVerdicts, overruled: np.ndarray, given: np.ndarray
) -> LabelVerdicts:
    """Turn a verdict on the labels that the names chose into one on the given labels."""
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


def _clusters(
    features: np.ndarray, class_of: np.ndarray, train_mask: np.ndarray
) -> list[np.ndarray]:
    """Each class, clustered by looks. Members are shuffled, with the training rows first."""
    clusters, rng = [], np.random.default_rng(0)
    for label in np.unique(class_of[class_of >= 0]):
        members = rng.permutation(np.flatnonzero(class_of == label))
        members = members[np.argsort(~train_mask[members], kind="stable")]
        fitted = members[: np.clip(train_mask[members].sum(), 1, 5000)]
        count = int(
            np.clip(len(fitted) // _CLUSTER_SIZE, min(2, len(fitted) // 20 + 1), _MOST_CLUSTERS)
        )
        which = (
            KMeans(count, n_init=3, random_state=0).fit(features[fitted]).predict(features[members])
        )
        clusters += [members[which == number] for number in np.unique(which)]
    return clusters


def _meanings(fits: np.ndarray, class_of: np.ndarray, classes: int) -> tuple[np.ndarray, ...]:
    """Each class's agreement and the name that it fits, and each trusted name's usual fit."""
    best = fits.argmax(1)
    agreement, meaning, usual = np.zeros(classes), np.arange(classes), np.full(classes, np.nan)
    leans = {}
    for label in np.unique(class_of).tolist():
        shares = (
            np.bincount(best[class_of == label], minlength=classes + 1)[:classes]
            / (class_of == label).sum()
        )
        agreement[label] = shares[label]
        if shares.max() >= _SWAPPING and shares.argmax() != label:
            leans[label] = int(shares.argmax())
    # One class that fits another's name may be the model's mistake. Only a cycle counts as a swap.
    while loose := [
        label for label, name in leans.items() if name not in leans or label not in leans.values()
    ]:
        leans = {label: name for label, name in leans.items() if label not in loose}
    meaning[list(leans)] = list(leans.values())
    for label, name in enumerate(meaning):
        own, chose = class_of == label, best == name
        if own.any() and chose[own].mean() >= _AGREEING and chose[~own].mean() <= _MOST_STRAYS:
            fit = np.median(fits[own & chose, name])
            usual[name] = fit if fit >= _LEAST_FIT else np.nan
    if np.isnan(usual[list(leans)]).any():
        meaning, usual[list(leans)] = np.arange(classes), np.nan
    return agreement, meaning, usual


def _doubtful(topics: TopicVerdicts, has_name: np.ndarray) -> np.ndarray:
    """The images likeliest to be off topic, but for those of a class whose name is ignored."""
    asked = np.flatnonzero(has_name[topics.likeliest] & np.isfinite(topics.log_odds))
    wanted = max(int(_DOUBTFUL_SHARE * len(asked)), (topics.log_odds[asked] > _DOUBTFUL_ODDS).sum())
    return asked[np.argsort(-topics.log_odds[asked], kind="stable")[: min(wanted, _MOST_DOUBTFUL)]]


def _misnamed(members: np.ndarray, own: int, relative_fits: EmbedImages) -> int | None:
    """The name that a whole cluster fits in place of its own, -1 for none, or None if it fits."""
    for size in (_SAMPLE, _SECOND_SAMPLE):
        fits = relative_fits(members[:size])
        if len(members) < _SMALLEST_SUBGROUP or (fits[:, own] < _MISFIT).mean() < _SUBGROUP_SHARE:
            return None
    usual = np.median(fits, axis=0)
    return int(usual.argmax()) if usual.max() >= _GOOD_FIT else -1
