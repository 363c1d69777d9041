"""The verdicts from a user's own features or predictions, with no network."""

import numpy as np
from scipy.special import expit

from cleanlab_cs.verdicts import start
from cleanlab_cs.verdicts.constants import WITHOUT_FEATURES
from cleanlab_cs.verdicts.duplicates import first_of_each
from cleanlab_cs.verdicts.features import anchored, normalised
from cleanlab_cs.verdicts.label_issues import Evidence, Verdicts, fit, score
from cleanlab_cs.verdicts.off_topic import judge_topics, spared, with_off_topic
from cleanlab_cs.verdicts.outliers import outlier_scores
from cleanlab_cs.verdicts.pictures import pictures_of, pooled

_LEAST_PROBABILITY = 1e-6  # forests and votes give exact zeros, which no label could outweigh


def judge_arrays(
    given: np.ndarray,
    classes: int,
    features: np.ndarray | None,
    pred_probs: np.ndarray | None,
    small: np.ndarray,
) -> tuple[Verdicts, np.ndarray | None]:
    """And, with `features`, outlier scores. `small` marks rows of classes too small to judge.

    Either array stands in for the other. `pred_probs` is N × `classes`.
    """
    logs = None if pred_probs is None else np.log(pred_probs.clip(_LEAST_PROBABILITY), dtype="f")
    if features is None:
        assert logs is not None
        # Equal predictions need not mean equal images, so nothing counts as a duplicate.
        centred, original = normalised(logs - logs.mean(1, keepdims=True)), np.arange(len(given))
    else:
        centred = normalised(features)
        original = first_of_each(np.array([hash(row.tobytes()) for row in features]))
    pictures, chances = pictures_of(centred, original), np.full(len(given), np.nan)
    if features is not None:
        topics = judge_topics(
            pictures, pooled(anchored(features), pictures.of_row), given, given >= 0
        )
        chances[~small] = expit(topics.log_odds)[pictures.of_row][~small]
    teaches = (given >= 0) & ~spared(chances > 0.5, given)
    if logs is None:
        candidates, scores = start.by_discriminant(centred, given, teaches, classes)
    else:
        candidates, scores = start.likeliest(logs.__getitem__, given, classes)
    evidence = Evidence(
        features=centred,
        original=original,
        pictures=pictures,
        given=given,
        confirmed=np.full(len(given), -1),
        teaches=teaches,
        candidates=candidates,
        model_scores=scores,
        classes=classes,
    )
    if features is None:
        return score(fit(evidence, WITHOUT_FEATURES), WITHOUT_FEATURES), None
    verdicts = score(fit(evidence))
    return with_off_topic(verdicts, chances), outlier_scores(pictures, verdicts.believed(given))
