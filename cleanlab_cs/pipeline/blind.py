"""Keeping validation and test labels out of every verdict on the other rows.

Verdicts decide which training rows are relabelled or dropped. If held-out labels had a say, they
would reach the model that they are meant to test. Held-out rows are judged with all the labels.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from cleanlab_cs.dataset.classes import trainable
from cleanlab_cs.dataset.manifest import held_out
from cleanlab_cs.pipeline.embed import EmbeddedDataset
from cleanlab_cs.verdicts import label_issues, names
from cleanlab_cs.verdicts.label_issues import Verdicts
from cleanlab_cs.verdicts.off_topic import Topics
from cleanlab_cs.verdicts.pictures import Pictures


def held_mask(data: EmbeddedDataset) -> np.ndarray:
    """The held-out rows. A dataset with no other labels learns from them, and so has none."""
    held = held_out(data.rows["split"]).to_numpy(bool)
    return held & ~trainable(data.manifest)[data.rows.index].to_numpy()[held].any()


def has_training_file(pictures: Pictures, held: np.ndarray) -> np.ndarray:
    """For each row: whether it, or one of its copies, is not held out."""
    return np.isin(pictures.of_row, pictures.of_row[~held])


def verdicts_by_side(judge: Callable[[np.ndarray | None], Verdicts], held: np.ndarray) -> Verdicts:
    """`judge` takes some rows, or None for all. Figures for the set are the training rows'."""
    if not held.any():
        return judge(None)
    training, joint = judge(np.flatnonzero(~held)), judge(None)
    return label_issues.with_rows(joint, training, ~held)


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
    consult: Callable[[Topics, np.ndarray], names.Findings],
    topics: Topics,
    labels: np.ndarray,
    pictures: Pictures,
    held: np.ndarray,
) -> names.Findings:
    """`consult` takes the topics and the labels. Findings on classes are the training rows'."""
    joint = consult(topics, labels)
    if not held.any():
        return joint
    apart = ~has_training_file(pictures, held)[pictures.first]
    unasked = topics._replace(log_odds=np.where(apart, -np.inf, topics.log_odds))
    training = consult(unasked, np.where(held, -1, labels))
    return replace(
        training,
        log_odds=np.where(apart, joint.log_odds, training.log_odds),
        labels=np.where(held, joint.labels, training.labels),
    )
