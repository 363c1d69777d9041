"""Which new images are off topic, which form a clump, and whether the whole batch is unlike."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit, softmax

from cleanlab_cs.verdicts.labels.constants import CONSTANTS
from cleanlab_cs.verdicts.novelty.batch import Batch
from cleanlab_cs.verdicts.novelty.clumps import find_clumps
from cleanlab_cs.verdicts.novelty.shift import Shift, shift_of

# Each standard deviation of novelty multiplies the odds of junk by e to this slope, and at this
# novelty they are unchanged.
_SLOPE, _NEUTRAL = 3.2, 1.6
_SHARES = np.geomspace(0.0005, 0.3, 24)  # of junk in the batch, which are equally likely at first
_MOST_EXCUSED = 2.0  # of the novelty that a whole batch shares. Beyond it, all may be junk.
_IN_A_CLUMP = 0.6  # the least probability of being off topic there


class NoveltyVerdicts(NamedTuple):
    """Arrays have a row for each new image."""

    off_topic_probability: np.ndarray
    clump: np.ndarray  # a number from 1, or 0
    shift: Shift


def judge_novelty(batch: Batch) -> NoveltyVerdicts:
    shift = shift_of(batch)
    novelty = _own_novelty(batch, shift)
    surprise = _surprise(batch.chance_of_label, batch.classes) * (batch.labels >= 0)
    evidence = (_SLOPE * (novelty - _NEUTRAL) + surprise).clip(-30, 30)
    off_topic = expit(evidence + _prior_log_odds(evidence, batch.counted))
    # In an unlike batch, each class would be a clump.
    suspicion = surprise + (novelty - 0.5).clip(-3, 2)
    clump = np.zeros(len(novelty), int) if shift.is_unlike else find_clumps(batch, suspicion)
    off_topic = np.where(clump > 0, np.maximum(off_topic, _IN_A_CLUMP), off_topic)
    return NoveltyVerdicts(off_topic, clump, shift)


def _own_novelty(batch: Batch, shift: Shift) -> np.ndarray:
    """What the whole batch shares, beyond chance, is no sign that one image is junk."""
    if not len(counted := batch.novelty[batch.counted]):
        return batch.novelty
    middle, high = np.quantile(counted, (0.5, 0.84))  # a standard deviation apart
    shared = np.clip(middle - 2.5 / len(counted) ** 0.5, 0, _MOST_EXCUSED)
    return (batch.novelty - shared) / (max(1, high - middle) if shift.is_unlike else 1)


def _surprise(chance: np.ndarray, classes: int) -> np.ndarray:
    """The log of how much likelier the label is on an image of no class than on one of a class.

    Half of the junk is taken to have the label that it looks most like, and half any label.
    """
    rate = CONSTANTS.batch_rate
    on_topic = (1 - rate) * chance + rate * (1 - chance) / (classes - 1)
    return np.log((chance + 1 / classes) / 2 / on_topic)


def _prior_log_odds(evidence: np.ndarray, counted: np.ndarray) -> np.ndarray:
    """From the share of junk that the other images show, so a clean batch gets next to no flags."""
    each = np.log1p(_SHARES * np.expm1(evidence)[:, None]) * counted[:, None]
    return np.asarray(logit(softmax(each.sum(0) - each, axis=1) @ _SHARES))
