"""Which new images are off topic, which form a clump, and whether the whole batch is unlike."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit, softmax

from cleanlab_cs.verdicts.labels.constants import CONSTANTS
from cleanlab_cs.verdicts.novelty.batch import FEW_OF_A_CLASS, Batch
from cleanlab_cs.verdicts.novelty.clumps import find_clumps
from cleanlab_cs.verdicts.novelty.shift import Shift, shift_of

# Each standard deviation of novelty multiplies the odds of junk by e to this slope, and at this
# novelty they are unchanged.
_SLOPE, _NEUTRAL = 3.2, 1.6
_SHARES = np.geomspace(0.0005, 0.9, 28)  # of junk in the batch, which are equally likely at first
_MOST_EXCUSED, _WIDEST = 2.0, 1.5  # the shift and the spread of novelty that a batch may have
_FITTING = 0.4, 0.7  # the share of labels that fit, above chance, over which those are excused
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
    suspicion = surprise + (novelty - 0.5).clip(-3, 2)
    # In an unlike batch, or beside a few old images, each class would be a clump.
    is_small = np.median(np.unique(batch.old_labels, return_counts=True)[1]) < FEW_OF_A_CLASS
    clump = (
        np.zeros(len(novelty), int)
        if shift.is_unlike or is_small
        else find_clumps(batch, suspicion)
    )
    off_topic = np.where(clump > 0, np.maximum(off_topic, _IN_A_CLUMP), off_topic)
    return NoveltyVerdicts(off_topic, clump, shift)


def _own_novelty(batch: Batch, shift: Shift) -> np.ndarray:
    """Novelty that the whole batch shares is no sign of junk, as long as its labels still fit."""
    fits = (batch.predicted == batch.labels) | (batch.labels < 0)
    if not len(typical := batch.novelty[batch.counted & fits]):
        return batch.novelty
    middle, high = np.quantile(typical, (0.5, 0.84))  # a standard deviation apart
    shared = np.clip(middle - 2.5 / len(typical) ** 0.5, 0, _MOST_EXCUSED)
    spread = np.clip(high - middle, 1, _WIDEST) if shift.is_unlike else 1
    chance = 1 / batch.classes
    excused = np.interp((fits[batch.counted].mean() - chance) / (1 - chance), _FITTING, (0, 1))
    return np.asarray((batch.novelty - excused * shared) / spread**excused)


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
