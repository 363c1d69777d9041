"""The verdicts from a user's own features or predictions, with no images and no network."""

import numpy as np
from scipy.special import expit
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.preprocessing import scale

from cleanlab_cs.verdicts.copies.judge import first_of_each
from cleanlab_cs.verdicts.features.groups import DuplicateGroups, duplicate_groups
from cleanlab_cs.verdicts.features.neighbours import Neighbours
from cleanlab_cs.verdicts.features.normalising import normalised
from cleanlab_cs.verdicts.labels.evidence import Evidence, ModelScores, ReferenceScores, Votes
from cleanlab_cs.verdicts.labels.initial_scores import likeliest
from cleanlab_cs.verdicts.labels.judge import judge_labels
from cleanlab_cs.verdicts.labels.predictions.judge import judge_predictions
from cleanlab_cs.verdicts.labels.result import LabelVerdicts, with_off_topic
from cleanlab_cs.verdicts.off_topic.judge import judge_topics
from cleanlab_cs.verdicts.off_topic.outliers import outlier_scores

_LEAST_PROBABILITY = 1e-6  # forests and votes give exact zeros, which no label could outweigh
# The verdict on features compares directions, and up to this width they leave too much out.
# It was chosen by hand, as was the margin in `_predictions`.
_NARROW = 3


def judge_arrays(
    given: np.ndarray,
    classes: int,
    features: np.ndarray | None,
    pred_probs: np.ndarray | None,
    small: np.ndarray,
    votes: Votes | None = None,
) -> tuple[LabelVerdicts, np.ndarray | None]:
    """The verdict on labels and, if there are `features`, the outlier scores.

    One of `features` and `pred_probs`, which is N × `classes`, may be None. `small` marks the rows
    of classes that are too small to judge.
    """
    if features is None:
        assert pred_probs is not None
        return _from_predictions(pred_probs, given, votes), None
    centred, hashes = normalised(features), [hash(row.tobytes()) for row in features]
    groups = duplicate_groups(centred, first_of_each(np.array(hashes)))
    topics = judge_topics(groups, features, given, given >= 0)
    off_topic = np.where(small, np.nan, expit(topics.log_odds)[groups.of_row])
    if features.shape[1] <= _NARROW:
        chances = _predictions(features, given) if pred_probs is None else pred_probs
        verdicts = _from_predictions(chances, given, votes)
    else:
        evidence = Evidence(
            features=centred,
            groups=groups,
            given=given,
            classes=classes,
            confirmed=np.full(len(given), -1),
            off_topic=off_topic > 0.5,
            model=None if pred_probs is None else _model_scores(pred_probs, given),
            votes=votes,
        )
        verdicts = judge_labels(evidence)
    return with_off_topic(verdicts, off_topic), outlier_scores(groups, verdicts.corrected(given))


def _from_predictions(chances: np.ndarray, given: np.ndarray, votes: Votes | None) -> LabelVerdicts:
    """Votes are weighed as in a batch, where the image's side is also a finished classifier."""
    alone = judge_predictions(chances, given)
    if not (votes and votes.worth_weighing()):
        return alone
    rows, (candidates, scores, _) = np.arange(len(given)), _model_scores(chances, given)
    evidence = Evidence(
        features=chances,
        groups=DuplicateGroups(
            rows, rows, chances, Neighbours(rows[:, None], np.ones((len(rows), 1)))
        ),
        given=given,
        classes=chances.shape[1],
        confirmed=np.full(len(given), -1),
        off_topic=np.zeros(len(given), bool),
        votes=votes,
        reference=ReferenceScores(candidates, scores, alone.trust),
    )
    return judge_labels(evidence)


def _model_scores(pred_probs: np.ndarray, given: np.ndarray) -> ModelScores:
    logs = np.log(pred_probs.clip(_LEAST_PROBABILITY), dtype="f")
    return ModelScores(*likeliest(logs.__getitem__, given, pred_probs.shape[1]))


def _predictions(features: np.ndarray, given: np.ndarray) -> np.ndarray:
    """A logistic regression's out-of-sample probabilities, with a kernel if that clearly helps."""
    labelled, linear = given >= 0, scale(features.astype(float))
    labels, classifier = given[labelled], LogisticRegression(max_iter=300)
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    curved = Nystroem(n_components=min(100, len(given)), random_state=0).fit_transform(linear)
    options = []
    # A straight border needs less data, and does not learn the error rate as part of the classes.
    for inputs, penalty in ((linear, 1), (np.c_[linear, 3 * curved], 1.15)):
        chances = classifier.fit(inputs[labelled], labels).predict_proba(inputs)
        chances[labelled] = cross_val_predict(
            classifier, inputs[labelled], labels, cv=folds, method="predict_proba"
        )
        options.append((penalty * log_loss(labels, chances[labelled]), chances))
    return min(options, key=lambda option: option[0])[1]
