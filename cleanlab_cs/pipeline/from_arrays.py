"""The verdicts from a user's own features or predictions, with no images and no network."""

import numpy as np
from scipy.special import expit

from cleanlab_cs.verdicts.copies.judge import first_of_each
from cleanlab_cs.verdicts.features.groups import duplicate_groups
from cleanlab_cs.verdicts.features.normalising import normalised
from cleanlab_cs.verdicts.labels.evidence import Evidence, ModelScores
from cleanlab_cs.verdicts.labels.from_predictions import judge_predictions
from cleanlab_cs.verdicts.labels.initial_scores import likeliest
from cleanlab_cs.verdicts.labels.judge import judge_labels
from cleanlab_cs.verdicts.labels.result import LabelVerdicts, with_off_topic
from cleanlab_cs.verdicts.off_topic.judge import judge_topics
from cleanlab_cs.verdicts.off_topic.outliers import outlier_scores

_LEAST_PROBABILITY = 1e-6  # forests and votes give exact zeros, which no label could outweigh


def judge_arrays(
    given: np.ndarray,
    classes: int,
    features: np.ndarray | None,
    pred_probs: np.ndarray | None,
    small: np.ndarray,
) -> tuple[LabelVerdicts, np.ndarray | None]:
    """The verdict on labels and, if there are `features`, the outlier scores.

    One of `features` and `pred_probs`, which is N × `classes`, may be None. `small` marks the rows
    of classes that are too small to judge.
    """
    if features is None:
        assert pred_probs is not None
        return judge_predictions(pred_probs, given), None
    logs = None if pred_probs is None else np.log(pred_probs.clip(_LEAST_PROBABILITY), dtype="f")
    centred, hashes = normalised(features), [hash(row.tobytes()) for row in features]
    groups = duplicate_groups(centred, first_of_each(np.array(hashes)))
    topics = judge_topics(groups, features, given, given >= 0)
    off_topic = np.where(small, np.nan, expit(topics.log_odds)[groups.of_row])
    evidence = Evidence(
        features=centred,
        groups=groups,
        given=given,
        classes=classes,
        confirmed=np.full(len(given), -1),
        off_topic=off_topic > 0.5,
        model=None if logs is None else ModelScores(*likeliest(logs.__getitem__, given, classes)),
    )
    verdicts = judge_labels(evidence)
    return with_off_topic(verdicts, off_topic), outlier_scores(groups, verdicts.corrected(given))
