"""Keeping validation and test labels out of every verdict on the other rows.

Verdicts decide which training rows are relabelled or dropped. If held-out labels had a say, they
would reach the model that they are meant to test. Held-out rows are judged with all the labels.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from cleanlab_cs.dataset.manifest import held_out
from cleanlab_cs.pipeline.embed import EmbeddedDataset
from cleanlab_cs.verdicts.features.groups import DuplicateGroups
from cleanlab_cs.verdicts.labels.constants import CONSTANTS, Constants
from cleanlab_cs.verdicts.labels.evidence import Evidence
from cleanlab_cs.verdicts.labels.judge import judge_labels
from cleanlab_cs.verdicts.labels.result import LabelVerdicts, with_rows
from cleanlab_cs.verdicts.off_topic.judge import TopicVerdicts
from cleanlab_cs.verdicts.off_topic.names import NameVerdicts


def held_mask(data: EmbeddedDataset) -> np.ndarray:
    """The held-out rows. A dataset with no other labels learns from them, and so has none."""
    held = held_out(data.rows["split"]).to_numpy(bool)
    return held & ~data.trainable[held].any()


def has_training_file(groups: DuplicateGroups, held: np.ndarray) -> np.ndarray:
    """For each row: whether it, or one of its copies, is not held out."""
    return np.isin(groups.of_row, groups.of_row[~held])


def verdicts_by_side(
    joint: LabelVerdicts, evidence: Evidence, held: np.ndarray, constants: Constants = CONSTANTS
) -> LabelVerdicts:
    """`joint` is the verdict on all the evidence. The training rows are judged again, alone."""
    if not held.any():
        return joint
    return with_rows(joint, judge_labels(evidence.take(np.flatnonzero(~held)), constants), ~held)


def values_by_side(
    compute: Callable[[np.ndarray], np.ndarray],
    labels: np.ndarray,
    held: np.ndarray,
    stand_in: np.ndarray,
) -> np.ndarray:
    """`compute(labels)`, a value a row. For training rows, `stand_in` replaces held-out labels."""
    if not held.any():
        return compute(labels)
    return np.where(held, compute(labels), compute(np.where(held, stand_in, labels)))


def names_by_side(
    judge: Callable[[TopicVerdicts, np.ndarray], NameVerdicts],
    topics: TopicVerdicts,
    labels: np.ndarray,
    groups: DuplicateGroups,
    held: np.ndarray,
) -> NameVerdicts:
    """`judge` takes the topics and the labels. What it says of classes is from training rows."""
    joint = judge(topics, labels)
    if not held.any():
        return joint
    apart = ~has_training_file(groups, held)[groups.first]
    unasked = topics._replace(log_odds=np.where(apart, -np.inf, topics.log_odds))
    training = judge(unasked, np.where(held, -1, labels))
    return replace(
        training,
        log_odds=np.where(apart, joint.log_odds, training.log_odds),
        labels=np.where(held, joint.labels, training.labels),
    )
