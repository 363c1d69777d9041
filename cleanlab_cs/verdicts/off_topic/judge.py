"""The probability that an image is of none of the classes. docs/verdicts.md explains the method."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, logsumexp

from cleanlab_cs.verdicts.features.groups import DuplicateGroups, pooled
from cleanlab_cs.verdicts.features.normalising import anchored
from cleanlab_cs.verdicts.off_topic.signals import TopicEvidence, topic_evidence

Weights = Mapping[str, Mapping[str, float]]

WEIGHTS_FILE = Path(__file__).with_name("weights.toml")  # written by `benchmarks/fit_off_topic.py`
WEIGHTS: Weights = tomllib.loads(WEIGHTS_FILE.read_text("utf-8"))

# The numbers below were chosen by hand, on the off-topic sets that docs/results.md names.

# Below this contamination, odd images are mostly hard ones, and the bar rises five times as fast.
HARDLY_CONTAMINATED = -1.1
# In any dataset, a lone image or a cluster with this much `off_core` is junk.
_FOREIGN, _FOREIGN_CLUSTER, _STEEPNESS = 0.85, 0.7, 30
_CLUSTER_OF_COPIES = 5  # a group with this many times the usual number of files is a cluster
_FEWEST_IMAGES = 20
# Among two or three classes, a hard image on their border looks like junk. So each model has a
# penalty at two classes, which falls to 0 at four. The fit leaves such sets out. These and the next
# two numbers were chosen on random parts like those of `benchmarks/small_sets.py`.
_FEW_CLASSES_PENALTY = {"plain_junk": 3, "far": 1, "scattered": 4, "foreign": 1}
# How far `off_centre` falls from its median to its lowest tenth, at most, in most large sets.
_USUAL_SPREAD = 0.25
# A smaller set's junk is taken as a share of this many images, or one odd member would be 1%.
LEAST_COUNTED = 200
# With shuffled labels or useless features, no class has a usual member to compare with. This
# penalty falls to 0 over that range of `agreement`.
_LOW_AGREEMENT_PENALTY, _LOW_AGREEMENT = 30, (0.2, 0.35)
# Contamination is 0 at the first share of junk. The second keeps its logarithm finite.
_USUAL_SHARE, _LEAST_SHARE = 0.03, 0.001


class TopicVerdicts(NamedTuple):
    """Arrays have a row for each duplicate group."""

    log_odds: np.ndarray  # that it is off topic
    likeliest: np.ndarray  # the class whose core is nearest


def judge_topics(
    groups: DuplicateGroups, embeddings: np.ndarray, given: np.ndarray, train_mask: np.ndarray
) -> TopicVerdicts:
    """The arrays have a row for each image. `embeddings` are the backbone's output, uncentred."""
    # A group has the label of one of its files, and of a training file if it has any.
    order = np.lexsort((given < 0, ~train_mask, groups.of_row))
    chosen = order[np.unique(groups.of_row[order], return_index=True)[1]]
    given, train_mask = given[chosen], train_mask[chosen]
    if train_mask.sum() < _FEWEST_IMAGES or len(np.unique(given[train_mask])) < 2:
        return TopicVerdicts(np.full(len(given), -np.inf), given.clip(0))
    evidence = topic_evidence(
        groups, pooled(anchored(embeddings), groups.of_row), given, train_mask
    )
    return TopicVerdicts(log_odds(evidence), evidence.likeliest)


def log_odds(evidence: TopicEvidence, weights: Weights = WEIGHTS) -> np.ndarray:
    """An image is junk if it is far from the classes, scattered among them, or wholly foreign."""
    level, (foreign, penalty) = contamination(evidence, weights), fixed_terms(evidence)
    far, scattered = (_logit(way, evidence, weights, level) for way in ("far", "scattered"))
    return logsumexp([far, scattered, foreign], axis=0) - penalty


def fixed_terms(evidence: TopicEvidence) -> tuple[np.ndarray, float]:
    """The parts that are not fitted: the log-odds of being foreign, and a penalty for the set."""
    alone, around = evidence.signals.off_core, evidence.signals.off_core_around
    is_repeated = evidence.copies >= _CLUSTER_OF_COPIES * np.median(evidence.copies)
    as_cluster = np.where(is_repeated, alone, np.minimum(alone, around))
    foreign = _STEEPNESS * np.maximum(alone - _FOREIGN, as_cluster - _FOREIGN_CLUSTER)
    return (
        foreign - _few_classes_penalty("foreign", evidence),
        float(np.interp(evidence.agreement, _LOW_AGREEMENT, (_LOW_AGREEMENT_PENALTY, 0))),
    )


def contamination(evidence: TopicEvidence, weights: Weights = WEIGHTS) -> float:
    """How much junk the whole set seems to hold, on a log scale.

    It sets the bar for every image, so that a clean set gets next to no flags.
    """
    plain_junk = expit(_logit("plain_junk", evidence, weights))[evidence.train_mask]
    share = plain_junk.sum() / max(len(plain_junk), LEAST_COUNTED)
    level = np.log((share + _LEAST_SHARE) / _USUAL_SHARE)
    return level + 4 * min(0, level - HARDLY_CONTAMINATED)


def scaled_signals(evidence: TopicEvidence) -> dict[str, np.ndarray]:
    """The signals, with `off_centre` shrunk where true members vary widely in it.

    They do in a set with loose classes, few classes, or few images of each. The spread is measured
    on the side of the most typical images, where junk cannot add to it.
    """
    signals = evidence.signals._asdict()
    lowest, median = np.quantile(signals["off_centre"][evidence.train_mask], (0.1, 0.5))
    scale = max(1, (median - lowest) / _USUAL_SPREAD)
    return signals | {"off_centre": signals["off_centre"] / scale}


def _logit(model: str, evidence: TopicEvidence, weights: Weights, level: float = 0) -> np.ndarray:
    values = scaled_signals(evidence) | {"contamination": level}
    return linear(weights[model], values) - _few_classes_penalty(model, evidence)


def _few_classes_penalty(model: str, evidence: TopicEvidence) -> float:
    return float(np.interp(evidence.classes, (2, 4), (_FEW_CLASSES_PENALTY[model], 0)))


def linear(weights: Mapping[str, float], values: dict[str, Any]) -> np.ndarray:
    """The weighted sum of the named `values`, and the weight named `bias`."""
    return np.asarray(sum(w if name == "bias" else w * values[name] for name, w in weights.items()))


def except_whole_classes(junk: np.ndarray, given: np.ndarray) -> np.ndarray:
    """The mask `junk`, cleared for any class that would have no image left to learn from."""
    return junk & (pd.Series(~junk).groupby(given).transform("sum") > 0).to_numpy()
