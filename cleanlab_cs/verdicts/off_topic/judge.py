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
# Among two or three classes, a hard image on their border looks like junk. So each logistic model
# has a penalty at two classes, which falls to 0 at four. These were chosen on pairs and triples of
# CIFAR-10's and Imagewoof's classes, which the fit leaves out.
_FEW_CLASSES_PENALTY = {"plain_junk": 2, "far": 1, "scattered": 4}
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
    return (
        _STEEPNESS * np.maximum(alone - _FOREIGN, as_cluster - _FOREIGN_CLUSTER),
        float(np.interp(evidence.agreement, _LOW_AGREEMENT, (_LOW_AGREEMENT_PENALTY, 0))),
    )


def contamination(evidence: TopicEvidence, weights: Weights = WEIGHTS) -> float:
    """How much junk the whole set seems to hold, on a log scale.

    It sets the bar for every image, so that a clean set gets next to no flags.
    """
    plain_junk = expit(_logit("plain_junk", evidence, weights))
    level = np.log((plain_junk[evidence.train_mask].mean() + _LEAST_SHARE) / _USUAL_SHARE)
    return level + 4 * min(0, level - HARDLY_CONTAMINATED)


def _logit(model: str, evidence: TopicEvidence, weights: Weights, level: float = 0) -> np.ndarray:
    penalty = np.interp(evidence.classes, (2, 4), (_FEW_CLASSES_PENALTY[model], 0))
    return linear(weights[model], evidence.signals._asdict() | {"contamination": level}) - penalty


def linear(weights: Mapping[str, float], values: dict[str, Any]) -> np.ndarray:
    """The weighted sum of the named `values`, and the weight named `bias`."""
    return np.asarray(sum(w if name == "bias" else w * values[name] for name, w in weights.items()))


def except_whole_classes(junk: np.ndarray, given: np.ndarray) -> np.ndarray:
    """The mask `junk`, cleared for any class that would have no image left to learn from."""
    return junk & (pd.Series(~junk).groupby(given).transform("sum") > 0).to_numpy()
