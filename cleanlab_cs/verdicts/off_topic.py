"""The probability that a picture is of none of the classes. docs/verdicts.md explains it."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, logsumexp

from cleanlab_cs.verdicts.constants import CONSTANTS
from cleanlab_cs.verdicts.label_issues import Verdicts
from cleanlab_cs.verdicts.pictures import Pictures
from cleanlab_cs.verdicts.topic_signals import Signals, topic_signals

# A logistic model, fitted by likelihood on the sets that docs/results.md names.
# `dirt` is how much junk the whole dataset shows, so that a clean one gets next to no flags.
_FAR = {"bias": -5.14, "dirt": 2.5, "off_core": 5.9, "off_centre": 3.2, "off_core_around": 2.1}
_SCATTERED = {
    "bias": -6.0,
    "dirt": 1.83,
    "discord_around": 9.2,
    "weak": 2.4,
    "unlike_label": 4.1,
    "off_core": -1.5,
    "surprise": 1.7,
}
_PLAIN_JUNK = {
    "bias": -14.7,
    "off_core": 10.5,
    "unlike_label": 6.3,
    "weak": -2.0,
    "discord_around": 1.9,
    "lonely": 1.3,
    "surprise": 3.9,
    "off_core_around": -0.9,
}
# Below this, strange pictures are mostly hard ones, and `dirt` falls far faster. It lies
# between the flowers and Imagewoof.
_HARDLY_DIRTY = -1.1
# Rules for what is foreign in any dataset: the `off_core` of a lone picture, and of a clump.
_FOREIGN, _FOREIGN_CLUMP, _STEEPNESS = 0.85, 0.7, 30
_CLUMP_OF_COPIES = 5  # times as many as the usual picture has
_FEWEST_PICTURES = 20
_FEW_CLASSES = (2, 4), (4, 0)
_AGREEMENT, _WHOLLY_DOUBTED = (0.2, 0.35), 30


class Topics(NamedTuple):
    """For each picture."""

    log_odds: np.ndarray  # that it is off topic
    likeliest: np.ndarray  # the class whose core is nearest


def judge_topics(
    pictures: Pictures, anchored: np.ndarray, given: np.ndarray, teaches: np.ndarray
) -> Topics:
    """`given` and `teaches` are by row, and `anchored` by picture."""
    order = np.lexsort((given < 0, ~teaches, pictures.of_row))
    chosen = order[np.unique(pictures.of_row[order], return_index=True)[1]]
    given, teaches = given[chosen], teaches[chosen]
    classes = len(np.unique(given[teaches]))
    if teaches.sum() < _FEWEST_PICTURES or classes < 2:
        return Topics(np.full(len(given), -np.inf), given.clip(0))
    signals, likeliest, agreement = topic_signals(
        pictures.features, anchored, pictures.neighbours, given, teaches
    )
    dirt = np.log((expit(_linear(_PLAIN_JUNK, signals))[teaches].mean() + 0.001) / 0.03)
    dirt += 4 * min(0, dirt - _HARDLY_DIRTY)

    copies = np.bincount(pictures.of_row)
    repeated = copies >= _CLUMP_OF_COPIES * np.median(copies)
    clumped = np.where(
        repeated, signals.off_core, np.minimum(signals.off_core, signals.off_core_around)
    )
    ways = [
        _linear(_FAR, signals, dirt),
        # Among two or three classes, a hard picture on their border shows the same signs.
        _linear(_SCATTERED, signals, dirt) - np.interp(classes, *_FEW_CLASSES),
        _STEEPNESS * np.maximum(signals.off_core - _FOREIGN, clumped - _FOREIGN_CLUMP),
    ]
    # With shuffled labels or blind features the usual member is no standard, and all falls short.
    doubt = np.interp(agreement, _AGREEMENT, (_WHOLLY_DOUBTED, 0))
    return Topics(logsumexp(ways, axis=0) - doubt, likeliest)


def spared(junk: np.ndarray, given: np.ndarray) -> np.ndarray:
    """`junk`, but for a class that would have nothing left to learn from."""
    return junk & (pd.Series(~junk).groupby(given).transform("sum") > 0).to_numpy()


def with_off_topic(verdicts: Verdicts, off_topic: np.ndarray) -> Verdicts:
    """One choice between three: the label is right, another class is, or none is."""
    off_topic = off_topic * (CONSTANTS.muted + (1 - CONSTANTS.muted) * verdicts.trust)
    known = np.nan_to_num(off_topic)
    return replace(
        verdicts,
        error_probability=known + (1 - known) * verdicts.error_probability,
        alternative_probability=(1 - known) * verdicts.alternative_probability,
        off_topic_probability=off_topic,
    )


def _linear(weights: dict[str, float], signals: Signals, dirt: float = 0) -> np.ndarray:
    values = signals._asdict() | {"bias": 1, "dirt": dirt}
    return np.asarray(sum(weight * values[name] for name, weight in weights.items()))
